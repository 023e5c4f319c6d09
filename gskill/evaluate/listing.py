"""A plan as the journal keeps it, so that its reports need nothing else."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from gskill.checks.grader import wording_of
from gskill.core.checks import Check, TestsCheck
from gskill.evaluate.estimate import warnings
from gskill.evaluate.plan import EvalPlan
from gskill.experiment.layers import CaseLayer
from gskill.skills.references import is_markdown

_TRIGGER_THRESHOLD = 0.5
_ROUTER = "a router (a model that sees only descriptions), not a real host"


def plan_event(plan: EvalPlan) -> dict[str, Any]:
    skill, request = plan.skill, plan.request
    references = [
        path
        for path in skill.files
        if path != skill.main_path
        and (path.lower().startswith("reference") or (is_markdown(path) and not _is_about(path)))
    ]
    return {
        "request": request.recorded(),
        "started": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "skill": {
            "name": plan.name,
            "path": str(plan.folder),
            "digest": skill.digest,
            "references": references,
        },
        "cases": _cases(plan),
        "models": [model.label for model in plan.solvers],
        "judge": plan.judge and plan.judge.label,
        "agent": plan.agent.name if plan.solvers else None,
        "opens_files": plan.agent.name != "one-call",
        "chooser": f"{plan.agent.name}, among other skills" if plan.setup.on_a_host else _ROUTER,
        "baseline": plan.baseline,
        "threshold": request.passing_share,
        "against": request.against and str(request.against),
        "rerun": request.rerun and str(request.rerun),
        "transfer": plan.transfer,
        "instructions": plan.is_of_instructions,
        "stand_in": plan.stand_in,
        "warnings": list(warnings(plan)),
    }


def _is_about(path: str) -> bool:
    """Whether it is written for people, so that no agent is meant to read it."""
    return path.lower().startswith(("readme", "license", "licence", "changelog", "contributing"))


def _cases(plan: EvalPlan) -> list[dict[str, Any]]:
    thresholds = {c.task.id: suite.trigger_threshold for suite in plan.suites for c in suite.cases}
    units: dict[str, list[CaseLayer]] = {case.task.id: [] for case in plan.cases}
    for unit in plan.units:
        units[unit.task.id].append(unit)
    return [
        {
            "id": (name := case.task.id),
            "name": case.name,
            "prompt": case.task.prompt,
            "trigger_threshold": thresholds.get(name) or _TRIGGER_THRESHOLD,
            "layers": {unit.layer: _layer(plan, unit) for unit in units[name]},
            "checks": [
                _check(check) | {"layer": unit.layer}
                for unit in units[name]
                for check in unit.task.checks
            ],
        }
        for case in plan.cases
    ]


def _layer(plan: EvalPlan, unit: CaseLayer) -> dict[str, Any]:
    return {
        "digest": unit.task.digest,
        "runs": plan.runs(unit.layer),
        "skipped": plan.skips(unit),
        "obstacle": unit.obstacle,
    }


def _check(check: Check) -> dict[str, Any]:
    if isinstance(check, TestsCheck):
        return {"kind": check.kind, "wording": wording_of(check), "group": "goal"}
    return asdict(check)
