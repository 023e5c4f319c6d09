"""Sentences, their telling words, and whether a quotation is real."""

import re
from collections import Counter
from collections.abc import Mapping
from math import log
from typing import TypeVar

T = TypeVar("T")

_FILLER = frozenset(
    re.findall(
        r"\w+",
        "the and for that this with must should not are when from each any all its into than then "
        "script scripts python self def return const let function import use does has have",
    )
)
_MARKER = re.compile(r"^\s*(?:[-*+>]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=\w[.!?]|[`)\"][.!?])(?<!\b[a-z]\.[a-z]\.)(?<!\betc\.)(?<!\bvs\.) ")
_SHORTEST_QUOTE = 2  # words


def sentences(text: str) -> list[str]:
    """Of prose and lists. Headings and code blocks state no requirement by themselves."""
    prose = re.sub(r"(?ms)^\s*(```|~~~).*?^\s*\1|^#[^\n]*", "\n", text)
    blocks = re.split(r"\n\s*\n|\n(?=\s*(?:[-*+>|]|\d+[.)])\s)", prose)
    flat = (" ".join(_MARKER.sub("", block).split()) for block in blocks)
    found = (s for block in flat for s in _SENTENCE_END.split(block))
    return list(dict.fromkeys(s for s in found if " " in s))


def words(text: str) -> set[str]:
    """Names are split at _ and at capitals, and cut to a stem, so that prose can match code."""
    parts = (part.lower() for part in re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}|\d+", text))
    return {part.removesuffix("s")[:5] for part in parts if len(part) > 2 and part not in _FILLER}


def ranked(query: str, texts: Mapping[T, str]) -> list[T]:
    """Those that share a word with `query`, the likeliest first. Rare words count most."""
    wanted = words(query)
    own = {key: words(text) for key, text in texts.items()}
    spread = Counter(word for found in own.values() for word in found)
    scores = {
        key: sum(log(1 + len(own) / spread[word]) for word in sorted(found & wanted))
        / log(20 + len(found))
        for key, found in own.items()
    }
    return sorted((key for key in scores if scores[key]), key=lambda key: -scores[key])


def quotes(quote: str, text: str) -> bool:
    """Whether `text` holds it, apart from case, punctuation and words left out with an ellipsis."""
    parts, whole = [_plain(part) for part in re.split(r"\.\.\.|…", quote)], _plain(text)
    enough = sum(len(part.split()) for part in parts) >= min(_SHORTEST_QUOTE, len(whole.split()))
    return enough and any(map(str.strip, parts)) and all(part.strip() in whole for part in parts)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
