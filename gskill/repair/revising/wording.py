"""Split text into sentences and telling words, and tell whether a quotation is real."""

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
    """Return the keys of the texts that share a word with `query`, the likeliest first.

    A shared word scores log(1 + texts / texts that have it), its inverse document frequency.
    The sum is divided by log(20 + the text's words), so that a long text does not win by length.
    """
    wanted = telling_words(query)
    words_of = {key: telling_words(text) for key, text in texts.items()}
    texts_with = Counter[str]()
    for own in words_of.values():
        texts_with.update(own)
    scores = {}
    for key, own in words_of.items():
        shared = sorted(own & wanted)  # a fixed order gives the same rounding in every process
        if shared:
            rarity = sum(log(1 + len(texts) / texts_with[word]) for word in shared)
            scores[key] = rarity / log(20 + len(own))
    return sorted(scores, key=lambda key: -scores[key])


def quotes(quote: str, text: str) -> bool:
    """Return whether `text` holds the quote, apart from case, punctuation and any ellipsis."""
    whole = _plain(text)
    parts = [_plain(part) for part in re.split(r"\.\.\.|…", quote)]
    quoted_words = sum(len(part.split()) for part in parts)
    if quoted_words == 0 or quoted_words < min(_SHORTEST_QUOTE, len(whole.split())):
        return False
    return all(part in whole for part in parts)


def _plain(text: str) -> str:
    return " ".join(words(text))
