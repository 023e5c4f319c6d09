"""Cut named tests out of a file, so that the file's other tests still run."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any

from gskill.core.python_syntax import python_ast

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_TEST_CALL = re.compile(rb"(\w+\.)?(test|it|describe|suite)(\.\w+)*")
_GO_QUALIFIER = re.compile(rb"(?<![\w.])(\w+)\.[A-Z]")

Span = tuple[int, int, bytes]  # bytes from, bytes to, and what takes their place


def excise(path: str, source: bytes, names: Collection[str]) -> bytes | None:
    """`source` without the tests, or None if they cannot be told apart from the rest of it."""
    if path.endswith(".py"):
        return _from_python(source, names)
    if path.endswith(".go"):
        return _from_go(source, names)
    return _from_script(path, source, names) if _SCRIPT.search(path) else None


def _cut(source: bytes, spans: Collection[Span]) -> bytes:
    kept, position = [], 0
    for start, end, filler in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            kept += [source[position:start], filler]
            position = end
    return b"".join(kept) + source[position:]


def _from_python(source: bytes, names: Collection[str]) -> bytes | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = python_ast(source)
    except (SyntaxError, ValueError, RecursionError):
        return None
    doomed: set[ast.stmt] = set()
    for name in names:
        *owners, function = name.partition("[")[0].split("::")
        found = _definitions(module, owners, function)
        # A doctest is part of its module's documentation, and the module is source.
        if not found and not ("." in function or (b">>>" in source and function[:4] != "test")):
            return None
        doomed.update(found)
    starts = [0]
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    return _cut(source, list(_python_spans(module, doomed, source, starts)))


def _definitions(module: ast.Module, owners: list[str], function: str) -> list[ast.stmt]:
    """Those of the named class, or failing that of any, since the test may be inherited."""
    found = [(at, node) for at, node in _functions(module, []) if node.name == function]
    return [n for at, n in found if at == owners] or [n for at, n in found if at and owners]


def _functions(node: ast.AST, owners: list[str]) -> Iterator[tuple[list[str], Any]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _FUNCTIONS):
            yield owners, child
        elif not isinstance(child, ast.expr):
            inner = [*owners, child.name] if isinstance(child, ast.ClassDef) else owners
            yield from _functions(child, inner)


def _python_spans(
    module: ast.Module, doomed: set[ast.stmt], source: bytes, starts: list[int]
) -> Iterator[Span]:
    for parent in ast.walk(module):
        for _, block in ast.iter_fields(parent):
            if not isinstance(block, list):
                continue
            gone: list[Any] = [node for node in block if node in doomed]
            for node in gone:
                first = min(part.lineno for part in (node, *node.decorator_list)) - 1
                while first and source[starts[first - 1] : starts[first]].strip()[:1] == b"#":
                    first -= 1
                rest = source[starts[node.end_lineno] :]
                blank = len(rest) - len(re.sub(rb"\A([ \t]*\r?\n)+", b"", rest))
                indent = source[starts[node.lineno - 1] :][: node.col_offset]
                emptied = len(gone) == len(block) and node is gone[0] and indent
                filler = indent + b"pass\n\n" if emptied else b""
                yield starts[first], starts[node.end_lineno] + blank, filler


def _nodes(grammar: object, source: bytes) -> Iterator[Any]:
    from tree_sitter import Language, Parser

    pending = [Parser(Language(grammar)).parse(source).root_node]
    while pending:
        yield (node := pending.pop())
        pending += node.children


def _field(node: Any, name: str) -> bytes:
    child = node.child_by_field_name(name)
    return bytes(child.text) if child else b""


def _with_comments(node: Any) -> int:
    """Where the comments on the lines above the node start."""
    while (above := node.prev_named_sibling) and above.type == "comment":
        if above.end_point[0] + 1 != node.start_point[0] or above.start_point[1]:
            break
        node = above
    return int(node.start_byte)


def _from_go(source: bytes, names: Collection[str]) -> bytes:
    import tree_sitter_go

    nodes = list(_nodes(tree_sitter_go.language(), source))
    spans = [
        (_with_comments(node), node.end_byte, b"")
        for node in nodes
        if node.type == "function_declaration" and _field(node, "name").decode() in names
    ]
    # Go refuses to compile a file with an import that nothing uses any more.
    words = [(n.start_byte, n.end_byte, b"") for n in nodes if re.search("comment|string", n.type)]
    before, after = (set(_GO_QUALIFIER.findall(_cut(source, s))) for s in (words, words + spans))
    for node in nodes:
        if node.type == "import_spec":
            path = _field(node, "path")
            last = re.sub(rb'/v\d+"$', b"", path).rpartition(b"/")[2]
            called = set(re.findall(rb"\w+", _field(node, "name") or last))
            if called & before and not called & after:
                spans.append((node.start_byte, node.end_byte, b"_ " + path))
    return _cut(source, spans)


def _from_script(path: str, source: bytes, names: Collection[str]) -> bytes | None:
    import tree_sitter_typescript as grammars

    grammar = grammars.language_typescript if path.endswith("ts") else grammars.language_tsx
    calls = [(_full_title(node), node) for node in _nodes(grammar(), source) if _title(node)]
    if not set(names) <= {title for title, _ in calls}:
        return None
    # A suite fails with any test in it, and is listed too. Its other tests can stay.
    leaves = {name for name in names if not any(n.startswith(f"{name} > ") for n in names)}
    # Jest and Vitest fail a suite that has no test, so a placeholder stays.
    return _cut(
        source,
        [
            (node.start_byte, node.end_byte, _caller(node) + b'("placeholder", () => {})')
            for title, node in calls
            if title in leaves
        ],
    )


def _caller(node: Any) -> bytes:
    return _field(node, "function")


def _title(node: Any) -> str:
    if node.type != "call_expression" or not _TEST_CALL.fullmatch(_caller(node)):
        return ""
    first = node.child_by_field_name("arguments").named_children[:1]
    if not first or first[0].type not in ("string", "template_string"):
        return ""
    return re.sub(r"\\(.)", r"\1", first[0].text[1:-1].decode(errors="replace"))


def _full_title(node: Any) -> str:
    titles = []
    while node:
        titles.append(_title(node))
        node = node.parent
    return " > ".join(filter(None, reversed(titles)))
