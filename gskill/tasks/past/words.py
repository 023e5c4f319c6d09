"""The names and strings of source code, read roughly, and so alike in every language."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from gskill.core.tree import File

NAME = re.compile(r"[A-Za-z_]\w{2,}")
STRING_OR_COMMENT = re.compile(
    r"""(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n])*)(?P=quote)|(?:#(?!\[)|//).*"""
)
PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%[-+#.\d]*[a-zA-Z]|%\(\w+\)\w|\\[ntr]")
DOCSTRING = re.compile(r'^(?P<lead>[^\n"#]*)"""(?P<text>.*?)"""', re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class SourceWords:
    code: str  # without comments and strings
    strings: list[str]

    @classmethod
    def of(cls, files: Iterable[File]) -> "SourceWords":
        text = "\n".join(DOCSTRING.sub(_unless_documenting, file.text) for file in files)
        # A long message is written as several strings in a row.
        text = re.sub(r'"[ \t]*\+?\n\s*[fr]?"(?!")', "", text)
        strings = [found["text"] for found in STRING_OR_COMMENT.finditer(text) if found["text"]]
        return cls(STRING_OR_COMMENT.sub(" ", text), strings)

    @cached_property
    def names(self) -> set[str]:
        return set(NAME.findall(self.code))


def _unless_documenting(found: re.Match[str]) -> str:
    """Drop a docstring, and write any other long string as one string for each of its lines."""
    if not found["lead"].strip(" \tr"):
        return ""
    lines = found["text"].replace('"', r"\"").split("\n")
    return found["lead"] + ",".join(f'"{line}"' for line in lines)
