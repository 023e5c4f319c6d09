"""What the kinds of bug need to know about a source file, in any language."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(eq=False)
class SyntaxNode:
    """A range of bytes. `role` says what it is, and `parts` names some of its children.

    function: name, parameters, body    class: name, body        base, block, name, literal
    if: condition, then, else           wrapper: body            loop, assignment, cleanup
    binary: left, right                 call: callee             member: object
    return: value                       raise: value             jump, parameter, argument, type
    """

    source: bytes = field(repr=False)
    start: int
    end: int
    role: str = ""
    children: list["SyntaxNode"] = field(default_factory=list, repr=False)
    parts: dict[str, "SyntaxNode"] = field(default_factory=dict, repr=False)
    arguments: list["SyntaxNode"] = field(default_factory=list, repr=False)  # of a call
    parent: "SyntaxNode | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for child in self.children:
            child.parent = self

    @property
    def text(self) -> bytes:
        return self.source[self.start : self.end]

    @property
    def lines(self) -> tuple[int, int]:
        """The first and the last, from 1."""
        first = self.source.count(b"\n", 0, self.start) + 1
        return first, first + self.text.count(b"\n")

    @property
    def is_statement(self) -> bool:
        return self.parent is not None and self.parent.role == "block"

    def walk(self) -> Iterator["SyntaxNode"]:
        """This node and all below it, in the order of the text, apart from type annotations."""
        pending = [self]
        while pending:
            node = pending.pop()
            if node.role != "type":
                yield node
                pending += reversed(node.children)

    def lineage(self) -> Iterator["SyntaxNode"]:
        """This node, its parent, and so on."""
        node: SyntaxNode | None = self
        while node:
            yield node
            node = node.parent
