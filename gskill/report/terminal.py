"""Show a Page as text for a terminal.

A terminal gets the summary: sentences, lists and tables. What a reader would have to open, and
whole files and charts, are left to Markdown and HTML.
"""

from collections.abc import Iterator, Sequence

from gskill.core.text import one_line
from gskill.report import words
from gskill.report.page import STAND_IN, Block, Items, Page, Section, Table

_LONGEST_LINE = 600


def terminal(page: Page) -> str:
    """Return the page as text. The verdict comes last, where the reader's eye is."""
    title = f"{page.kind} of {page.title}"
    if page.subtitle:
        title += f" ({page.subtitle})"
    paragraphs = [_line(title), *_paragraphs(page.sections), "\n".join(_verdict(page))]
    return "\n\n".join(paragraphs)


def _verdict(page: Page) -> Iterator[str]:
    verdict = page.verdict
    if page.stand_in:
        yield STAND_IN
    yield _line(verdict.sentence)
    for lift in verdict.lifts:
        yield _line(lift.sentence)
    for note in verdict.notes:
        yield _line(note)
    if page.figures:
        yield " ".join(f"{figure.phrase}." for figure in page.figures)
    if verdict.command:
        yield f"{verdict.command.purpose}: {verdict.command.line}"


def _paragraphs(blocks: Sequence[Block]) -> list[str]:
    paragraphs = []
    for block in blocks:
        match block:
            case str():
                paragraphs.append(_line(block))
            case Items() if block.items:
                paragraphs.append("\n".join(f"- {_line(item)}" for item in block.items))
            case Table() if block.figures:
                paragraphs.append("\n".join(words.table(block.rows)))
            case Table():
                paragraphs.append("\n".join(_records(block)))
            case Section() if block.brief and (inside := _paragraphs(block.blocks)):
                paragraphs.append(f"{_line(block.title)}:\n" + "\n\n".join(inside))
    return paragraphs


def _records(table: Table) -> Iterator[str]:
    """Yield a line for each cell, since sentences are too long to stand in columns."""
    heading, *rows = table.rows
    for row in rows:
        yield f"  {_line(row[0])}"
        for label, cell in zip(heading[1:], row[1:], strict=True):
            if cell:
                yield f"      {label}: {_line(cell)}"


def _line(content: str) -> str:
    """Flatten the text, so that nothing a model wrote can pose as a line of the report."""
    return one_line(content, _LONGEST_LINE)
