"""Markdown in which whatever a model, a skill or a test wrote stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from gskill.core import text
from gskill.core.text import clip, one_line, printable
from gskill.report.page import STAND_IN, Block, Code, Fold, Items, Listing, MarkedFile, Page, Table

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|:(?=//)|(?<=\bwww)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# No backslash keeps a forge from notifying whoever is named, but a zero-width space does.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_LONGEST_BLOCK = 20_000
_LONGEST_PAGE = 60_000  # GitHub takes 65,536 characters in a pull request or a comment
_MOST_RULES = 40


def markdown(page: Page) -> str:
    verdict = page.verdict
    lifts = [[lift.label, lift.note, lift.size, lift.bounds] for lift in verdict.lifts]
    figures = (f"{f.label}: {f.value}" + (f" ({f.note})" if f.note else "") for f in page.figures)
    parts = [
        f"# {inline(page.title)}: {inline(verdict.word.lower())}",
        f"> **{STAND_IN}**" if page.stand_in else "",
        inline(verdict.reason),
        table([["Measure", "Before and after", "Difference", "90% interval"], *lifts])
        if lifts
        else "",
        bullets([*verdict.notes, *figures]),
    ]
    if verdict.command:
        parts += [f"{inline(verdict.command.purpose)}:", fenced(verdict.command.line, "sh")]
    for section in page.sections:
        if section.brief and (blocks := list(_blocks(section.blocks))):
            parts += [f"## {inline(section.title)}", *blocks]
    return printable("\n\n".join(_that_fit(filter(None, parts)))) + "\n"


def _that_fit(parts: Iterable[str]) -> Iterator[str]:
    room, whole = _LONGEST_PAGE, True
    for part in parts:
        if len(part) + 2 <= room:
            room -= len(part) + 2
            yield part
        else:
            whole = False
    if not whole:
        yield "Some of this report is left out for its length. The HTML form has all of it."


def _blocks(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case str():
                yield inline(block)
            case Items():
                yield bullets(block.items)
            case Table():
                yield table(block.rows)
            case Code():
                yield fenced(block.text, "diff" if block.diff else "text")
            case Listing():
                yield from _rules(block)
            case MarkedFile():
                marked = (each for each in block.passages if each.badge)
                rows = [[str(p.line), one_line(p.text, 200), p.badge, p.note] for p in marked]
                yield table([["Line", block.path, "Verdict", "Effect"], *rows]) if rows else ""
            case Fold() if inner := "\n\n".join(_blocks(block.blocks)):
                title = f"{block.label} {block.title}" + (f": {block.badge}" * bool(block.badge))
                title = _MENTION.sub("@&#8203;", escape(one_line(title)))
                yield f"<details><summary>{title}</summary>\n\n{inner}\n\n</details>"


def _rules(listing: Listing) -> Iterator[str]:
    rules = [[one_line(text, 400), evidence] for text, evidence in listing.passages if evidence]
    if rules:
        yield table([[f"New in {listing.path}", "Evidence"], *rules[:_MOST_RULES]])
    if rules[_MOST_RULES:]:
        yield f"The HTML form has {len(rules) - _MOST_RULES} more."


def inline(content: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(content.split()))
    return _MENTION.sub("@&#8203;", _LIST_NUMBER.sub(r"\1\\\2", escaped))


def fenced(content: str, language: str = "text") -> str:
    return text.fenced(clip(content, _LONGEST_BLOCK), language)


def bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {inline(item)}" for item in items)


def table(rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(inline, row))} |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) if rows else ""
