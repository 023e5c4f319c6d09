"""Python's own parser, made safe to call from any thread."""

import ast
from contextlib import suppress

_RETRIES = 20


def python_ast(source: str | bytes) -> ast.Module:
    """Early 3.11 and 3.12 raise SystemError if another parse cuts in (CPython issue 106905).

    A lock would not do, since libraries parse too.
    """
    for _ in range(_RETRIES):
        with suppress(SystemError):
            return ast.parse(source)
    return ast.parse(source)
