"""Another tool's revision, less what it had no right to change."""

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
    """The original with each changed file that is fit to keep, and a note on each of the others."""
    skill, notes = original.skill, []
    validator = Validator(skill, original.policy, reviewed=bool(original.owners_request))
    changes = skill.changes_to(proposal)
    # New files come first and pages last, so that what is referred to is already there.
    for path in sorted(changes, key=lambda path: (path in original.pages, path in skill.files)):
        file, old = changes[path], skill.files.get(path)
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
    """The original's code for requirements that it met, and that the revision breaks."""
    skill = revised.skill
    for requirement in regressed:
        before, now = original.node(requirement.node), revised.after(skill).node(requirement.node)
        if before and now and before.text != now.text:
            with suppress(Rejection):
                skill = splice(skill, {now: before.text})
        elif before and not now:
            skill = skill.changed({before.path: original.skill.files[before.path]})
    return skill


def _objections(
    original: RepairableSkill, revised: Skill, path: str, request: str
) -> Iterator[str]:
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
    def documented(skill: Skill) -> set[str]:
        scripts = {command.script for command in documented_commands(skill)}
        return scripts & index_of(skill).scripts.keys()

    for script in sorted(documented(original.skill) - documented(revised)):
        yield f"It no longer says how to run {script}."
    if (text := original.after(revised).pages.get(page)) is None:
        yield "It is not text."
        return
    old, new = original.pages[page].split("\n"), text.split("\n")
    changed = differences(old, new)
    lost = "\n".join(line for gone, _ in changed for line in old[gone])
    gained = "\n".join(line for _, come in changed for line in new[come])
    # A hedge in a sentence that is merely added softens nothing, so those are let through.
    added = "\n".join(line for gone, come in changed if not old[gone] for line in new[come])
    if lost.strip() and (why := weakening(lost, gained, f"{request}\n{added}", overruled=True)):
        yield f"{why.capitalize()}."
