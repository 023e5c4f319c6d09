"""Every language but Python, read with tree-sitter. Offsets count bytes."""

from collections.abc import Container, Iterator
from functools import cache
from pkgutil import resolve_name

from tree_sitter import Language, Parser
from tree_sitter import Node as Node

from gskill.syntax.errors import Unparsed, bad_syntax, check_size
from gskill.syntax.languages import SYNTAXES


def parse_leniently(language: str, data: bytes) -> Node:
    """The root, which may hold errors."""
    return Parser(_grammar(language)).parse(data).root_node


def parse_tree(language: str, data: bytes) -> Node:
    """The root of a whole script. Raises Unparsed."""
    check_size(data)
    if b"\0" in data:
        raise Unparsed("is not UTF-8 text")
    root = node = parse_leniently(language, data)
    if not root.has_error:
        return root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    cause = f"missing {node.type}" if node.is_missing else "invalid syntax"
    raise bad_syntax(line_of(node), cause)


def walk(node: Node, skip: Container[str] = ()) -> Iterator[Node]:
    """The node and every named node below it, in the order of the text, but for types to `skip`."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += [child for child in reversed(node.named_children) if child.type not in skip]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def text_of(node: Node | None, part: str = "") -> str:
    """Of the node, or of its field `part`. Empty where there is none."""
    node = field(node, part) if part else node
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


@cache
def _grammar(language: str) -> Language:
    return Language(resolve_name(SYNTAXES[language].grammar)())
