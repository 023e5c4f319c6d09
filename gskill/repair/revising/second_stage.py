"""Take over another tool's revision, less what it had no right to change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from gskill.core.diff import differences
from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.page_edits import weakening
from gskill.repair.revising.requirements import Requirement
from gskill.repair.revising.rewriting import is_spelled_out
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.index import index_of
from gskill.scripts.own_tests import is_test_script
from gskill.scripts.splice import check_names, check_signatures, parsed, splice
from gskill.skills.validate import Validator
from gskill.syntax.languages import is_script


def admitted(original: RepairableSkill, proposal: Skill, request: str) -> tuple[Skill, list[str]]:
    """Return the original with each changed file that is fit to keep, and notes on the others."""
    skill = original.skill
    notes = []
    validator = Validator(skill, original.policy, reviewed=bool(original.owners_request))
    changes = skill.changes_to(proposal)
    # New files come first and pages last, so that what is referred to is already there.
    for path in sorted(changes, key=lambda path: (path in original.pages, path in skill.files)):
        file = changes[path]
        old = skill.files.get(path)
        if file and old and not file.link:
            file = replace(file, executable=old.executable)  # copies often lose the run bit
        if file == old:
            continue
        revised = skill.changed({path: file})
        try:
            why = next(_objections(original, revised, path, request), None)
            if why is None:
                validator.check(skill, revised)
        except Rejection as rejection:
            why = rejection.detail
        if why:
            notes.append(f"The proposal's change to {path} was dropped. {why}")
        else:
            skill = revised
    return skill, notes


def restored(
    original: RepairableSkill, revised: RepairableSkill, regressed: Sequence[Requirement]
) -> Skill:
    """Put the original's code back for the requirements that it met and the revision breaks."""
    skill = revised.skill
    for requirement in regressed:
        before = original.node(requirement.node)
        now = revised.after(skill).node(requirement.node)
        if before and now and before.text != now.text:
            with suppress(Rejection):
                skill = splice(skill, {now: before.text})
        elif before and not now:
            skill = skill.changed({before.path: original.skill.files[before.path]})
    return skill


def _objections(
    original: RepairableSkill, revised: Skill, path: str, request: str
) -> Iterator[str]:
    """Yield why the change to a file must be dropped. A faulty script raises a Rejection."""
    file = revised.files.get(path)
    if path in original.left_alone and path not in original.unparsed:
        yield f"It {original.left_alone[path]}."
    elif file is None:
        yield "A repair deletes no file."
    elif is_test_script(path):
        yield "A revision cannot bring its own tests."
    elif is_script(path, file) or path in original.index.scripts:
        script = parsed(path, file.data)
        if path not in original.unparsed:
            check_names(original.index.scripts.get(path), script)
        if path in original.index.scripts:
            check_signatures(original.index, script, partial(is_spelled_out, request=request))
    elif path in original.pages:
        yield from _weakenings(original, revised, path, request)


def _weakenings(
    original: RepairableSkill, revised: Skill, page: str, request: str
) -> Iterator[str]:
    """Yield each way in which the revised page says less than the original."""
    for script in sorted(_documented_scripts(original.skill) - _documented_scripts(revised)):
        yield f"It no longer says how to run {script}."
    text = original.after(revised).pages.get(page)
    if text is None:
        yield "It is not text."
        return
    old = original.pages[page].split("\n")
    new = text.split("\n")
    lost = []
    gained = []
    merely_added = []
    for old_part, new_part in differences(old, new):
        lost += old[old_part]
        gained += new[new_part]
        if not old[old_part]:
            merely_added += new[new_part]
    if not "".join(lost).strip():
        return
    # A hedge in a sentence that is merely added softens nothing, so those are let through.
    allowed = "\n".join([request, *merely_added])
    if why := weakening("\n".join(lost), "\n".join(gained), allowed, overruled=True):
        yield f"{why.capitalize()}."


def _documented_scripts(skill: Skill) -> set[str]:
    scripts = {command.script for command in documented_commands(skill)}
    return scripts & index_of(skill).scripts.keys()
