"""Choose which of a model's fixes go in. One that is turned down does not take others with it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from gskill.core.proposal import Reason, Rejection
from gskill.core.skill import Skill
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.rewriting import Fix, Rewritten, is_spelled_out
from gskill.scripts.splice import SignatureChange, splice

Breaks = Callable[[Skill], str]  # says what a revision breaks, if anything


def with_fixes(
    package: RepairableSkill,
    code: Rewritten,
    checked: Callable[[Skill], RepairableSkill],
    breaks: Breaks | None,
) -> RepairableSkill:
    """Return the skill with all the fixes, or else with as many as are sound.

    `checked` raises a Rejection for a skill that is not sound. Why each of the other fixes was left
    out is added to `code.refusals`.
    """

    def is_asked(change: SignatureChange) -> bool:
        name = change.name.removeprefix("export ")
        return (change.path, name) in code.asked or is_spelled_out(change, package.owners_request)

    def tried(fixes: Sequence[Fix]) -> RepairableSkill:
        new_code: Fix = {}
        for fix in fixes:
            new_code |= fix
        revised = checked(splice(package.skill, new_code, is_asked))
        if breaks and (why := breaks(revised.skill)):
            raise Rejection(Reason.SCRIPT_FAILS, why)
        return revised

    if len(code.fixes) > 1:
        with suppress(Rejection):
            return tried(code.fixes)
    revised = package
    kept: list[Fix] = []
    # One fix may rest on a later one, so each gets a second chance.
    for is_last_round in (False, True):
        remaining = [fix for fix in code.fixes if fix not in kept]
        for fix in remaining:
            try:
                revised = tried([*kept, fix])
            except Rejection as rejection:
                if is_last_round:
                    code.refusals.append(rejection)
            else:
                kept.append(fix)
    return revised
