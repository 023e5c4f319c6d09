"""The bounds on an edit to a page, which hold whatever a model says."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.repair.revising.requirements import Requirement
from gskill.repair.revising.wording import quotes, words
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.commands.mismatches import CommandMismatch, mismatches
from gskill.skills.edits import apply_edits
from gskill.skills.frontmatter import split_document

MOST_EDITS = 8  # to one page
_MOST_LINES = 4
_MOST_GROWTH = 500  # characters

_BINDING = re.compile(
    r"\b(must|never|always|only|required?s?|shall|not|no|cannot|don't|exactly)\b", re.IGNORECASE
)
_HEDGE = re.compile(
    r"\b(may|might|optional(?:ly)?|usually|ideally|preferably|try to|if possible|should|need not"
    r"|not required|no longer)\b",
    re.IGNORECASE,
)
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_STRUCTURE = re.compile(r"```|~~~|<!--|-->")


@dataclass(frozen=True)
class PageEdit:
    page: str
    line: int
    last_line: int
    new: str
    ground: Literal["request", "script", "mismatch"]  # what shows that the old text was wrong


def old_text(skill: Skill, edit: PageEdit) -> str:
    return "\n".join(skill.text(edit.page).split("\n")[edit.line - 1 : edit.last_line])


def applied(skill: Skill, edit: PageEdit) -> Skill:
    lines = skill.text(edit.page).split("\n")
    lines[edit.line - 1 : edit.last_line] = edit.new.split("\n")
    return apply_edits(skill, Proposal((Edit(edit.page, "write", "\n".join(lines)),)))


def objection(
    skill: Skill, edit: PageEdit, request: str, unmet: Sequence[Requirement]
) -> str | None:
    """Why the edit may not be made. `unmet` are the requirements that the scripts still break."""
    text, old = skill.text(edit.page), old_text(skill, edit)
    if not split_document(text).body_line <= edit.line <= edit.last_line <= text.count("\n") + 1:
        return "it is not a line of the page's body"
    if edit.new.count("\n") >= _MOST_LINES or len(edit.new) > len(old) + _MOST_GROWTH:
        return "it is too long"
    if edit.new.split() == old.split() or "\0" in edit.new:
        return "it changes nothing"
    if _STRUCTURE.findall(edit.new) != _STRUCTURE.findall(old):
        return "it opens or closes a block"
    if edit.ground != "request" and any(
        quotes(r.quote, old) or quotes(old, r.quote) for r in unmet
    ):
        return "the script is what is wrong there"
    if why := weakening(old, edit.new, request, overruled=edit.ground == "request"):
        return why
    revised = applied(skill, edit)
    if _commands_in(revised, edit, edit.new) < _commands_in(skill, edit, old):
        return "it drops a command"
    if new := new_mismatches(skill, revised):
        return new[0].message
    if edit.ground == "mismatch" and len(mismatches(revised)) >= len(mismatches(skill)):
        return "the script would still refuse the command"
    if edit.ground == "mismatch" and (lost := _values_lost(skill, revised, edit)):
        return f"it drops {lost[0]}, which was not at fault"
    return None


def _values_lost(skill: Skill, revised: Skill, edit: PageEdit) -> list[str]:
    """Of the refused commands' arguments. A flag that is at fault may take its value with it."""
    faults = [m for m in mismatches(skill) if m.command.page == edit.page]
    faults = [m for m in faults if m.command.line <= edit.line <= m.command.last_line]
    subjects = {m.subject for m in faults}
    given = [word.text for m in faults[:1] for word in m.command.arguments]
    first = min((m.command.line for m in faults), default=edit.line)
    lines = range(first, edit.line + edit.new.count("\n") + 1)
    now = [c.text for c in documented_commands(revised) if c.page == edit.page and c.line in lines]
    return [
        word
        for before, word in pairwise(["", *given])
        if not (
            word.startswith("-") or word in subjects or (before in subjects and before[0] == "-")
        )
        if not any(word in text for text in now)
    ]


def _commands_in(skill: Skill, edit: PageEdit, text: str) -> int:
    lines = range(edit.line, edit.line + text.count("\n") + 1)
    return sum(c.page == edit.page and c.line in lines for c in documented_commands(skill))


def weakening(old: str, new: str, request: str, overruled: bool = False) -> str | None:
    """What can be told from the words alone. Only the request can overrule a "must" or a "not"."""
    if not new.strip() or 2 * len(words(new)) < len(words(old)):
        return "it drops most of the text"
    allowed = {hedge.lower() for hedge in _HEDGE.findall(f"{old}\n{request}")}
    if hedge := next((h for h in _HEDGE.findall(new) if h.lower() not in allowed), None):
        return f'it softens the text with "{hedge}"'
    if not overruled and len(_BINDING.findall(new)) < len(_BINDING.findall(old)):
        return "it drops an obligation"
    lost = set(_FLAG.findall(old)) - set(_FLAG.findall(new))
    if not overruled and (asked := sorted(lost & set(_FLAG.findall(request)))):
        return f"it drops {asked[0]}, which the request names"
    return None


def new_mismatches(before: Skill, after: Skill) -> list[CommandMismatch]:
    def identity(mismatch: CommandMismatch) -> tuple[str, ...]:
        return mismatch.command.page, mismatch.kind, mismatch.command.script, mismatch.subject

    found = mismatches(after)
    excess = Counter(map(identity, found)) - Counter(map(identity, found and mismatches(before)))
    return [mismatch for mismatch in found if identity(mismatch) in excess]
