"""Describe a recorded step in words that cannot be a secret.

Nothing here looks for secrets. Each word that comes out is a constant, a well-known program's name,
or something that the repository holds. Every other word becomes an ellipsis. A weak password may be
a word of the repository too, so a plain word is shown only where a subcommand or a target stands.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from gskill.scripts.commands.words import simple_commands
from gskill.transcripts.checkouts import Checkout
from gskill.transcripts.holdings import Holdings, words_in
from gskill.transcripts.recording import ToolUse
from gskill.untestable.causes import missing_program
from gskill.untestable.commands import is_known_program

LEFT_OUT = "..."

_USUAL_SUBCOMMANDS = {"run", "exec", "test", "install", "build", "check", "add", "sync", "pip"}
_BEFORE_A_TARGET = {"run", "exec", "-m", "pip", "compose"}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_OPERATOR = re.compile(r"&&|\|\||\|")
_LONGEST_SEARCH = 100
_CAUSES = {
    "No module named|Cannot find (module|package)": "A module was missing",
    "Missing script|No rule to make target": "There was no such script or target",
    "No such file or directory|ENOENT": "A file was missing",
    "(?i)permission denied": "Permission was denied",
    "(?i)connection refused|ECONNREFUSED": "A service was not running",
    "(?i)(unrecognized|unknown|unexpected) (argument|option|flag)": "An option was not known",
    "(?i)timed out": "It timed out",
}


@dataclass(frozen=True)
class SafeText:
    """Words the steps that were recorded in one checkout."""

    checkout: Checkout
    holdings: Holdings

    def command(self, line: str, folder: str) -> str:
        """Return a line of shell that ran in `folder`, or nothing if none of it may be shown."""
        start = self.checkout.path_of(".", folder)
        pieces: list[str] = []
        previous_stop = 0
        for command in simple_commands(line):
            if pieces:
                operator = _OPERATOR.search(line, previous_stop, command.start)
                pieces.append(operator[0] if operator else ";")
            previous_stop = command.stop
            words = [word.text for word in command.words]
            if words[0] == "cd" and words[1:]:
                pieces += ["cd", self._path(words[1], folder) or LEFT_OUT]
                folder = self.checkout.path_of(words[1], folder)
            else:
                pieces += self._simple_command(words, folder)
        if not any(re.search(r"\w", piece) for piece in pieces):
            return ""
        shown = f"`{' '.join(_without_repeated_gaps(pieces))}`"
        if start == ".":
            return shown
        if self.holdings.has_path(start):
            return f"{shown} in {start}/"
        return f"{shown} in another folder"

    def search(self, pattern: str) -> str:
        """Return the alternatives of a search that the repository holds, if any."""
        if len(pattern) > _LONGEST_SEARCH:
            return ""
        alternatives = re.split(r"\\?\|", pattern)
        return "|".join(filter(self.holdings.has_phrase, alternatives))

    def files(self, paths: Sequence[str], folder: str) -> list[str]:
        """Return those of the files that the repository holds, named from its top."""
        from_the_top = [self.checkout.path_of(path, folder) for path in paths]
        return list(filter(self.holdings.has_file, from_the_top))

    def cause(self, use: ToolUse) -> str:
        """Return what kind of failure a step met, or nothing. Its output is never quoted."""
        if program := missing_program(use.step.output):
            if self._is_a_name(program):
                return f"`{program}` was not found"
            return "A program was not found"
        for pattern, cause in _CAUSES.items():
            if re.search(pattern, use.step.output):
                return cause
        return ""

    def _simple_command(self, words: Sequence[str], folder: str) -> list[str]:
        shown = []
        while words and (assignment := _ASSIGNMENT.match(words[0])):
            shown.append(f"{self._if_held(assignment[1])}={LEFT_OUT}")
            words = words[1:]
        if not words:
            return shown
        shown.append(self._program(words[0], folder))
        may_be_a_target = True
        for word in words[1:]:
            if may_be_a_target and self._is_a_target(word, words[0], folder):
                shown.append(word)
            else:
                shown.append(self._argument(word, folder))
            may_be_a_target = may_be_a_target and word in _BEFORE_A_TARGET
        return shown

    def _program(self, word: str, folder: str) -> str:
        if "/" not in word:
            return word if self._is_a_name(word) else LEFT_OUT
        if path := self._path(word, folder):
            return path if "/" in path else f"./{path}"
        name = posixpath.basename(word)
        return f"{LEFT_OUT}/{name}" if is_known_program(name) else LEFT_OUT

    def _is_a_target(self, word: str, program: str, folder: str) -> bool:
        """Return whether a word that stands in a subcommand's place may be shown."""
        if is_known_program(posixpath.basename(program)):
            return word in _USUAL_SUBCOMMANDS or word == "-m" or self._is_a_name(word)
        # The first argument of a script may be anything, unless the script itself names it.
        script = self.holdings.texts.get(self.checkout.path_of(program, folder), "")
        return not word.isdigit() and word in words_in(script)

    def _argument(self, word: str, folder: str) -> str:
        """Return an option's name or a path. An option's value is no more than any other word."""
        if re.match(r"--?[A-Za-z]", word):
            name, equals, _ = word.partition("=")
            if name not in self.holdings.words:
                return LEFT_OUT
            return f"{name}={LEFT_OUT}" if equals else name
        file, colons, _ = word.partition("::")
        path = self._path(file, folder) if re.search("[./]", file) else ""
        if path and colons:
            return f"{path}::{LEFT_OUT}"
        return path or LEFT_OUT

    def _path(self, word: str, folder: str) -> str:
        """Return the way from `folder` to a path that the repository holds, or nothing."""
        path = self.checkout.path_of(word, folder)
        if not self.holdings.has_path(path):
            return ""
        return posixpath.relpath(f"/{path}", f"/{self.checkout.path_of('.', folder)}")

    def _is_a_name(self, word: str) -> bool:
        return is_known_program(word) or (word in self.holdings.words and not word.isdigit())

    def _if_held(self, word: str) -> str:
        return word if word in self.holdings.words else LEFT_OUT


def _without_repeated_gaps(pieces: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for piece, alike in groupby(pieces):
        kept += [piece] if piece == LEFT_OUT else alike
    return kept
