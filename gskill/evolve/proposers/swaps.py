"""A fix as the smallest swap of one piece of code for another, which other code may need too."""

import re

from gskill.core.diff import equal_ends

_TOKEN = re.compile(r"\s*(?:\w+|[<>=!]=|//|\*\*|&&|\|\||\S)")
_BRACKETED = re.compile(r"[(\[](.+)[)\]]")
_LONGEST = 80


def swap_in(wrong: str, right: str) -> tuple[str, str] | None:
    """Of one changed line: what goes and what comes, without what is particular to that line."""
    if not wrong or not right or "\n" in wrong + right or "`" in wrong + right:
        return None
    old, new = _TOKEN.findall(wrong), _TOKEN.findall(right)
    head, tail = equal_ends(old, new)

    def spans() -> tuple[str, str]:
        goes, comes = ("".join(side[head : len(side) - tail]).strip() for side in (old, new))
        return goes, comes

    # A bare operator, or a name that is only wrapped, says too little: take in the next word.
    if not re.search(r"\w", spans()[0]) or spans()[0] in spans()[1]:
        after = old[len(old) - tail :]
        words = (n for n, token in enumerate(after, 1) if re.search(r"\w", token))
        if reach := next(words, 0):
            tail -= reach
        else:
            head, tail = max(0, head - 2 - bool(tail)), 0
    goes, comes = spans()
    inner = _BRACKETED.search(goes)
    if inner and re.search(rf"[(\[]{re.escape(inner[1])}[)\]]", comes):
        goes, comes = (
            re.sub(rf"(?<=[(\[]){re.escape(inner[1])}(?=[)\]])", "...", s) for s in spans()
        )
    fits = goes and comes and goes != comes and max(len(goes), len(comes)) <= _LONGEST
    return (goes, comes) if fits else None
