"""Bring the pages in line with the scripts and the request, once the scripts are repaired."""

import posixpath
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace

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
from gskill.repair.revising.requirements import Requirement
from gskill.repair.revising.small_page_edits import SmallPageEditor
from gskill.repair.revising.wording import quotes, ranked
from gskill.scripts.commands.mismatches import CommandMismatch, mismatches

_MOST_OTHER_PAGES = 3
_LINE_NUMBER_WIDTH = 6


@dataclass
class PageAligner:
    """Asks for edits to the pages, and makes those that are grounded and within bounds."""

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
        """Return the skill with its pages edited."""
        skill = self.package.skill
        found = mismatches(skill)
        for page in self._pages(found):
            on_the_page = [mismatch for mismatch in found if mismatch.command.page == page]
            edits = self._edits(page, on_the_page)
            last_untouched = self.package.pages[page].count("\n") + 1
            # From the bottom up, so that the numbers of the lines above stay true.
            for edit in sorted(edits, key=lambda edit: -edit.line):
                if edit.last_line > last_untouched:
                    self._refuse(edit, "another edit changes the same lines")
                elif revised := self._tried(skill, edit):
                    skill = revised
                    last_untouched = edit.line - 1
        return skill

    def _pages(self, found: Sequence[CommandMismatch]) -> list[str]:
        """Return the pages to review: all that are named or at fault, and a few likely others."""
        package = self.package
        needed = [package.skill.main_path]
        needed += [mismatch.command.page for mismatch in found]
        needed += [page for page in package.pages if package.is_named(page)]
        needed += [requirement.source for requirement in self.unmet]
        editable = []
        for page in dict.fromkeys(needed):
            if page not in package.pages:
                continue
            if package.policy.allows(page):
                editable.append(page)
            else:
                self.asker.note(f"{page} was not edited: it {package.policy.why_not(page)}.")
        others = self._pages_on_scripts(apart_from=needed)
        if left := ", ".join(others[_MOST_OTHER_PAGES:]):
            gap = f"These pages were not reviewed, unless the request names them: {left}."
            self.asker.note(gap)
        return [*editable, *others[:_MOST_OTHER_PAGES]]

    def _pages_on_scripts(self, apart_from: Sequence[str]) -> list[str]:
        """Return the editable pages that name a script, the nearest to the request first."""
        names = [posixpath.basename(path) for path in self.package.index.scripts]
        pages = {}
        for page, text in self.package.pages.items():
            if page in apart_from or not self.package.policy.allows(page):
                continue
            if any(name in text for name in names):
                pages[page] = text
        return list(dict.fromkeys([*ranked(self.request, pages), *pages]))

    def _edits(self, page: str, found: Sequence[CommandMismatch]) -> Iterator[PageEdit]:
        if self.asker.size.stepwise:
            attempt = len(self.brief.rejected)
            editor = SmallPageEditor(self.asker, self.package, self.request, self.unmet, attempt)
            yield from editor.edits(page, found)
            return
        lines = self.package.pages[page].split("\n")
        proposed: list[PageEdit] = []
        for numbers in _portions(lines, self.asker.room):
            proposed += self._proposed(page, lines, numbers, found)
        for edit in joined(self.package.skill, proposed):
            if grounded := self._grounded(edit):
                yield grounded

    def _proposed(
        self, page: str, lines: Sequence[str], numbers: range, found: Sequence[CommandMismatch]
    ) -> Iterator[PageEdit]:
        """Yield a large model's edits, once it has been shown the lines with these numbers."""
        faults = []
        for mismatch in found:
            if mismatch.command.line in numbers:
                faults.append(f"Line {mismatch.command.line}: {mismatch.message}")
        code, _ = self.package.code(self.request, self.asker.room // 2)
        numbered = [f"{number}| {lines[number - 1]}" for number in numbers]
        answer = self.asker.ask(
            "Align",
            attempt=len(self.brief.rejected),
            request=self.request,
            code=code,
            usage=self.package.usage(),
            page="\n".join([page, *numbered]),
            mismatches="\n".join(faults),
            rejected=rejected_text(self.brief.rejected, self.asker.room // 10),
        )
        if answer is None:
            self.refused.append(f"The model's reply about {page} could not be read.")
            return
        for item in answer["edits"]:
            new = with_lf(item.new).rstrip("\n")
            edit = PageEdit(page, item.line, item.last_line or item.line, new, "script", item.quote)
            if 0 < edit.line <= edit.last_line <= len(lines):
                yield edit
            else:
                self._refuse(edit, "the page has no such lines")

    def _grounded(self, edit: PageEdit) -> PageEdit | None:
        """Return the edit with what shows the old text wrong, or None if it must not be made."""
        if faults_under(self.package.skill, edit):
            return replace(edit, ground="mismatch")
        if quotes(edit.quote, self.request):
            return replace(edit, ground="request")
        scripts = self._scripts_with(edit.quote)
        if not scripts:
            self._refuse(edit, "the words quoted for it are not in the request or the code")
            return None
        if self.concerned is None or scripts & self.concerned:
            return edit
        self.unasked.append(
            f"{edit.page}:{edit.line} may be wrong, but the request is not about it. The model "
            f"would write: {one_line(edit.new)}"
        )
        return None

    def _scripts_with(self, quote: str) -> set[str]:
        """Return the scripts that hold the quote. Code that awaits a repair proves nothing."""
        broken = {requirement.node for requirement in self.unmet}
        sound = [node for node in self.package.index.nodes if node.id not in broken]
        return {node.path for node in sound if quotes(quote, node.text)}

    def _tried(self, skill: Skill, edit: PageEdit) -> Skill | None:
        """Return the skill after the edit, or None if the edit is needless or is refused."""
        old = old_text(skill, edit)
        if edit.new.split() == old.split():
            return None
        why = objection(skill, edit, self.request, self.unmet)
        if why and edit.ground == "mismatch" and quotes(edit.quote, self.request):
            # The request may ask for more than the least change that mends the command.
            edit = replace(edit, ground="request")
            if not faults_under(applied(skill, edit), edit):
                why = objection(skill, edit, self.request, self.unmet)
        if not why and edit.ground != "mismatch" and not self.asker.size.stepwise:
            review = self.asker.ask(
                "ReviewEdit", request=self.request, quote=edit.quote, old=old, new=edit.new
            )
            if review is None:
                why = "the model's review of the edit could not be read"
            elif not review["needed"]:
                return None
            elif review["weakens"]:
                why = "it softens or drops a rule, and the request does not ask for that"
        if not why and self.breaks:
            why = self.breaks(applied(skill, edit))
        if why:
            self._refuse(edit, why)
            return None
        return applied(skill, edit)

    def _refuse(self, edit: PageEdit, why: str) -> None:
        self.refused.append(f"{edit.page}:{edit.line} was not edited: {why.rstrip('.')}.")


def _portions(lines: Sequence[str], room: int) -> Iterator[range]:
    """Yield the numbers of a page's lines, in parts of about `room` characters."""
    first = 1
    size = 0
    for number, line in enumerate(lines, 1):
        size += len(line) + _LINE_NUMBER_WIDTH
        # A part may run over by half, so that it ends at an empty line.
        limit = 1.5 * room if line.strip() else room
        if number == len(lines) or size > limit:
            yield range(first, number + 1)
            first = number + 1
            size = 0
