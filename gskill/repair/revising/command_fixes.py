"""A small model's correction of a refused command. It garbles a whole one, so it gives one word."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator

from gskill.core.text import one_line
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import TEST_FILE, RepairableSkill
from gskill.scripts.commands.mismatches import CommandMismatch
from gskill.scripts.options.interface import HELP, CommandInterface
from gskill.scripts.options.read import interface_of

_MOST_TRIED, _MOST_OFFERED = 20, 6


def corrected(
    asker: RepairQuestions,
    package: RepairableSkill,
    request: str,
    mismatch: CommandMismatch,
    attempt: int,
    is_accepted: Callable[[str], bool],
) -> str | None:
    """The command's new text. `is_accepted` says whether the script would take one."""
    text, subject = mismatch.command.text, mismatch.subject
    shown, error = text[:600], mismatch.message
    if mismatch.kind == "argument":
        flag = subject.split()[0] if subject.startswith("-") and subject not in text else ""
        answer = asker.ask(
            "NameValue", attempt=attempt, command=shown, requirement=request[:800], missing=subject
        )
        value = shlex.quote(one_line(answer["value"])) if answer else ""
        if value and is_accepted(longer := " ".join(filter(None, [text, flag, value]))):
            return longer
    elif fitting := {name: new for name, new in _renamed(package, mismatch) if is_accepted(new)}:
        names = [name for name in fitting if _word(name).search(request)] or list(fitting)
        if not names[1:]:
            return fitting[names[0]]
        offered = {"word": names[:_MOST_OFFERED]}
        usage = "\n".join(fitting[name] for name in offered["word"])
        answer = asker.ask(
            "PickWord", choices=offered, attempt=attempt, usage=usage, wrong=shown, error=error
        )
        return fitting[answer["word"]] if answer else None
    usage = package.usage([mismatch.command.script] if mismatch.command.exists else None)[:1500]
    answer = asker.ask("FixCommand", attempt=attempt, usage=usage, wrong=shown, error=error)
    return one_line(answer["command"].strip("` "), 600) if answer else None


def _renamed(package: RepairableSkill, mismatch: CommandMismatch) -> Iterator[tuple[str, str]]:
    """Each name of the faulty word's kind, the nearest first, and the command with that name."""
    command, subject = mismatch.command, mismatch.subject
    if mismatch.kind == "script":
        scripts = [path for path in package.index.scripts if not TEST_FILE.search(path)]
        names = [p for p in scripts if posixpath.splitext(p)[1] == posixpath.splitext(subject)[1]]
    else:
        interface = interface_of(package.skill, command.script)
        names = list(dict.fromkeys(_names(interface, mismatch.kind))) if interface else []
    unused = [name for name in names if not _word(name).search(command.text)]
    for name in difflib.get_close_matches(subject, unused, _MOST_TRIED, cutoff=0):
        yield name, name.join(_word(subject).split(command.text, maxsplit=1))


def _names(interface: CommandInterface, kind: str) -> Iterator[str]:
    if kind == "flag":
        yield from (option.name for option in interface.options if option != HELP)
    else:
        yield from interface.subcommands
        yield from (choice for each in interface.positionals[:1] for choice in each.choices)
    for below in interface.subcommands.values():
        yield from _names(below, kind)


def _word(name: str) -> re.Pattern[str]:
    """A path may follow the skill's folder, but a subcommand is no part of a file's name."""
    before = r"(?<![\w-])" if "/" in name else r"(?<![\w./-])"
    return re.compile(rf"{before}{re.escape(name)}(?![\w/-]|\.\w)")
