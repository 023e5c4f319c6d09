"""The command line of a Python script: argparse, click, typer, or sys.argv read by hand.

This only reads, so it uses `ast`. Importing libcst alone takes half of lint's time for one skill.
"""

import ast
import re

from gskill.scripts.options.argparse_calls import PARSES, argparse_interface
from gskill.scripts.options.by_hand import REFUSAL, flags_by_hand
from gskill.scripts.options.click_decorators import click_interface, typer_interface
from gskill.scripts.options.interface import CannotTell, CommandInterface, Positional
from gskill.scripts.options.python_source import PythonSource, literal, literal_words, name_of

_OTHER_PARSERS = {"optparse", "getopt", "fire", "docopt", "absl", "hydra", "cyclopts", "tyro"}
_OTHER_READERS = {"unittest", "fileinput", "runpy", "streamlit"}
_COPIES = {"list", "tuple", "iter", "set", "enumerate"}
_LIST_METHODS = {"index", "count", "pop", "remove"}
_STARTS_PROGRAMS = re.compile(rb"subprocess|os\.(system|exec|popen|spawn)")


def python_interface(data: bytes) -> CommandInterface:
    script = PythonSource(data)
    if script.imports & (_OTHER_PARSERS | _OTHER_READERS):
        raise CannotTell
    uses = _uses_of_argv(script)
    readers = {"argparse": argparse_interface, "click": click_interface, "typer": typer_interface}
    libraries = [name for name in readers if name in script.imports]
    if "argparse" in libraries and len(libraries) > 1:
        libraries = ["argparse"] if script.calls_of("ArgumentParser") else libraries[1:]
    elif libraries == ["argparse"] and not script.calls_of("add_argument"):
        libraries = []
    if libraries:
        # Whatever looks at the words before the parser does may act on them, or change them.
        if any(kind != "parsed" and kind != "measured" for kind, _ in uses):
            raise CannotTell
        return readers[libraries[-1]](script)
    # A parser that was made elsewhere.
    if any(isinstance(call.func, ast.Attribute) for call in script.calls_of(*PARSES)):
        raise CannotTell
    if not uses or any(kind in ("parsed", "passed on") for kind, _ in uses):
        raise CannotTell
    texts = [node for node in script.of_type(ast.Constant) if isinstance(node.value, str)]
    strings = [(str(node.value), _role_of(script, node)) for node in texts]
    starts_programs = bool(_STARTS_PROGRAMS.search(data))
    interface = flags_by_hand(strings, data.decode(errors="replace"), starts_programs)
    _add_subcommands(script, interface, [node for kind, node in uses if kind == "indexed"])
    _add_count(script, interface, [node for kind, node in uses if kind == "measured"])
    return interface


def _uses_of_argv(script: PythonSource) -> list[tuple[str, ast.AST]]:
    """Follows the list through slices, variables and the script's own functions, by name."""
    pending: list[ast.AST] = [n for n in script.of_type(ast.Attribute) if n.attr == "argv"]
    for alias in script.of_type(ast.alias):
        if alias.name == "argv":
            pending += script.readers_of(alias.asname or alias.name, script.tree)
    for call in script.calls_of(*PARSES):
        given = [*call.args[:1], *(k.value for k in call.keywords if k.arg == "args")]
        if given and isinstance(given[0], ast.Call) and name_of(given[0].func) not in _COPIES:
            raise CannotTell
    uses, seen = [], set(pending)
    while pending:
        node = pending.pop()
        kind, following = _use_of(script, node)
        if kind:
            uses.append((kind, node))
        pending += [other for other in following if other not in seen]
        seen.update(following)
    return uses


def _use_of(script: PythonSource, node: ast.AST) -> tuple[str, list[ast.AST]]:
    """What is done with the list at `node`, or else the nodes that it goes on to."""
    parent = script.parents[node]
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return ("" if isinstance(node, ast.Name) else "passed on"), []
    match parent:
        case ast.Subscript(slice=ast.Slice()) | ast.BoolOp() | ast.IfExp():
            return "", [parent]
        case ast.Subscript(slice=index):
            return ("" if literal(index) == 0 and name_of(node) == "argv" else "indexed"), []
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return "", script.readers_of(name, parent)
        case ast.Call() | ast.keyword():
            return _use_in_call(script, node, parent)
        case ast.If() | ast.While() | ast.UnaryOp() | ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return "measured", []
        case ast.comprehension() if isinstance(made := script.parents[parent], ast.ListComp):
            return "searched", [made]
        case ast.Compare() | ast.For() | ast.comprehension() | ast.Assign(targets=[ast.Tuple()]):
            starred = isinstance(parent, ast.Assign) and "*" in ast.unparse(parent.targets[0])
            return ("passed on" if starred else "searched"), []
        case ast.Attribute(attr=method) if method in _LIST_METHODS:
            return "searched", []
    return "passed on", []


def _use_in_call(script: PythonSource, node: ast.AST, parent: ast.AST) -> tuple[str, list[ast.AST]]:
    call = script.parents[parent] if isinstance(parent, ast.keyword) else parent
    if not isinstance(call, ast.Call):
        return "passed on", []
    name = name_of(call.func)
    if isinstance(call.func, ast.Name) and (function := script.functions.get(name)):
        for parameter, value in script.bind(function, call).items():
            if value is node:
                return "", script.readers_of(parameter, function.body[0])
    if name in _COPIES:
        return "", [call]
    kinds = {"len": "measured", "next": "searched"} | dict.fromkeys(PARSES, "parsed")
    return kinds.get(name, "passed on"), []


def _role_of(script: PythonSource, node: ast.AST) -> str:
    parent = script.parents[node]
    parent = script.parents[parent] if isinstance(parent, ast.Tuple) else parent
    if isinstance(parent, ast.Call) and name_of(parent.func) == "startswith":
        return "prefix"
    repeated = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult)
    return "prose" if repeated or isinstance(parent, ast.Expr) else ""


def _skipped(script: PythonSource, node: ast.AST) -> int | None:
    """How many words of sys.argv, the script's name first, come before this list starts."""
    match node:
        case ast.Attribute(attr="argv"):
            return 0
        case ast.Subscript(value=ast.Attribute(attr="argv"), slice=ast.Slice(lower, None, None)):
            return start if isinstance(start := literal(lower), int) else None
        case ast.Name(id=name) if value := script.only_value_of(name, node):
            changed = any(
                isinstance(script.parents[n], ast.Attribute) for n in script.readers_of(name, node)
            )
            return None if changed or isinstance(value, ast.Name) else _skipped(script, value)
    return None


def _add_subcommands(
    script: PythonSource, interface: CommandInterface, indexed: list[ast.AST]
) -> None:
    """From a chain of comparisons with the first word, if it ends by refusing any other."""
    firsts: list[ast.AST] = []
    for node in indexed:
        item, skipped = script.parents[node], _skipped(script, node)
        assert isinstance(item, ast.Subscript)
        if skipped is not None and literal(item.slice) == 1 - skipped:
            firsts += _copies_of(script, item)
    words: list[str] = []
    refuses = False
    for node in firsts:
        match parent := script.parents[node]:
            case ast.Compare(_, [ast.Eq() | ast.In()], [other]) if named := literal_words(other):
                words += named
                branch = script.parents[parent]
                rest = branch.orelse if isinstance(branch, ast.If) else []
                refuses |= bool(rest) and not isinstance(rest[0], ast.If) and _refuses(rest)
            case ast.Match(cases=cases):
                values = (n for case in cases for n in ast.walk(case.pattern))
                words += [word for value in values for word in literal_words(value)]
                refuses |= isinstance(cases[-1].pattern, ast.MatchAs) and _refuses(cases[-1].body)
            case ast.FormattedValue():
                pass
            case _:
                return
    interface.subcommands = {w: CommandInterface() for w in words if not w.startswith("-")}
    interface.all_subcommands = refuses


def _copies_of(script: PythonSource, node: ast.AST) -> list[ast.AST]:
    match parent := script.parents[node]:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return script.readers_of(name, parent)
        case ast.IfExp(body=body) if body is node:
            return _copies_of(script, parent)
    return [node]


def _refuses(block: list[ast.stmt]) -> bool:
    return len(block) < 5 and bool(REFUSAL.search(" ".join(map(ast.unparse, block))))


def _add_count(script: PythonSource, interface: CommandInterface, measured: list[ast.AST]) -> None:
    """From `if len(sys.argv) < N: exit(1)`, if no branch comes before it."""
    for node in measured:
        length, skipped = script.parents[node], _skipped(script, node)
        test = script.parents[length] if isinstance(length, ast.Call) else length
        guard = script.parents.get(test)
        if skipped is None or not isinstance(guard, ast.If) or not script.comes_first(guard):
            continue
        match test:
            case ast.Compare(ops=[ast.Lt() | ast.NotEq()], comparators=[ast.Constant(int(count))]):
                least = count
            case ast.UnaryOp(op=ast.Not()):
                least = 1
            case _:
                continue
        least += skipped - 1
        last = ast.unparse(guard.body[-1])
        fails = re.match(r"(sys\.)?exit\((?!0?\))|raise SystemExit\((?!0?\))|return [1-9]", last)
        if fails and least > 0 and not any(isinstance(n, ast.If) for n in guard.body):
            interface.positionals = [Positional("argument", least, least)]
