"""Caps on rollouts, proposals, dollars and time, and how they divide."""

import math
from dataclasses import dataclass
from itertools import count

from gskill.core.errors import InputError
from gskill.core.task import Splits

# A failure, a second look at it, and two tries of an edit.
_SMALLEST_SEARCH = 4
# Without a cap on rollouts, dollars or time bind long before this does.
_ROLLOUTS_PER_TASK_AT_MOST = 100
# Seconds that a run waits for a provider, a Docker engine or a cluster to come back.
MAX_OUTAGE = 2 * 3600.0
VERDICT_SHARE = 1 / 3
# On fewer test tasks a verdict proves next to nothing, so for these it may take up to half.
_TEST_TASKS_WANTED = 10
_MOST_OPENING_TASKS, _OPENING_SHARE = 12, 6
_GATE_SHARE, _WHOLE_SPLIT_SHARE = 0.15, 0.25
# Below the first, noise decides too many gates; a small split is repeated up to the second.
_FEWEST_PAIRS, _PAIRS_WANTED = 16, 40
# A cost says more than a pass or a fail does, so its gate can be smaller.
_COST_GATE_SHARE, _FEWEST_COSTED_PAIRS = 0.1, 8
ROLLOUTS_AN_EDIT = 6
_EDITS_WORTH_A_RUN = 3


@dataclass(frozen=True)
class Budget:
    max_rollouts: int | None = None
    max_proposals: int | None = None
    max_cost: float | None = None  # dollars
    max_time: float | None = None  # seconds

    def rollouts_for(self, tasks: int) -> int:
        return (
            _ROLLOUTS_PER_TASK_AT_MOST * tasks if self.max_rollouts is None else self.max_rollouts
        )


def fewest_rollouts(splits: Splits) -> int:
    """What one edit and a gate on two tasks take."""
    return _SMALLEST_SEARCH + 2 * min(2, len(splits.val))


def test_tasks_within(rollouts: int, splits: Splits, arms: float) -> int:
    """How many test tasks the verdict gets: all of them, unless that takes over its share."""
    wanted = max(int(rollouts * VERDICT_SHARE), min(rollouts // 2, _TEST_TASKS_WANTED * arms))
    return max(
        0, min(len(splits.test), int(min(wanted, rollouts - fewest_rollouts(splits)) / arms))
    )


def opening_tasks(rollouts: int, train: int) -> int:
    """Here and below, `rollouts` are the search's own, without the verdict's."""
    return min(train, _MOST_OPENING_TASKS, rollouts // _OPENING_SHARE)


def gate_pairs(rollouts: int, val: int, steady: bool, counts_cost: bool = False) -> int:
    """`steady` is whether one score settles a task."""
    if counts_cost:
        affordable = _FEWEST_COSTED_PAIRS + int(_COST_GATE_SHARE * rollouts / 2)
        return min(affordable, max(2, rollouts // 6), val if steady else max(val, _PAIRS_WANTED))
    floor = max(2, min(_FEWEST_PAIRS, rollouts // 5))
    affordable = max(floor, int(_GATE_SHARE * rollouts / 2))
    if affordable < val:
        return val if 2 * val <= _WHOLE_SPLIT_SHARE * rollouts else affordable
    rounds = 1 if steady else round(min(affordable, _PAIRS_WANTED) / val)
    return max(1, rounds) * val


def rollouts_to_learn(rollouts: int, splits: Splits, arms: float, counts_cost: bool) -> int:
    """What is left of a whole budget, after the verdict, the opening and one gate."""
    own = int(rollouts - arms * test_tasks_within(rollouts, splits, arms))
    gate = 2 * gate_pairs(own, len(splits.val), False, counts_cost)
    return max(0, own - gate - opening_tasks(own, len(splits.train)))


def rollouts_for_a_few_edits(splits: Splits, arms: float, counts_cost: bool) -> int:
    wanted = _EDITS_WORTH_A_RUN * ROLLOUTS_AN_EDIT
    return next(
        n for n in count(10, 10) if rollouts_to_learn(n, splits, arms, counts_cost) >= wanted
    )


def check_workable(budget: Budget, splits: Splits, arms: float) -> None:
    if not splits.train or not splits.val:
        empty = "val" if splits.train else "train"
        raise InputError(f"The {empty} split is empty. A search needs tasks in train and in val.")
    needed = fewest_rollouts(splits) + (math.ceil(arms) if splits.test else 0)
    if budget.max_rollouts is not None and budget.max_rollouts < needed:
        raise InputError(
            f"{budget.max_rollouts} rollouts cannot pay for one edit, its gate and the verdict. "
            f"Allow at least {needed}."
        )
    if budget.max_proposals is not None and budget.max_proposals < 1:
        raise InputError("A search with no proposals can change nothing. Allow at least 1.")
