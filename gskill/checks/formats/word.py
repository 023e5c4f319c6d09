"""The text of a Word file.

The XML is walked here, because python-docx's own text leaves out tracked changes, content
controls, inner tables and the numbers of lists.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

from docx import Document
from docx.oxml import parse_xml

from gskill.checks.formats.word_lists import ListLabels

_MARGIN = re.compile(r"/word/(header|footer|comment|footnote|endnote)s?\d*\.xml")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CHANGES = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
# A paragraph's settings list its tab stops, and a fallback repeats a text box for old programs.
_NOT_SHOWN = ("pPr", "Fallback")


def lines(data: io.BytesIO) -> Iterator[str]:
    """Yield the body's paragraphs and rows, and then the headers, footers, comments and notes."""
    document = Document(data)
    parts = {str(part.partname): part for part in document.part.package.iter_parts()}
    numbering = parts.get("/word/numbering.xml")
    definitions = parse_xml(numbering.blob) if numbering else None
    labels = ListLabels(definitions, document.styles.element)
    yield from _lines_in(document.element, labels)
    for name, part in parts.items():
        if margin := _MARGIN.match(name):
            for line in filter(None, _lines_in(parse_xml(part.blob), labels)):
                yield f"[{margin[1]}] {line}"


def _lines_in(element: Any, labels: ListLabels) -> Iterator[str]:
    for child in element.iterchildren("{*}*"):
        if _kind(child) == "p":
            yield labels.next_for(child) + _text_in(child)
        elif _kind(child) == "tr":
            cells = [cell for cell in child.iterchildren("{*}*") if "Pr" not in _kind(cell)]
            yield " | ".join(" ".join(_lines_in(cell, labels)) for cell in cells)
        else:
            yield from _lines_in(child, labels)


def _text_in(element: Any) -> str:
    kind = _kind(element)
    if kind in _NOT_SHOWN:
        return ""
    if kind in ("t", "delText"):
        return str(element.text or "")
    if kind in _CHARACTERS:
        return _CHARACTERS[kind]
    text = "".join(map(_text_in, element.iterchildren("{*}*")))
    if kind in _CHANGES and text:
        return f"[{_CHANGES[kind]}: {text}]"
    return text


def _kind(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
