"""The language of a file, and its syntax tree or the reason why there is none."""

import ast
import codecs
import posixpath
import re
import symtable
import sys
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from gskill.core.python_syntax import python_ast
from gskill.core.text import one_line
from gskill.core.tree import File

if TYPE_CHECKING:
    import libcst
    import tree_sitter

Language = Literal["python", "javascript", "typescript", "tsx", "shell"]

MAX_SCRIPT_BYTES = 1_000_000

_SUFFIXES: dict[str, Language] = {
    ".py": "python",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    **dict.fromkeys((".sh", ".bash"), "shell"),
}
_INTERPRETERS: dict[bytes, Language] = {
    **dict.fromkeys((b"python", b"uv"), "python"),
    b"node": "javascript",
    **dict.fromkeys((b"tsx", b"ts-node", b"deno", b"bun"), "typescript"),
    **dict.fromkeys((b"bash", b"sh", b"dash"), "shell"),
}
_SHEBANG = re.compile(rb"#![^\n]*?(?<![\w-])(" + b"|".join(_INTERPRETERS) + rb")[\d.]*(?!\S)")
_OTHER_CODE = re.compile(
    r"\.(rb|pl|php|lua|r|jl|go|rs|c|cc|cpp|cs|java|kt|swift|scala|ps1|bat|cmd|zsh|fish|awk|exs?"
    r"|applescript|vbs|tcl|groovy|dart)$",
    re.IGNORECASE,
)
_PYTHON_3_12 = re.compile(r"\b[fF][rR]?[\"']|^\s*(type \w|(async )?(def|class) \w+\[)")


class Unparsed(Exception):
    """`reason` ends a sentence that starts with the file's name."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


def language_of(path: str, data: bytes) -> Language | None:
    """None for prose, data, and code in a language that gskill cannot read."""
    by_suffix = _SUFFIXES.get(posixpath.splitext(path)[1].lower())
    start = data[:200].removeprefix(codecs.BOM_UTF8)
    if not start.startswith(b"#!") or by_suffix not in (None, "shell"):
        return by_suffix
    shebang = _SHEBANG.match(start)
    return _INTERPRETERS[shebang[1]] if shebang else None


def is_script(path: str, file: File) -> bool:
    """Whether it is code, in any language."""
    named = posixpath.splitext(path)[1].lower() in _SUFFIXES or bool(_OTHER_CODE.search(path))
    return not file.link and (named or file.data.startswith(b"#!"))


def check_python(data: bytes) -> None:
    """Raise Unparsed. It builds no tree of Python objects, and so is quick."""
    _check_size(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(data, "script", "exec")  # type: ignore[arg-type, unused-ignore]
    except SyntaxError as error:
        newer = "f-string" in error.msg or _PYTHON_3_12.search(error.text or "")
        if not (newer and sys.version_info < (3, 12)) or "nested" in error.msg:
            raise bad_syntax(error.lineno or 1, error.msg) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise bad_syntax(1, str(error) or "it is nested too deeply") from None


def parse_ast(data: bytes) -> ast.Module:
    """For reading only. Python's warnings about someone else's code are not shown."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return python_ast(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unparsed(f"does not parse ({error})") from None


@lru_cache(maxsize=64)
def parse_python(data: bytes) -> "libcst.Module":
    # Python goes first: it refuses more than libcst does, such as nesting that would crash it.
    check_python(data)
    import libcst

    try:
        return libcst.parse_module(data)
    except libcst.ParserSyntaxError as error:
        raise bad_syntax(error.raw_line, "invalid syntax") from None
    except (SyntaxError, ValueError, RecursionError) as error:
        raise bad_syntax(1, str(error)) from None


def parse_tree(language: Language, data: bytes) -> "tree_sitter.Node":
    """The root of a script in any language but Python. Its offsets count bytes of `data`."""
    from tree_sitter import Parser

    _check_size(data)
    if b"\0" in data:
        raise Unparsed("is not UTF-8 text")
    root = node = Parser(_grammar(language)).parse(data).root_node
    if not root.has_error:
        return root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    cause = f"missing {node.type}" if node.is_missing else "invalid syntax"
    raise bad_syntax(line_at(data, node.start_byte), cause)


def walk(node: "tree_sitter.Node") -> Iterator["tree_sitter.Node"]:
    """The node and every named node below it, in the order of the text."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def text_of(node: "tree_sitter.Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


@cache
def _grammar(language: Language) -> "tree_sitter.Language":
    import tree_sitter
    import tree_sitter_bash
    import tree_sitter_javascript
    import tree_sitter_typescript

    grammars = {
        "shell": tree_sitter_bash.language,
        "javascript": tree_sitter_javascript.language,
        "typescript": tree_sitter_typescript.language_typescript,
        "tsx": tree_sitter_typescript.language_tsx,
    }
    return tree_sitter.Language(grammars[language]())


def _check_size(data: bytes) -> None:
    if len(data) > MAX_SCRIPT_BYTES:
        raise Unparsed(f"is larger than {MAX_SCRIPT_BYTES:,} bytes")


def bad_syntax(line: int, cause: str) -> Unparsed:
    return Unparsed(f"does not parse (line {line}: {one_line(cause, 120)})", line)
