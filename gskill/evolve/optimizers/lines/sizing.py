"""How many lines a trial takes on. Everything follows from the pairs that the budget pays for."""

FEWEST_TASKS, PAIRS_A_TASK = 12, 8
_MOST_LINES, _FEWEST_LINES = 60, 4
_PAIRS_A_LINE = 3
_MOST_FIRST_DRAFTS, _PAIRS_A_DRAFT = 3, 20
# A later draft needs attempts that the first did not see, and pairs enough to judge its lines.
_PAIRS_BEFORE_A_LATER_DRAFT, _PAIRS_AFTER = 12, 80


def most_lines(pairs: int) -> int:
    """Of the starting skill's. With more, neighbours are tried together."""
    return min(_MOST_LINES, max(_FEWEST_LINES, pairs // 2))


def is_crowded(lines: int, pairs: int) -> bool:
    """Each line more is one more chance to keep a harmful one by mistake."""
    return lines >= min(_MOST_LINES, pairs / _PAIRS_A_LINE)


def first_drafts(pairs: int) -> int:
    """Most lines are drafted before the trial, so that every pair bears on them."""
    return min(_MOST_FIRST_DRAFTS, 1 + pairs // _PAIRS_A_DRAFT) if pairs > 0 else 0


def time_for_a_draft(later_drafts: int, done: int, left: int) -> bool:
    due = _PAIRS_BEFORE_A_LATER_DRAFT * 3**later_drafts
    return done >= due and left >= max(_PAIRS_AFTER, done)


def drafts_within(pairs: int) -> int:
    later = 0
    while time_for_a_draft(later, done := _PAIRS_BEFORE_A_LATER_DRAFT * 3**later, pairs - done):
        later += 1
    return first_drafts(pairs) + later
