"""The command line of a JavaScript or TypeScript script: parseArgs, commander, or argv by hand."""

import re

from gskill.scripts.options.by_hand import REFUSAL, flags_by_hand
from gskill.scripts.options.commander import commander_interface
from gskill.scripts.options.interface import CannotTell, CommandInterface, Option, Positional
from gskill.scripts.options.program import ParsedProgram, arguments_of, string_of
from gskill.syntax.trees import Node, field, text_of

_ARGV = {"process.argv", "Bun.argv", "Deno.args"}
_OTHER_PARSERS = re.compile(r"""["'](yargs|minimist|meow|cac|arg|sade|mri|citty|zx)["'/]""")
_STARTS_PROGRAMS = re.compile(r"child_process|execa|Bun\.(spawn|\$)|Deno\.(run|Command)")
_GIVES_A_LIST = {"slice", "filter", "entries"}
_LOOKS = {
    *("length", "includes", "indexOf", "lastIndexOf", "find", "findIndex", "some", "every"),
    *("forEach", "shift", "splice", "at"),
}
_EQUALS = {"==", "==="}
_DOES_NOT_DISPATCH = {"template_substitution", "unary_expression", "variable_declarator"}
_WRAPPERS = {"parenthesized_expression", "as_expression", "non_null_expression"}


def javascript_interface(language: str, data: bytes) -> CommandInterface:
    program, source = ParsedProgram(language, data), data.decode(errors="replace")
    if _OTHER_PARSERS.search(source):
        raise CannotTell
    uses = _uses_of_argv(program)
    declared = [c for c in program.calls_of("parseArgs") if "parseArgs" not in program.functions]
    if declared or re.search(r"""["']commander["']""", source):
        if uses - {"parsed", "length"}:
            raise CannotTell
        return _parse_args(program, declared) if declared else commander_interface(program)
    if not uses or uses & {"parsed", "passed on"}:
        raise CannotTell
    strings = [(text_of(node), _role_of(node)) for node in program.of_type("string_fragment")]
    interface = flags_by_hand(strings, source, bool(_STARTS_PROGRAMS.search(source)))
    # In an object, a flag is a key in quotes, and so among the strings already.
    if "shift" not in uses and "splice" not in uses:
        _add_subcommands(program, interface)
        _add_count(program, interface)
    return interface


def _uses_of_argv(program: ParsedProgram) -> set[str]:
    """Follows the list through slices, variables and the script's own functions, by name."""
    pending = [n for n in program.of_type("member_expression") if text_of(n) in _ARGV]
    pending += program.readers_of("argv")
    uses, seen = set(), set(pending)
    while pending:
        kind, following = _use_of(program, pending.pop())
        uses.add(kind)
        pending += [node for node in following if node not in seen]
        seen.update(following)
    return uses - {""}


def _use_of(program: ParsedProgram, node: Node) -> tuple[str, list[Node]]:
    """What is done with the list at `node`, or else the nodes that it goes on to."""
    parent = node.parent
    assert parent
    if parent.type in _WRAPPERS or text_of(parent) == f"...{text_of(node)}":
        copy = parent.parent if parent.type == "spread_element" else parent
        alone = copy and copy.named_child_count == 1 and copy.type != "arguments"
        return ("", [copy]) if copy and alone else ("passed on", [])
    match parent.type:
        case "member_expression":
            method = text_of(parent, "property")
            if method in _GIVES_A_LIST and parent.parent:
                return ("" if method == "slice" else "searched"), [parent.parent]
            return (method if method in _LOOKS else "passed on"), []
        case "subscript_expression":
            own_path = text_of(parent) in ("process.argv[0]", "process.argv[1]")
            return ("" if own_path else "searched"), []
        case "for_in_statement":
            return "searched", []
        case "variable_declarator" | "assignment_pattern" | "required_parameter":
            target = parent.named_children[0]
            if target.type == "identifier":
                return "", program.readers_of(text_of(target))
            rests = re.findall(r"\.\.\.(\w+)", text_of(target))
            return "searched", [reader for name in rests for reader in program.readers_of(name)]
        case "pair" if text_of(parent, "key") == "args":
            return "parsed", []
        case "arguments" if parent.parent:
            return _use_in_call(program, parent.parent, parent.named_children.index(node))
    return "passed on", []


def _use_in_call(program: ParsedProgram, call: Node, position: int) -> tuple[str, list[Node]]:
    callee = text_of(call, "function")
    if callee.endswith((".parse", ".parseAsync")):
        return "parsed", []
    parameters = program.functions.get(callee, [])
    if position < len(parameters) and parameters[position]:
        return "", program.readers_of(parameters[position])
    return "passed on", []


def _role_of(fragment: Node) -> str:
    holder = fragment.parent.parent if fragment.parent else None
    if holder and holder.type == "member_expression":  # as in "-".repeat(40)
        return "prose"
    called = field(holder.parent, "function") if holder and holder.type == "arguments" else None
    return "prefix" if text_of(called).endswith(".startsWith") else ""


def _parse_args(program: ParsedProgram, calls: list[Node]) -> CommandInterface:
    """Node's own util.parseArgs."""
    given = arguments_of(calls[0])
    if len(calls) != 1 or len(given) != 1:
        raise CannotTell
    settings = program.entries_of(given[0])
    if "options" not in settings:
        raise CannotTell
    options = []
    for name, node in program.entries_of(settings["options"]).items():
        about = program.entries_of(node)
        values = {"boolean": 0, "string": 1}.get(string_of(about.get("type")) or "")
        names = [f"--{name}", *([f"-{string_of(about['short'])}"] if "short" in about else [])]
        names += [f"--no-{name}"] if "allowNegative" in settings else []
        options.append(Option(tuple(names), values or 0, values))
    strict = text_of(settings.get("strict")) in ("", "true")
    return CommandInterface(options, all_options=strict)


def _lists(program: ParsedProgram) -> set[str]:
    """The ways to write the arguments from the first on."""
    whole = {"process.argv.slice(2)", "Bun.argv.slice(2)", "Deno.args"}
    return whole | {name for name in program.values if text_of(program.value_of(name)) in whole}


def _add_subcommands(program: ParsedProgram, interface: CommandInterface) -> None:
    """From a `switch` on the first word whose default refuses, if only messages use it besides."""
    lists = _lists(program)
    firsts = {"process.argv[2]", *(f"{name}[0]" for name in lists)}
    names = {name for name in program.values if text_of(program.value_of(name)) in firsts}
    for node in program.of_type("variable_declarator"):
        first = re.match(r"\[\s*(\w+)", text_of(node, "name"))
        if first and text_of(node, "value") in lists:
            names.add(first[1])
    readers = [n for n in program.of_type("subscript_expression") if text_of(n) in firsts]
    readers += [reader for name in names for reader in program.readers_of(name)]
    words: list[str | None] = []
    refuses = False
    for reader in readers:
        parent = reader.parent
        assert parent
        if parent.parent and parent.parent.type == "switch_statement":
            branches = parent.parent.named_children[-1].named_children
            words += [string_of(field(b, "value")) for b in branches if b.type == "switch_case"]
            defaults = [text_of(b) for b in branches if b.type == "switch_default"]
            refuses |= any(REFUSAL.search(text) and "if " not in text for text in defaults)
        elif parent.type == "binary_expression" and text_of(parent, "operator") in _EQUALS:
            words.append(string_of(field(parent, "right")))
        elif parent.type not in _DOES_NOT_DISPATCH:
            return
    if None not in words:
        interface.subcommands = {
            w: CommandInterface() for w in words if w and not w.startswith("-")
        }
        interface.all_subcommands = refuses


def _add_count(program: ParsedProgram, interface: CommandInterface) -> None:
    """From `if (args.length < N) process.exit(1)` at the top, if no branch comes before it."""
    branches = ("if_statement", "switch_statement", "for_statement", "for_in_statement")
    guard = next((n for n in program.root.named_children if n.type in branches), None)
    body = text_of(guard, "consequence")
    test = re.fullmatch(r"\((.+)\.length (?:<|!==?) (\d)\)", text_of(guard, "condition"))
    if not test or not re.search(r"process\.exit\([1-9]\);?\s*\}?$", body) or "if " in body:
        return
    skipped = dict.fromkeys(_lists(program), 0) | {"process.argv": 2}
    if test[1] in skipped and (least := int(test[2]) - skipped[test[1]]) > 0:
        interface.positionals = [Positional("argument", least, least)]
