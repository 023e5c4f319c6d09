"""The one splitter of text into words, and the one into sentences."""

import re
from collections.abc import Container, Iterator

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# These two stay uncompiled, since compiling them would slow every start of gskill.
_WORD = rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]"
_UNSPACED_CHARACTER = f"[{_UNSPACED}]"

_ASCII_GAPS = {code: chr(code) if re.match(r"\w", chr(code)) else " " for code in range(128)}
_JOINT_IN_A_NAME = re.compile(r"_|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_STEM_LETTERS = 5

_SENTENCE_END = re.compile(
    r"""
    (?<=[.!?]) (?<!\.\.) (?<!\s.)       # one mark, right after a word,
    (?<!\b[a-z]\.[a-z]\.)               # that ends no abbreviation,
    (?<!\b(?:vs|cf)\.) (?<!\betc\.) (?<!\bincl\.) (?<!\bapprox\.)
    \s+                                 # and then a space
    | (?<=[\u3002\uff01\uff1f])         # Chinese and Japanese marks need no space
    | \n\s*\n                           # a blank line ends a sentence too
    """,
    re.VERBOSE | re.IGNORECASE,
)


def words(text: str) -> list[str]:
    """Split a text into its words, in lower case. A name such as `parse_row` is one word."""
    return _split(text.casefold())


def words_within_names(text: str) -> list[str]:
    """Split a text into words as written, with names such as `parse_row` and `parseRow` apart."""
    return _split(_JOINT_IN_A_NAME.sub(" ", text))


def _split(text: str) -> list[str]:
    if text.isascii():  # several times faster, and the leak audit sends every candidate here
        return text.translate(_ASCII_GAPS).split()
    return re.findall(_WORD, text)


def stems(text: str, ignored: Container[str] = ()) -> set[str]:
    """Cut each word of three letters or more to its start, so that its forms match each other."""
    found = map(str.casefold, words_within_names(text))
    telling = [word for word in found if len(word) > 2 and word not in ignored]
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in telling}


def runs_of_words(text: str, length: int) -> Iterator[str]:
    """Yield each run of that many words, or of twice as many Chinese or Japanese characters."""
    found = words(text)
    for start, word in enumerate(found):
        size = 2 * length if is_unspaced(word) else length
        if start + size <= len(found):
            yield " ".join(found[start : start + size])


def is_unspaced(word: str) -> bool:
    """Tell whether a word is a single character of Chinese or Japanese."""
    return bool(re.match(_UNSPACED_CHARACTER, word))


def sentences(text: str) -> list[str]:
    """Split prose into its sentences, each on one line."""
    pieces = [" ".join(piece.split()) for piece in _SENTENCE_END.split(text)]
    return [piece for piece in pieces if piece]
