"""Python: `ast` for reading, and libcst, which is slow to import, for what keeps the layout."""

import ast
import re
import symtable
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from gskill.syntax.errors import Unparsed, bad_syntax, check_size

if TYPE_CHECKING:
    import libcst

Function = ast.FunctionDef | ast.AsyncFunctionDef

_RETRIES = 20
_PYTHON_3_12 = re.compile(r"\b[fF][rR]?[\"']|^\s*(type \w|(async )?(def|class) \w+\[)")


def parse_ast(source: str | bytes) -> ast.Module:
    """Safe in any thread. Python's warnings about someone else's code are not shown."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # Early 3.11 and 3.12 raise SystemError if another parse cuts in (CPython issue
            # 106905). A lock would not do, since libraries parse too.
            for _ in range(_RETRIES):
                with suppress(SystemError):
                    return ast.parse(source)
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unparsed(f"does not parse ({error})") from None


def ast_or_none(source: bytes) -> ast.Module | None:
    with suppress(Unparsed):
        return parse_ast(source)
    return None


def definitions(
    node: ast.AST, *, nested: bool = False, owners: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Function | ast.ClassDef]]:
    """Each function and class, after the names around it. With `nested`, those in functions too."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function | ast.ClassDef):
            yield owners, child
            if nested or isinstance(child, ast.ClassDef):
                yield from definitions(child, nested=nested, owners=(*owners, child.name))
        elif not isinstance(child, ast.expr):
            yield from definitions(child, nested=nested, owners=owners)


def first_line(definition: Function) -> int:
    return min(part.lineno for part in (definition, *definition.decorator_list))


def symbols(data: bytes) -> symtable.SymbolTable | None:
    """None for syntax that is newer than this Python. It builds no tree, and so is quick."""
    check_size(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            return symtable.symtable(data, "script", "exec")  # type: ignore[arg-type, unused-ignore]
    except SyntaxError as error:
        newer = "f-string" in error.msg or _PYTHON_3_12.search(error.text or "")
        if not (newer and sys.version_info < (3, 12)) or "nested" in error.msg:
            raise bad_syntax(error.lineno or 1, error.msg) from None
        return None
    except (ValueError, RecursionError, MemoryError) as error:
        raise bad_syntax(1, str(error) or "it is nested too deeply") from None


def parse_cst(source: str | bytes) -> "libcst.Module":
    import libcst

    try:
        return libcst.parse_module(source)
    except libcst.ParserSyntaxError as error:
        raise bad_syntax(error.raw_line, "invalid syntax") from None
    except (SyntaxError, ValueError, RecursionError, libcst.CSTValidationError) as error:
        raise bad_syntax(1, str(error)) from None
