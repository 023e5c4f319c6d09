"""Carry out a repair, on the engine that searches use, and journal its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gskill.core.errors import BudgetExhausted
from gskill.core.model import Model, Usage
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.core.tree import store_files, unified_diff
from gskill.engine.asking import DispatchedModel
from gskill.engine.attempts import RolloutRunner, Scoring
from gskill.engine.budget import Budget
from gskill.engine.candidates import Candidates
from gskill.engine.dispatch import Dispatcher
from gskill.engine.meter import BudgetMeter
from gskill.journal import events
from gskill.journal.events import Event
from gskill.repair.checker import RevisionChecker
from gskill.repair.loop import KeptRevision, RepairLoop
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.proposer import RepairOptions, RepairProposer
from gskill.repair.revising.verifier import derive_checks
from gskill.repair.script_checks import ScriptCheck, own_test_probes, probe_of
from gskill.report.words import count
from gskill.scripts.commands.mismatches import mismatches
from gskill.skills.frontmatter import skill_name
from gskill.skills.validate import EditPolicy, Validator
from gskill.syntax.languages import is_script


@dataclass(frozen=True)
class RepairResult:
    skill: Skill  # the revision that was kept, or else the original
    event: Event

    @property
    def status(self) -> str:
        return str(self.event["status"])


def repair_skill(
    skill: Skill,
    request: str,
    dispatcher: Dispatcher,
    *,
    model: Model,
    size: ModelSize = LARGE,
    scoring: Scoring | None = None,
    environment: Environment | None = None,
    proposal: Skill | None = None,
    method: RepairOptions | None = None,
    suite: Sequence[ScriptCheck] = (),
    policy: EditPolicy | None = None,
    model_identity: str = "",
) -> RepairResult:
    """`suite` holds the commands of the skill's eval files. With no scoring, nothing is run."""
    journal, method = dispatcher.journal, method or RepairOptions()
    policy = repair_policy(policy or EditPolicy(), skill, proposal)
    dispatched = DispatchedModel(model, dispatcher, model_identity)
    proposer = RepairProposer(dispatched, request, policy, size, method)
    # The dispatcher meters each call itself, so this meter is never drawn on.
    reviser = proposer.reviser(skill, BudgetMeter(journal, Budget()), method.seed)
    hints = _hints(reviser.asker, skill, request) if method.verifier and scoring else []
    probes = [*suite, *own_test_probes(skill), *hints]
    attempts = RolloutRunner(dispatcher, scoring) if scoring else None
    trials = RevisionChecker(skill, probes, environment or Environment(), dispatcher, attempts)
    candidates = Candidates(skill, Validator(skill, policy), journal)
    repair = RepairLoop(skill, reviser, candidates, trials)
    repair.run(proposal, method.retries)
    result = repair.kept.trial.skill if repair.kept else skill
    stored = {"start": skill, "proposal": proposal, "skill": result}
    calls = (Usage(**event["usage"]) for event in journal.of_kind(events.ProposalEvent))
    told: dict[str, Any] = {
        "name": skill_name(skill) or skill.folder_name or "",
        "request": request,
        **{name: tree and store_files(tree.files, journal.blobs) for name, tree in stored.items()},
        **_findings(repair, result),
        "usage": vars(sum(calls, Usage())),
    }
    position = journal.append(events.RepairEvent, **told)
    return RepairResult(result, journal.events[position])


def repair_policy(policy: EditPolicy, skill: Skill, proposal: Skill | None = None) -> EditPolicy:
    """Asking for a repair makes the scripts editable. `frozen` and the size limits still hold."""
    files = {**(proposal.files if proposal else {}), **skill.files}
    scripts = (path for path, file in files.items() if is_script(path, file))
    literal = ("/" + "".join(f"\\{c}" if c in "\\*?[] " else c for c in path) for path in scripts)
    return replace(policy, editable=(*policy.editable, *literal))


def _hints(asker: RepairQuestions, skill: Skill, request: str) -> list[ScriptCheck]:
    try:
        return [probe_of("hint", check) for check in derive_checks(asker, skill, request)]
    except BudgetExhausted:
        return []  # the repair's own first step meets the same limit, and reports it


def _findings(repair: RepairLoop, result: Skill) -> dict[str, Any]:
    changes, kept = repair.start.changes_to(result), repair.kept
    trial = kept.trial if kept else repair.baseline
    checks = [row.as_json() for row in (trial.rows if trial else ())]
    status, reason, finished = _status_of(repair)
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


def _status_of(repair: RepairLoop) -> tuple[str, str, bool]:
    """The status, a sentence on why, and whether nothing is known to be wrong still."""
    if repair.kept:
        return _of_a_revision(repair.kept)
    if reason := _why_it_failed(repair):
        return "failed", reason, False
    judged = [requirement.judgement for requirement in repair.requirements]
    tally = f"{judged.count('satisfied')} satisfied, {judged.count('uncertain')} uncertain"
    return "unchanged", f"No requirement was judged to need repair ({tally}).", True


def _of_a_revision(kept: KeptRevision) -> tuple[str, str, bool]:
    trial = kept.trial
    wrong = [
        *(f"`{row.probe.name}` still fails" for row in trial.failing_own),
        *(f"this was not repaired: {r.text.rstrip('.')}" for r in kept.unmet),
        *(f"{m.command.page}:{m.command.line} is still wrong" for m in mismatches(trial.skill)),
    ]
    if wrong:
        more = f" (and {len(wrong) - 1} more)" if wrong[1:] else ""
        return "unverified", f"No check broke, but {one_line(wrong[0])}{more}.", False
    if not trial.exercising:
        return "unverified", "No check that passes runs what was changed. Review the diff.", True
    if trial.fixed:
        return "repaired", f"It fixed {count(len(trial.fixed), 'check')}, and broke none.", True
    checks = count(len(trial.exercising), "check")
    return "repaired", f"It passes {checks}, but so did the original. Review the diff.", True


def _why_it_failed(repair: RepairLoop) -> str:
    answers = repair.reviser.asker.answers.values()
    if repair.stopped:
        return f"{repair.stopped} Go on with `gskill resume` and a higher limit."
    if repair.attempts:
        return f"No revision was fit to keep. The last: {one_line(repair.attempts[-1]['reason'])}"
    unread = sum(answer is None for answer in answers)
    if unread and not any(r.judgement == "satisfied" for r in repair.requirements):
        share = f"{unread} of the model's {len(answers)} replies"
        return f"{share} could not be read. Try another model, or more --max-tokens."
    if repair.baseline and (failing := repair.baseline.failing_own):
        return f"`{one_line(failing[0].probe.name)}` fails, and no repair for it was confident."
    for mismatch in mismatches(repair.start):
        return f"{mismatch.command.page}:{mismatch.command.line} is wrong, and was not corrected."
    return ""
