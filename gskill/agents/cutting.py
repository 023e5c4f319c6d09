"""Taking code out of a file, and leaving the blank lines that a formatter would."""

import codecs
import re
from collections.abc import Iterable

from gskill.syntax.rust import Item
from gskill.syntax.trees import Node

Span = tuple[int, int]  # from one byte up to another

_REST_OF_LINE = re.compile(rb"[ \t]*((#|//)[^\r\n]*)?(\r\n?|\n|\Z)")


def cut_out(source: bytes, spans: Iterable[Span]) -> bytes:
    """Return the source without the spans. One that fills its lines takes them with it."""
    outermost: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not outermost or start >= outermost[-1][1]:
            outermost.append((start, end))
    for start, end in reversed(outermost):
        source = _without(source, start, end)
    return source


def with_comments(node: Node) -> Span:
    """Return the node's span, with the comments on the lines right above it."""
    first = node
    while (above := first.prev_named_sibling) and above.type == "comment":
        earlier = above.prev_sibling
        ends_a_line = earlier and earlier.end_point[0] == above.start_point[0]
        if ends_a_line or above.end_point[0] + 1 != first.start_point[0]:
            break
        first = above
    return first.start_byte, node.end_byte


def rust_span(source: bytes, item: Item) -> Span:
    """Return the item's span, with its attributes and comments."""
    end = item.node.end_byte
    return end - len(source[item.start : end].lstrip()), end


def with_comma(source: bytes, span: Span) -> Span:
    """Widen the span of one item in a list, so that it takes a comma with it."""
    start, end = span
    if after := re.match(rb",[ \t]*", source[end:]):
        return start, end + after.end()
    before = re.search(rb",\s*\Z", source[:start])
    return before.start() if before else start, end


def _without(source: bytes, start: int, end: int) -> bytes:
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    line_start = max(source.rfind(b"\n", 0, start) + 1, len(mark))
    rest = _REST_OF_LINE.match(source, end)
    if source[line_start:start].strip() or not rest:
        return source[:start] + source[end:]
    above = source[len(mark) : line_start].splitlines(keepends=True)
    below = source[rest.end() :].splitlines(keepends=True)
    gap_above = []
    while above and not above[-1].strip():
        gap_above.append(above.pop())
    gap_below = []
    while below and not below[0].strip():
        gap_below.append(below.pop(0))
    depth = _indent(source[line_start:end])
    if not above or not below:
        gap = []
    elif _indent(below[0]) < depth:  # it was the last of its block
        gap = gap_below
    elif _indent(above[-1]) < depth:  # it was the first
        gap = gap_above
    else:
        gap = max(gap_above, gap_below, key=len)
    return b"".join([mark, *above, *gap, *below])


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))
