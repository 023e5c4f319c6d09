"""The commands that a script declares with commander's chains of calls."""

import re

from gskill.scripts.options.interface import MANY, CannotTell, CommandInterface, Option, Positional
from gskill.scripts.options.program import ParsedProgram, arguments_of, string_of
from gskill.syntax.trees import Node, field, text_of

_ADD_NOTHING = {
    *("name", "description", "summary", "usage", "action", "addHelpText", "hook", "configureHelp"),
    *("showHelpAfterError", "showSuggestionAfterError", "configureOutput", "exitOverride"),
    *("help", "outputHelp", "error", "parse", "parseAsync", "allowExcessArguments"),
}
_BUILDS = ("command", "option", "requiredOption", "argument", "arguments")
_ARGUMENT = re.compile(r"([<\[])([^\s<>\[\]]+?)(\.\.\.)?[>\]]")


def commander_interface(program: ParsedProgram) -> CommandInterface:
    reader = _CommanderReader(program)
    for call in program.of_type("call_expression"):
        reader.command_of(call)
    roots = set(filter(None, map(reader.command_of, program.calls_of("parse", "parseAsync"))))
    if len(roots) != 1 or not all(map(reader.command_of, program.calls_of(*_BUILDS))):
        raise CannotTell
    # A command that is handed to other code may gain anything there.
    for name in {"program", *program.values}:
        for node in program.readers_of(name):
            if node.parent and node.parent.type != "member_expression" and reader.command_of(node):
                raise CannotTell
    return roots.pop()


class _CommanderReader:
    def __init__(self, program: ParsedProgram) -> None:
        self._program = program
        self._shared = _new_command()  # the `program` that commander exports
        self._known: dict[Node, CommandInterface | None] = {}
        self._parents: dict[CommandInterface, CommandInterface] = {}

    def command_of(self, node: Node | None) -> CommandInterface | None:
        """The command that the expression gives. Each call takes effect once."""
        if node and node not in self._known:
            self._known[node] = None
            self._known[node] = self._evaluate(node)
        return self._known[node] if node else None

    def _evaluate(self, node: Node) -> CommandInterface | None:
        text = text_of(node)
        if node.type.endswith("identifier"):
            value = self._program.value_of(text)
            imported = value is None or text_of(value).startswith("require(")
            return self._shared if text == "program" and imported else self.command_of(value)
        if node.type == "new_expression":
            return _new_command() if text_of(node, "constructor").endswith("Command") else None
        callee = field(node, "function")
        command = self.command_of(field(callee, "object"))
        method = text_of(callee, "property")
        if command is None or method in ("opts", "optsWithGlobals", "getOptionValue"):
            return None
        if method in _ADD_NOTHING:
            return command
        return self._build(command, method, [string_of(n) for n in arguments_of(node)])

    def _build(
        self, command: CommandInterface, method: str, given: list[str | None]
    ) -> CommandInterface:
        if method == "version":
            flags = given[1] if given[1:] else "-V, --version"
            command.options.append(Option(_flags(flags), may_exit=True))
            return command
        first = given[0] if given else None
        if first is None:
            raise CannotTell
        slots = [
            Positional(name, bracket == "<", MANY if dots else 1)
            for bracket, name, dots in _ARGUMENT.findall(first)
        ]
        if method in ("option", "requiredOption"):
            least, most = (slots[0].least, slots[0].most) if slots else (0, 0)
            required = method == "requiredOption" and len(given) < 3
            command.options.append(Option(_flags(first), least, most, required))
        elif method in ("argument", "arguments"):
            command.positionals += slots
        elif method == "alias" and command in self._parents:
            self._parents[command].subcommands[first] = command
        elif method == "command" and len(given) == 1 and first.strip() not in ("", "*"):
            child = command.subcommands[first.split()[0]] = _new_command()
            command.subcommands.setdefault("help", CommandInterface())
            child.positionals += slots
            self._parents[child] = command
            return child
        else:
            raise CannotTell
        return command


def _new_command() -> CommandInterface:
    return CommandInterface.of_library(all_subcommands=True, inherited=True)


def _flags(declaration: str | None) -> tuple[str, ...]:
    if not (names := tuple(re.findall(r"(?<![\w-])--?\w[\w-]*", declaration or ""))):
        raise CannotTell
    return names
