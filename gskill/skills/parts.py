"""A Markdown page, cut into the parts that can be taken out one without another."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from gskill.core.markdown import block_tokens
from gskill.skills.frontmatter import split_document

KEEP_MARK = re.compile(r"<!--\s*gskill:\s*keep\s*-->[ \t]*$", re.IGNORECASE | re.MULTILINE)

# A lead is the sentence that introduces a list. Fixed are frontmatter, comments and link targets.
PartKind = Literal["rule", "item", "heading", "lead", "fixed"]

_ILLUSTRATIONS = ("fence", "code_block", "table_open")
_REFERS_BACK = re.compile(
    r"[\W_]*(then|otherwise|instead(?! of)|else|however|but|and|or|afterwards"
    r"|for (example|instance)|e\.g|if (so|not)"
    r"|(if|when|unless|after|before|in|use|run|do) (that|it|them|those)"
    r"|it|they|that|those)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PagePart:
    kind: PartKind
    text: str  # whole lines
    gap: str  # the blank lines after it
    line: int
    level: int = 0  # of a heading
    kept: bool = False  # marked `keep`, or in a section that is

    @property
    def is_rule(self) -> bool:
        return self.kind in ("rule", "item")


@lru_cache(maxsize=64)
def parts_of(text: str) -> tuple[PagePart, ...]:
    """`text` has LF line ends. The parts' texts and gaps add up to it, with a last line end."""
    lines = re.findall(r"[^\n]*\n", text if text.endswith("\n") or not text else text + "\n")
    starts = _starts(lines, split_document("".join(lines)).body_line - 1)
    parts: list[PagePart] = []
    for (first, block, level), stop in zip(
        starts, [*(s[0] for s in starts[1:]), None], strict=False
    ):
        own = lines[first:stop]
        size = max((n + 1 for n, line in enumerate(own) if line.strip()), default=len(own))
        part = PagePart(_kind(block), "".join(own[:size]), "".join(own[size:]), first + 1, level)
        if parts and _belongs_to(parts[-1], part, block):
            above = parts.pop()
            part = replace(above, text=above.text + above.gap + part.text, gap=part.gap)
        elif parts and parts[-1].kind == "rule" and part.kind == "item" and _introduces(parts[-1]):
            parts[-1] = replace(parts[-1], kind="lead")
        parts.append(part)
    return tuple(_with_marks(parts))


def under(parts: Sequence[PagePart], index: int) -> range:
    """The parts that the heading or lead at `index` stands over."""
    top = parts[index]

    def ends(part: PagePart) -> bool:
        if top.kind == "lead":
            return part.kind != "item"
        return part.kind == "heading" and part.level <= top.level

    stop = next((n for n in range(index + 1, len(parts)) if ends(parts[n])), len(parts))
    return range(index + 1, stop)


def kept_passages(text: str) -> list[str]:
    """Each rule or section that is marked `keep`, whole."""
    if not KEEP_MARK.search(text):
        return []
    parts, passages, end = parts_of(text), [], 0
    for index, part in enumerate(parts):
        if part.kept and index >= end:
            end = index + 1 if part.kind not in ("heading", "lead") else under(parts, index).stop
            passages.append("".join(p.text + p.gap for p in parts[index:end]).rstrip() + "\n")
    return passages


def _starts(lines: Sequence[str], body: int) -> list[tuple[int, str, int]]:
    """The first line of each block, its kind as markdown-it names it, and a heading's level."""
    starts, covered = {0: ("", 0)} if lines else {}, set[int]()
    for token in block_tokens("".join(lines[body:]), tables=True):
        # A numbered list is a procedure, so only a bullet list is cut into its items.
        is_item = token.type == "list_item_open" and token.level == 1 and token.markup in "-*+"
        if token.map and (token.level == 0 or is_item):
            first, stop = (body + line for line in token.map)
            comment = token.type == "html_block" and token.content.startswith("<!--")
            level = int(token.tag[1]) if token.type == "heading_open" else 0
            starts[first] = ("" if comment else token.type, level)
            covered.update(range(first, stop))
    for number in range(body, len(lines)):
        if number not in covered and lines[number].strip():
            starts[number] = ("", 0)
    return [(first, *starts[first]) for first in sorted(starts)]


def _kind(block: str) -> PartKind:
    kinds: dict[str, PartKind] = {"heading_open": "heading", "list_item_open": "item"}
    return "fixed" if block in ("", "hr") else kinds.get(block, "rule")


def _introduces(part: PagePart) -> bool:
    return KEEP_MARK.sub("", part.text).rstrip(" \t\n*_").endswith(":")


def _belongs_to(above: PagePart, part: PagePart, block: str) -> bool:
    if above.is_rule and KEEP_MARK.fullmatch(part.text.strip()) and not above.gap:
        return True  # a formatter has moved the mark to a line of its own
    if not (above.is_rule and part.is_rule):
        return False
    refers_back = _REFERS_BACK.match(part.text) and not KEEP_MARK.search(above.text)
    announced = _introduces(above) and part.kind != "item"
    return announced or block in _ILLUSTRATIONS or bool(refers_back)


def _with_marks(parts: Sequence[PagePart]) -> Iterator[PagePart]:
    end = 0
    for index, part in enumerate(parts):
        if KEEP_MARK.search(part.text):
            whole = part.kind in ("heading", "lead")
            end = max(end, under(parts, index).stop if whole else index + 1)
        yield replace(part, kept=True) if index < end else part
