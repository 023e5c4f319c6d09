"""The bounds on an edit to a page, which hold whatever a model says."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from gskill.core.markdown import code_blocks
from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.repair.revising.requirements import Requirement
from gskill.repair.revising.wording import quotes, telling_words
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.commands.mismatches import CommandMismatch, mismatches
from gskill.skills.edits import apply_edits
from gskill.skills.frontmatter import split_document

_MOST_NEW_LINES = 40  # of one edit
_MOST_GROWTH = 3000  # characters that one edit may add

_BINDING = re.compile(
    r"\b(must|never|always|only|required?s?|shall|not|no|cannot|don't|exactly)\b", re.IGNORECASE
)
_HEDGE = re.compile(
    r"\b(may|might|optional(?:ly)?|usually|ideally|preferably|try to|if possible|should|need not"
    r"|not required|no longer)\b",
    re.IGNORECASE,
)
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_COMMENT = re.compile(r"<!--|-->")
_REMOVAL = re.compile(r"\b(remov|delet|drop|take .{1,60} out|get rid|no longer|obsolete)", re.I)


@dataclass(frozen=True)
class PageEdit:
    page: str
    line: int
    last_line: int
    new: str
    ground: Literal["request", "script", "mismatch"]  # what shows that the old text was wrong
    quote: str = ""


def joined(skill: Skill, edits: Sequence[PageEdit]) -> list[PageEdit]:
    """Of one page. Edits to the same command, or that open and close a block, become one."""
    if not edits:
        return []
    lines = skill.text(edits[0].page).split("\n")
    commands = [c for c in documented_commands(skill) if c.page == edits[0].page]
    whole: list[PageEdit] = []
    for edit in sorted(set(edits), key=lambda edit: (edit.line, edit.last_line, edit.new)):
        last = whole[-1] if whole else None
        if (
            last
            and last.last_line < edit.line
            and (
                any(c.line <= last.last_line and edit.line <= c.last_line for c in commands)
                or _leaves_a_block_open(lines, last)
            )
        ):
            parts = [*_lines_of(last), *lines[last.last_line : edit.line - 1], *_lines_of(edit)]
            new, quote = "\n".join(parts), last.quote or edit.quote
            whole[-1] = replace(last, last_line=edit.last_line, new=new, quote=quote)
        else:
            whole.append(edit)
    return whole


def _lines_of(edit: PageEdit) -> list[str]:
    return edit.new.split("\n") if edit.new else []


def _leaves_a_block_open(lines: Sequence[str], edit: PageEdit) -> bool:
    """Or closes one early: either way the rest of the page would be read differently."""
    revised = [*lines[: edit.line - 1], *_lines_of(edit)]
    return _open_fence(revised) != _open_fence(lines[: edit.last_line])


def _open_fence(lines: Sequence[str]) -> str:
    """Return the fence of a block that is still open after these lines, if one is."""
    blocks = code_blocks("\n".join(lines))
    if blocks and not blocks[-1].is_closed:
        return blocks[-1].fence
    return ""


def old_text(skill: Skill, edit: PageEdit) -> str:
    return "\n".join(skill.text(edit.page).split("\n")[edit.line - 1 : edit.last_line])


def applied(skill: Skill, edit: PageEdit) -> Skill:
    lines = skill.text(edit.page).split("\n")
    lines[edit.line - 1 : edit.last_line] = _lines_of(edit)
    return apply_edits(skill, Proposal((Edit(edit.page, "write", "\n".join(lines)),)))


def _out_of_bounds(skill: Skill, edit: PageEdit) -> str | None:
    text, old = skill.text(edit.page), old_text(skill, edit)
    if not split_document(text).body_line <= edit.line <= edit.last_line <= text.count("\n") + 1:
        return "repair edits only the body of a page, below its frontmatter"
    more_lines = edit.new.count("\n") - old.count("\n")
    if more_lines > _MOST_NEW_LINES or len(edit.new) > len(old) + _MOST_GROWTH:
        return f"one edit may add at most {_MOST_NEW_LINES} lines and {_MOST_GROWTH:,} characters"
    if "\0" in edit.new:
        return "it is not text"
    if _leaves_a_block_open(text.split("\n"), edit):
        return "it leaves a code block open, or closes one early"
    if _COMMENT.findall(edit.new) != _COMMENT.findall(old):
        return "it adds or drops an HTML comment"
    return None


def objection(
    skill: Skill, edit: PageEdit, request: str, unmet: Sequence[Requirement]
) -> str | None:
    """Why the edit may not be made. `unmet` are the requirements that the scripts still break."""
    if why := _out_of_bounds(skill, edit):
        return why
    old, is_asked = old_text(skill, edit), edit.ground == "request"
    if not is_asked and any(quotes(r.quote, old) or quotes(old, r.quote) for r in unmet):
        return "the script is what is wrong there"
    revised, faults = applied(skill, edit), faults_under(skill, edit)
    if not (is_asked and _REMOVAL.search(edit.quote)):
        at_fault = {fault.subject for fault in faults}
        if why := weakening(old, edit.new, request, is_asked, at_fault):
            return why
        if _commands_on(revised, edit.page) < _commands_on(skill, edit.page):
            return "it drops a command"
    if new := new_mismatches(skill, revised):
        return new[0].message
    if edit.ground == "mismatch" and len(mismatches(revised)) >= len(mismatches(skill)):
        return "the script would still refuse the command"
    if edit.ground == "mismatch" and (lost := _values_lost(faults, revised, edit)):
        return f"it drops {lost[0]}, which was not at fault"
    return None


def faults_under(skill: Skill, edit: PageEdit) -> list[CommandMismatch]:
    """Of the commands that the edit touches."""
    found = (m for m in mismatches(skill) if m.command.page == edit.page)
    return [
        m for m in found if m.command.line <= edit.last_line and edit.line <= m.command.last_line
    ]


def _values_lost(faults: Sequence[CommandMismatch], revised: Skill, edit: PageEdit) -> list[str]:
    """Of the refused commands' arguments. A flag that is at fault may take its value with it."""
    subjects = {m.subject for m in faults}
    given = [word.text for m in faults for word in m.command.arguments]
    first = min([edit.line, *(m.command.line for m in faults)])
    lines = range(first, edit.line + edit.new.count("\n") + 1)
    now = [
        f"{c.text} {' '.join(word.text for word in c.arguments)}"
        for c in documented_commands(revised)
        if c.page == edit.page and c.line in lines
    ]
    return [
        word
        for before, word in pairwise(["", *given])
        if not (
            word.startswith("-") or word in subjects or (before in subjects and before[0] == "-")
        )
        if not any(word in text for text in now)
    ]


def _commands_on(skill: Skill, page: str) -> int:
    return sum(command.page == page for command in documented_commands(skill))


def weakening(
    old: str, new: str, request: str, overruled: bool = False, at_fault: Set[str] = frozenset()
) -> str | None:
    """What can be told from the words alone. Only the request can overrule a "must" or a "not"."""
    if old.strip() in new:
        return None  # it only adds
    if not new.strip() or 2 * len(telling_words(new)) < len(telling_words(old)):
        return "it drops most of the text"
    allowed = {hedge.lower() for hedge in _HEDGE.findall(f"{old}\n{request}")}
    if hedge := next((h for h in _HEDGE.findall(new) if h.lower() not in allowed), None):
        return f'it softens the text with "{hedge}"'
    if not overruled and len(_BINDING.findall(new)) < len(_BINDING.findall(old)):
        return "it drops an obligation"
    lost = set(_FLAG.findall(old)) - set(_FLAG.findall(new)) - at_fault
    if not overruled and (asked := sorted(lost & set(_FLAG.findall(request)))):
        return f"it drops {asked[0]}, which the request names"
    return None


def new_mismatches(before: Skill, after: Skill) -> list[CommandMismatch]:
    def identity(mismatch: CommandMismatch) -> tuple[str, ...]:
        return mismatch.command.page, mismatch.kind, mismatch.command.script, mismatch.subject

    found = mismatches(after)
    excess = Counter(map(identity, found)) - Counter(map(identity, found and mismatches(before)))
    return [mismatch for mismatch in found if identity(mismatch) in excess]
