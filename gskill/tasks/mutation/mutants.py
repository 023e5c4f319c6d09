"""Every mutant of a source file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gskill.core.digest import digest_json
from gskill.core.tree import Changes, File
from gskill.syntax.languages import source_language
from gskill.syntax.python import ast_or_none
from gskill.tasks.candidate import LineSpan
from gskill.tasks.mutation.edits import ByteEdit
from gskill.tasks.mutation.kinds import KINDS, SourceModule
from gskill.tasks.mutation.parsing import parse
from gskill.tasks.mutation.syntax import SyntaxNode

# These change a class as it is defined, not what happens when a line runs.
STRUCTURAL = ("remove-method", "remove-base")


@dataclass(frozen=True)
class Mutant:
    """An edit that is not yet known to be a bug. It shares its file with its siblings."""

    kind: str
    path: str
    file: File
    edit: ByteEdit
    lines: tuple[int, int]  # of the clean file: a run that reaches none of them is not affected

    @property
    def changes(self) -> Changes:
        return {self.path: replace(self.file, data=self.edit.apply(self.file.data))}

    @property
    def spans(self) -> tuple[LineSpan, ...]:
        return () if self.kind in STRUCTURAL else (LineSpan(self.path, *self.lines),)

    @property
    def id(self) -> str:
        """The same after a change elsewhere in the file, so that no bug is added twice."""
        start, end, text = self.edit
        data = self.file.data
        parts = (data[max(start - 200, 0) : start], data[start:end], data[end : end + 200], text)
        return f"{self.kind}-{digest_json([self.path, *map(bytes.hex, parts)])[:8]}"

    @property
    def parses(self) -> bool:
        source = self.edit.apply(self.file.data)
        if source_language(self.path) == "python":
            # ast is many times faster than libcst, but knows no syntax newer than this Python's.
            if ast_or_none(source):
                return True
            if ast_or_none(self.file.data):
                return False
        return parse(self.path, source) is not None


def mutants_of(path: str, file: File) -> Iterator[Mutant]:
    """Those of function bodies and of classes. Other top-level code is left alone."""
    root = parse(path, file.data)
    if not root:
        return
    module = SourceModule(source_language(path) or "", root)
    by_role: dict[str, list[SyntaxNode]] = {}
    for node in root.walk():
        by_role.setdefault(node.role, []).append(node)
    for name, (roles, kind) in KINDS.items():
        for node in (node for role in roles for node in by_role.get(role, ())):
            for edit in kind(node, module):
                reach = _reach(node, edit, structural=name in STRUCTURAL)
                if reach and edit.text != file.data[edit.start : edit.end]:
                    around = SyntaxNode(file.data, reach.start, max(reach.end, edit.end - 1))
                    yield Mutant(name, path, file, edit, around.lines)


def _reach(node: SyntaxNode, edit: ByteEdit, *, structural: bool) -> SyntaxNode | None:
    """The code that behaves differently for the edit; None outside a function's body."""
    lineage = list(node.lineage())
    if structural:
        return node if node.role == "function" else lineage[-1]
    bodies = [outer.parts.get("body") for outer in lineage if outer.role == "function"]
    body = next((body for body in bodies if body in lineage), None)
    if body is None:
        return None
    if b"yield" in node.source[edit.start : edit.end]:  # it may no longer be a generator at all
        return body
    return next(outer for outer in lineage if outer.is_statement or outer is body)
