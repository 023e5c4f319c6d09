"""The command line of a shell script: getopts, `case` on an argument, and guards on $#."""

import re
from collections.abc import Iterator

from gskill.scripts.options.by_hand import REFUSAL
from gskill.scripts.options.interface import CannotTell, CommandInterface, Option, Positional
from gskill.syntax.trees import Node, ancestors, parse_tree, text_of, walk

_FIRST = re.compile(r"\"?\$(1|\{1(:?[-?][^}]*)?\})\"?")
_VARIABLE = re.compile(r"\"?\$\{?(\w+)(:-)?\}?\"?")
_FLAG = re.compile(r"(--?[A-Za-z][\w.-]*)(=\*?)?")
_USERS = ("command", "for_statement", "variable_assignment")
_ANY_FLAG = {"*", "-*", "--*", "-?*", "--?*"}
_FAILS = re.compile(r"\b(exit|return) +[1-9]|\b(die|usage|fail|fatal|error)\b")
_TOO_FEW = re.compile(
    r"\[\[? +(?:\"?\$#\"? +-(?:(?:lt|ne) +(\d)|eq +0)|-z +\"\$(?:([1-9])|\{([1-9]):?-?\})\") +\]\]?"
)


def shell_interface(data: bytes) -> CommandInterface:
    if not re.search(rb"\$\{?[1-9@*#]|getopts", data):
        raise CannotTell
    root = parse_tree("shell", data)
    nodes = list(walk(root))
    commands = [(text_of(n, "name"), n) for n in nodes if n.type == "command"]
    if any(name in ("getopt", "eval") or text_of(n).startswith("set --") for name, n in commands):
        raise CannotTell
    functions = {
        text_of(node, "name"): node for node in nodes if node.type == "function_definition"
    }
    entries, passed_on = _where_arguments_go(root, functions)
    seen = [node for entry in entries for node in _own_nodes(entry)]
    cases = [node for node in seen if node.type == "case_statement"]
    interface = CommandInterface(by_hand=True)
    _add_flags(interface, seen, cases)
    # A file that is sourced sees the arguments too, but seldom before the script has.
    interface.all_options &= not passed_on
    _add_subcommands(interface, entries, seen, cases)
    _add_count(interface, root)
    return interface


def _own_nodes(scope: Node) -> Iterator[Node]:
    """Without those of inner functions, where $1 is something else."""
    return walk(scope, skip=("function_definition",))


def _where_arguments_go(root: Node, functions: dict[str, Node]) -> tuple[list[Node], bool]:
    """The script and each function that it gives "$@", and whether anything else is given them."""
    entries, passed_on = [root], False
    for entry in entries:
        for node in _own_nodes(entry):
            if node.type != "special_variable_name" or text_of(node) not in ("@", "*"):
                continue
            user = next((above for above in ancestors(node) if above.type in _USERS), root)
            name = text_of(user, "name")
            if user.type == "command" and name in functions:
                entries += [functions[name]] if functions[name] not in entries else []
            elif user.type != "for_statement":
                passed_on = True
    return entries, passed_on


def _branches(case: Node) -> Iterator[tuple[list[str], str]]:
    """The patterns and the text of each branch."""
    for item in (child for child in case.named_children if child.type == "case_item"):
        patterns, _, body = text_of(item).partition(")")
        yield [re.sub(r"[\s\"'(\\]", "", pattern) for pattern in patterns.split("|")], body


def _refuses(body: str) -> bool:
    keeps = re.search(r"\w\+?=|\b(if|case|break)\b|&&|\|\|", body)
    return bool(REFUSAL.search(body) or _FAILS.search(body)) and not keeps


def _add_flags(interface: CommandInterface, seen: list[Node], cases: list[Node]) -> None:
    """All are known only if the script refuses the others."""
    flags: dict[str, None] = {}
    verdicts = []
    for case in cases:
        branches = list(_branches(case))
        dashed = [p for patterns, _ in branches for p in patterns if p[:1] == "-" and p != "--"]
        named = [_FLAG.fullmatch(pattern) for pattern in dashed if pattern not in _ANY_FLAG]
        flags.update((found[1], None) for found in named if found)
        if {found and found[1] for found in named} - {"-h", "--help"}:
            rest = next((body for patterns, body in branches if _ANY_FLAG & {*patterns}), "")
            in_loop = any(n.type in ("while_statement", "for_statement") for n in ancestors(case))
            verdicts.append(all(named) and _refuses(rest) and in_loop)
    options = []
    for node in seen:
        text = text_of(node) if node.type in ("command", "test_command") else ""
        if letters := re.match(r"getopts +[\"']?([\w:-]+)[\"']? ", text):
            found = re.findall(r"(\w)(:?)", letters[1])
            options += [Option((f"-{letter}",), len(colon), len(colon)) for letter, colon in found]
            verdicts.append("-" not in letters[1])
        elif text.startswith(("[", "test ")):
            flags.update((flag, None) for flag in re.findall(r"= +[\"']?(--?[A-Za-z][\w-]*)", text))
            by_pattern = re.search(r"=~|= +[\"']?-[-\w]*[\"']?\*", text)
            if by_pattern and "-" in text.partition("=")[2]:
                verdicts.append(False)
    interface.options = options + [Option((flag,), most=None) for flag in flags]
    interface.all_options = bool(verdicts) and all(verdicts)


def _add_subcommands(
    interface: CommandInterface, entries: list[Node], seen: list[Node], cases: list[Node]
) -> None:
    """From the one `case` on the first word, if nothing else can have acted on that word."""
    shifts = [n for n in seen if n.type == "command_name" and text_of(n) == "shift"]
    assignments = [node for node in seen if node.type == "variable_assignment"]
    for case in cases:
        subject = text_of(case, "value")
        read, variable = case, _VARIABLE.fullmatch(subject)
        if not _FIRST.fullmatch(subject):
            given = [
                a for a in assignments if variable and text_of(a).startswith(f"{variable[1]}=")
            ]
            if len(given) != 1 or not _FIRST.fullmatch(text_of(given[0]).partition("=")[2]):
                continue
            read = given[0]
        scope = case.parent and (case.parent.parent if len(entries) > 1 else case.parent)
        if scope not in entries[:2] or (scope != entries[0] and not _is_main(entries)):
            continue
        earlier = [n for n in shifts if n.start_byte < read.start_byte and scope in ancestors(n)]
        name = r"\{?(1|%s)\b" % (variable[1] if variable else "1")
        tests = (
            text_of(n) for n in seen if n.type == "test_command" and n.end_byte < case.start_byte
        )
        if earlier or any(re.search(rf"\${name}[^ ]* +[=!]|-[fde] +\"?\${name}", t) for t in tests):
            continue
        branches = list(_branches(case))
        words = [
            p for patterns, _ in branches for p in patterns if p not in ("", "*") and p[0] != "-"
        ]
        if not interface.subcommands and all(re.fullmatch(r"[\w:.-]+", word) for word in words):
            interface.subcommands = {word: CommandInterface() for word in words}
            interface.all_subcommands = any("*" in p and _refuses(body) for p, body in branches)
        elif words:
            interface.all_subcommands = False


def _is_main(entries: list[Node]) -> bool:
    """Whether the script's last act is to give its arguments, untouched, to the first function."""
    name = text_of(entries[1], "name")
    top = [text_of(n) for n in _own_nodes(entries[0]) if n.type == "command"]
    return top[-1:] == [f'{name} "$@"'] and not any(text.startswith("shift") for text in top)


def _add_count(interface: CommandInterface, root: Node) -> None:
    """From ${1:?} and from tests such as [ $# -lt 2 ], if no branch comes before them."""
    least = 0
    for node in root.named_children:
        text = text_of(node)
        guard = _TOO_FEW.match(text.removeprefix("if "))
        if node.type == "variable_assignment":
            least = max([least, *map(int, re.findall(r"=\"?\$\{([1-9]):?\?", text))])
        elif guard and re.fullmatch(
            r"(\s*;?\s*then|\s*&&\s*\{)((?!\b(if|else|elif)\b).)*\bexit +[1-9]\d*\s*;?\s*(fi|\})",
            text.removeprefix("if ")[guard.end() :],
            re.DOTALL,
        ):
            least = max(least, int(guard[1] or guard[2] or guard[3] or 1))
        elif node.type not in ("comment", "command", "function_definition") or "shift" in text[:5]:
            break
    if least:
        interface.positionals = [Positional("argument", least, least)]
