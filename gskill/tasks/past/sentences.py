"""A change's own prose as whole sentences, less what only files it or gives credit for it."""

import re
from collections.abc import Callable, Iterator

from gskill.core.markdown import code_blocks
from gskill.core.words import sentences

_REFERENCE = re.compile(
    r"[:{](?:issue|pr|gh\w*)[:}]`#?(\d+)[^`]*`|\[[^\]\n]*#(\d+)[^\]\n]*\]\([^)]*\)"
    r"|`#(\d+) <[^>]*>`_+|https?://\S+/(?:issues|pull|discussions)/(\d+)\S*"
)
# Lines that say who made the change, or file it.
_NOISE = re.compile(
    r"^(Merge (pull request|branch|remote|tag|stable|main|master|\S+ into)\b|Backport\b|#+\s"
    r"|\s*([\w-]+-(by|with|session)|Change-Id|Refs?):|\W*Generated with\b|[-=]{3,}$).*"
    r"|^.*\n[-=~^]{3,}$|\(cherry picked from .*",
    re.IGNORECASE | re.MULTILINE,
)
_KIND = re.compile(
    r"(?P<kind>feat|fix|perf|refactor|chore|security|review|tests?|docs?|style|ci|build)"
    r"(?:\((?P<scope>[^)]*)\))?!?: +(?P<rest>.*)",
    re.IGNORECASE,
)
_KINDS_OF_HOUSEKEEPING = ("test", "tests", "doc", "docs", "style", "ci")
_ASIDE = re.compile(r"\s*\((?:[^()`]*\s)?(?:@\w|#\d)[^()`]*\)")
_LAST_REFERENCES = re.compile(
    r"(?i)(?:(?<=[.!?])\s+|\A|\s+(?=fix|clos|resolv|after))"
    r"(?:(?:(?:fix|clos|resolv)e?[sd]?:?|after|refs?) )?(?:#|PR #?)\d+(?:[\s),.#\d]|and #)*\Z"
)
_ROLE = re.compile(r"[:{](?:py:)?(?:class|func|meth|attr|exc|data|mod|obj|ref|doc)[:}]`~?")
_PARAGRAPH = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+]|\d+[.)]) )")
_BULLET = re.compile(r"^(?:[-*+]|\d+[.)]) +")
_HOUSEKEEPING = re.compile(
    r"(?i)\W*((add|updat|fix|more|address|apply|run|includ)\w* )?"
    r"(the |a |some |unit |new |regression |all |full |focused |\d+ )*"
    r"((tests?|change ?log|typos?|lint\w*|review|docs?|wip|\[?pre-commit|(un)?released|fixup)\b"
    r"|(change\S*|format\w*|comments?|style)( \w+)?\W*$)|[!-~]+$"
)
_CREDIT = re.compile(
    r"(?i)\b(thanks(?! to the)|thank you|kudos|(reported|contributed|suggested) by)\b"
    r"|\bby @\w|@[\w-]+,? (and )?@\w"
)
_ABOUT_TESTS = re.compile(
    r"(?i)\btests?/|\btest_\w+\.py|\b\d+ (\w+ )?(tests?|passed)\b|\b(tests|suite) (\w+ )?pass"
    r"|\b(regression|unit) (tests?|coverage)\b|^\w+ tests?:|^add regressions?\b"
)
_REFERS_BACK = re.compile(r"^(It|Its|This|That|These|Those|They|Both)\b|\b(it|them)\.$")


def paragraphs(text: str, is_unwanted: Callable[[str], bool]) -> Iterator[str]:
    """Each paragraph or list item, on one line. Blocks of code are left as they are."""
    text = _REFERENCE.sub(lambda found: f"#{found[found.lastindex or 0]}", text)
    text = _ROLE.sub("`", _NOISE.sub("", text))
    for paragraph in _PARAGRAPH.split(text):
        is_indented = paragraph.startswith("  ") and not _BULLET.match(paragraph.lstrip())
        blocks = code_blocks(paragraph)
        if blocks or is_indented:
            is_whole = all(block.is_closed for block in blocks)
            if is_whole and not is_unwanted(paragraph) and not _ABOUT_TESTS.search(paragraph):
                yield paragraph.strip("\n")
            continue
        words = _without_kind(_BULLET.sub("", " ".join(paragraph.split())))
        if kept := _wanted_sentences(words, is_unwanted):
            yield " ".join(map(as_sentence, kept))


def as_sentence(words: str) -> str:
    """With a capital, unless it starts with a name from the code, and with a full stop."""
    if re.match(r"[a-z]+(-[a-z]+ed)?[ ,:]", words):
        words = words[0].upper() + words[1:]
    if words.endswith((".", "!", "?", ":", "\u3002")):
        return words
    return words.rstrip(",; ") + "."


def opening(text: str, limit: int) -> str:
    """As many of a text's first sentences as fit into `limit` characters, on one line."""
    kept = ""
    for sentence in sentences(text):
        if len(kept) + len(sentence) > limit:
            break
        kept = f"{kept} {sentence}".strip()
    return kept


def _without_kind(words: str) -> str:
    """Turn `fix(cart): round up` into `round up (cart)`, since a scope says where."""
    found = _KIND.fullmatch(words)
    if not found:
        return words
    if found["kind"].lower() in _KINDS_OF_HOUSEKEEPING:
        return ""
    rest = _LAST_REFERENCES.sub("", _ASIDE.sub("", found["rest"])).rstrip(".")
    return f"{rest} ({found['scope']})" if found["scope"] else rest


def _wanted_sentences(words: str, is_unwanted: Callable[[str], bool]) -> list[str]:
    kept = []
    follows_a_gap = False
    for whole in sentences(_ASIDE.sub("", words)):
        sentence = _LAST_REFERENCES.sub("", whole).strip()
        if not re.search(r"\w", sentence):
            continue
        is_noise = _CREDIT.search(sentence) or _ABOUT_TESTS.search(sentence)
        is_torn = follows_a_gap and _REFERS_BACK.search(sentence)
        if is_noise or is_torn or _HOUSEKEEPING.match(sentence) or is_unwanted(sentence):
            follows_a_gap = True
        else:
            follows_a_gap = False
            kept.append(sentence)
    return kept
