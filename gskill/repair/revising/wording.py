"""Sentences, their telling words, and whether a quotation is real."""

import re
from collections import Counter
from collections.abc import Mapping
from math import log
from typing import TypeVar

from gskill.core.markdown import without_code_blocks
from gskill.core.words import sentences, stems, words

T = TypeVar("T")

_FILLER = frozenset(
    words(
        "the and for that this with must should not are when from each any all its into than then "
        "script scripts python self def return const let function import use does has have"
    )
)
_HEADING = re.compile(r"^#.*", re.MULTILINE)
_BLOCK_END = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+>|]|\d+[.)])\s)")
_MARKER = re.compile(r"^\s*(?:[-*+>]|\d+[.)])\s+")
_SHORTEST_QUOTE = 2  # words


def statements(page: str) -> list[str]:
    """Return the sentences of prose and lists. Headings and code state no requirement."""
    prose = _HEADING.sub("", without_code_blocks(page))
    found = []
    for block in _BLOCK_END.split(prose):
        found += sentences(_MARKER.sub("", block))
    return list(dict.fromkeys(sentence for sentence in found if len(words(sentence)) > 1))


def telling_words(text: str) -> set[str]:
    """Return the stems of all but the commonest words, so that prose can match code."""
    return stems(text, _FILLER)


def ranked(query: str, texts: Mapping[T, str]) -> list[T]:
    """Those that share a word with `query`, the likeliest first. Rare words count most."""
    wanted = telling_words(query)
    own = {key: telling_words(text) for key, text in texts.items()}
    spread = Counter(word for found in own.values() for word in found)
    scores = {
        key: sum(log(1 + len(own) / spread[word]) for word in sorted(found & wanted))
        / log(20 + len(found))
        for key, found in own.items()
    }
    return sorted((key for key in scores if scores[key]), key=lambda key: -scores[key])


def quotes(quote: str, text: str) -> bool:
    """Whether `text` holds it, apart from case, punctuation and words left out with an ellipsis."""
    parts = [_plain(part) for part in re.split(r"\.\.\.|…", quote)]
    whole = _plain(text)
    enough = sum(len(part.split()) for part in parts) >= min(_SHORTEST_QUOTE, len(whole.split()))
    return enough and any(map(str.strip, parts)) and all(part.strip() in whole for part in parts)


def _plain(text: str) -> str:
    return " ".join(words(text))
