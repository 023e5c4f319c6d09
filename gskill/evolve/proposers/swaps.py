"""Reduce a fix to the smallest swap of one piece of code for another, which other code may need."""

import re

from gskill.core.diff import equal_ends

_TOKEN = re.compile(r"\s*(?:\w+|[<>=!]=|//|\*\*|&&|\|\||\S)")
_BRACKETED = re.compile(r"[(\[](.+)[)\]]")
_LONGEST = 80


def swap_in(wrong: str, right: str) -> tuple[str, str] | None:
    """Return what goes from one changed line and what comes, without what is particular to it.

    Return None if the change is not one short swap that can be quoted in backticks.
    """
    if not wrong or not right or "\n" in wrong + right or "`" in wrong + right:
        return None
    old = _TOKEN.findall(wrong)
    new = _TOKEN.findall(right)
    head, tail = equal_ends(old, new)  # How many tokens they share at each end.
    goes = _middle(old, head, tail)
    # A bare operator, or a name that is only wrapped, says too little.
    if not _has_a_word(goes) or goes in _middle(new, head, tail):
        head, tail = _widened(old, head, tail)
    goes, comes = _without_shared_arguments(_middle(old, head, tail), _middle(new, head, tail))
    if not goes or not comes or goes == comes or max(len(goes), len(comes)) > _LONGEST:
        return None
    return goes, comes


def _middle(tokens: list[str], head: int, tail: int) -> str:
    return "".join(tokens[head : len(tokens) - tail]).strip()


def _has_a_word(text: str) -> bool:
    return re.search(r"\w", text) is not None


def _widened(tokens: list[str], head: int, tail: int) -> tuple[int, int]:
    """Return shorter ends, so that the swap takes in the next word.

    If no word follows, it takes in the rest of the line and a few tokens before.
    """
    for distance, token in enumerate(tokens[len(tokens) - tail :], 1):
        if _has_a_word(token):
            return head, tail - distance
    tokens_before = 3 if tail else 2
    return max(0, head - tokens_before), 0


def _without_shared_arguments(goes: str, comes: str) -> tuple[str, str]:
    """Put "..." for what both sides have in brackets."""
    bracketed = _BRACKETED.search(goes)
    if not bracketed:
        return goes, comes
    arguments = re.compile(rf"(?<=[(\[]){re.escape(bracketed[1])}(?=[)\]])")
    if not arguments.search(comes):
        return goes, comes
    return arguments.sub("...", goes), arguments.sub("...", comes)
