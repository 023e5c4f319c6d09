"""An argparse parser, found by following the script from its top through its own functions.

A parser that goes anywhere that is not followed may gain anything there, so nothing is then known.
"""

import ast
from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from gskill.scripts.options.interface import MANY, CannotTell, CommandInterface, Option, Positional
from gskill.scripts.options.python_source import (
    UNKNOWN,
    PythonSource,
    is_main_guard,
    keywords_of,
    literal,
    literal_words,
    name_of,
    parameters_of,
)
from gskill.syntax.python import Function

# The methods that read a command line, and whether each refuses unknown flags.
PARSES = {"parse_args": True, "parse_intermixed_args": True, "parse_known_args": False}

_MAX_STEPS = 50_000
_BUILDS = ("add_argument", "add_parser", "add_subparsers")
_HARMLESS = {"error", "exit", "print_help", "print_usage", "format_help", "format_usage"}
_PLAIN_ATTRIBUTES = {"required", "prog", "epilog", "description"}
_NO_VALUE = {"store_true", "store_false", "store_const", "append_const", "count", "help", "version"}
_ARITY = {None: (1, 1), "?": (0, 1), "*": (0, MANY), "+": (1, MANY)}

_Names = ChainMap[str, Any]


@dataclass
class _ParserVariable:
    """A parser, one of its groups, or what add_subparsers returns."""

    interface: CommandInterface
    one_of: list[Option] | None = None


def argparse_interface(script: PythonSource) -> CommandInterface:
    reader = _ArgparseReader(script)
    reader.run(script.tree.body, reader.globals)
    if len(reader.parsed) != 1 or not reader.building <= reader.followed:
        raise CannotTell
    [(root, strict)] = reader.parsed.items()
    if not strict:
        pending = [root]
        for interface in pending:
            interface.all_options = False
            pending += interface.subcommands.values()
    return root


class _ArgparseReader:
    def __init__(self, script: PythonSource) -> None:
        self.script = script
        self.globals: _Names = ChainMap()
        self.parsed: dict[CommandInterface, bool] = {}  # and whether unknown flags are refused
        self._classes = {"ArgumentParser", *_plain_subclasses(script)}
        self.building = set(script.calls_of(*_BUILDS, *self._classes))
        self.followed: set[ast.Call] = set()
        self._in_branch = False
        self._steps = 0
        self._calling: list[Function] = []
        self._relevant = self._functions_that_lead_to_a_parser()

    def _functions_that_lead_to_a_parser(self) -> set[ast.AST]:
        calls = [*self.building, *self.script.calls_of(*PARSES)]
        found: set[ast.AST] = set()
        for call in calls:
            if (scope := self.script.scope_of(call)) not in found:
                found.add(scope)
                calls += self.script.calls_of(getattr(scope, "name", "<module>"))
        return found

    def run(self, block: list[ast.stmt], names: _Names) -> None:
        for statement in block:
            match statement:
                case ast.Assign(targets=targets, value=value):
                    result = self._value(value, names)
                    for target in targets:
                        self._assign(target, result, names)
                case ast.AnnAssign(target=target, value=ast.expr() as value):
                    self._assign(target, self._value(value, names), names)
                case ast.AugAssign(target=target):
                    self._assign(target, UNKNOWN, names)
                case ast.Return(value=ast.expr() as value):
                    names["return"] = self._value(value, names)
                case ast.For(target=target, iter=source, body=body):
                    items = self._value(source, names)
                    for item in items if isinstance(items, list) and items else [UNKNOWN]:
                        self._assign(target, item, names)
                        self.run(body, names)
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    pass
                case _:
                    self._run_parts(statement, names)

    def _run_parts(self, node: ast.AST, names: _Names) -> None:
        before = self._in_branch
        branches = isinstance(node, ast.If | ast.Match) and not is_main_guard(node)
        self._in_branch = before or branches
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self.run([child], names)
            elif isinstance(child, ast.expr):
                self._value(child, names)
            else:
                self._run_parts(child, names)
        self._in_branch = before

    def _assign(self, target: ast.expr, value: Any, names: _Names) -> None:
        if isinstance(target, ast.Name):
            names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, list) and len(value) == len(target.elts)
            for number, part in enumerate(target.elts):
                self._assign(part, value[number] if fits else _let_go(value), names)
        else:
            _let_go(value)
            _let_go(self._value(getattr(target, "value", target), names), but=name_of(target))

    def _value(self, node: ast.AST, names: _Names) -> Any:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise CannotTell
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return names.get(name, UNKNOWN)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return [self._value(item, names) for item in items]
            case ast.Call():
                return self._call(node, names)
        for child in ast.iter_child_nodes(node):
            value = self._value(child, names)
            _let_go(value, but=name_of(node))
        return UNKNOWN

    def _call(self, call: ast.Call, names: _Names) -> Any:
        name, owner = name_of(call.func), UNKNOWN
        if isinstance(call.func, ast.Attribute):
            owner = self._value(call.func.value, names)
        if isinstance(owner, _ParserVariable):
            self.followed.add(call)
            return self._method(owner, name, call, names)
        if name in self._classes:
            self.followed.add(call)
            return _ParserVariable(self._new_parser(call, names))
        if isinstance(owner, list):  # it may have grown
            owner.append(UNKNOWN)
        arguments = (*call.args, *(keyword.value for keyword in call.keywords))
        values = {node: self._value(node, names) for node in arguments}
        function = self.script.functions.get(name) if isinstance(call.func, ast.Name) else None
        if function is None or function in self._calling or function not in self._relevant:
            return UNKNOWN if function else _let_go(list(values.values()))
        inner = names.new_child(dict.fromkeys((p.arg for p in parameters_of(function)), UNKNOWN))
        inner.update({p: values[node] for p, node in self.script.bind(function, call).items()})
        self._calling.append(function)
        self.run(function.body, inner)
        self._calling.pop()
        return inner.maps[0].get("return", UNKNOWN)

    def _method(self, handle: _ParserVariable, name: str, call: ast.Call, names: _Names) -> Any:
        interface, keywords = handle.interface, keywords_of(call)
        required = literal(keywords.get("required")) is True and not self._in_branch
        if name == "add_argument":
            self._add_argument(handle, call, names, required)
        elif name == "add_parser":
            return _ParserVariable(self._add_subcommand(interface, call, names))
        elif name == "add_subparsers":
            interface.all_subcommands, interface.needs_subcommand = True, required
            return _ParserVariable(interface)
        elif name == "add_argument_group":
            return _ParserVariable(interface)
        elif name == "add_mutually_exclusive_group":
            group: list[Option] = []
            interface.one_of += [group] if required else []
            return _ParserVariable(interface, group)
        elif name in PARSES:
            self.parsed[interface] = PARSES[name] and self.parsed.get(interface, True)
        elif name not in _HARMLESS and name != "set_defaults":
            raise CannotTell
        return UNKNOWN

    def _new_parser(self, call: ast.Call, names: _Names) -> CommandInterface:
        keywords = keywords_of(call)
        if keywords.keys() & {"**", "prefix_chars", "fromfile_prefix_chars", "conflict_handler"}:
            raise CannotTell
        abbreviations = literal(keywords.get("allow_abbrev")) is not False
        interface = CommandInterface.of_library(abbreviations=abbreviations)
        if literal(keywords.get("add_help")) is False:
            interface.options.clear()
        parents = self._value(keywords["parents"], names) if "parents" in keywords else []
        for handle in parents if isinstance(parents, list) else [UNKNOWN]:
            if not isinstance(handle, _ParserVariable):
                raise CannotTell
            parent = handle.interface
            interface.options += parent.options
            interface.positionals += parent.positionals
            interface.one_of += parent.one_of
            interface.subcommands |= parent.subcommands
            interface.all_options &= parent.all_options
        return interface

    def _add_subcommand(
        self, interface: CommandInterface, call: ast.Call, names: _Names
    ) -> CommandInterface:
        keywords, subcommand = keywords_of(call), self._new_parser(call, names)
        first = call.args[0] if call.args else keywords.get("name", call)
        words = [UNKNOWN if first is call else self._value(first, names)]
        if "aliases" in keywords:
            aliases = self._value(keywords["aliases"], names)
            words += aliases if isinstance(aliases, list) else [UNKNOWN]
        interface.subcommands |= {word: subcommand for word in words if isinstance(word, str)}
        if not all(isinstance(word, str) for word in words):
            interface.all_subcommands = False
            interface.subcommands["..."] = CommandInterface()
        return subcommand

    def _add_argument(
        self, handle: _ParserVariable, call: ast.Call, names: _Names, required: bool
    ) -> None:
        interface, keywords = handle.interface, keywords_of(call)
        words = [self._value(node, names) for node in call.args]
        if not words or not all(isinstance(word, str) for word in words):
            interface.all_options = False
            interface.positionals.append(Positional("...", 0, MANY, takes_the_rest=True))
            interface.one_of.clear()
            return
        least, most = _arity(keywords)
        if not words[0].startswith("-"):
            interface.positionals.append(_positional(words[0], keywords, self._in_branch))
            if handle.one_of is not None:  # so the group can be met with no flag
                interface.one_of = [g for g in interface.one_of if g is not handle.one_of]
            return
        action = keywords.get("action")
        if name_of(action) == "BooleanOptionalAction":
            words += [f"--no-{word[2:]}" for word in words if word.startswith("--")]
        may_exit = most is None or literal(action) in ("help", "version")
        option = Option(tuple(words), least, most, required, may_exit)
        interface.options.append(option)
        if handle.one_of is not None:
            handle.one_of.append(option)


def _plain_subclasses(script: PythonSource) -> list[str]:
    """Those that change only how messages are shown."""
    return [
        node.name
        for node in script.of_type(ast.ClassDef)
        if list(map(name_of, node.bases)) == ["ArgumentParser"]
        and all(part.name in _HARMLESS for part in node.body if isinstance(part, Function))
    ]


def _arity(keywords: dict[str, ast.expr]) -> tuple[int, int | None]:
    action, count = literal(keywords.get("action")), literal(keywords.get("nargs"))
    if name_of(keywords.get("action")) == "BooleanOptionalAction":
        return 0, 0
    if "**" in keywords or not isinstance(action, str | None):
        return 0, None
    if action in _NO_VALUE:
        return 0, 0
    if isinstance(count, int):
        return count, count
    return _ARITY.get(count, (0, None)) if isinstance(count, str | None) else (0, None)


def _positional(name: str, keywords: dict[str, ast.expr], in_branch: bool) -> Positional:
    least, most = _arity(keywords)
    if most is None or in_branch:
        return Positional(name, 0, MANY, takes_the_rest=most is None)
    choices = keywords.get("choices")
    listed = isinstance(choices, ast.List | ast.Tuple | ast.Set) and "type" not in keywords
    return Positional(name, least, most, tuple(literal_words(choices)) if listed and least else ())


def _let_go(value: Any, but: str = "") -> Any:
    """Gives up if `value` holds a parser, unless only the attribute `but` is touched."""
    if isinstance(value, _ParserVariable) and but not in _PLAIN_ATTRIBUTES:
        raise CannotTell
    if isinstance(value, list):
        for item in value:
            _let_go(item)
    return UNKNOWN
