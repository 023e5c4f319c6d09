"""What the kinds of bug need to know about a source file, in any language."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

_LANGUAGES = {
    ".py": "python",
    ".go": "go",
    ".js": "javascript",
    ".cjs": "javascript",
    ".mjs": "javascript",
    ".jsx": "javascript",
    ".ts": "typescript",
    ".cts": "typescript",
    ".mts": "typescript",
    ".tsx": "tsx",
}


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


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def parse(path: str, source: bytes) -> SyntaxNode | None:
    """None for a file in another language, or one that does not parse."""
    language = language_of(path)
    try:
        if language == "python":
            from gskill.tasks.mutation.python import parse_python

            return parse_python(source)
        if language:
            from gskill.tasks.mutation.braces import parse_braces

            return parse_braces(language, source)
    except RecursionError:
        pass
    return None
