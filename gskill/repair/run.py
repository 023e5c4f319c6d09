"""Carry out a repair, on the engine that searches use, and journal its result."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gskill.core.errors import BudgetExhausted
from gskill.core.model import Model, Usage
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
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
from gskill.repair.loop import RepairLoop
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.proposer import RepairOptions, RepairProposer
from gskill.repair.revising.verifier import derive_checks
from gskill.repair.script_checks import (
    MOST_DOCUMENTED,
    ScriptCheck,
    documented_probes,
    own_test_probes,
    probe_of,
)
from gskill.repair.status import status_of
from gskill.scripts.commands.mismatches import mismatches
from gskill.scripts.index import index_of
from gskill.scripts.splice import signature_changes
from gskill.skills.frontmatter import skill_name
from gskill.skills.references import is_markdown
from gskill.skills.validate import EditPolicy, Validator
from gskill.syntax.languages import is_script


@dataclass(frozen=True)
class RepairResult:
    skill: Skill  # the revision that was kept, or else the original
    event: Event
    shown_before: bool = False  # an earlier command on this run ended with the same diff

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
    """`suite` holds the user's commands, and the eval files'. With no scoring, nothing is run."""
    journal, method = dispatcher.journal, method or RepairOptions()
    policy = repair_policy(policy or EditPolicy(), skill, proposal)
    dispatched = DispatchedModel(model, dispatcher, model_identity)
    proposer = RepairProposer(dispatched, request, policy, size, method)
    # The dispatcher meters each call itself, so this meter is never drawn on.
    reviser = proposer.reviser(skill, BudgetMeter(journal, Budget()), method.seed, for_owner=True)
    hints = _hints(reviser.asker, skill, request) if method.verifier and scoring else []
    probes = [*suite, *own_test_probes(skill), *hints]
    attempts = RolloutRunner(dispatcher, scoring) if scoring else None
    trials = RevisionChecker(
        skill, probes, environment or Environment(), dispatcher, attempts, request
    )
    candidates = Candidates(skill, Validator(skill, policy, reviewed=True), journal)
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
    earlier = [(event["start"], event["skill"]) for event in journal.of_kind(events.RepairEvent)]
    position = journal.append(events.RepairEvent, **told)
    return RepairResult(result, journal.events[position], (told["start"], told["skill"]) in earlier)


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
    status, reason, finished = status_of(repair)
    package = repair.reviser.original.after(result)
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
            for path, reason in package.left_alone.items()
        ],
        "notes": _notes(repair, result),
        "review": [p for p in changes if p in package.index.scripts and package.runs_unasked(p)],
    }


def _signature_notes(start: Skill, result: Skill) -> Iterator[str]:
    before, after = index_of(start), index_of(result)
    for path in sorted(start.changes_to(result).keys() & before.scripts.keys()):
        for change in signature_changes(before, after.scripts[path]):
            nodes = after.resolve(f"{path}::{change.name}")
            users = [f"{n.path}:{n.line}" for node in nodes for n in after.callers(node)]
            name = change.name.removesuffix(".__init__").rpartition(".")[2]
            use = re.compile(rf"(?<![\w/]){re.escape(name)}[(`]")
            pages = (page for page in result.files if is_markdown(page))
            users += [page for page in pages if use.search(result.files[page].text)]
            own = ", ".join(dict.fromkeys(users)) or "nothing else in the skill"
            old, new = (re.sub(r",(?=[A-Za-z_*])", ", ", text) for text in (change.old, change.new))
            yield (
                f"In {path}, `{old}` is now `{new}`. This affects {own}, and any code outside the "
                "skill that calls it."
            )


def _notes(repair: RepairLoop, result: Skill) -> list[str]:
    notes = [*_signature_notes(repair.start, result), *repair.notes, *repair.reviser.asker.gaps]
    if len(documented_probes(repair.start)) > MOST_DOCUMENTED:
        notes.append(
            f"After the first {MOST_DOCUMENTED} documented commands, only those were run that use "
            "a changed script."
        )
    return notes
