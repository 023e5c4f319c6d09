"""Take a last look at a revision. An edit may miss, and pages alone meet some requirements."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gskill.core.skill import Skill
from gskill.core.text import clip, one_line
from gskill.core.tree import unified_diff
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.requirements import REQUEST, Requirement


def confirmed(
    asker: RepairQuestions, start: Skill, package: RepairableSkill, judged: Sequence[Requirement]
) -> list[Requirement]:
    """Return each requirement as it stands in `package`. One with no verdict stays as it was."""
    changes = start.changes_to(package.skill)
    request = package.owners_request
    is_changed = bool(changes)
    asked = [requirement for requirement in judged if _needs_a_look(requirement, is_changed)]
    if not asked or not request or asker.size.stepwise:
        return list(judged)
    query = "\n".join([request, *(requirement.node for requirement in asked), *changes])
    code, _ = package.code(query, asker.room // 2)
    documentation, _ = package.documentation(query, asker.room)
    numbered = dict(enumerate(asked, 1))
    answer = asker.ask(
        "Confirm",
        request=request,
        requirements="\n".join(f"{number}. {each.text}" for number, each in numbered.items()),
        change=clip(unified_diff(start, changes), asker.room) or "None.",
        code=code,
        documentation=documentation,
    )
    if not answer:
        return list(judged)
    outcomes = {outcome.number: outcome for outcome in answer["outcomes"]}
    settled = {}
    for number, requirement in numbered.items():
        if number in outcomes and outcomes[number].verdict != "unknown":
            settled[requirement] = _settled(requirement, outcomes[number], package, is_changed)
    return [settled.get(requirement, requirement) for requirement in judged]


def _needs_a_look(requirement: Requirement, is_changed: bool) -> bool:
    if requirement.is_unmet and not is_changed:
        return False  # with no change, what was judged faulty still is
    return requirement.source == REQUEST or requirement.judgement == "repair"


def _settled(
    requirement: Requirement, outcome: Any, package: RepairableSkill, is_changed: bool
) -> Requirement:
    """Return the requirement with the model's last verdict on it."""
    reason = one_line(outcome.reason, 600)
    if outcome.verdict == "unmet":
        at_fault = package.node(outcome.node)
        node = at_fault.id if at_fault else requirement.node
        return replace(requirement, node=node, judgement="repair", reason=reason, edited=False)
    if outcome.verdict == "fixed" and is_changed and not requirement.edited:
        return replace(requirement, judgement="repair", reason=reason, edited=True)
    if requirement.judgement == "uncertain":
        return replace(requirement, judgement="satisfied", reason=reason)
    return requirement
