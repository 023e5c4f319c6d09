"""Documented commands that the skill's scripts would refuse. Where it cannot tell, it is silent."""

import difflib
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.scripts.commands.documented import SAMPLE_PAGE, DocumentedCommand, documented_commands
from gskill.scripts.commands.words import ShellWord
from gskill.scripts.options.interface import MANY, CommandInterface, Option
from gskill.scripts.options.read import interface_of
from gskill.syntax.languages import is_script

Kind = Literal["script", "subcommand", "flag", "argument"]

_FLAG = re.compile(r"(--?[A-Za-z][\w.-]*?)(=.*|\.\.\.)?", re.DOTALL)
_STANDS_FOR_A_WORD = re.compile(
    r"[A-Z_]+|(sub)?command|cmd|action|.*[^\w-].*", re.DOTALL | re.ASCII
)
_STANDS_FOR_A_FLAG = re.compile(r"--(flags?|options?|args?|params?)\d*|--[A-Z_]+")
_MADE_LATER = re.compile(r"(^|/)(dist|build|out|node_modules|vendor|tmp|\.\w+)/")
_STANDS_FOR_A_SCRIPT = re.compile(r"(^|/)((your|my)[-_].*|xxx|foo|(script[-_]?)?name|script)\.\w+$")
_PROJECT_FOLDERS = {"src", "app", "test", "tests"}
_ANYONES = re.compile(r"(main|index|app|cli|server|setup|install|run|build|test|deploy)\.")
_NEAR = 0.8


@dataclass(frozen=True)
class CommandMismatch:
    kind: Kind
    command: DocumentedCommand
    subject: str  # the path, word or argument at fault
    message: str  # the fault and its remedy


_Fault = tuple[Kind, str, str]  # its message goes on from the name of the command


def mismatches(
    skill: Skill, commands: Sequence[DocumentedCommand] | None = None
) -> list[CommandMismatch]:
    commands = documented_commands(skill) if commands is None else commands
    scripts = {command.script for command in commands if command.exists and command.arguments}
    scripts |= {command.script for command in commands if command.exists and not command.inline}
    interfaces = {script: interface_of(skill, script) for script in scripts}
    missing = {(c.script, c.rooted): c for c in commands if not c.exists}
    run = {command.script for command in commands}
    messages = {key: _missing_script(skill, command, run) for key, command in missing.items()}
    found = []
    for command in commands:
        if message := messages.get((command.script, command.rooted)):
            found.append(CommandMismatch("script", command, command.script, message))
        elif interface := interfaces.get(command.script):
            check = _by_hand if interface.by_hand else _by_parser
            found += [
                CommandMismatch(kind, command, subject, one_line(command.script + message, 400))
                for kind, subject, message in check(interface, command)
            ]
    return found


def unbundled(skill: Skill, commands: Sequence[DocumentedCommand]) -> Iterator[DocumentedCommand]:
    """Those that run a file missing from the skill's own scripts/, which may be the project's."""
    if any(path.startswith("scripts/") for path in skill.files):
        for command in commands:
            missing = not command.exists and command.script.startswith("scripts/")
            if missing and not command.inline and _should_be_there(skill, command.script):
                yield command


def _should_be_there(skill: Skill, path: str) -> bool:
    behind_a_link = any(f.link and path.startswith(f"{p}/") for p, f in skill.files.items())
    return not (behind_a_link or _MADE_LATER.search(path) or _STANDS_FOR_A_SCRIPT.search(path))


def _missing_script(skill: Skill, command: DocumentedCommand, run: set[str]) -> str | None:
    """A plain path may be a script of the user's project, so it takes a sign that it is not."""
    path = command.script
    folder, name = posixpath.split(path)
    if not (folder or command.rooted) or not _should_be_there(skill, path):
        return None
    scripts = [p for p, f in skill.files.items() if is_script(p, f) and not SAMPLE_PAGE.search(p)]
    moved = [p for p in scripts if posixpath.basename(p) == name]
    beside = {_stem(p): p for p in sorted(scripts) if posixpath.dirname(p) == folder}
    near = [beside[stem] for stem in difflib.get_close_matches(_stem(path), beside, 3, _NEAR)]
    # A script that some command runs under its own name was not renamed.
    renamed = set(near) - run
    plausible = path.count("/") == 1 and folder not in _PROJECT_FOLDERS
    was_moved = moved and (folder == "scripts" or (plausible and not _ANYONES.match(name)))
    if not (command.rooted or was_moved or renamed):
        return None
    meant = next(iter(moved or near), None)
    advice = f"Did you mean {meant}?" if meant else "Add the script, or correct the path."
    return one_line(f"{path} is not in the skill. {advice}", 400)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].lower().replace("-", "_")


def _by_hand(interface: CommandInterface, command: DocumentedCommand) -> Iterator[_Fault]:
    words = command.arguments
    before_dashes = takewhile(lambda word: word.text != "--", words)
    flags = [flag for word in before_dashes if (flag := _flag_in(word))]
    if words and not _flag_in(words[0]) and _is_unknown(words[0], interface):
        yield _no_such_subcommand("", words[0].text, interface.subcommands)
    if interface.all_options:
        for flag in flags:
            if not _options_for(flag, [interface]) and not _may_exist(flag):
                yield _no_such_flag("", flag, [interface])
    least = sum(positional.least for positional in interface.positionals)
    if len(words) < least and not (command.inline or flags or any(w.spread for w in words)):
        counted = f"{least} argument{'s' * (least > 1)}"
        message = f" needs {counted}, and this command gives {len(words)}. Add what is missing."
        yield "argument", counted, message


@dataclass
class _Subcommand:
    """What a command gives to the script itself, or to one subcommand."""

    interface: CommandInterface
    name: str = ""
    given: set[Option] = field(default_factory=set)
    positionals: int = 0


def _by_parser(interface: CommandInterface, command: DocumentedCommand) -> Iterator[_Fault]:
    levels, words = [_Subcommand(interface)], list(command.arguments)
    whole = not command.inline  # whether what is not seen is really left out
    while words:
        word, level = words.pop(0), levels[-1]
        current = level.interface
        if word.spread and not current.subcommands:
            whole = False
        elif word.spread or word.text == "--" or ("|" in word.text and word.text[0] == "-"):
            return
        elif flag := _flag_in(word):
            faults, understood = _take_flag(flag, word, words, levels, whole)
            yield from faults
            if not understood and (current.subcommands or _takes_the_rest(current)):
                return
            whole = whole and understood
        elif word.text in current.subcommands and not current.positionals:
            levels.append(_Subcommand(current.subcommands[word.text], f"{level.name} {word.text}"))
        elif choices := _choices_passed_over(word, level, whole or command.inline):
            yield _no_such_subcommand(level.name, word.text, choices)
            return
        elif current.subcommands or _takes_the_rest(current):
            return
        else:
            level.positionals += 1
            # A placeholder with no place of its own may stand for flags.
            room = sum(positional.most for positional in current.positionals)
            whole = whole and (word.literal or level.positionals <= room)
    if whole and not any(option.may_exit for level in levels for option in level.given):
        for level in levels:
            yield from _left_out(level, last=level is levels[-1])


def _take_flag(
    flag: str, word: ShellWord, rest: list[ShellWord], levels: list[_Subcommand], whole: bool
) -> tuple[list[_Fault], bool]:
    """Takes its values off `rest`. Returns the faults, and whether the flag was understood."""
    level = levels[-1]
    scope = [level.interface, *(up.interface for up in levels[:-1] if up.interface.inherited)]
    options = _options_for(flag, scope)
    if not options:
        if _may_exist(flag) or not all(interface.all_options for interface in scope):
            return [], False
        if any(_options_for(flag, [up.interface]) for up in levels[:-1]):
            message = f" takes {flag} only before{level.name}. Move it there."
            return [("flag", flag, message)], False
        below = level.interface.subcommands.items()
        if later := [name for name, each in below if _options_for(flag, [each])]:
            message = f" takes {flag} only after a subcommand, such as {later[0]}. Put one first."
            return [("flag", flag, level.name + message)], False
        return [_no_such_flag(level.name, flag, scope)], False
    for each in levels:
        each.given.update(options)
    option = options[-1]
    if option.most is None:
        return [], False
    attached = (
        not flag.startswith("--") and flag not in option.names and len(flag) > len(options) + 1
    )
    if "=" in word.text or attached:
        return [], True
    taken = 0
    while rest and taken < option.most and (taken < option.least or not _flag_in(rest[0])):
        if rest.pop(0).spread:
            return [], False
        taken += 1
    if taken < option.least and whole and not word.optional:
        return [("argument", flag, f"{level.name} needs a value after {flag}. Add it.")], False
    return [], taken >= option.least


def _options_for(flag: str, scope: list[CommandInterface]) -> list[Option]:
    """One, or several for a cluster such as -xvf, or none if the flag is unknown."""
    known = {name: option for each in scope for option in each.options for name in option.names}
    if flag in known:
        return [known[flag]]
    if scope[0].abbreviations and (longer := [n for n in known if n.startswith(flag)]):
        return [known[longer[0]]]
    cluster: list[Option] = []
    for letter in "" if flag.startswith("--") else flag[1:]:
        if f"-{letter}" not in known:
            return []
        cluster.append(known[f"-{letter}"])
        if cluster[-1].most != 0:  # the rest is its value
            break
    return cluster


def _choices_passed_over(word: ShellWord, level: _Subcommand, counted: bool) -> Iterable[str]:
    """The words that the script knows at this place, if `word` is none of them."""
    interface = level.interface
    if not interface.positionals:
        return interface.subcommands if _is_unknown(word, interface) else ()
    first = interface.positionals[0]
    if counted and not level.positionals and _is_plain(word) and word.text not in first.choices:
        return first.choices
    return ()


def _left_out(level: _Subcommand, last: bool) -> Iterator[_Fault]:
    interface, room = level.interface, level.positionals
    missing = [o.name for o in interface.options if o.required and o not in level.given]
    for group in interface.one_of:
        if group and not level.given.intersection(group):
            missing.append(" or ".join(option.name for option in group))
    for positional in interface.positionals:
        if (room := room - positional.least) < 0 < positional.least:
            missing.append(positional.name.upper())
    if last and interface.needs_subcommand:
        missing.append("a subcommand")
    greedy = [o.name for o in interface.options if o.most == MANY and o in level.given]
    for name in missing:
        fault = "which this command leaves out. Add it."
        if greedy and name.isupper():
            fault = f"but {greedy[0]} takes every word after it. Put {name} before that flag."
        yield "argument", name, f"{level.name} needs {name}, {fault}"


def _flag_in(word: ShellWord) -> str | None:
    found = None if word.quoted and " " in word.text else _FLAG.fullmatch(word.text)
    return found[1] if found else None


def _may_exist(flag: str) -> bool:
    """Asking for help shows the usage either way, and --flag stands for any flag."""
    return flag in ("-h", "--help") or bool(_STANDS_FOR_A_FLAG.fullmatch(flag))


def _takes_the_rest(interface: CommandInterface) -> bool:
    return any(positional.takes_the_rest for positional in interface.positionals)


def _is_plain(word: ShellWord) -> bool:
    return word.literal and not _STANDS_FOR_A_WORD.fullmatch(word.text)


def _is_unknown(word: ShellWord, interface: CommandInterface) -> bool:
    known = interface.subcommands
    if not (known and interface.all_subcommands and _is_plain(word)):
        return False
    return word.text not in known and not (interface.by_hand and word.text == "help")


def _no_such_subcommand(below: str, word: str, known: Iterable[str]) -> _Fault:
    return "subcommand", word, f"{below} has no subcommand {word}. {_advice(word, known)}"


def _no_such_flag(below: str, flag: str, scope: list[CommandInterface]) -> _Fault:
    known = [option.name for each in scope for option in each.options if option.name != "--help"]
    return "flag", flag, f"{below} has no flag {flag}. {_advice(flag, known)}"


def _advice(word: str, known: Iterable[str]) -> str:
    names = list(dict.fromkeys(known))
    bare = {name.lstrip("-"): name for name in names}
    if near := difflib.get_close_matches(word.lstrip("-"), bare, 1, 0.7):
        return f"Did you mean {bare[near[0]]}?"
    more = " and more" * (len(names) > 8)
    return f"It has {', '.join(names[:8])}{more}." if names else "Drop it, or add it to the script."
