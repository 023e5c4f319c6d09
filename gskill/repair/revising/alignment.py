"""After the scripts, the pages: each documented command and instruction is held against them."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial

from gskill.core.evidence import ProposalBrief
from gskill.core.skill import Skill
from gskill.core.text import one_line, with_lf
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill, rejected_text
from gskill.repair.revising.page_edits import (
    PageEdit,
    applied,
    faults_under,
    joined,
    objection,
    old_text,
)
from gskill.repair.revising.requirements import ABOUT_PAGES, Requirement, stated_in
from gskill.repair.revising.wording import quotes, ranked, telling_words
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.commands.mismatches import CommandMismatch, mismatches
from gskill.scripts.options.interface import HELP, CommandInterface
from gskill.scripts.options.read import interface_of
from gskill.scripts.own_tests import is_test_script

_MOST_OTHER_PAGES = 3
_MOST_COMMANDS = 3  # that a small model is asked about, though the scripts accept them
_MOST_TRIED, _MOST_OFFERED = 20, 6
_MARKER = re.compile(r"\s*(?:(?:[-*+>]|\d+[.)])\s+)?")


@dataclass
class PageAligner:
    asker: RepairQuestions
    package: RepairableSkill
    request: str
    unmet: Sequence[Requirement]
    brief: ProposalBrief
    breaks: Callable[[Skill], str] | None = None  # says what a revision breaks, if anything
    concerned: Set[str] | None = None  # the scripts that the request bears on; None for all
    unasked: list[str] = field(default_factory=list)  # faults that were seen, and left
    refused: list[str] = field(default_factory=list)  # edits that were out of bounds, and why

    def align(self) -> Skill:
        skill, found = self.package.skill, mismatches(self.package.skill)
        for page in self._pages(found):
            own = [mismatch for mismatch in found if mismatch.command.page == page]
            edits = (self._line_by_line if self.asker.size.stepwise else self._at_once)(page, own)
            ceiling = self.package.pages[page].count("\n") + 2
            # From the bottom up, so that the numbers of the lines above stay true.
            for edit in sorted(edits, key=lambda edit: -edit.line):
                if edit.last_line >= ceiling:
                    self._refuse(edit, "another edit changes the same lines")
                elif revised := self._tried(skill, edit):
                    skill, ceiling = revised, edit.line
        return skill

    def _tried(self, skill: Skill, edit: PageEdit) -> Skill | None:
        old = old_text(skill, edit)
        if edit.new.split() == old.split():
            return None
        why = objection(skill, edit, self.request, self.unmet)
        if why and edit.ground == "mismatch" and quotes(edit.quote, self.request):
            edit = replace(edit, ground="request")  # which may ask for more than the least change
            if not faults_under(applied(skill, edit), edit):
                why = objection(skill, edit, self.request, self.unmet)
        if not why and edit.ground != "mismatch" and not self.asker.size.stepwise:
            answer = self.asker.ask(
                "ReviewEdit", request=self.request, quote=edit.quote, old=old, new=edit.new
            )
            if answer is None:
                why = "the model's review of the edit could not be read"
            elif not answer["needed"]:
                return None
            elif answer["weakens"]:
                why = "it softens or drops a rule, and the request does not ask for that"
        if why := why or (self.breaks and self.breaks(applied(skill, edit))):
            self._refuse(edit, why)
            return None
        return applied(skill, edit)

    def _refuse(self, edit: PageEdit, why: str) -> None:
        self.refused.append(f"{edit.page}:{edit.line} was not edited: {why.rstrip('.')}.")

    def _pages(self, found: Sequence[CommandMismatch]) -> list[str]:
        """All that have a faulty command or that the request names, and the likeliest others."""
        package = self.package
        pages = {page: text for page, text in package.pages.items() if package.policy.allows(page)}
        needed = [package.skill.main_path, *(m.command.page for m in found)]
        needed += [*filter(package.is_named, pages), *(r.source for r in self.unmet)]
        needed += filter(package.is_named, package.pages)
        for page in needed:
            if page in package.pages and page not in pages:
                self.asker.noting("", f"{page} was not edited: it {package.policy.why_not(page)}.")
        names = [posixpath.basename(path) for path in package.index.scripts]
        others = {p: text for p, text in pages.items() if p not in needed}
        others = {p: text for p, text in others.items() if any(name in text for name in names)}
        likeliest = list(dict.fromkeys([*ranked(self.request, others), *others]))
        if left := ", ".join(likeliest[_MOST_OTHER_PAGES:]):
            gap = f"These pages were not reviewed, unless the request names them: {left}."
            self.asker.noting("", gap)
        return [p for p in dict.fromkeys([*needed, *likeliest[:_MOST_OTHER_PAGES]]) if p in pages]

    def _at_once(self, page: str, found: Sequence[CommandMismatch]) -> Iterator[PageEdit]:
        asker, package = self.asker, self.package
        lines, edits = package.pages[page].split("\n"), []
        for numbers in _portions(lines, asker.room):
            faults = [
                f"Line {m.command.line}: {m.message}" for m in found if m.command.line in numbers
            ]
            answer = asker.ask(
                "Align",
                attempt=len(self.brief.rejected),
                request=self.request,
                code=package.code(self.request, asker.room // 2)[0],
                usage=package.usage(),
                page="\n".join([page, *(f"{n}| {lines[n - 1]}" for n in numbers)]),
                mismatches="\n".join(faults),
                rejected=rejected_text(self.brief.rejected, asker.room // 10),
            )
            if answer is None:
                self.refused.append(f"The model's reply about {page} could not be read.")
            for item in answer["edits"] if answer else ():
                new, last = with_lf(item.new).rstrip("\n"), item.last_line or item.line
                edit = PageEdit(page, item.line, last, new, "script", item.quote)
                if 0 < edit.line <= last <= len(lines):
                    edits.append(edit)
                else:
                    self._refuse(edit, "the page has no such lines")
        for edit in joined(package.skill, edits):
            if faults_under(package.skill, edit):
                yield replace(edit, ground="mismatch")
            elif quotes(edit.quote, self.request):
                yield replace(edit, ground="request")
            elif not (scripts := self._scripts_with(edit.quote)):
                self._refuse(edit, "the words quoted for it are not in the request or the code")
            elif self.concerned is None or scripts & self.concerned:
                yield edit
            else:
                self.unasked.append(
                    f"{page}:{edit.line} may be wrong, but the request is not about it. The model "
                    f"would write: {one_line(edit.new)}"
                )

    def _scripts_with(self, quote: str) -> set[str]:
        """Code that is still to be repaired proves nothing."""
        broken = {requirement.node for requirement in self.unmet}
        sound = (node for node in self.package.index.nodes if node.id not in broken)
        return {node.path for node in sound if quotes(quote, node.text)}

    def _line_by_line(self, page: str, found: Sequence[CommandMismatch]) -> Iterator[PageEdit]:
        commands = {mismatch.command: mismatch for mismatch in reversed(found)}
        for mismatch in commands.values():
            yield from self._fix_command(mismatch)
        lines = self.package.pages[page].split("\n")
        taken = {n for c in commands for n in range(c.line, c.last_line + 1)}
        prose = {n: x for n, x in enumerate(lines, 1) if n not in taken and 0 < len(x) <= 240}
        prose = {n: x for n, x in prose.items() if not x.startswith(("#", "description:"))}
        if any(map(ABOUT_PAGES.match, stated_in(self.request))):
            own = [c for c in documented_commands(self.package.skill) if c.page == page]
            shown = {c.line: c.text for c in own if c.line == c.last_line and c.line in prose}
            for number in ranked(self.request, shown)[:_MOST_COMMANDS]:
                yield from self._fix_sentence(page, number, prose.pop(number), self.request)
        for requirement in stated_in(self.request):
            for number in ranked(requirement, prose)[:1]:
                if len(telling_words(requirement) & telling_words(prose[number])) > 2:
                    yield from self._fix_sentence(page, number, prose.pop(number), requirement)

    def _fix_command(self, mismatch: CommandMismatch) -> Iterator[PageEdit]:
        package, command = self.package, mismatch.command
        lines = package.pages[command.page].split("\n")[command.line - 1 : command.last_line]
        old = re.sub(r"\s*\\\n\s*", " ", "\n".join(lines))

        def edit(text: str) -> PageEdit:
            new = old.replace(command.text, text, 1)
            return PageEdit(command.page, command.line, command.last_line, new, "mismatch")

        def is_accepted(text: str) -> bool:
            return not objection(package.skill, edit(text), self.request, self.unmet)

        if command.text in old and (text := self._corrected(mismatch, is_accepted)):
            yield edit(text)

    def _corrected(
        self, mismatch: CommandMismatch, is_accepted: Callable[[str], bool]
    ) -> str | None:
        """The command's new text. A small model garbles a whole one, so it gives one word."""
        ask = partial(self.asker.ask, attempt=len(self.brief.rejected))
        command, subject, error = mismatch.command, mismatch.subject, mismatch.message
        text, shown = command.text, command.text[:600]
        if mismatch.kind == "argument":
            flag = subject.split()[0] if subject.startswith("-") and subject not in text else ""
            answer = ask(
                "NameValue", command=shown, requirement=self.request[:800], missing=subject
            )
            value = shlex.quote(one_line(answer["value"])) if answer else ""
            if value and is_accepted(longer := " ".join(filter(None, [text, flag, value]))):
                return longer
        elif fitting := {name: new for name, new in self._renamed(mismatch) if is_accepted(new)}:
            names = [name for name in fitting if _word(name).search(self.request)] or list(fitting)
            if not names[1:]:
                return fitting[names[0]]
            offered = {"word": names[:_MOST_OFFERED]}
            usage = "\n".join(fitting[name] for name in offered["word"])
            answer = ask("PickWord", choices=offered, usage=usage, wrong=shown, error=error)
            return fitting[answer["word"]] if answer else None
        usage = self.package.usage([command.script] if command.exists else None)[:1500]
        answer = ask("FixCommand", usage=usage, wrong=shown, error=error)
        return one_line(answer["command"].strip("` "), 600) if answer else None

    def _renamed(self, mismatch: CommandMismatch) -> Iterator[tuple[str, str]]:
        """Each name of the faulty word's kind, the nearest first, and the command with it."""
        package, command, subject = self.package, mismatch.command, mismatch.subject
        if mismatch.kind == "script":
            scripts = [path for path in package.index.scripts if not is_test_script(path)]
            suffix = posixpath.splitext(subject)[1]
            names = [path for path in scripts if posixpath.splitext(path)[1] == suffix]
        else:
            interface = interface_of(package.skill, command.script)
            names = list(dict.fromkeys(_names(interface, mismatch.kind))) if interface else []
        unused = [name for name in names if not _word(name).search(command.text)]
        for name in difflib.get_close_matches(subject, unused, _MOST_TRIED, cutoff=0):
            yield name, name.join(_word(subject).split(command.text, maxsplit=1))

    def _fix_sentence(
        self, page: str, number: int, line: str, requirement: str
    ) -> Iterator[PageEdit]:
        text = _MARKER.sub("", line, count=1)
        if quotes(text, self.request):
            return
        for program, name, wrong in (
            ("Agrees", "agrees", "no"),
            ("Contradicts", "contradicts", "yes"),
        ):
            answer = self.asker.ask(program, line=text, requirement=requirement[:600])
            if not answer or answer[name] != wrong:
                return
        if answer := self.asker.ask("FixSentence", line=text, requirement=requirement[:600]):
            new = line.removesuffix(text) + _MARKER.sub("", one_line(answer["right_line"]), count=1)
            # A small model's own words are no evidence, so it may use only those that it was shown.
            if telling_words(new) <= telling_words(f"{line} {requirement}"):
                yield PageEdit(page, number, number, new, "request")


def _portions(lines: Sequence[str], room: int) -> Iterator[range]:
    """The numbers of a page's lines, in parts that fit, and that end at an empty line."""
    first, size = 1, 0
    for number, line in enumerate(lines, 1):
        size += len(line) + 6
        if number == len(lines) or size > room * (1.5 if line.strip() else 1):
            yield range(first, number + 1)
            first, size = number + 1, 0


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
