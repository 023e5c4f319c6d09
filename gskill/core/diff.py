"""Where two sequences differ."""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher


def equal_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """How many items the two share at the start, and then at the end."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    return head, next((n for n in range(shortest - head) if old[~n] != new[~n]), shortest - head)


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[slice, slice]]:
    """Each part of `old` that differs, with the part of `new` that stands for it."""
    # Most edits are small, and difflib is quadratic, so the equal ends are set aside first.
    head, tail = equal_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        (slice(head + a, head + b), slice(head + c, head + d))
        for tag, a, b, c, d in matcher.get_opcodes()
        if tag != "equal"
    ]
