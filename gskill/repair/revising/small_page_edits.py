"""Have a small model correct a page, one command or sentence at a time."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gskill.core.text import one_line
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.page_edits import PageEdit, objection
from gskill.repair.revising.requirements import ABOUT_PAGES, Requirement, stated_in
from gskill.repair.revising.wording import quotes, ranked, telling_words
from gskill.scripts.commands.documented import DocumentedCommand, documented_commands
from gskill.scripts.commands.mismatches import CommandMismatch
from gskill.scripts.options.interface import HELP, CommandInterface
from gskill.scripts.options.read import interface_of
from gskill.scripts.own_tests import is_test_script

_MOST_COMMANDS = 3  # that the model is asked about, though the scripts accept them
_MOST_TRIED = 20  # names in the place of a faulty word
_MOST_OFFERED = 6  # of those, to the model
_LONGEST_LINE = 240
_MARKER = re.compile(r"\s*(?:(?:[-*+>]|\d+[.)])\s+)?")

_IsAccepted = Callable[[str], bool]  # tells whether a command's new text is within bounds


@dataclass(frozen=True)
class SmallPageEditor:
    """Proposes edits to pages. Whether they are made is for the PageAligner to decide."""

    asker: RepairQuestions
    package: RepairableSkill
    request: str
    unmet: Sequence[Requirement]
    attempt: int

    def edits(self, page: str, found: Sequence[CommandMismatch]) -> Iterator[PageEdit]:
        """Yield edits to the page's faulty commands, then to the lines nearest to the request."""
        first_faults = {mismatch.command: mismatch for mismatch in reversed(found)}
        for mismatch in first_faults.values():
            yield from self._fix_command(mismatch)
        lines = self._other_lines(page, list(first_faults))
        if any(ABOUT_PAGES.match(sentence) for sentence in stated_in(self.request)):
            commands = self._commands_among(page, lines)
            for number in ranked(self.request, commands)[:_MOST_COMMANDS]:
                yield from self._fix_sentence(page, number, lines.pop(number), self.request)
        for requirement in stated_in(self.request):
            nearest = ranked(requirement, lines)
            if nearest and len(telling_words(requirement) & telling_words(lines[nearest[0]])) > 2:
                number = nearest[0]
                yield from self._fix_sentence(page, number, lines.pop(number), requirement)

    def _other_lines(self, page: str, faulty: Sequence[DocumentedCommand]) -> dict[int, str]:
        """Return the short lines outside the faulty commands and the headings, by number."""
        lines = {}
        for number, line in enumerate(self.package.pages[page].split("\n"), 1):
            if any(command.line <= number <= command.last_line for command in faulty):
                continue
            if 0 < len(line) <= _LONGEST_LINE and not line.startswith(("#", "description:")):
                lines[number] = line
        return lines

    def _commands_among(self, page: str, lines: dict[int, str]) -> dict[int, str]:
        """Return the commands that stand on just one of these lines, by its number."""
        commands = {}
        for command in documented_commands(self.package.skill):
            if command.page == page and command.line == command.last_line and command.line in lines:
                commands[command.line] = command.text
        return commands

    def _fix_command(self, mismatch: CommandMismatch) -> Iterator[PageEdit]:
        command = mismatch.command
        lines = self.package.pages[command.page].split("\n")[command.line - 1 : command.last_line]
        old = re.sub(r"\s*\\\n\s*", " ", "\n".join(lines))

        def edit(text: str) -> PageEdit:
            new = old.replace(command.text, text, 1)
            return PageEdit(command.page, command.line, command.last_line, new, "mismatch")

        def is_accepted(text: str) -> bool:
            return not objection(self.package.skill, edit(text), self.request, self.unmet)

        if command.text in old and (text := self._corrected(mismatch, is_accepted)):
            yield edit(text)

    def _corrected(self, mismatch: CommandMismatch, is_accepted: _IsAccepted) -> str | None:
        """Return the command's new text. The model garbles a whole one, so a word comes first."""
        if mismatch.kind == "argument":
            longer = self._with_the_missing_value(mismatch)
            if longer and is_accepted(longer):
                return longer
        else:
            fitting = {name: new for name, new in self._renamed(mismatch) if is_accepted(new)}
            if fitting:
                return self._picked(mismatch, fitting)
        command = mismatch.command
        usage = self.package.usage([command.script] if command.exists else None)
        answer = self.asker.ask(
            "FixCommand",
            attempt=self.attempt,
            usage=usage[:1500],
            wrong=command.text[:600],
            error=mismatch.message,
        )
        return one_line(answer["command"].strip("` "), 600) if answer else None

    def _with_the_missing_value(self, mismatch: CommandMismatch) -> str | None:
        text = mismatch.command.text
        missing = mismatch.subject
        answer = self.asker.ask(
            "NameValue",
            attempt=self.attempt,
            command=text[:600],
            requirement=self.request[:800],
            missing=missing,
        )
        if not answer:
            return None
        if missing.startswith("-") and missing not in text:
            text += f" {missing.split()[0]}"
        return f"{text} {shlex.quote(one_line(answer['value']))}"

    def _picked(self, mismatch: CommandMismatch, fitting: dict[str, str]) -> str | None:
        """Choose among commands, by the name that each has. One in the request goes first."""
        requested = [name for name in fitting if _word(name).search(self.request)]
        names = requested or list(fitting)
        if len(names) == 1:
            return fitting[names[0]]
        offered = names[:_MOST_OFFERED]
        answer = self.asker.ask(
            "PickWord",
            attempt=self.attempt,
            choices={"word": offered},
            usage="\n".join(fitting[name] for name in offered),
            wrong=mismatch.command.text[:600],
            error=mismatch.message,
        )
        return fitting[answer["word"]] if answer else None

    def _renamed(self, mismatch: CommandMismatch) -> Iterator[tuple[str, str]]:
        """Yield each name of the faulty word's kind, the nearest first, and the command with it."""
        text = mismatch.command.text
        faulty = mismatch.subject
        unused = [name for name in self._names_like(mismatch) if not _word(name).search(text)]
        around_the_word = _word(faulty).split(text, maxsplit=1)
        for name in difflib.get_close_matches(faulty, unused, _MOST_TRIED, cutoff=0):
            yield name, name.join(around_the_word)

    def _names_like(self, mismatch: CommandMismatch) -> list[str]:
        if mismatch.kind == "script":
            scripts = [path for path in self.package.index.scripts if not is_test_script(path)]
            suffix = posixpath.splitext(mismatch.subject)[1]
            return [path for path in scripts if posixpath.splitext(path)[1] == suffix]
        interface = interface_of(self.package.skill, mismatch.command.script)
        if not interface:
            return []
        return list(dict.fromkeys(_names(interface, mismatch.kind)))

    def _fix_sentence(
        self, page: str, number: int, line: str, requirement: str
    ) -> Iterator[PageEdit]:
        text = _MARKER.sub("", line, count=1)
        shown = requirement[:600]
        if quotes(text, self.request) or not self._contradicts(text, shown):
            return
        answer = self.asker.ask("FixSentence", line=text, requirement=shown)
        if not answer:
            return
        marker = line.removesuffix(text)
        new = marker + _MARKER.sub("", one_line(answer["right_line"]), count=1)
        # A small model's own words are no evidence, so it may use only those that it was shown.
        if telling_words(new) <= telling_words(f"{line} {requirement}"):
            yield PageEdit(page, number, number, new, "request")

    def _contradicts(self, line: str, requirement: str) -> bool:
        """Return whether the model finds the line wrong, when it is asked in two ways."""
        first = self.asker.ask("Agrees", line=line, requirement=requirement)
        if not first or first["agrees"] != "no":
            return False
        second = self.asker.ask("Contradicts", line=line, requirement=requirement)
        return bool(second and second["contradicts"] == "yes")


def _names(interface: CommandInterface, kind: str) -> Iterator[str]:
    """Yield the flags, or else the subcommands, that a script accepts at any depth."""
    if kind == "flag":
        yield from (option.name for option in interface.options if option != HELP)
    else:
        yield from interface.subcommands
        if interface.positionals:
            yield from interface.positionals[0].choices
    for below in interface.subcommands.values():
        yield from _names(below, kind)


def _word(name: str) -> re.Pattern[str]:
    """Return a pattern that finds the name as a word of a command."""
    # A path may follow the skill's folder, but a subcommand is no part of a file's name.
    before = r"(?<![\w-])" if "/" in name else r"(?<![\w./-])"
    return re.compile(rf"{before}{re.escape(name)}(?![\w/-]|\.\w)")
