"""Judge whether a requirement is satisfied or needs a repair. Any doubt makes it uncertain."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from gskill.core.evidence import Evidence
from gskill.core.text import one_line
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill, failures_text, plain
from gskill.repair.revising.requirements import (
    CHECK,
    HINT,
    NOWHERE,
    REQUEST,
    Judgement,
    Requirement,
    named_in,
)
from gskill.scripts.index import ScriptNode

_GARBLED = "The model's reply could not be read."
_NO_CODE = "The model found no code that decides it."


def judge(
    asker: RepairQuestions,
    package: RepairableSkill,
    request: str,
    requirement: Requirement,
    failures: Sequence[Evidence] = (),
    may_move: bool = True,
) -> Requirement:
    """Return the requirement with its judgement.

    One that needs a repair comes back bound to a node that the model has seen. If the model blames
    a node that it was not shown, and `may_move` allows it, that node is judged instead.
    """
    node = package.node(requirement.node)
    if requirement.unread:
        return requirement
    if requirement.source == NOWHERE:
        return _as(requirement, "uncertain", "Neither the request nor a page says so.")
    if node is None and requirement.node:
        why = f"The model points to {requirement.node}, which is not code that repair may edit."
        return _as(requirement, "uncertain", why)
    if node is None:
        return _as(requirement, "uncertain", _NO_CODE)
    requirement = replace(requirement, node=node.id)
    if len(node.text) > asker.room:
        return _as(requirement, "uncertain", "Its code is too long to show to this model.")
    if asker.size.stepwise:
        return _judge_nearby(asker, package, requirement, node, failures)
    neighbours = package.neighbours(node)
    answer = asker.ask(
        "Judge",
        request=request,
        requirement=f"{requirement.text}\n(From {requirement.source}: {requirement.quote[:600]})",
        code=package.show([node], 2 * asker.room),
        context=package.show(neighbours, asker.room // 2),
        failures=failures_text(failures, asker.room // 10),
    )
    if answer is None:
        return _as(requirement, "uncertain", _GARBLED)
    if not answer["confident"]:
        return _as(requirement, "uncertain", answer["reason"])
    if answer["judgement"] == "repair" and (answer["node"] or "").strip():
        at_fault = package.node(answer["node"])
        if at_fault is None or at_fault not in (node, *neighbours):
            if at_fault and may_move and package.owners_request and package.call_context:
                moved = replace(requirement, node=at_fault.id)
                return judge(asker, package, request, moved, failures, may_move=False)
            why = f"The model blames {answer['node']}, which it was not shown or may not edit."
            return _as(requirement, "uncertain", why)
        requirement = replace(requirement, node=at_fault.id)
    return _as(requirement, answer["judgement"], answer["reason"])


def failures_at(
    node: ScriptNode, package: RepairableSkill, failures: Sequence[Evidence]
) -> list[Evidence]:
    """Return the failures whose traceback names the node, then those that run its script."""
    named = [failure for failure in failures if node in named_in(failure, package)]
    running = []
    for failure in failures:
        if failure in named:
            continue
        for path in package.index.scripts:
            is_run = posixpath.basename(path) in str(failure.task)
            if is_run and node.path in package.index.reach(path):
                running.append(failure)
    return [*named, *running]


def _judge_nearby(
    asker: RepairQuestions,
    package: RepairableSkill,
    requirement: Requirement,
    node: ScriptNode,
    failures: Sequence[Evidence],
) -> Requirement:
    """Judge the node with a small model, and then its likeliest neighbour.

    Such a model cannot say by itself that the fault lies elsewhere.
    """
    first = _judge_twice(asker, package, requirement, node, failures)
    if first.judgement == "repair" or requirement.source != REQUEST:
        return first
    editable = [other for other in package.neighbours(node) if other in package.nodes]
    short_enough = [other for other in editable if len(other.text) <= asker.room]
    likeliest = package.likeliest(requirement.text, short_enough)
    if not likeliest:
        return first
    moved = replace(requirement, node=likeliest[0].id)
    second = _judge_twice(asker, package, moved, likeliest[0], failures)
    return second if second.judgement == "repair" else first


def _judge_twice(
    asker: RepairQuestions,
    package: RepairableSkill,
    requirement: Requirement,
    node: ScriptNode,
    failures: Sequence[Evidence],
) -> Requirement:
    """Ask a small model in two wordings, since its word on its own confidence is worthless.

    A repair needs two votes, and a failing check counts as one.
    """
    failing = failures_at(node, package, failures)[:1]
    inputs = {
        "context": plain(package.neighbours(node), asker.room // 4),
        "code": node.text,
        "failures": failures_text(failing, 600),
        "requirement": requirement.text,
    }
    meets = asker.ask("Meets", choices=None, attempt=0, tokens=120, **inputs)
    if not meets:
        return _as(requirement, "uncertain", _GARBLED)
    breaks = asker.ask("Breaks", choices=None, attempt=0, tokens=30, **inputs)
    if not breaks:
        return _as(requirement, "uncertain", _GARBLED)
    votes_for_repair = [meets["meets"] == "no", breaks["code_is"] == "buggy"]
    if not any(votes_for_repair):
        return _as(requirement, "satisfied", meets["reason"])
    proven = any(failure.verdict != HINT for failure in failing)
    if requirement.source not in (REQUEST, CHECK) and not proven:
        return _as(requirement, "uncertain", "Only a page asks for it, and the page may be wrong.")
    if not all(votes_for_repair) and not proven:
        return _as(requirement, "uncertain", "Asked in two ways, the model disagreed with itself.")
    return _as(requirement, "repair", meets["reason"])


def _as(requirement: Requirement, judgement: Judgement, reason: str) -> Requirement:
    return replace(requirement, judgement=judgement, reason=one_line(reason, 600))
