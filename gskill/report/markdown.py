"""Show a Page as Markdown, in which whatever a model, a skill or a test wrote stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from gskill.core import text
from gskill.core.text import clip, one_line, printable
from gskill.report.page import (
    STAND_IN,
    Block,
    Code,
    Fold,
    Items,
    Listing,
    MarkedFile,
    Page,
    Patch,
    Section,
    SideBySide,
    Table,
)

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|:(?=//)|(?<=\bwww)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# No backslash keeps a forge from notifying whoever is named, but a zero-width space does.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_LONGEST_BLOCK = 20_000
_LONGEST_PAGE = 60_000  # GitHub takes 65,536 characters in a pull request or a comment
_MOST_RULES = 40


def markdown(page: Page, whole: bool = False) -> str:
    """Return the page as Markdown. Unless it must be `whole`, it fits in a pull request."""
    parts: Iterable[str] = [*_opening(page), *_blocks(page.sections, level=2)]
    if not whole:
        parts = _that_fit(parts)
    return printable("\n\n".join(parts)) + "\n"


def _opening(page: Page) -> Iterator[str]:
    verdict = page.verdict
    yield f"# {_inline(page.title)}: {_inline(verdict.word.lower())}"
    if page.stand_in:
        yield f"> **{STAND_IN}**"
    if verdict.reason:
        yield _inline(verdict.reason)
    if verdict.lifts:
        rows = [[lift.label, lift.note, lift.size, lift.bounds] for lift in verdict.lifts]
        yield _table([["Measure", "Before and after", "Difference", "90% interval"], *rows])
    figures = [figure.phrase for figure in page.figures]
    if verdict.notes or figures:
        yield _bullets([*verdict.notes, *figures])
    if verdict.command:
        yield f"{_inline(verdict.command.purpose)}:"
        yield _fenced(verdict.command.line, "sh")


def _that_fit(parts: Iterable[str]) -> Iterator[str]:
    room = _LONGEST_PAGE
    some_left_out = False
    for part in parts:
        size = len(part) + len("\n\n")
        if size <= room:
            room -= size
            yield part
        else:
            some_left_out = True
    if some_left_out:
        yield "Some of this report is left out for its length. The HTML form has all of it."


def _blocks(blocks: Sequence[Block], level: int) -> Iterator[str]:
    """Yield the paragraphs of the blocks. `level` is that of any heading among them."""
    for block in blocks:
        match block:
            case Fold() if block.brief:
                yield from _fold(block, level)
            case SideBySide():
                for column in block.columns:
                    yield from _headed(_badged(column.title, column.badge), column.blocks, level)
            case Section() if block.brief:
                yield from _headed(block.title, block.blocks, level)
            case _:
                yield from _simple_block(block)


def _simple_block(block: Block) -> Iterator[str]:
    """Yield the paragraphs of a block that holds no others. Charts and grids have none."""
    match block:
        case str():
            yield _inline(block)
        case Items() if block.items:
            yield _bullets(block.items)
        case Table() if block.rows:
            yield _table(block.rows)
        case Code():
            yield _fenced(block.text, "text")
        case Patch():
            yield _fenced(block.text, "diff")
        case Listing():
            yield from _new_rules(block)
        case MarkedFile():
            yield from _marked_lines(block)


def _headed(title: str, blocks: Sequence[Block], level: int) -> Iterator[str]:
    paragraphs = list(_blocks(blocks, level + 1))
    if paragraphs:
        yield f"{'#' * level} {_inline(title)}"
        yield from paragraphs


def _fold(fold: Fold, level: int) -> Iterator[str]:
    inside = "\n\n".join(_blocks(fold.blocks, level))
    if not inside:
        return
    title = _badged(f"{fold.label} {fold.title}".strip(), fold.badge)
    title = _without_mentions(escape(one_line(title)))
    tag = "<details open>" if fold.open else "<details>"
    yield f"{tag}<summary>{title}</summary>\n\n{inside}\n\n</details>"


def _badged(title: str, badge: str) -> str:
    return f"{title}: {badge}" if badge else title


def _marked_lines(file: MarkedFile) -> Iterator[str]:
    rows = []
    for passage in file.passages:
        if passage.badge:
            words = one_line(passage.text, 200)
            rows.append([str(passage.line), words, passage.badge, passage.note])
    if rows:
        yield _table([["Line", file.path, "Verdict", "Effect"], *rows])


def _new_rules(listing: Listing) -> Iterator[str]:
    rules = [[one_line(words, 400), evidence] for words, evidence in listing.passages if evidence]
    if rules:
        yield _table([[f"New in {listing.path}", "Evidence"], *rules[:_MOST_RULES]])
    if len(rules) > _MOST_RULES:
        yield f"The HTML form has {len(rules) - _MOST_RULES} more."


def _inline(content: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(content.split()))
    escaped = _LIST_NUMBER.sub(r"\1\\\2", escaped)
    return _without_mentions(escaped)


def _without_mentions(content: str) -> str:
    return _MENTION.sub("@&#8203;", content)


def _fenced(content: str, language: str) -> str:
    return text.fenced(clip(content, _LONGEST_BLOCK), language)


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {_inline(item)}" for item in items)


def _table(rows: Sequence[Sequence[str]]) -> str:
    heading, *body = [f"| {' | '.join(map(_inline, row))} |" for row in rows]
    rule = "|" + "---|" * len(rows[0])
    return "\n".join([heading, rule, *body])
