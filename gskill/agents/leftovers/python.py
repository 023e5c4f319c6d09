"""Leftovers in a Python test file."""

import ast
import codecs
import re
from collections.abc import Collection, Iterator
from itertools import accumulate

from gskill.agents.cutting import Span, cut_out, with_comma
from gskill.syntax.python import Function, ast_or_none

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
# Any other decorator may register what it decorates, as autouse does.
_HARMLESS_DECORATOR = re.compile(r"(?!.*(autouse|name)=).*(fixture|dataclass|contextmanager|cache)")


def tidied(original: bytes, left: bytes, shared: Collection[str]) -> bytes:
    """Remove one leftover at a time, since each may have been the last to use another."""
    if not (before := ast_or_none(original)):
        return left
    was_used = _used_names(before)
    while module := ast_or_none(left):
        orphans = was_used - _used_names(module) - set(shared)
        span = next(_leftovers(module, left, orphans), None)
        shorter = cut_out(left, [span]) if span else left
        if shorter == left or not ast_or_none(shorter):
            return _with_gap_after_imports(before, module, left)
        left = shorter
    return left


def statement_span(source: bytes, node: ast.stmt) -> Span:
    """Return where a statement stands, with its decorators and the comments right above it."""
    starts = _line_starts(source)
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
    end = _span(source, node)[1]
    if source[starts[node.lineno - 1] :][: node.col_offset].strip():  # it shares its line
        return _span(source, node)
    while first and source[starts[first - 1] : starts[first]].strip()[:1] == b"#":
        if isinstance(node, _IMPORTS) or source[starts[first - 1] :].startswith(b"#!"):
            break  # such a comment speaks of the file
        first -= 1
    return starts[first], end


def _line_starts(source: bytes) -> list[int]:
    starts = list(accumulate(map(len, source.splitlines(keepends=True)), initial=0))
    if source.startswith(codecs.BOM_UTF8):
        starts[0] = len(codecs.BOM_UTF8)
    return starts


def _span(source: bytes, node: ast.stmt | ast.alias) -> Span:
    starts = _line_starts(source)
    last_line = (node.end_lineno or node.lineno) - 1
    return starts[node.lineno - 1] + node.col_offset, starts[last_line] + (node.end_col_offset or 0)


def _used_names(module: ast.Module) -> set[str]:
    """A parameter counts, since it may ask for a fixture. So do names in certain strings."""
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        for part in _parts_that_quote_names(node):
            for each in ast.walk(part):
                if isinstance(each, ast.Constant) and isinstance(each.value, str):
                    names.update(re.findall(r"\w+", each.value))
    return names


def _parts_that_quote_names(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Call) and re.search("fixture|parametrize", ast.unparse(node.func)):
        return [*node.args]
    if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
        return [node.value]
    annotations = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    return [each for each in annotations if each]


def _leftovers(module: ast.Module, source: bytes, orphans: set[str]) -> Iterator[Span]:
    for node in module.body:
        if _defined_name(node) in orphans:
            yield statement_span(source, node)
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
        block = node.body if isinstance(node, ast.If) and is_for_types else [node]
        for statement in block:
            if not isinstance(statement, _IMPORTS):
                continue
            for alias in statement.names:
                if (alias.asname or alias.name.partition(".")[0]) not in orphans:
                    continue
                if len(statement.names) > 1:
                    yield with_comma(source, _span(source, alias))
                elif len(block) > 1:
                    yield statement_span(source, statement)
                elif not getattr(node, "orelse", None):
                    yield statement_span(source, node)


def _defined_name(node: ast.stmt) -> str | None:
    """Return the name of a helper, a fixture or a constant. A test has none."""
    if isinstance(node, _DEFINITIONS):
        harmless = all(_HARMLESS_DECORATOR.match(ast.unparse(each)) for each in node.decorator_list)
        tests = [each for each in ast.walk(node) if isinstance(each, Function)]
        holds_tests = any(each.name.startswith("test") for each in tests)
        is_fixture = "fixture" in "".join(map(ast.unparse, node.decorator_list))
        is_test = (holds_tests or node.name.startswith("Test")) and not is_fixture
        return node.name if harmless and not is_test else None
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        # The skip holds for the whole file.
        return None if "importorskip" in ast.unparse(node.value) else ast.unparse(node.targets[0])
    if isinstance(node, ast.AnnAssign):
        return ast.unparse(node.target)
    return None


def _with_gap_after_imports(before: ast.Module, module: ast.Module, source: bytes) -> bytes:
    """Import sorters want two blank lines before a definition, and one before anything else."""
    old = _around_the_end_of_imports(before)
    new = _around_the_end_of_imports(module)
    if not old or not new or isinstance(new[1], _DEFINITIONS):
        return source
    if ast.dump(old[1]) == ast.dump(new[1]):  # the gap is the team's own
        return source
    end = _line_starts(source)[new[0].end_lineno or 0]
    return source[:end] + re.sub(rb"\A(\r?\n)(\r?\n)+", rb"\1", source[end:])


def _around_the_end_of_imports(module: ast.Module) -> tuple[ast.stmt, ast.stmt] | None:
    for earlier, later in zip(module.body, module.body[1:], strict=False):
        if isinstance(earlier, _IMPORTS) and not isinstance(later, _IMPORTS):
            return earlier, later
    return None
