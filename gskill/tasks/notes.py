"""Taking what a commit wrote about itself out of today's documentation and changelog."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from gskill.checks.expected import is_changelog
from gskill.core.tree import File
from gskill.core.words import words

# A list item or a paragraph. Entries move between files and get rewrapped, and keep their words.
_BLOCK = re.compile(rb"(?m)^[ \t]*\S.*\n?(?:(?![ \t]*(?:[-*+] |#|\d+\. |\r?$)).+\n?)*")
_HEADING = re.compile(rb"#|.*\n[-=~^]{3,}\s*\Z")
_REFERENCE = re.compile(rb"(?:#|`|issues/|pull/)(\d+)\b(?![.,]\d)")
_FEWEST_WORDS = 4


def without_passages(
    path: str, file: File, passages: Iterable[bytes], message: bytes, commit: str
) -> File:
    """Without what repeats a passage. A changelog also loses each entry that repeats the commit's
    subject, or names the commit or its issues, since entries are often written later.
    """
    blocks = [block for passage in passages for block in _BLOCK.findall(passage)]
    references: set[bytes] = set()
    if in_changelog := is_changelog(path, file):
        references = {number for text in (*blocks, message) for number in _cited(text)}
        blocks.append(re.sub(rb"^\w+(\(.*?\))?!?: ", b"", message.partition(b"\n")[0]))
    written = [own for own in map(_vocabulary, blocks) if len(own) >= _FEWEST_WORDS]

    def tells(block: bytes) -> bool:
        own = _vocabulary(block)
        if not in_changelog:
            return any(len(own & w) >= 0.75 * max(len(w), len(own) / 2) for w in written)
        # Nobody misses an entry too many, so less will do.
        named = commit[:7].encode() in block or references & _cited(block)
        return bool(named) or any(len(own & w) >= 0.6 * len(w) for w in written)

    def kept(block: re.Match[bytes]) -> bytes:
        return b"" if not _HEADING.match(block[0]) and tells(block[0]) else block[0]

    return replace(file, data=_BLOCK.sub(kept, file.data))


def new_passages(old: File, new: File) -> list[str]:
    """The whole list items and paragraphs that `new` adds. One that it only edits is not new."""
    before = _BLOCK.findall(old.data)
    after = _BLOCK.findall(new.data)
    gone = [_vocabulary(block) for block in set(before) - set(after)]
    known = set(map(_vocabulary, before))
    passages = []
    for block in after:
        own = _vocabulary(block)
        is_edited = any(2 * len(own & other) > max(len(other), _FEWEST_WORDS) for other in gone)
        if own not in known and not is_edited:
            passages.append(File(block).text.strip())
    return passages


def _cited(text: bytes) -> set[bytes]:
    """Numbers of issues. One in backticks is so only after a role, as in :pr:`12`."""
    return set(_REFERENCE.findall(re.sub(rb"(?<![:}`])``?\d+", b"", text)))


@lru_cache(maxsize=50_000)
def _vocabulary(text: bytes) -> frozenset[str]:
    """Return a passage's words, but for those of addresses and for numbers."""
    prose = re.sub(r"https?:\S+", "", text.decode(errors="replace"))
    return frozenset(word for word in words(prose) if not word[0].isdigit())
