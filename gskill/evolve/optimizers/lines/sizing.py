"""Decide how many lines a trial takes on, from its pairs and from how noisy they are."""

import math
from collections.abc import Iterator
from itertools import count

from gskill.experiment.stats.part_effects import ASSUMED_NOISE

_TASKS_WANTED = 12
_FEWEST_PAIRS_A_TASK = 3
_MOST_PAIRS_A_TASK = 8
FEWEST_TASKS = 2

USUAL_LINES_A_DRAFT = 4
_FEWEST_LINES = 4
_MOST_LINES = 60
_PAIRS_A_STARTING_LINE = 2
_PAIRS_A_LINE = 2

# A trial makes one draft before its first pair, and one more for each of these that it can pay for.
_PAIRS_FOR_MORE_DRAFTS = (10, 40)

# A later draft needs attempts that the first did not see, and pairs enough to judge its lines.
_PAIRS_BEFORE_A_LATER_DRAFT = 12
_GROWTH_OF_THE_WAIT = 3
# So many pairs show a line's cost at the assumed noise. The need goes with the noise squared.
_PAIRS_TO_SEE_A_COST = 80
_ASSUMED_NOISE_OF_A_PAIR = ASSUMED_NOISE * math.sqrt(2)
# However quiet costs are, a line that fails one attempt in ten needs so many to show at 95%.
_PAIRS_TO_SEE_A_HARM = 30


def tasks_in_turn(pairs: int) -> int:
    """Return how many tasks a trial of so many pairs uses.

    They are few enough to be repeated, since a failure says most on a task that is known to pass.
    """
    wanted = max(_TASKS_WANTED, pairs // _MOST_PAIRS_A_TASK)
    return max(FEWEST_TASKS, min(wanted, pairs // _FEWEST_PAIRS_A_TASK))


def most_lines(pairs: int) -> int:
    """Return how many of the starting skill's lines can be tried singly.

    If it has more, neighbours are tried together.
    """
    return min(_MOST_LINES, max(_FEWEST_LINES, pairs // _PAIRS_A_STARTING_LINE))


def is_crowded(lines: int, pairs: int) -> bool:
    """Return whether the trial is full. Each line is one more chance to keep a harmful one."""
    return lines >= min(_MOST_LINES, pairs / _PAIRS_A_LINE)


def first_drafts(pairs: int) -> int:
    """Return how many drafts to make before the first pair, so that every pair bears on them."""
    if pairs <= 0:
        return 0
    return 1 + sum(pairs >= needed for needed in _PAIRS_FOR_MORE_DRAFTS)


def time_for_a_draft(later_drafts: int, done: int, left: int, noise: float) -> bool:
    """Return whether another draft is due, with so many pairs done and so many left.

    `noise` is the measured standard deviation of a pair's gap in log cost.
    """
    to_see_a_cost = _PAIRS_TO_SEE_A_COST * min(1, noise / _ASSUMED_NOISE_OF_A_PAIR) ** 2
    needed = max(to_see_a_cost, _PAIRS_TO_SEE_A_HARM, done)
    return done >= _pairs_before(later_drafts) and left >= needed


def drafts_within(pairs: int, rules: int) -> int:
    """Return how many drafts a trial of so many pairs makes, at the assumed noise.

    `rules` are the starting skill's. They take up room, so a long one gets fewer drafts.
    """
    rules_a_line = max(1, math.ceil(rules / most_lines(pairs)))
    lines = math.ceil(rules / rules_a_line)
    drafts = 0
    for left in _pairs_left_at_each_draft(pairs):
        if drafts and is_crowded(lines, left):
            break
        drafts += 1
        lines += USUAL_LINES_A_DRAFT
    return drafts


def _pairs_left_at_each_draft(pairs: int) -> Iterator[int]:
    """Yield how many pairs are left whenever a draft is due, at the assumed noise."""
    yield from [pairs] * first_drafts(pairs)
    for later_drafts in count():
        done = _pairs_before(later_drafts)
        if not time_for_a_draft(later_drafts, done, pairs - done, _ASSUMED_NOISE_OF_A_PAIR):
            return
        yield pairs - done


def _pairs_before(later_drafts: int) -> int:
    """Return how many pairs must be done before the draft that follows so many later ones."""
    return int(_PAIRS_BEFORE_A_LATER_DRAFT * _GROWTH_OF_THE_WAIT**later_drafts)
