"""Measure a skill on its forged suite, and evolve it in place if it falls short."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gskill.config.settings import Config
from gskill.config.variables import SetupVariables
from gskill.core.progress import Progress
from gskill.core.stats import TIE
from gskill.disk.files import write_atomically
from gskill.evaluate.plan import EvalPlan
from gskill.evaluate.report.document import as_json
from gskill.evaluate.request import EvalRequest
from gskill.evaluate.run import run_plan
from gskill.evolve.on_suite import SuiteSource
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.run import evolve
from gskill.forge.calibration import Spent
from gskill.forge.request import ForgeRequest
from gskill.forge.run import ForgedSuite, keep_copies
from gskill.skills.folder import load_skill
from gskill.skills.in_place import write_in_place
from gskill.suites.load import load_suite

REPORT = "evaluation_report.json"
FORMAT = 1

_GRADES = {"POWERFUL": 0.85, "SOLID": 0.70, "GENERIC": 0.55, "WEAK": 0.0}


@dataclass(frozen=True)
class SkillGrade:
    path: Path
    report: dict[str, Any]
    left: Config | None  # with the budget that remains, if the skill is below SOLID


def grade_of(pass_rate: float) -> str:
    return next(grade for grade, least in _GRADES.items() if pass_rate >= least - TIE)


def grade(order: ForgeRequest, forged: ForgedSuite, progress: Progress) -> SkillGrade:
    config, folder = forged.spent.taken_from(order.config), order.skill_folder.resolve()
    suites = [load_suite(path, folder) for path in forged.suites]
    cases = [case for suite in suites for case in suite.cases]
    request = EvalRequest.of(skill=folder, suites=forged.suites, no_ai_suggestions=True)
    plan = EvalPlan(
        request, config, folder, load_skill(folder), suites, cases, None, None, SetupVariables()
    )
    run = plan.new_folder()
    results = run_plan(plan, run, progress)
    document = as_json(results)
    triggers = {case.task.id for case in cases if case.is_trigger}
    tasks = [{key: case[key] for key in ("id", "status")} for case in document["cases"]]
    tasks = [task for task in tasks if task["id"] not in triggers]
    graded = [task["status"] == "pass" for task in tasks if task["status"] in ("pass", "fail")]
    rate = sum(graded) / len(graded) if graded else None
    model: dict[str, Any] = next(iter(document["models"]), {})
    report = {
        "format": FORMAT,
        "skill": document["skill"],
        "digest": document["digest"],
        "grade": None if rate is None else grade_of(rate),
        "pass_rate": rate,
        "passed": sum(graded),
        "graded": len(graded),
        "tasks": tasks,
        "triggers": model.get("triggers"),
        "model": model.get("model"),
        "stand_in": document["stand_in"],
        "calibration": forged.calibration,
        "run_dir": str(run.absolute()),
    }
    path = (order.output or order.destination) / REPORT
    write_atomically(path, (json.dumps(report, indent=2) + "\n").encode())
    improves = order.auto_improve and rate is not None and rate < _GRADES["SOLID"] - TIE
    return SkillGrade(
        path, report, Spent.by(results.journal).taken_from(config) if improves else None
    )


def improve(
    order: ForgeRequest, forged: ForgedSuite, config: Config, run: Path, progress: Progress
) -> tuple[SearchSummary, Path | None]:
    """The search's summary, and the backup if the skill was replaced."""
    folder = order.skill_folder.resolve()
    config = config.model_copy(update={"skill": config.skill.model_copy(update={"path": folder})})
    source = SuiteSource(config, forged.suites)
    summary = evolve(source.grown(progress), run, None, progress)
    if not summary.passed_gate:
        return summary, None
    backup = keep_copies(folder, list(source.start.files), config.folder)
    write_in_place(source.start, summary.skill(summary.best_digest), folder)
    return summary, backup
