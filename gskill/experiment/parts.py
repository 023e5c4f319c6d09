"""Hold a skill together with every line proposed for it, so that any can be switched off.

A Markdown page is a list of *parts*: rules, headings, leads (sentences that introduce a list) and
fixed text. Each part sits in a *slot*, which says when it shows. A *line* is what goes on trial
as one. A heading or a lead shows only when something under it does.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import chain

from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.core.text import is_text, text_or_nothing
from gskill.core.tree import File
from gskill.skills.edits import apply_edits
from gskill.skills.instructions import Instructions, imports_in
from gskill.skills.page_rules import rules_of
from gskill.skills.parts import PagePart, parts_of, under
from gskill.skills.references import is_markdown

UNSEEN_BENEFITS = (
    "The tests cannot see every benefit: a line may serve style, safety or tasks of other kinds. "
    "To keep one whatever it costs, end it with <!-- gskill: keep -->."
)

_REWORDING = 0.6  # a new part this much like one that it displaces is another wording of it
_MOST_RULES_OF_A_NEW_PAGE = 12  # a longer one is a reference, and would crowd the trial


@dataclass(eq=False)
class TrialLine:
    """Holds what goes on trial as one: a rule, or several that are kept together."""

    path: str
    proposed: bool
    parts: list[PagePart] = field(default_factory=list)
    files: dict[str, File | None] = field(default_factory=dict)  # whole files that go with it
    rivals: list["TrialLine"] = field(default_factory=list)  # earlier wordings
    must_stay: bool = False  # it is tried only for its price

    @property
    def text(self) -> str:
        text = "".join(part.text + part.gap for part in self.parts).rstrip()
        return text or f"(a change to {', '.join(self.files)})"


@dataclass(eq=False)
class _Slot:
    """Holds a part in its place on a page, and says when it shows."""

    part: PagePart
    line: TrialLine | None = None
    always: bool = False  # otherwise a heading or a lead shows only over a part that does
    hides: tuple["_Slot", ...] = ()  # the earlier wordings that it displaces when it shows


class SkillDraft:
    """Builds the skill that has any chosen set of lines, and takes in newly proposed ones."""

    def __init__(
        self,
        skill: Skill,
        may_edit: Callable[[str], bool],
        most: int,
        why_untestable: Callable[[str], str] = lambda text: "",
        must_stay: Callable[[str], bool] = lambda text: False,
        heeds_marks: bool = True,
    ) -> None:
        """Divide the skill into lines. With over `most` rules, neighbours share a line.

        Untestable rules never go on trial. Those that must stay share no line with the others.
        Without `heeds_marks`, a rule that is marked to be kept is a line like any other.
        """
        self._must_stay = must_stay
        self.lines: list[TrialLine] = []
        self.untestable: list[TrialLine] = []  # always there, and not among `lines`
        self.most = most
        self._skill = skill
        self._new_pages: dict[str, list[_Slot]] = {}  # with the rules that point to each
        is_instructions = isinstance(skill, Instructions)
        pages = {}
        for path, file in sorted(skill.files.items()):
            is_page = is_markdown(path) or is_instructions
            if not is_page or not may_edit(path) or file.link or not is_text(file.data):
                continue
            text = skill.text(path)
            parts = _keeping_imports(skill, path, text) if is_instructions else parts_of(text)
            if not heeds_marks:
                parts = tuple(replace(part, kept=False) for part in parts)
            pages[path] = tuple(self._set_apart(path, parts, why_untestable))
        all_parts = list(chain.from_iterable(pages.values()))
        rules = sum(part.is_rule and not part.kept for part in all_parts)
        headings = sum(part.kind == "heading" for part in all_parts)
        rules_a_line = max(1, math.ceil(rules / most))
        # A line ends at a heading, unless there are so many that this would make too many lines.
        by_section = 2 * headings <= most
        self._pages: dict[str, list[_Slot]] = {}
        for path, parts in pages.items():
            self._pages[path] = list(self._make_slots(path, parts, rules_a_line, by_section))
        self._original = {path: list(slots) for path, slots in self._pages.items()}

    @classmethod
    def rule_by_rule(cls, skill: Skill, heeds_marks: bool = True) -> "SkillDraft":
        """Return the draft in which each rule is a line of its own."""
        rules = len(list(rules_of(skill)))
        return cls(skill, lambda path: True, most=max(1, rules), heeds_marks=heeds_marks)

    def pages(self) -> Iterator[tuple[str, list[tuple[PagePart, TrialLine | None]]]]:
        """Yield each page of the starting skill with its parts and their lines, main page first."""
        for path in sorted(self._original, key=lambda path: path != self._skill.main_path):
            yield path, [(slot.part, slot.line) for slot in self._original[path]]

    def with_only(self, lines: Collection[TrialLine]) -> tuple[Skill, set[TrialLine]]:
        """Return the skill with these lines, and those of them that no later wording displaces."""
        edits = []
        present = set()
        for path in self._pages:
            shown = self._shown(path, lines)
            present |= {slot.line for slot in shown if slot.line}
            if shown != self._original.get(path, []):
                edits.append(Edit(path, "write", self._text(path, shown)))
        skill = apply_edits(self._skill, Proposal(tuple(edits)))
        for line in self.lines:
            if line.files and (line in present or (line in lines and not line.parts)):
                skill = skill.changed(line.files)
                present.add(line)
        return skill, present

    def take_in(self, lines: Collection[TrialLine], edited: Skill) -> list[TrialLine]:
        """Add what `edited` adds to the skill with `lines`. What it deletes stays on trial."""
        known = len(self.lines)  # The lines from this index on are new.
        parent, _ = self.with_only(lines)
        files = {}
        for path, file in parent.changes_to(edited).items():
            if file and path in self._pages:
                self._take_in_page(path, self._shown(path, lines), parts_of(edited.text(path)))
            elif path not in self._pages:
                files[path] = file
        for path, file in files.items():
            if not self._add_page(path, edited, known):
                self._attach(path, file, known)
        return self.lines[known:]

    def _set_apart(
        self, path: str, parts: tuple[PagePart, ...], why_untestable: Callable[[str], str]
    ) -> Iterator[PagePart]:
        """Yield the parts, with the untestable rules marked as kept."""
        for part in parts:
            if part.is_rule and not part.kept and why_untestable(part.text):
                part = replace(part, kept=True)
                self.untestable.append(TrialLine(path, proposed=False, parts=[part]))
            yield part

    def _add_page(self, path: str, edited: Skill, known: int) -> bool:
        """Put a new page's rules on trial one by one. Return False if it goes on trial whole."""
        if path in self._skill.files or path not in edited.files or not is_markdown(path):
            return False
        parts = parts_of(text_or_nothing(edited.files[path].data))
        rules = sum(part.is_rule for part in parts)
        if not 1 < rules <= _MOST_RULES_OF_A_NEW_PAGE:
            return False
        name = path.rpartition("/")[2]
        naming = [line for line in self.lines[known:] if name in line.text and not line.files]
        # The lines that point to the page leave the trial, and show whenever a rule of it does.
        pointers = [slot for slot in self._all_slots() if slot.line in naming]
        for slot in pointers:
            slot.line = None
        self.lines = [line for line in self.lines if line not in naming]
        self._new_pages[path] = pointers
        self._pages[path] = [self._new_slot(path, part, []) for part in parts]
        return True

    def _all_slots(self) -> Iterator[_Slot]:
        return chain.from_iterable(self._pages.values())

    def _make_slots(
        self, path: str, parts: tuple[PagePart, ...], rules_a_line: int, by_section: bool
    ) -> Iterator[_Slot]:
        """Yield a slot for each part of a starting page, and add its rules to `lines`."""
        filling: dict[bool, TrialLine] = {}  # By whether its rules must stay.
        for index, part in enumerate(parts):
            if part.is_rule and not part.kept:
                stays = self._must_stay(part.text)
                line = filling.get(stays)
                if line is None or len(line.parts) == rules_a_line:
                    line = TrialLine(path, proposed=False, must_stay=stays)
                    filling[stays] = line
                    self.lines.append(line)
                line.parts.append(part)
                yield _Slot(part, line)
                continue
            if part.kind == "heading" and by_section:
                filling.clear()
            may_be_hidden = _introduces(part) and not part.kept
            is_over_rules = may_be_hidden and any(parts[n].is_rule for n in under(parts, index))
            yield _Slot(part, always=not is_over_rules)

    def _shown(self, path: str, lines: Collection[TrialLine]) -> list[_Slot]:
        """Return the slots of a page that show when the skill has these lines."""
        slots = self._pages[path]
        parts = [slot.part for slot in slots]
        showing = {slot for slot in slots if slot.always or slot.line in lines}
        for page, pointers in self._new_pages.items():
            if any(slot.line in lines for slot in self._pages[page]):
                showing.update(pointers)
        for index, slot in enumerate(slots):
            if slot.line is not None or not _introduces(slot.part):
                continue
            below = [slots[n] for n in under(parts, index)]
            if any(other in showing and other.part.kind != "fixed" for other in below):
                showing.add(slot)
        hidden: set[_Slot] = set()
        for slot in showing:
            hidden.update(slot.hides)
        return [slot for slot in slots if slot in showing and slot not in hidden]

    def _text(self, path: str, shown: list[_Slot]) -> str:
        """Return the text of a page with these slots."""
        showing = set(shown)
        text = ""
        gap = ""
        for slot in self._pages[path]:
            if slot in showing:
                text += gap + slot.part.text
                gap = slot.part.gap
            elif text:
                # A blank line outlives the part before it, or two blocks would run together.
                gap = gap or slot.part.gap
        if shown[-1:] != self._original.get(path, [])[-1:]:
            return text
        original = self._skill.text(path)  # whose end stays as it was
        return text.rstrip() + original[len(original.rstrip()) :]

    def _take_in_page(self, path: str, shown: list[_Slot], parts: tuple[PagePart, ...]) -> None:
        """Give a slot to each of an edited page's parts that has not been tried before."""
        slots = self._pages[path]
        old_texts = [slot.part.text for slot in shown]
        new_texts = [part.text for part in parts]
        matcher = SequenceMatcher(None, old_texts, new_texts, autojunk=False)
        for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
            old_slots = shown[old_start:old_stop]
            new_parts = parts[new_start:new_stop]
            if tag == "equal":
                for slot, part in zip(old_slots, new_parts, strict=True):
                    slot.part = replace(slot.part, gap=slot.part.gap or part.gap)
                continue
            tried = {slot.part.text for slot in slots if slot.line or slot.always}
            next_place = slots.index(shown[old_stop - 1]) + 1 if old_stop else 0
            for part in new_parts:
                if part.text in tried:
                    continue
                slot = self._new_slot(path, part, old_slots)
                # Another wording stands where the old one did, so that it stays in its section.
                place = slots.index(slot.hides[0]) + 1 if slot.hides else next_place
                slots.insert(place, slot)
                next_place += 1

    def _new_slot(self, path: str, part: PagePart, displaced: list[_Slot]) -> _Slot:
        """Return a slot for a proposed part. It is a new line, unless it only introduces others."""
        reworded = [slot for slot in displaced if _rewords(part, slot.part)]
        earlier = chain.from_iterable(slot.hides for slot in reworded)
        hides = (*reworded, *earlier)
        if _introduces(part) and not reworded:
            return _Slot(part)
        rivals = [slot.line for slot in hides if slot.line]
        line = TrialLine(path, proposed=True, parts=[part], rivals=rivals)
        self.lines.append(line)
        return _Slot(part, line, hides=hides)

    def _attach(self, path: str, file: File | None, known: int) -> None:
        """Make one line of a file and the new lines that name it, since they need each other."""
        name = path.rpartition("/")[2]
        naming = [line for line in self.lines[known:] if name in line.text]
        if not naming:
            self.lines.append(TrialLine(path, proposed=True, files={path: file}))
            return
        first, *others = naming
        first.files[path] = file
        for other in others:
            first.parts += other.parts
            first.files |= other.files
            self.lines.remove(other)
        for slot in self._all_slots():
            if slot.line in others:
                slot.line = first


def _introduces(part: PagePart) -> bool:
    return part.kind in ("heading", "lead")


def _keeping_imports(skill: Skill, path: str, text: str) -> tuple[PagePart, ...]:
    """Return a page's parts, with those that import another of the skill's files marked as kept.

    Without the line that imports a file, none of that file's lines could be told apart.
    """
    import_lines = {found.line for found in imports_in(path, text) if found.path in skill.files}
    parts = []
    for part in parts_of(text):
        own_lines = range(part.line, part.line + part.text.count("\n"))
        if import_lines.intersection(own_lines):
            part = replace(part, kept=True)
        parts.append(part)
    return tuple(parts)


def _rewords(new: PagePart, old: PagePart) -> bool:
    """Return whether the new part is another wording of the old one."""
    if new.line == old.line == 1 and new.kind == old.kind == "fixed":
        return True  # a page has one frontmatter
    alike = SequenceMatcher(None, old.text.split(), new.text.split()).ratio() > _REWORDING
    return old.text.strip() in new.text or (alike and new.is_rule == old.is_rule)
