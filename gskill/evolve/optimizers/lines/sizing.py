"""Decide how many lines a trial takes on, from the pairs that the budget pays for."""

FEWEST_TASKS = 12
PAIRS_A_TASK = 8

_FEWEST_LINES = 4
_MOST_LINES = 60
_PAIRS_A_STARTING_LINE = 2
_PAIRS_A_LINE = 3

_MOST_FIRST_DRAFTS = 3
_PAIRS_A_DRAFT = 20

# A later draft needs attempts that the first did not see, and pairs enough to judge its lines.
_PAIRS_BEFORE_A_LATER_DRAFT = 12
_GROWTH_OF_THE_WAIT = 3
_FEWEST_PAIRS_AFTER_A_DRAFT = 80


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
    return min(_MOST_FIRST_DRAFTS, 1 + pairs // _PAIRS_A_DRAFT)


def time_for_a_draft(later_drafts: int, done: int, left: int) -> bool:
    """Return whether another draft is due, with so many pairs done and so many left."""
    return done >= _pairs_before(later_drafts) and left >= max(_FEWEST_PAIRS_AFTER_A_DRAFT, done)


def drafts_within(pairs: int) -> int:
    """Return the most drafts that a trial of so many pairs makes."""
    later_drafts = 0
    while True:
        done = _pairs_before(later_drafts)
        if not time_for_a_draft(later_drafts, done, pairs - done):
            return first_drafts(pairs) + later_drafts
        later_drafts += 1


def _pairs_before(later_drafts: int) -> int:
    """Return how many pairs must be done before the draft that follows so many later ones."""
    return int(_PAIRS_BEFORE_A_LATER_DRAFT * _GROWTH_OF_THE_WAIT**later_drafts)
