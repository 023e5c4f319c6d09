"""Which functions a change touches."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gskill.core.diff import differences
from gskill.core.tree import Changes, Tree
from gskill.syntax.languages import source_language
from gskill.syntax.python import ast_or_none, definitions, first_line
from gskill.tasks.mutation.parsing import parse
from gskill.tasks.mutation.syntax import SyntaxNode


@dataclass(frozen=True)
class Function:
    """A top-level function or a method. What is nested in it counts as part of it."""

    name: str
    first_line: int
    last_line: int


def sites_of(clean: Tree, bug: Changes) -> tuple[str, ...]:
    """path::function for each function of `clean` that `bug` changes; a bare path outside any."""
    sites = set()
    for path, new in bug.items():
        old = clean.files.get(path)
        if old and new:
            sites |= {site_at(path, old.data, line) for line in changed_lines(old.data, new.data)}
        else:
            sites.add(path)
    return tuple(sorted(sites))


def site_at(path: str, source: bytes, line: int) -> str:
    function = function_at(path, source, line)
    return f"{path}::{function.name}" if function else path


def function_at(path: str, source: bytes, line: int) -> Function | None:
    return next((f for f in functions(path, source) if f.first_line <= line <= f.last_line), None)


def changed_lines(old: bytes, new: bytes) -> list[int]:
    """The lines of `old`, from 1, that are replaced or removed, or that new lines follow."""
    before = old.split(b"\n")
    lines: list[int] = []
    for gone, _ in differences(before, new.split(b"\n")):
        written = [n + 1 for n in range(gone.start, gone.stop) if before[n].strip()]
        lines += written or [max(gone.start, 1)]
    return lines


@lru_cache(maxsize=256)
def functions(path: str, source: bytes) -> tuple[Function, ...]:
    if source_language(path) != "python":
        root = parse(path, source)
        return tuple(_other_functions(root, "")) if root else ()
    module = ast_or_none(source)  # ast, which is many times faster than libcst
    return tuple(
        Function(".".join([*owners, node.name]), first_line(node), node.end_lineno or node.lineno)
        for owners, node in (definitions(module) if module else ())
        if not isinstance(node, ast.ClassDef)
    )


def _other_functions(node: SyntaxNode, prefix: str) -> Iterator[Function]:
    for child in node.children:
        if child.role == "function" and not _wraps_module(child):
            yield Function(prefix + _name(child), *child.lines)
        else:
            inner = f"{prefix}{_name(child)}." if child.role == "class" else prefix
            yield from _other_functions(child, inner)


def _wraps_module(function: SyntaxNode) -> bool:
    """A nameless function around most of a file, as older JavaScript has."""
    return not _name(function) and len(function.text) > 0.8 * len(function.source)


def _name(node: SyntaxNode) -> str:
    holder = node.parent.parts if node.parent else {}
    name = node.parts.get("name") or holder.get("name") or holder.get("left") or holder.get("key")
    receiver = node.parts.get("receiver")
    owner = receiver.text.split()[-1].strip(b"(*)") + b"." if receiver else b""
    return (owner + (name.text if name else b"")).decode(errors="replace")
