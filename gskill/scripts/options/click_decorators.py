"""The commands that a script declares with the decorators of click or typer."""

import ast
import re

from gskill.scripts.options.interface import MANY, CannotTell, CommandInterface, Option, Positional
from gskill.scripts.options.python_source import (
    UNKNOWN,
    PythonSource,
    keywords_of,
    literal,
    name_of,
)
from gskill.syntax.python import Function

_ADD_NOTHING = {"pass_context", "pass_obj"}
_BUILT_IN = {
    "version_option": "--version",
    "help_option": "--help",
    "confirmation_option": "--yes",
    "password_option": "--password",
}
_CHANGES_PARSING = re.compile(
    r"ignore_unknown|allow_extra|interspersed|normalize|default_map|envvar"
)
_SUPPLIED_ELSEWHERE = {"default", "default_factory", "envvar", "prompt", "**", "cls"}
_CHANGES_ARITY = {"nargs", "cls", "**"}
_COMPLETION = Option(("--install-completion", "--show-completion"), most=None, may_exit=True)
_PLAIN_TYPES = {"str", "int", "float", "bool", "Path", "Optional", "List", "list", "None"}


def click_interface(script: PythonSource) -> CommandInterface:
    commands: dict[str, CommandInterface] = {}
    links: list[tuple[ast.expr, ast.Call, str]] = []  # the group, the call, the command
    for function in script.definitions:
        calls = [_as_call(decorator) for decorator in function.decorator_list]
        if declaration := next((c for c in calls if name_of(c.func) in ("command", "group")), None):
            if function.name in commands:
                raise CannotTell
            commands[function.name] = _click_command(declaration, calls)
            owner = getattr(declaration.func, "value", None)
            if owner and name_of(owner) != "click":
                links.append((owner, declaration, function.name))
    for call in script.calls_of("add_command"):
        if not call.args or not isinstance(call.func, ast.Attribute):
            raise CannotTell
        renamed = ast.Call(call.func, call.args[1:], call.keywords)
        child = script.functions.get(name_of(call.args[0]))
        if child and not renamed.args and not renamed.keywords:
            renamed = _as_call(child.decorator_list[0]) if child.decorator_list else renamed
        links.append((call.func.value, renamed, name_of(call.args[0])))
    for owner, call, name in links:
        if name_of(owner) not in commands or name not in commands:
            raise CannotTell
        _attach(commands[name_of(owner)], call, name, commands[name])
    return _the_root(script, commands, {name for _, _, name in links})


def typer_interface(script: PythonSource) -> CommandInterface:
    apps = {
        name_of(node.targets[0]): _new_command(node.value)
        for node in script.of_type(ast.Assign)
        if isinstance(node.value, ast.Call) and name_of(node.value.func) == "Typer"
    }
    if not apps:
        runs = [c for c in script.calls_of("run") if ast.unparse(c.func) == "typer.run" and c.args]
        if len(runs) != 1 or not (main := script.functions.get(name_of(runs[0].args[0]))):
            raise CannotTell
        command = CommandInterface.of_library()
        command.options.append(_COMPLETION)
        return _add_parameters(script, main, command)
    grouped = _add_typer_commands(script, apps)
    attached = set()
    for call in script.calls_of("add_typer"):
        owner, child = name_of(getattr(call.func, "value", None)), name_of((call.args or [call])[0])
        name = literal(keywords_of(call).get("name"))
        if owner not in apps or child not in apps or not isinstance(name, str):
            raise CannotTell
        apps[owner].subcommands[name] = apps[child]
        attached.add(child)
        grouped.add(owner)
    root = _the_root(script, apps, attached)
    # With one command and no callback, typer takes no name for it.
    if len(set(root.subcommands.values())) == 1 and not any(apps[a] is root for a in grouped):
        root = next(iter(root.subcommands.values()))
    root.options.append(_COMPLETION)
    return root


def _add_typer_commands(script: PythonSource, apps: dict[str, CommandInterface]) -> set[str]:
    """Returns the apps that have a callback."""
    grouped, seen = set(), 0
    for function in script.definitions:
        for call in map(_as_call, function.decorator_list):
            owner, kind = name_of(getattr(call.func, "value", None)), name_of(call.func)
            if owner not in apps or kind not in ("command", "callback"):
                continue
            seen += 1
            if kind == "callback":
                _new_command(call)
                grouped.add(owner)
                _add_parameters(script, function, apps[owner])
            else:
                command = _add_parameters(script, function, _new_command(call))
                _attach(apps[owner], call, function.name, command)
    if seen != len(script.calls_of("command", "callback")):
        raise CannotTell
    return grouped


def _the_root(
    script: PythonSource, commands: dict[str, CommandInterface], attached: set[str]
) -> CommandInterface:
    roots = [name for name in commands if name not in attached]
    if len(roots) != 1 or not script.calls_of(roots[0]):
        raise CannotTell
    # A group that is handed to other code may gain commands there.
    for node in script.readers_of(roots[0], script.tree):
        parent = script.parents[node]
        if not isinstance(parent, ast.Attribute) and getattr(parent, "func", None) is not node:
            raise CannotTell
    return commands[roots[0]]


def _as_call(decorator: ast.expr) -> ast.Call:
    return decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])


def _new_command(call: ast.Call) -> CommandInterface:
    keywords = keywords_of(call)
    settings = keywords.get("context_settings")
    if keywords.keys() & {"cls", "chain", "callback", "commands", "params", "**"}:
        raise CannotTell
    if settings and (
        isinstance(settings, ast.Name) or _CHANGES_PARSING.search(ast.unparse(settings))
    ):
        raise CannotTell
    return CommandInterface.of_library(all_subcommands=True)


def _attach(
    group: CommandInterface, call: ast.Call, function: str, command: CommandInterface
) -> None:
    name = literal(call.args[0] if call.args else keywords_of(call).get("name"))
    if not isinstance(name, str | None):
        raise CannotTell
    derived = function.lower().replace("_", "-")
    # Newer releases of click drop such an ending.
    shorter = re.sub(r"-(command|cmd|group|grp)$", "", derived)
    group.subcommands |= dict.fromkeys([name] if name else [derived, shorter], command)


def _click_command(declaration: ast.Call, decorators: list[ast.Call]) -> CommandInterface:
    command = _new_command(declaration)
    for call in decorators:
        kind, keywords = name_of(call.func), keywords_of(call)
        words = [literal(node) for node in call.args]
        if call is declaration or kind in _ADD_NOTHING:
            continue
        if kind in _BUILT_IN:
            names = [word for word in words if isinstance(word, str) and word.startswith("-")]
            command.options.append(Option((_BUILT_IN[kind], *names), most=None, may_exit=True))
        elif not words or not all(isinstance(word, str) for word in words):
            raise CannotTell
        elif kind == "option":
            is_flag = keywords.keys() & {"is_flag", "count", "flag_value"} or "/" in "".join(words)
            required = literal(keywords.get("required")) is True
            command.options.append(_option(words, keywords, 0 if is_flag else 1, required))
        elif kind == "argument":
            count, required = literal(keywords.get("nargs")), literal(keywords.get("required"))
            needed = required is True or (required is None and count in (None, 1))
            needed = needed and not keywords.keys() & _SUPPLIED_ELSEWHERE
            command.positionals.append(Positional(words[0], needed, 1 if count is None else MANY))
        else:
            raise CannotTell
    return command


def _option(
    words: list[str], keywords: dict[str, ast.expr], values: int | None, required: bool
) -> Option:
    names = tuple(n for word in words for n in re.split(r"\s*/\s*", word) if n.startswith("-"))
    if not names:
        raise CannotTell
    several = isinstance(keywords.get("type"), ast.Tuple) or keywords.keys() & _CHANGES_ARITY
    if several or "flag_value" in keywords or literal(keywords.get("is_flag")) is False:
        values = None
    required = required and not keywords.keys() & _SUPPLIED_ELSEWHERE
    return Option(names, values or 0, values, required, bool(keywords.keys() & {"callback"}))


def _add_parameters(
    script: PythonSource, function: Function, command: CommandInterface
) -> CommandInterface:
    """typer makes an option or an argument of each parameter."""
    if len(function.decorator_list) > 1:
        raise CannotTell
    signature = function.args
    plain = [*signature.posonlyargs, *signature.args]
    defaults = [*[None] * (len(plain) - len(signature.defaults)), *signature.defaults]
    parameters = zip(
        [*plain, *signature.kwonlyargs], [*defaults, *signature.kw_defaults], strict=True
    )
    for parameter, default in parameters:
        annotation = parameter.annotation
        if isinstance(annotation, ast.Name) and annotation.id not in _PLAIN_TYPES | {"Context"}:
            annotation = _meaning_of(script, annotation)
        if isinstance(default, ast.Name):
            default = _meaning_of(script, default)
        if name_of(annotation) != "Context":
            _add_parameter(parameter.arg, annotation, default, command)
    return command


def _meaning_of(script: PythonSource, name: ast.Name) -> ast.expr:
    """An alias may hide an option's names, so one from another file leaves nothing known."""
    if any(node.name == name.id for node in script.of_type(ast.ClassDef)):
        return name
    if value := script.only_value_of(name.id, script.tree):
        return value
    raise CannotTell


def _add_parameter(
    name: str, annotation: ast.expr | None, default: ast.expr | None, command: CommandInterface
) -> None:
    kind, marker, required = annotation, None, default is None
    match annotation:
        case ast.Subscript(value, ast.Tuple([kind, *notes])) if name_of(value) == "Annotated":
            marker = next((note for note in notes if isinstance(note, ast.Call)), None)
        case ast.Constant() | ast.Attribute(value=ast.Name(id=str())) if name_of(kind) != "Path":
            raise CannotTell
    words = [literal(node) for node in marker.args] if marker else []
    if isinstance(default, ast.Call) and name_of(default.func) in ("Option", "Argument"):
        marker, words = default, [literal(node) for node in default.args[1:]]
        required = not default.args or literal(default.args[0]) is ...
    if UNKNOWN in words or (marker and name_of(marker.func) not in ("Option", "Argument")):
        raise CannotTell
    keywords, shape = keywords_of(marker) if marker else {}, ast.unparse(kind) if kind else ""
    if name_of(marker.func) == "Argument" if marker else required:
        needed = required and not keywords.keys() & _SUPPLIED_ELSEWHERE
        command.positionals.append(Positional(name, needed, MANY if "[" in shape else 1))
        return
    flag = "--" + name.lower().replace("_", "-")
    is_bool = bool(re.search(r"\bbool\b", shape))
    words = [str(word) for word in words] or ([f"{flag}/--no-{flag[2:]}"] if is_bool else [flag])
    values = 0 if is_bool or "count" in keywords else None if "uple" in shape or not shape else 1
    command.options.append(_option(words, keywords, values, required))
