"""A skill together with every line proposed for it, any of which can be switched off."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.core.text import is_text, text_or_nothing
from gskill.core.tree import File
from gskill.skills.edits import apply_edits
from gskill.skills.instructions import Instructions, imports_in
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
    """What goes on trial as one: a rule, or several that are kept together."""

    path: str
    proposed: bool
    parts: list[PagePart] = field(default_factory=list)
    files: dict[str, File | None] = field(default_factory=dict)  # whole files that go with it
    rivals: list["TrialLine"] = field(default_factory=list)  # earlier wordings

    @property
    def text(self) -> str:
        text = "".join(part.text + part.gap for part in self.parts).rstrip()
        return text or f"(a change to {', '.join(self.files)})"


@dataclass(eq=False)
class _Slot:
    """A part in its place on a page."""

    part: PagePart
    line: TrialLine | None = None
    always: bool = False  # otherwise a heading or a lead shows only over a part that does
    hides: tuple["_Slot", ...] = ()


class SkillDraft:
    def __init__(
        self,
        skill: Skill,
        may_edit: Callable[[str], bool],
        most: int,
        why_untestable: Callable[[str], str] = lambda text: "",
    ) -> None:
        """With over `most` rules, neighbours go on trial together. Untestable ones never do."""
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
            pages[path] = tuple(self._set_apart(path, parts, why_untestable))
        rules = sum(part.is_rule and not part.kept for parts in pages.values() for part in parts)
        tops = sum(part.kind == "heading" for parts in pages.values() for part in parts)
        size = max(1, math.ceil(rules / most))
        self._pages = {
            path: list(self._slots(path, parts, size, by_section=2 * tops <= most))
            for path, parts in pages.items()
        }
        self._original = {path: list(slots) for path, slots in self._pages.items()}

    def pages(self) -> Iterator[tuple[str, list[tuple[PagePart, TrialLine | None]]]]:
        """The starting skill's, the main one first."""
        for path in sorted(self._original, key=lambda path: path != self._skill.main_path):
            yield path, [(slot.part, slot.line) for slot in self._original[path]]

    def with_only(self, lines: Collection[TrialLine]) -> tuple[Skill, set[TrialLine]]:
        """The skill with these lines, and those of them that no later wording displaces."""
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
        known, files = len(self.lines), {}
        for path, file in self.with_only(lines)[0].changes_to(edited).items():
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
        if path in self._skill.files or not is_markdown(path):
            return False
        parts = parts_of(text_or_nothing(edited.files[path].data))
        rules = sum(part.is_rule for part in parts)
        if not 1 < rules <= _MOST_RULES_OF_A_NEW_PAGE:
            return False
        name = path.rpartition("/")[2]
        naming = [line for line in self.lines[known:] if name in line.text and not line.files]
        pointers = [slot for page in self._pages.values() for slot in page if slot.line in naming]
        for slot in pointers:
            slot.line = None
        self.lines = [line for line in self.lines if line not in naming]
        self._new_pages[path] = pointers
        self._pages[path] = [self._new_slot(path, part, []) for part in parts]
        return True

    def _slots(
        self, path: str, parts: tuple[PagePart, ...], size: int, by_section: bool
    ) -> Iterator[_Slot]:
        line = None
        for index, part in enumerate(parts):
            if part.is_rule and not part.kept:
                if line is None or len(line.parts) == size:
                    self.lines.append(line := TrialLine(path, proposed=False))
                line.parts.append(part)
                yield _Slot(part, line)
                continue
            line = None if part.kind == "heading" and by_section else line
            is_top = part.kind in ("heading", "lead") and not part.kept
            over_rules = is_top and any(parts[n].is_rule for n in under(parts, index))
            yield _Slot(part, always=not over_rules)

    def _shown(self, path: str, lines: Collection[TrialLine]) -> list[_Slot]:
        slots = self._pages[path]
        parts = [slot.part for slot in slots]
        on = {slot for slot in slots if slot.always or slot.line in lines}
        for page, pointers in self._new_pages.items():
            if any(slot.line in lines for slot in self._pages[page]):
                on.update(pointers)
        for index, slot in enumerate(slots):
            is_top = slot.line is None and slot.part.kind in ("heading", "lead")
            if is_top and any(
                slots[n] in on and parts[n].kind != "fixed" for n in under(parts, index)
            ):
                on.add(slot)
        hidden = {old for slot in on for old in slot.hides}
        return [slot for slot in slots if slot in on and slot not in hidden]

    def _text(self, path: str, shown: list[_Slot]) -> str:
        """A blank line outlives the part before it, or two blocks would run together."""
        text, gap, on = "", "", set(shown)
        for slot in self._pages[path]:
            if slot in on:
                text, gap = text + gap + slot.part.text, slot.part.gap
            elif text:
                gap = gap or slot.part.gap
        if shown[-1:] != self._original.get(path, [])[-1:]:
            return text
        original = self._skill.text(path)  # whose end stays as it was
        return text.rstrip() + original[len(original.rstrip()) :]

    def _take_in_page(self, path: str, shown: list[_Slot], parts: tuple[PagePart, ...]) -> None:
        slots = self._pages[path]
        texts = [slot.part.text for slot in shown], [part.text for part in parts]
        for tag, start, stop, first, last in SequenceMatcher(None, *texts, False).get_opcodes():
            if tag == "equal":
                for slot, part in zip(shown[start:stop], parts[first:last], strict=True):
                    slot.part = replace(slot.part, gap=slot.part.gap or part.gap)
                continue
            tried = {slot.part.text for slot in slots if slot.line or slot.always}
            new = [part for part in parts[first:last] if part.text not in tried]
            at = slots.index(shown[stop - 1]) + 1 if stop else 0
            for slot in (self._new_slot(path, part, shown[start:stop]) for part in new):
                # Another wording stands where the old one did, so that it stays in its section.
                place = slots.index(slot.hides[0]) + 1 if slot.hides else at
                slots.insert(place, slot)
                at += 1

    def _new_slot(self, path: str, part: PagePart, displaced: list[_Slot]) -> _Slot:
        old = [slot for slot in displaced if _rewords(part, slot.part)]
        hides = (*old, *(earlier for slot in old for earlier in slot.hides))
        if part.kind in ("heading", "lead") and not old:
            return _Slot(part)
        line = TrialLine(path, True, [part], rivals=[slot.line for slot in hides if slot.line])
        self.lines.append(line)
        return _Slot(part, line, hides=hides)

    def _attach(self, path: str, file: File | None, known: int) -> None:
        """A file and the new lines that name it need each other, so they become one line."""
        naming = [line for line in self.lines[known:] if path.rpartition("/")[2] in line.text]
        if not naming:
            self.lines.append(TrialLine(path, True, files={path: file}))
            return
        first, *others = naming
        first.files[path] = file
        for other in others:
            first.parts += other.parts
            first.files |= other.files
            self.lines.remove(other)
        for slot in (slot for slots in self._pages.values() for slot in slots):
            slot.line = first if slot.line in others else slot.line


def _keeping_imports(skill: Skill, path: str, text: str) -> tuple[PagePart, ...]:
    """Without the line that imports a file, none of that file's lines could be told apart."""
    lines = {found.line for found in imports_in(path, text) if found.path in skill.files}
    return tuple(
        replace(part, kept=True)
        if lines & {*range(part.line, part.line + part.text.count("\n"))}
        else part
        for part in parts_of(text)
    )


def _rewords(new: PagePart, old: PagePart) -> bool:
    if new.line == old.line == 1 and new.kind == old.kind == "fixed":
        return True  # a page has one frontmatter
    alike = SequenceMatcher(None, old.text.split(), new.text.split()).ratio() > _REWORDING
    return old.text.strip() in new.text or (alike and new.is_rule == old.is_rule)
