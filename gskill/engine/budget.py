"""Caps on rollouts, proposals, dollars and time, and how they divide."""

from dataclasses import dataclass

from gskill.core.errors import InputError
from gskill.core.task import Splits

# A failure, a second look at it, and two tries of an edit.
_SMALLEST_SEARCH = 4
# Without a cap on rollouts, dollars or time bind long before this does.
_ROLLOUTS_PER_TASK_AT_MOST = 100
# Seconds that a run waits for a provider, a Docker engine or a cluster to come back.
MAX_OUTAGE = 2 * 3600.0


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


def test_tasks_within(rollouts: int, splits: Splits, arms: int) -> int:
    """How many test tasks the verdict gets: all of them, unless that takes over half the budget."""
    share = min(rollouts // 2, rollouts - fewest_rollouts(splits))
    return max(0, min(len(splits.test), share // arms))


def check_workable(budget: Budget, splits: Splits, arms: int) -> None:
    if not splits.train or not splits.val:
        empty = "val" if splits.train else "train"
        raise InputError(f"The {empty} split is empty. A search needs tasks in train and in val.")
    needed = fewest_rollouts(splits) + (arms if splits.test else 0)
    if budget.max_rollouts is not None and budget.max_rollouts < needed:
        raise InputError(
            f"{budget.max_rollouts} rollouts cannot pay for one edit, its gate and the verdict. "
            f"Allow at least {needed}."
        )
    if budget.max_proposals is not None and budget.max_proposals < 1:
        raise InputError("A search with no proposals can change nothing. Allow at least 1.")
