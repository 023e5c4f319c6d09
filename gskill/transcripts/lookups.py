"""The searches and reads in a step, whether by a tool or in the shell."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from gskill.core.transcript import Step
from gskill.scripts.commands.words import simple_commands
from gskill.transcripts.recording import SHELL

_READERS = {"cat", "head", "tail", "sed", "nl", "less", "bat"}
_SEARCHERS = {"grep", "egrep", "rg", "ag", "fd"}
_LOOKERS = {*_READERS, *_SEARCHERS, "find", "ls", "tree", "wc", "cd", "pwd", "echo", "which"}
_LOOKING_GIT = {"status", "diff", "log", "show", "grep", "ls-files", "blame"}
_TAKES_A_VALUE = re.compile(r"-[ABCmgtTf]|--(glob|type|include|exclude(-dir)?|max-count|context)")
_FILE = re.compile(r"(?!-)[\w./@:\\ +-]*[A-Za-z][\w./@+-]*")
_MAX_COMMAND = 2_000


def files_read(step: Step) -> Iterator[str]:
    """As written, from the folder in which the step began."""
    if step.tool == "read":
        yield step.input
    folder = ""
    for program, *rest in _commands(step):
        if program == "cd" and rest:
            folder = posixpath.join(folder, rest[0])
        elif program in _READERS and "-i" not in rest:
            names = [word for word in rest if not word.startswith("-")][program == "sed" :]
            yield from (posixpath.join(folder, name) for name in names if _FILE.fullmatch(name))


def searches(step: Step) -> Iterator[str]:
    if step.tool == "search":
        yield step.input
    for words in _commands(step):
        words = words[1:] if words[:2] == ["git", "grep"] else words
        if words[0] == "find":
            yield from (word for flag, word in pairwise(words) if flag in ("-name", "-iname"))
        elif words[0] in _SEARCHERS and "--files" not in words:
            plain = [
                w for f, w in pairwise(words) if w[:1] != "-" and not _TAKES_A_VALUE.fullmatch(f)
            ]
            yield from plain[:1]


def only_looks(step: Step) -> bool:
    return all(
        program in _LOOKERS or (program == "git" and not _LOOKING_GIT.isdisjoint(rest[:2]))
        for program, *rest in _commands(step)
    )


def _commands(step: Step) -> list[list[str]]:
    """Without those that only filter another's output."""
    commands = simple_commands(step.input[:_MAX_COMMAND]) if step.tool == SHELL else ()
    return [[word.text for word in command.words] for command in commands if not command.fed]
