"""Measure a skill on its forged suite."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gskill.config.variables import SetupVariables
from gskill.core.measures import TIE
from gskill.disk.files import write_atomically
from gskill.evaluate.plan import EvalPlan
from gskill.evaluate.report.document import as_json
from gskill.evaluate.request import EvalRequest
from gskill.evaluate.run import run_plan
from gskill.forge.request import ForgeRequest
from gskill.forge.run import ForgedSuite
from gskill.runs.session import Session
from gskill.suites.answers import load_for_trial
from gskill.suites.load import load_suite

REPORT = "evaluation_report.json"
FORMAT = 1

# Each grade has the lowest pass rate that earns it. The first that is reached is given, so the
# best grade must come first.
_GRADES = {"POWERFUL": 0.85, "SOLID": 0.70, "GENERIC": 0.55, "WEAK": 0.0}


@dataclass(frozen=True)
class SkillGrade:
    """Holds a skill's grade report, and the path that it was written to."""

    path: Path
    report: dict[str, Any]
    falls_short: bool  # whether the skill has a grade, and it is below SOLID


def grade_of(pass_rate: float) -> str:
    """Return the best grade that the pass rate earns."""
    return next(grade for grade in _GRADES if _earns(pass_rate, grade))


def _earns(pass_rate: float, grade: str) -> bool:
    """Return whether the pass rate is high enough for the grade."""
    # TIE is a tiny margin, so that rounding cannot put a rate just under its threshold.
    return pass_rate >= _GRADES[grade] - TIE


def grade(job: ForgeRequest, forged: ForgedSuite, session: Session) -> SkillGrade:
    """Evaluate the skill on the suite that was just forged, and write a report with its grade.

    `job` is the request that the suite was forged for. The pass rate counts the cases that passed
    or failed, and leaves out triggers. If there is no such case, the rate and the grade are None,
    and the skill does not count as falling short.
    """
    folder = job.skill_folder.resolve()
    suites = [load_suite(path, folder) for path in forged.suites]
    cases = [case for suite in suites for case in suite.cases]
    request = EvalRequest.of(skill=folder, suites=forged.suites, no_ai_suggestions=True)
    plan = EvalPlan(
        request=request,
        config=job.config,
        folder=folder,
        skill=load_for_trial(folder, suites),
        suites=suites,
        cases=cases,
        rerun=None,
        against=None,
        variables=SetupVariables(),
    )
    run_folder = session.run_folder / "evaluation"
    results = run_plan(plan, session, run_folder)
    document = as_json(results)

    trigger_ids = {case.task.id for case in cases if case.is_trigger}
    tasks = []
    for result in document["cases"]:
        if result["id"] not in trigger_ids:
            tasks.append({"id": result["id"], "status": result["status"]})
    statuses = [task["status"] for task in tasks]
    passed_count = statuses.count("pass")
    graded_count = passed_count + statuses.count("fail")
    rate = passed_count / graded_count if graded_count else None

    model: dict[str, Any] = next(iter(document["models"]), {})
    report = {
        "format": FORMAT,
        "skill": document["skill"],
        "digest": document["digest"],
        "grade": None if rate is None else grade_of(rate),
        "pass_rate": rate,
        "passed": passed_count,
        "graded": graded_count,
        "tasks": tasks,
        "triggers": model.get("triggers"),
        "model": model.get("model"),
        "stand_in": document["stand_in"],
        "calibration": forged.calibration,
        "run_dir": str(run_folder.absolute()),
    }
    path = (job.output or job.destination) / REPORT
    write_atomically(path, (json.dumps(report, indent=2) + "\n").encode())
    falls_short = rate is not None and not _earns(rate, "SOLID")
    return SkillGrade(path, report, falls_short)
