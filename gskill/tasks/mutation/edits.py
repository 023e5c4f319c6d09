"""Edits as replaced byte ranges, so that everything around them keeps its formatting."""

import re
from typing import NamedTuple

from gskill.tasks.mutation.syntax import SyntaxNode

_REST_OF_LINE = re.compile(rb"[ \t;]*(?:(?:#|//)[^\n]*)?\r?(?:\n|\Z)")


class ByteEdit(NamedTuple):
    start: int
    end: int
    text: bytes

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.text + source[self.end :]


def replaced(node: SyntaxNode, text: bytes) -> ByteEdit:
    return ByteEdit(node.start, node.end, text)


def swapped(first: SyntaxNode, second: SyntaxNode) -> ByteEdit:
    between = first.source[first.end : second.start]
    return ByteEdit(first.start, second.end, second.text + between + first.text)


def removed(node: SyntaxNode) -> ByteEdit:
    """The node is gone, and so are its lines if it has them to itself."""
    margin = _margin(node)
    rest = _REST_OF_LINE.match(node.source, node.end)
    if margin.strip() or not rest:
        return replaced(node, b"")
    start = node.start - len(margin)
    # Of blank lines on both sides, one would be left over to mark the place.
    before = re.search(rb"\n(\r?\n)\Z", node.source[max(start - 3, 0) : start])
    if before and node.source.startswith(before[1], rest.end()):
        start -= len(before[1])
    return ByteEdit(start, rest.end(), b"")


def unwrapped(outer: SyntaxNode, block: SyntaxNode) -> ByteEdit:
    """The block's statements stand where `outer` stood."""
    first, last = block.children[0], block.children[-1]
    text = outer.source[first.start : last.end]
    if not (_margin(first) + _margin(outer)).strip():
        text = text.replace(b"\n" + _margin(first), b"\n" + _margin(outer))
    return replaced(outer, text)


def _margin(node: SyntaxNode) -> bytes:
    return node.source[node.source.rfind(b"\n", 0, node.start) + 1 : node.start]
