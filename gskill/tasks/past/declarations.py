"""What a source file declares, written as a caller needs to know it."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from gskill.core.text import one_line
from gskill.syntax.languages import source_language
from gskill.syntax.python import Function, ast_or_none, definitions
from gskill.tasks.sites import functions

_COMMENT_LINE = re.compile(r"\s*(///?|/\*\*?|\*/|\*|#\[.*)")
_CALLED_OTHERWISE = re.compile(r"(cached_)?property|(static|class)method|(async)?contextmanager")


@dataclass(frozen=True)
class Declaration:
    name: str  # after its owners, as in Cart.total
    signature: str
    documentation: str = ""
    members: frozenset[str] = frozenset()  # a function's parameters, or a class's fields
    is_class: bool = False

    @property
    def called_as(self) -> str:
        *owners, last = self.name.split(".")
        if owners and last in ("__init__", "constructor"):
            return owners[-1]
        return last


@lru_cache(maxsize=256)
def declarations(path: str, source: bytes) -> dict[str, Declaration]:
    """The file's functions, and its classes if it is Python. The last of any overloads counts."""
    found = _in_python(source) if source_language(path) == "python" else _in_braces(path, source)
    return {each.name: each for each in found}


def is_public(path: str, name: str, signature: str = "") -> bool:
    if path.endswith(".go"):
        return name[:1].isupper()
    return not re.match(r"_(?!_\w+__$)|#", name) and "pub(" not in signature


def is_defined(name: str, source: str) -> bool:
    """Whether it is a type, a constant or a field, and not only used, or a local variable."""
    keyword = r"class|type|struct|enum|interface|trait|static|pub(?: const)?|export (?:const|let)"
    start = rf"(?m)(?:\b(?:{keyword}) |^(?:(?:const|var) )?|^\t(?=[A-Z])|^ +(?=_?[A-Z])|self\.)"
    return bool(re.search(rf"{start}{name}\b\s*(?:[:=(<{{,]|\w)", source))


def _in_python(source: bytes) -> list[Declaration]:
    module = ast_or_none(source)
    found = []
    for owners, node in definitions(module) if module else ():
        name = ".".join([*owners, node.name])
        if isinstance(node, ast.ClassDef):
            found.append(_python_class(name, node))
        else:
            found.append(_python_function(name, node))
    return found


def _python_function(name: str, node: Function) -> Declaration:
    signature = f"{name}({ast.unparse(node.args)})"
    if node.returns:
        signature += f" -> {ast.unparse(node.returns)}"
    if isinstance(node, ast.AsyncFunctionDef):
        signature = f"async {signature}"
    for decorator in map(ast.unparse, node.decorator_list):
        if _CALLED_OTHERWISE.fullmatch(decorator.rpartition(".")[2]):
            signature = f"@{decorator} {signature}"
    parameters = frozenset(each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg))
    return Declaration(name, signature, ast.get_docstring(node) or "", parameters)


def _python_class(name: str, node: ast.ClassDef) -> Declaration:
    fields = {}
    for statement in node.body:
        if isinstance(statement, ast.AnnAssign):
            field = ast.unparse(statement.target)
            if not field.startswith("_"):
                fields[field] = ast.unparse(statement)
    signature = f"class {name}"
    if node.bases:
        signature += f"({', '.join(map(ast.unparse, node.bases))})"
    if any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
        signature = f"@dataclass {signature}"
    if fields:
        signature += f": {'; '.join(fields.values())}"
    return Declaration(name, signature, ast.get_docstring(node) or "", frozenset(fields), True)


def _in_braces(path: str, source: bytes) -> list[Declaration]:
    lines = source.decode(errors="replace").split("\n")
    found = []
    for function in functions(path, source):
        text = "\n".join(lines[function.first_line - 1 : function.last_line])
        text = re.sub(r"(?m)^\s*(//|#\[).*", "", text)
        above = reversed(lines[: function.first_line - 1])
        comment = reversed(list(takewhile(_COMMENT_LINE.match, above)))
        documentation = "\n".join(_COMMENT_LINE.sub("", line, count=1) for line in comment)
        found.append(Declaration(function.name, one_line(_header(text), 600), documentation))
    return found


def _header(function: str) -> str:
    """All that comes before the body. A brace or an arrow inside the parameters is a type's."""
    for start in re.finditer(r"(?<=[^(,=:<|&\s])\s*\{(?!\})|=>", function):
        header = function[: start.start()]
        if header.count("(") == header.count(")"):
            return header
    return function
