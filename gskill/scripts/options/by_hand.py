"""The flags of a script that compares its arguments with strings itself, in any language."""

import re
from collections.abc import Iterable

from gskill.scripts.options.interface import CommandInterface, Option

REFUSAL = re.compile(
    r"unknown|unrecogni[sz]ed|unexpected|unsupported|invalid|illegal|usage|未知", re.IGNORECASE
)

_FLAG = re.compile(r"(--?[A-Za-z][\w.-]*)=?")
_REFUSES_FLAGS = re.compile(r"(unknown|unrecogni[sz]ed|unexpected) (opt|arg|flag)", re.IGNORECASE)
# Signs that a name is cut out of whatever flag comes, or that flags are matched by a pattern.
_TAKES_ANY_FLAG = re.compile(
    r"(?<!argv)(?<!args)(\[[12]:\]|\.(slice|substring|substr)\([12]\b)|\^\(?(\?:)?-|[/'\"]--?[(\[\\]"
    r"|(strip|removeprefix|replace|replaceAll)\(['\"/]-"
)


def flags_by_hand(
    strings: Iterable[tuple[str, str]], source: str, starts_programs: bool
) -> CommandInterface:
    """Each string comes with its role: "prose", "prefix" (given to startswith) or none."""
    flags: dict[str, None] = {}
    # A word that goes on to another program may be a flag of that one.
    known = not starts_programs or bool(_REFUSES_FLAGS.search(source))
    for text, role in strings:
        if role == "prose" or not text.startswith("-"):
            continue
        if text in ("-", "--"):
            known = known and (role == "prefix" or text == "-")
        elif all(found := [_FLAG.fullmatch(word) for word in re.split(r"[ ,|]+", text)]):
            flags.update((flag[1], None) for flag in found if flag)
            known = known and (role != "prefix" or text.endswith("="))
    options = [Option((flag,), most=None) for flag in flags]
    known = known and not _TAKES_ANY_FLAG.search(source)
    return CommandInterface(options, all_options=known, by_hand=True)
