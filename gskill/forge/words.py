"""Compare texts by their words, and find terms that a model would use only if a skill said so."""

import re
from collections import defaultdict
from functools import lru_cache

from gskill.core.markdown import without_code_blocks
from gskill.core.words import is_unspaced, runs_of_words, sentences, words

# Shares of words in common.
SAME = 0.85
VARIANT = 0.7

_MARKED = re.compile(
    r"`([^`\n]{3,40})`"  # code
    r"|(#[0-9a-fA-F]{6})\b"  # a colour
    r"|(?<![\w-])(--[a-z][\w-]{2,30})"  # a flag
    r"|\b([A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+|[a-z]+(?:[A-Z][a-z0-9]+)+)\b"  # an identifier
    r"|\b([A-Z][a-z]+(?:[A-Z][a-z]+)+|[A-Z]{3,20})\b"  # a product, a code word
    r"|[「“]([^「」“”\n]{2,12})[」”]"
    r"|\*\*([^*\n:：]{2,30})[:：]?\*\*",  # noqa: RUF001
    re.ASCII,
)
_PLACEHOLDER = re.compile(r"[<>{}\[\]$*|\\…]|\.\.\.|\b(your|my|foo|example|path/to)|xxx", re.I)
_COMMON = frozenset(
    """
    add all always and any api are ask aws bad before best cli cpu critical css csv default do
    don't error example false file for get gif good gpu how html http https important input json
    llm mcp must never none not note null only output pdf png post put readme required rest run sdk
    should skill skill.md sql step stop svg the this tip todo true url use usage utf warning what
    when why xml yaml yes you github javascript typescript python bash
    """.split()  # noqa: SIM905
)


def likeness(first: str, second: str) -> float:
    one = _features(first)
    other = _features(second)
    return len(one & other) / len(one | other) if one | other else 1.0


@lru_cache(maxsize=2)
def look_alikes(texts: tuple[str, ...], least: float, most: int) -> list[list[int]]:
    """Return, for each text, the places of those whose `likeness` to it is at least `least`.

    A text with more than `most` look-alikes gets none, and is listed as nobody's. Words in common
    are counted from an index, since comparing thousands of texts in pairs takes minutes.
    """
    import numpy

    features = [_features(text) or {""} for text in texts]
    holders = defaultdict(list)
    for place, own in enumerate(features):
        for word in own:
            holders[word].append(place)
    index = {word: numpy.array(places) for word, places in holders.items()}
    sizes = numpy.array([len(own) for own in features])
    found = {}
    for place, own in enumerate(features):
        shared = numpy.bincount(numpy.concatenate([index[w] for w in own]), minlength=len(texts))
        shared[place] = 0
        (near,) = numpy.nonzero(shared / (sizes + len(own) - shared) >= least)
        if len(near) <= most:
            found[place] = near.tolist()
    return [[n for n in found.get(place, ()) if n in found] for place in range(len(texts))]


def share_within(part: str, whole: str) -> float:
    """Return the share of the telling words of `part` that are also in `whole`."""
    own = {word for word in _features(part) if len(word) > 3 or not word.isascii()}
    return len(own & _features(whole)) / len(own) if own else 0.0


def shared_run(first: str, second: str, length: int) -> str | None:
    """Return `length` words in a row that both texts have, or None."""
    known = set(runs_of_words(second, length))
    return next((run for run in runs_of_words(first, length) if run in known), None)


def house_terms(passage: str, apart_from: str = "") -> list[str]:
    """Return the terms that the passage marks as its own, except those in `apart_from`.

    They are in order of appearance, with code and names before words that are merely stressed.
    """
    ranks: dict[str, int] = {}
    given = apart_from.casefold()
    for found in _MARKED.finditer(passage):
        term = found[found.lastindex or 0].strip()
        plain = term.casefold()
        telling = len(term.split()) <= 4 and any(map(str.isalnum, term)) and plain not in _COMMON
        if telling and plain not in given and not _PLACEHOLDER.search(term):
            ranks.setdefault(term, max(found.lastindex or 0, 4))
    return sorted(ranks, key=ranks.__getitem__)


def plain(markdown: str) -> str:
    """Return Markdown as one line of prose, without blocks, links' targets or emphasis."""
    text = re.sub(r"(?s)<!--.*?-->", " ", without_code_blocks(markdown))
    text = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    text = re.sub(r"(?m)^\s*(?:[#>]+|[-*+•]|\d+[.)])\s+|\*\*|^[\s|:-]+$", "", text)
    return " ".join(text.split())


def first_sentence(text: str) -> str:
    return plain(next(iter(sentences(text)), ""))


@lru_cache(maxsize=8192)
def _features(text: str) -> set[str]:
    """Return the words by which a text is compared with others.

    One character of Chinese or Japanese is too common to tell texts apart, so pairs count.
    """
    found = words(text)
    return {
        word + following if is_unspaced(word) else word
        for word, following in zip(found, [*found[1:], ""], strict=False)
    }
