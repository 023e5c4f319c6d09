"""Carry out a repair, on the engine that searches use, and journal its result."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from gskill.checks.grader import Grader
from gskill.core.errors import BudgetExhausted, InputError
from gskill.core.model import Model, Usage
from gskill.core.sandbox import Environment, Sandboxes
from gskill.core.skill import Skill
from gskill.core.tree import store_files, unified_diff
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.candidates import Candidates
from gskill.engine.meter import BudgetMeter
from gskill.engine.rollout import AgentEvaluator
from gskill.engine.session import dispatching
from gskill.evaluate.evaluation import forget_unfinished
from gskill.journal.journal import FORMAT, Event, Journal
from gskill.repair.checker import RevisionChecker
from gskill.repair.loop import DispatchedModel, RepairLoop
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.proposer import RepairOptions, RepairProposer
from gskill.repair.revising.verifier import derive_checks
from gskill.repair.script_checks import ScriptCheck, own_test_probes, probe_of
from gskill.repair.status import status_of
from gskill.scripts.commands.mismatches import mismatches
from gskill.skills.frontmatter import skill_name
from gskill.skills.validate import EditPolicy, Validator
from gskill.syntax.languages import is_script

KIND = "repair"


@dataclass(frozen=True)
class RepairResult:
    skill: Skill  # the revision that was kept, or else the original
    event: Event

    @property
    def status(self) -> str:
        return str(self.event["status"])

    @property
    def usage(self) -> Usage:
        return Usage(**self.event["usage"])


def repair_skill(
    skill: Skill,
    request: str,
    *,
    model: Model,
    small: bool = False,
    sandboxes: Sandboxes | None = None,
    environment: Environment | None = None,
    proposal: Skill | None = None,
    method: RepairOptions | None = None,
    suite: Sequence[ScriptCheck] = (),
    policy: EditPolicy | None = None,
    journal: Journal | None = None,
    budget: Budget | None = None,
    model_identity: str = "",
) -> RepairResult:
    """`suite` holds the commands of the skill's eval files. With no sandboxes, nothing is run."""
    journal, method, budget = journal or Journal(), method or RepairOptions(), budget or Budget()
    policy = repair_policy(policy or EditPolicy(), skill, proposal)
    begin(journal)
    scoring = None
    if sandboxes:
        evaluator = AgentEvaluator(None, None, sandboxes, Grader(home=skill), keeps_records=True)
        scoring = Scoring(evaluator, skill.set_aside.digest + sandboxes.name)
    abort = sandboxes.close if sandboxes else lambda: None
    with dispatching(journal, budget, 1, 1, abort) as dispatcher:
        dispatched = DispatchedModel(model, dispatcher, model_identity)
        proposer = RepairProposer(dispatched, request, policy, small, method)
        # The dispatcher meters each call itself, so this wallet is never drawn on.
        reviser = proposer.reviser(skill, BudgetMeter(journal, budget), method.seed)
        hints = _hints(reviser.asker, skill, request) if method.verifier and sandboxes else []
        probes = [*suite, *own_test_probes(skill), *hints]
        trials = RevisionChecker(skill, probes, environment or Environment(), dispatcher, scoring)
        candidates = Candidates(skill, Validator(skill, policy), journal)
        repair = RepairLoop(skill, reviser, candidates, trials)
        repair.run(proposal, method.retries)
    result = repair.kept.trial.skill if repair.kept else skill
    stored = {"start": skill, "proposal": proposal, "skill": result}
    position = journal.append(
        KIND,
        name=skill_name(skill) or skill.folder_name or "",
        request=request,
        **{name: tree and store_files(tree.files, journal.blobs) for name, tree in stored.items()},
        **_findings(repair, result),
        usage=vars(sum((Usage(**e["usage"]) for e in journal.of_kind("proposal")), Usage())),
    )
    return RepairResult(result, journal.events[position])


def repair_policy(policy: EditPolicy, skill: Skill, proposal: Skill | None = None) -> EditPolicy:
    """Asking for a repair makes the scripts editable. `frozen` and the size limits still hold."""
    files = {**(proposal.files if proposal else {}), **skill.files}
    scripts = (path for path, file in files.items() if is_script(path, file))
    literal = ("/" + "".join(f"\\{c}" if c in "\\*?[] " else c for c in path) for path in scripts)
    return replace(policy, editable=(*policy.editable, *literal))


def begin(journal: Journal, **about: Any) -> None:
    if not journal.events:
        run = {"id": uuid.uuid4().hex, "gskill": version("gskill")}
        journal.append("start", format=FORMAT, kind=KIND, **run, **about)
    if journal.events[0].get("kind") != KIND:
        raise InputError("That folder holds a run that is not a repair. Name another --run-dir.")
    forget_unfinished(journal)


def _hints(asker: RepairQuestions, skill: Skill, request: str) -> list[ScriptCheck]:
    try:
        return [probe_of("hint", check) for check in derive_checks(asker, skill, request)]
    except BudgetExhausted:
        return []  # the repair's own first step meets the same limit, and reports it


def _findings(repair: RepairLoop, result: Skill) -> dict[str, Any]:
    changes, kept = repair.start.changes_to(result), repair.kept
    trial = kept.trial if kept else repair.baseline
    checks = [row.as_json() for row in (trial.rows if trial else ())]
    status, reason, finished = status_of(repair)
    return {
        "status": status,
        "reason": reason,
        "passed": finished,
        "changed": list(changes),
        "diff": unified_diff(repair.start, changes),
        "requirements": [
            {
                **{name: getattr(r, name) for name in ("text", "source", "judgement", "reason")},
                "original": r.original,
                "nodes": [r.node] if r.node else [],
                "edited": r.edited and kept is not None,
            }
            for r in (kept.requirements if kept else repair.requirements)
        ],
        "checks": checks if kept else [check | {"after": None} for check in checks],
        "attempts": repair.attempts,
        "mismatches": [
            {"page": m.command.page, "line": m.command.line, "message": m.message}
            for m in mismatches(result)
        ],
        "left_alone": [
            {"path": path, "reason": f"{path} {reason}."}
            for path, reason in repair.reviser.original.left_alone.items()
        ],
        "notes": repair.notes,
    }
