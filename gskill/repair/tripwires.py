"""Copies of a revision that stop dead on reaching its changed code.

That a check passes does not show that it ran the change: it may only read the file, ask for
`--help`, or call another function. If it fails on such a copy, then it did reach the change.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gskill.core.diff import differences
from gskill.core.skill import Skill
from gskill.scripts.index import Script, index_of, read_script
from gskill.syntax.errors import Unparsed
from gskill.syntax.python import Function, ast_or_none, first_line
from gskill.syntax.trees import Node, field, line_of, parse_leniently, walk

_STOP_PYTHON = b'__import__("os")._exit(97)'
_STOP_JAVASCRIPT = b"process.exit(97)"
_STOP_SHELL = b" kill -9 $$; exit 97; "  # `exit` alone would end only a subshell

_JAVASCRIPT_BLOCKS = {"program", "statement_block", "switch_case", "switch_default"}
_SHELL_BLOCKS = {
    *("program", "compound_statement", "subshell", "do_group"),
    *("if_statement", "elif_clause", "else_clause", "case_item"),
}
_SHELL_STATEMENTS = {"command", "pipeline", "list", "variable_assignment", "declaration_command"}


@dataclass(frozen=True)
class Tripwire:
    """One changed part of a script, and the revision with a stop in that part."""

    path: str
    part: str  # a node's id, or the path
    skill: Skill | None  # None if no stop could be put there


@dataclass(frozen=True)
class _Place:
    """Where to insert what, so that it runs whenever a statement or a function does."""

    lines: range
    offset: int
    stop: bytes


def tripwires(start: Skill, revision: Skill) -> Iterator[Tripwire]:
    """Yield a tripwire for each function, or run of statements, whose code has changed."""
    scripts = index_of(revision).scripts
    for path in start.changes_to(revision):
        if path not in scripts:
            continue
        script = scripts[path]
        old = start.files[path].data if path in start.files else b""
        places = list(_places(script))
        for part, lines in _changed_parts(old, script).items():
            data = _with_stops(script, places, lines)
            stopping = None
            if data:
                stopping = revision.changed({path: replace(revision.files[path], data=data)})
            yield Tripwire(path, part, stopping)


def _changed_parts(old: bytes, script: Script) -> dict[str, list[int]]:
    """Return the numbers of the changed lines of code, by the part that holds them."""
    old_code = _lines_of_code(old)
    new_code = _lines_of_code(script.data)
    numbers = list(new_code)
    parts: dict[str, list[int]] = {}
    for _, new in differences(list(old_code.values()), list(new_code.values())):
        # Where lines were only taken out, the line above stands for them.
        above = max(0, new.start - 1)
        for number in numbers[new] or numbers[above : above + 1]:
            holders = [node.id for node in script.nodes if number in node.lines]
            part = holders[0] if holders else script.path
            parts.setdefault(part, []).append(number)
    return parts


def _lines_of_code(data: bytes) -> dict[int, bytes]:
    """Return the lines that are neither empty nor comments, by their numbers."""
    lines = {}
    for number, line in enumerate(data.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith((b"#", b"//")):
            lines[number] = line
    return lines


def _with_stops(script: Script, places: Sequence[_Place], lines: Sequence[int]) -> bytes | None:
    """Return the script with a stop at the innermost place around each of the lines."""
    chosen = set()
    for number in lines:
        around = [place for place in places if number in place.lines]
        chosen.update(around[-1:])
    data = script.data
    for place in sorted(chosen, key=lambda place: -place.offset):
        data = data[: place.offset] + place.stop + data[place.offset :]
    try:
        read_script(script.path, data)
    except Unparsed:
        return None  # it would fail every check that so much as loads it
    return data if chosen else None


def _places(script: Script) -> Iterator[_Place]:
    """Yield every place, each before those inside it."""
    if script.language == "python":
        yield from _python_places(script.data)
        return
    place_of = _shell_place if script.language == "shell" else _javascript_place
    for node in walk(parse_leniently(script.language, script.data)):
        if place := place_of(node):
            yield place


def _python_places(data: bytes) -> Iterator[_Place]:
    tree = ast_or_none(data)
    if tree is None:
        return
    line_starts = [len(data) - len(data.removeprefix(b"\xef\xbb\xbf"))]
    for line in data[line_starts[0] :].splitlines(keepends=True):
        line_starts.append(line_starts[-1] + len(line))
    for node in ast.walk(tree):
        if not isinstance(node, ast.stmt):
            continue
        lines = range(_first_line(node), (node.end_lineno or node.lineno) + 1)
        # A `def` runs when its file is loaded, and that is no run of the function.
        statement = node.body[0] if isinstance(node, Function) else node
        line_start = line_starts[_first_line(statement) - 1]
        offset = line_start + statement.col_offset
        margin = data[line_start:offset]
        if isinstance(statement, ast.If) and data.startswith(b"elif", offset):
            continue
        separator = b"; " if margin.strip() else b"\n" + margin
        yield _Place(lines, offset, _STOP_PYTHON + separator)


def _first_line(statement: ast.stmt) -> int:
    if isinstance(statement, Function):
        return first_line(statement)
    if isinstance(statement, ast.ClassDef) and statement.decorator_list:
        return statement.decorator_list[0].lineno
    return statement.lineno


def _javascript_place(node: Node) -> _Place | None:
    body = field(node, "body")
    if body and ("function" in node.type or node.type == "method_definition"):
        if body.type == "statement_block":
            return _Place(_lines(node), body.start_byte + 1, _STOP_JAVASCRIPT + b";")
        return _Place(_lines(node), body.start_byte, _STOP_JAVASCRIPT + b" ? 0 : ")
    is_in_a_block = node.parent and node.parent.type in _JAVASCRIPT_BLOCKS
    if is_in_a_block and node.type.endswith(("_statement", "_declaration")):
        return _Place(_lines(node), node.start_byte, b";" + _STOP_JAVASCRIPT + b";")
    return None


def _shell_place(node: Node) -> _Place | None:
    body = field(node, "body")
    if body and node.type == "function_definition":
        return _Place(_lines(node), body.start_byte + 1, _STOP_SHELL)
    is_in_a_block = node.parent and node.parent.type in _SHELL_BLOCKS
    if is_in_a_block and (node.type in _SHELL_STATEMENTS or node.type.endswith("_statement")):
        return _Place(_lines(node), node.start_byte, _STOP_SHELL)
    return None


def _lines(node: Node) -> range:
    return range(line_of(node), node.end_point[0] + 2)
