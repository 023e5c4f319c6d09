"""Hold an edit to a page within bounds, whatever a model says."""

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
from gskill.scripts.commands.documented import DocumentedCommand, documented_commands
from gskill.scripts.commands.mismatches import CommandMismatch, mismatches
from gskill.skills.edits import apply_edits
from gskill.skills.frontmatter import split_document

_MOST_NEW_LINES = 40  # of one edit
_MOST_GROWTH = 3000  # of one edit, in characters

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
    """New text for some lines of a page, which are numbered from 1."""

    page: str
    line: int
    last_line: int
    new: str
    ground: Literal["request", "script", "mismatch"]  # what shows that the old text was wrong
    quote: str = ""


def joined(skill: Skill, edits: Sequence[PageEdit]) -> list[PageEdit]:
    """Join those of one page's edits that change one command, or that open and close a block."""
    if not edits:
        return []
    page = edits[0].page
    lines = skill.text(page).split("\n")
    commands = _commands_on(skill, page)
    whole: list[PageEdit] = []
    for edit in sorted(set(edits), key=lambda edit: (edit.line, edit.last_line, edit.new)):
        if whole and _belong_together(whole[-1], edit, lines, commands):
            above = whole[-1]
            between = lines[above.last_line : edit.line - 1]
            new = "\n".join([*_lines_of(above), *between, *_lines_of(edit)])
            quote = above.quote or edit.quote
            whole[-1] = replace(above, last_line=edit.last_line, new=new, quote=quote)
        else:
            whole.append(edit)
    return whole


def _belong_together(
    above: PageEdit, below: PageEdit, lines: Sequence[str], commands: Sequence[DocumentedCommand]
) -> bool:
    if above.last_line >= below.line:
        return False
    for command in commands:
        if command.line <= above.last_line and below.line <= command.last_line:
            return True
    return _leaves_a_block_open(lines, above)


def _lines_of(edit: PageEdit) -> list[str]:
    return edit.new.split("\n") if edit.new else []


def _leaves_a_block_open(lines: Sequence[str], edit: PageEdit) -> bool:
    """Return whether the edit leaves a code block open, or closes one early."""
    revised = [*lines[: edit.line - 1], *_lines_of(edit)]
    return _open_fence(revised) != _open_fence(lines[: edit.last_line])


def _open_fence(lines: Sequence[str]) -> str:
    """Return the fence of a block that is still open after these lines, if one is."""
    blocks = code_blocks("\n".join(lines))
    if blocks and not blocks[-1].is_closed:
        return blocks[-1].fence
    return ""


def old_text(skill: Skill, edit: PageEdit) -> str:
    """Return the text that the edit replaces."""
    lines = skill.text(edit.page).split("\n")
    return "\n".join(lines[edit.line - 1 : edit.last_line])


def applied(skill: Skill, edit: PageEdit) -> Skill:
    """Return the skill after the edit."""
    lines = skill.text(edit.page).split("\n")
    lines[edit.line - 1 : edit.last_line] = _lines_of(edit)
    return apply_edits(skill, Proposal((Edit(edit.page, "write", "\n".join(lines)),)))


def _out_of_bounds(skill: Skill, edit: PageEdit) -> str | None:
    text = skill.text(edit.page)
    old = old_text(skill, edit)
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
    """Say why the edit may not be made, if so. `unmet` is what the scripts still get wrong."""
    if why := _out_of_bounds(skill, edit):
        return why
    old = old_text(skill, edit)
    is_asked = edit.ground == "request"
    states_an_unmet_rule = any(quotes(each.quote, old) or quotes(old, each.quote) for each in unmet)
    if states_an_unmet_rule and not is_asked:
        return "the script is what is wrong there"
    revised = applied(skill, edit)
    faults = faults_under(skill, edit)
    is_asked_to_remove = is_asked and _REMOVAL.search(edit.quote)
    if not is_asked_to_remove:
        at_fault = {fault.subject for fault in faults}
        if why := weakening(old, edit.new, request, is_asked, at_fault):
            return why
        if len(_commands_on(revised, edit.page)) < len(_commands_on(skill, edit.page)):
            return "it drops a command"
    if new := new_mismatches(skill, revised):
        return new[0].message
    if edit.ground == "mismatch" and len(mismatches(revised)) >= len(mismatches(skill)):
        return "the script would still refuse the command"
    if edit.ground == "mismatch" and (lost := _values_lost(faults, revised, edit)):
        return f"it drops {lost[0]}, which was not at fault"
    return None


def faults_under(skill: Skill, edit: PageEdit) -> list[CommandMismatch]:
    """Return the mismatches of the commands that the edit touches."""
    faults = []
    for mismatch in mismatches(skill):
        command = mismatch.command
        overlaps = command.line <= edit.last_line and edit.line <= command.last_line
        if command.page == edit.page and overlaps:
            faults.append(mismatch)
    return faults


def _values_lost(faults: Sequence[CommandMismatch], revised: Skill, edit: PageEdit) -> list[str]:
    """Return the values that the refused commands had, and that the edited ones lack."""
    at_fault = {fault.subject for fault in faults}
    first_line = edit.line
    given = []
    for fault in faults:
        first_line = min(first_line, fault.command.line)
        given += [word.text for word in fault.command.arguments]
    last_line = edit.line + edit.new.count("\n")
    edited = []
    for command in _commands_on(revised, edit.page):
        if first_line <= command.line <= last_line:
            unquoted = " ".join(word.text for word in command.arguments)
            edited.append(f"{command.text} {unquoted}")
    lost = []
    for before, word in pairwise(["", *given]):
        # A flag that is at fault may take its value with it.
        follows_a_faulty_flag = before in at_fault and before.startswith("-")
        if word.startswith("-") or word in at_fault or follows_a_faulty_flag:
            continue
        if not any(word in text for text in edited):
            lost.append(word)
    return lost


def _commands_on(skill: Skill, page: str) -> list[DocumentedCommand]:
    return [command for command in documented_commands(skill) if command.page == page]


def weakening(
    old: str, new: str, request: str, overruled: bool = False, at_fault: Set[str] = frozenset()
) -> str | None:
    """Say how the new text is weaker than the old, as far as the words alone can tell.

    `overruled` means that the request calls for the edit, which may then drop a "must" or a flag.
    The flags that are `at_fault` may always go.
    """
    if old.strip() in new:
        return None  # it only adds
    if not new.strip() or 2 * len(telling_words(new)) < len(telling_words(old)):
        return "it drops most of the text"
    allowed = {hedge.lower() for hedge in _HEDGE.findall(f"{old}\n{request}")}
    for hedge in _HEDGE.findall(new):
        if hedge.lower() not in allowed:
            return f'it softens the text with "{hedge}"'
    if overruled:
        return None
    if len(_BINDING.findall(new)) < len(_BINDING.findall(old)):
        return "it drops an obligation"
    lost = set(_FLAG.findall(old)) - set(_FLAG.findall(new)) - at_fault
    if asked := sorted(lost & set(_FLAG.findall(request))):
        return f"it drops {asked[0]}, which the request names"
    return None


def new_mismatches(before: Skill, after: Skill) -> list[CommandMismatch]:
    """Return the faults in documented commands that a revision has brought in."""
    found = mismatches(after)
    if not found:
        return []
    excess = Counter(map(_identity, found)) - Counter(map(_identity, mismatches(before)))
    return [mismatch for mismatch in found if _identity(mismatch) in excess]


def _identity(mismatch: CommandMismatch) -> tuple[str, ...]:
    """Return what stays the same when a mismatch only moves to another line."""
    return mismatch.command.page, mismatch.kind, mismatch.command.script, mismatch.subject
