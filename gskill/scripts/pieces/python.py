"""A Python file's statements, read with libcst. Importing this module imports libcst."""

import builtins
import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, PositionProvider

from gskill.scripts.pieces.types import Kind, ParsedScript, ScriptPiece, qualified
from gskill.syntax.python import parse_cst, symbols

_ALWAYS_DEFINED = {*dir(builtins), "__file__", "__path__", "__builtins__", "__annotations__"}
_STRING_OR_SPACE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#[^\r\n]*|\s+""")


def read_python(data: bytes) -> ParsedScript:
    # Python goes first: it refuses more than libcst does, such as nesting that would crash it.
    symbols(data)
    module = parse_cst(data)
    reader = _PythonReader(module, data)
    pieces = tuple(reader.pieces(module.body, ""))
    imports = dict(_imports_in(module))
    includes = tuple(path for name, (path, _) in imports.items() if name.startswith("*"))
    return ParsedScript(pieces, imports, includes, module.encoding.removesuffix("-sig"))


def undefined_names(data: bytes) -> set[str]:
    """Global names that are read and bound nowhere. Empty where that cannot be told."""
    top = symbols(data)
    if top is None or re.search(rb"import\s*\*", data):
        return set()
    read, bound, tables = set(), set(_ALWAYS_DEFINED), [top]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                elif symbol.is_referenced():
                    read.add(symbol.get_name())
    return read - bound


class _PythonReader:
    def __init__(self, module: cst.Module, data: bytes) -> None:
        self._module = module
        self._places = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
        text = data.removeprefix(codecs.BOM_UTF8)
        self._lines = text.splitlines(keepends=True)
        self._starts = list(accumulate(map(len, self._lines), initial=len(data) - len(text)))

    def pieces(self, body: Sequence[cst.BaseStatement], owner: str) -> Iterator[ScriptPiece]:
        for statement in body:
            first = (getattr(statement, "decorators", None) or [statement])[0]
            top, bottom = self._places[first].start.line, self._places[statement].end.line
            declares = tuple(self._declared(statement, owner))
            if isinstance(statement, cst.ClassDef):
                name = statement.name.value
                span = self._span(top, self._places[statement].start.line)
                if isinstance(statement.body, cst.IndentedBlock):
                    yield ScriptPiece("header", *span, name, owner, declares[:1])
                    yield from self.pieces(statement.body.body, qualified(owner, name))
                else:
                    yield ScriptPiece("header", *self._span(top, bottom), name, owner, declares)
            elif not (statement is body[0] and _is_docstring(statement)):
                kind, name = _kind_of(statement)
                yield ScriptPiece(
                    kind, *self._span(top, bottom), name, owner, declares, _uses(statement)
                )

    def _span(self, top: int, bottom: int) -> tuple[int, int]:
        """Python's statements have their lines to themselves, so no column is needed."""
        first, last = self._lines[top - 1], self._lines[bottom - 1]
        margin = len(first) - len(first.lstrip())
        return self._starts[top - 1] + margin, self._starts[bottom - 1] + len(last.rstrip(b"\r\n"))

    def _declared(self, node: cst.CSTNode, owner: str) -> Iterator[tuple[str, str]]:
        """Also what is bound under an `if` or a `try`."""
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            name = qualified(owner, node.name.value)
            yield name, self._signature(node)
            if isinstance(node, cst.ClassDef):
                yield from self._declared(node.body, name)
        elif isinstance(node, cst.Import | cst.ImportFrom):
            yield from ((qualified(owner, name), "") for name, _ in _imported(node))
        elif isinstance(node, cst.AnnAssign) and owner:
            # A dataclass's fields are its constructor's parameters.
            name = get_full_name_for_node(node.target) or ""
            yield qualified(owner, name), f"{name}: {self._code(node.annotation.annotation)}"
        elif isinstance(node, cst.AssignTarget | cst.AnnAssign | cst.AugAssign | cst.Del):
            yield from ((qualified(owner, name), "") for name in _uses(node.target))
        elif not isinstance(node, cst.BaseExpression):
            for child in node.children:
                yield from self._declared(child, owner)

    def _signature(self, node: cst.FunctionDef | cst.ClassDef) -> str:
        """Without layout, and without decorators' arguments, where options' defaults are kept."""
        marks = dict.fromkeys(get_full_name_for_node(d.decorator) for d in node.decorators)
        generic = self._code(node.type_parameters) if node.type_parameters else ""
        start = "".join(f"@{mark} " for mark in marks)
        if isinstance(node, cst.ClassDef):
            bases = ",".join(self._code(base) for base in (*node.bases, *node.keywords))
            return f"{start}class {node.name.value}{generic}({bases})"
        start += "async def" if node.asynchronous else "def"
        returns = f" -> {self._code(node.returns.annotation)}" if node.returns else ""
        return f"{start} {node.name.value}{generic}({self._code(node.params)}){returns}"

    def _code(self, node: cst.CSTNode) -> str:
        code = self._module.code_for_node(node)
        return _STRING_OR_SPACE.sub(lambda match: match[1] or "", code).removesuffix(",")


def _kind_of(statement: cst.BaseStatement) -> tuple[Kind, str]:
    match statement:
        case cst.FunctionDef():
            return "function", statement.name.value
        case cst.SimpleStatementLine(body=[cst.Import() | cst.ImportFrom()]):
            return "imports", ""
        case cst.SimpleStatementLine(
            body=[
                cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))])
                | cst.AnnAssign(target=cst.Name(value=name))
            ]
        ) if name.isupper():
            return "constant", name
    return "statements", ""


def _is_docstring(statement: cst.BaseStatement) -> bool:
    match statement:
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString())]):
            return True
    return False


def _imported(node: cst.Import | cst.ImportFrom) -> Iterator[tuple[str, tuple[str, str]]]:
    if isinstance(node, cst.Import):
        for alias in node.names:
            name = alias.evaluated_name
            yield alias.evaluated_alias or name, (name.replace(".", "/"), "")
        return
    module = (get_full_name_for_node(node.module) if node.module else None) or ""
    folder = "./" + "../" * (len(node.relative) - 1) if node.relative else ""
    path = folder + module.replace(".", "/")
    if isinstance(node.names, cst.ImportStar):
        yield f"*{path}", (path, "")
    else:
        for alias in node.names:
            yield alias.evaluated_alias or alias.evaluated_name, (path, alias.evaluated_name)


def _uses(root: cst.CSTNode) -> tuple[str, ...]:
    names: dict[str, None] = {}
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, cst.Name | cst.Attribute):
            names[get_full_name_for_node(node) or ""] = None
        if isinstance(node, cst.Attribute | cst.Arg):
            pending.append(node.value)
        elif isinstance(node, cst.FunctionDef):
            pending += [node.body, node.params, *node.decorators]
        elif isinstance(node, cst.Param):
            pending += [node.default] if node.default else []
        elif not isinstance(node, cst.Name | cst.Import | cst.ImportFrom):
            pending += reversed(node.children)
    return tuple(names)


def _imports_in(module: cst.Module) -> Iterator[tuple[str, tuple[str, str]]]:
    pending: list[cst.CSTNode] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, cst.Import | cst.ImportFrom):
            yield from _imported(node)
        elif not isinstance(node, cst.BaseExpression | cst.BaseSmallStatement):
            pending += node.children
