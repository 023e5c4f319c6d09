"""Where two sequences differ."""

import re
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


def with_line_ends_of(old: str, new: str, usual: str) -> str:
    """`new`, which has LF line ends. Kept and edited lines end as in `old`, others in `usual`."""
    parts = re.split(r"(\r\n|\r|\n)", old)
    if set(parts[1::2]) <= {usual}:
        return new.replace("\n", usual)
    lines = new.split("\n")
    ends, known = [usual] * len(lines), [*parts[1::2], usual]
    for _, start, stop, here, end in SequenceMatcher(None, parts[::2], lines).get_opcodes():
        if stop - start == end - here:
            ends[here:end] = known[start:stop]
    return "".join(line + end for line, end in zip(lines, [*ends[:-1], ""], strict=True))
