"""Mend a script's syntax by lines. That comes first, since a broken script has no nodes."""

import posixpath
import re
from collections.abc import Sequence

from gskill.core.diff import differences
from gskill.core.errors import InputError
from gskill.core.evidence import Evidence, ProposalBrief
from gskill.core.proposal import Edit, Proposal, Reason, Rejection
from gskill.core.skill import Skill
from gskill.core.text import with_lf
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill, rejected_text
from gskill.repair.revising.rewriting import fix_line, garbled
from gskill.scripts.index import read_script
from gskill.skills.edits import apply_edits
from gskill.syntax.errors import Unparsed

_MOST_ROUNDS = 4  # a parser names only the first error
_MOST_LINES = 40  # changed in one script
_SMALL_REACH = 3  # lines on either side of the error
_ABOUT_SYNTAX = re.compile(r"syntax|indentation|\bpars(e|es|ing)\b", re.IGNORECASE)


def to_mend(package: RepairableSkill, failures: Sequence[Evidence]) -> list[str]:
    """Return the broken scripts that the request or a failure points to.

    Any other may be a template, and is left as it is.
    """
    failed = "\n".join(f"{failure.task}\n{failure.feedback}" for failure in failures)
    named = []
    for path in package.unparsed:
        if package.is_named(path) or posixpath.basename(path) in failed:
            named.append(path)
    if not named and _ABOUT_SYNTAX.search(package.owners_request):
        return package.unparsed
    return named


def mended(
    asker: RepairQuestions, skill: Skill, path: str, request: str, brief: ProposalBrief
) -> Skill:
    """Return the skill with the script mended, or as it was if the model sees nothing to mend.

    Raise a Rejection if the script is still broken, or if too much of it was changed.
    """
    try:
        before = skill.text(path).split("\n")
    except InputError as error:
        raise Rejection(Reason.NOT_TEXT, str(error)) from None
    mend = _one_line if asker.size.stepwise else _by_edits
    lines = before
    revised = skill
    for _ in range(_MOST_ROUNDS):
        if (fault := _fault(revised, path)) is None:
            break
        new = mend(asker, lines, f"{path} {fault.reason}", fault.line, request, brief)
        if new == lines:
            break
        lines = new
        revised = apply_edits(skill, Proposal((Edit(path, "write", "\n".join(lines)),)))
    if lines is not before and (fault := _fault(revised, path)):
        raise Rejection(Reason.SCRIPT_SYNTAX, f"After the change, {path} still {fault.reason}.")
    if _lines_changed(before, lines) > _MOST_LINES:
        detail = f"More than {_MOST_LINES} lines of {path} were changed. Mend only its syntax."
        raise Rejection(Reason.SCRIPT_SCOPE, detail)
    return revised


def _lines_changed(before: Sequence[str], after: Sequence[str]) -> int:
    """Count the lines that differ in more than their indentation."""
    old = [line.strip() for line in before]
    new = [line.strip() for line in after]
    changed = 0
    for old_part, new_part in differences(old, new):
        changed += max(len(old[old_part]), len(new[new_part]))
    return changed


def _fault(skill: Skill, path: str) -> Unparsed | None:
    try:
        read_script(path, skill.files[path].data)
    except Unparsed as error:
        return error
    return None


def _by_edits(
    asker: RepairQuestions,
    lines: list[str],
    error: str,
    at: int,
    request: str,
    brief: ProposalBrief,
) -> list[str]:
    """Return the lines after a large model's edits. It sees as many around `at` as fit."""
    characters = sum(len(line) for line in lines)
    fitting = len(lines) * asker.room // (characters + 1)
    first = max(0, min(at - fitting // 2, len(lines) - fitting))
    shown = list(enumerate(lines, 1))[first : first + fitting]
    answer = asker.ask(
        "MendSyntax",
        attempt=len(brief.rejected),
        request=request,
        error=error,
        code="\n".join(f"{number}| {line}" for number, line in shown),
        rejected=rejected_text(brief.rejected, asker.room // 10),
    )
    if answer is None:
        raise garbled()
    new = list(lines)
    last_untouched = len(lines)
    # From the bottom up, so that the numbers of the lines above stay true.
    for edit in sorted(answer["edits"], key=lambda edit: -edit.line):
        last = edit.last_line or edit.line
        if not 0 < edit.line <= last <= last_untouched:
            detail = f"The edit to line {edit.line} overlaps another, or lies outside the script."
            raise Rejection(Reason.EDIT_DOES_NOT_APPLY, detail)
        text = with_lf(edit.new).removesuffix("\n")
        new[edit.line - 1 : last] = text.split("\n") if text else []
        last_untouched = edit.line - 1
    return new


def _one_line(
    asker: RepairQuestions,
    lines: list[str],
    error: str,
    at: int,
    request: str,
    brief: ProposalBrief,
) -> list[str]:
    """Return the lines after a small model has changed one of those around `at`."""
    first = max(0, at - 1 - _SMALL_REACH)
    stop = at + _SMALL_REACH
    code = "\n".join(lines[first:stop])
    wanted = "The code must have no syntax error."
    fixed = fix_line(asker, code, len(brief.rejected), failures=error, requirement=wanted)
    return [*lines[:first], *fixed.split("\n"), *lines[stop:]]
