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

_GRADES = {"POWERFUL": 0.85, "SOLID": 0.70, "GENERIC": 0.55, "WEAK": 0.0}


@dataclass(frozen=True)
class SkillGrade:
    path: Path
    report: dict[str, Any]
    falls_short: bool  # of SOLID


def grade_of(pass_rate: float) -> str:
    return next(grade for grade, least in _GRADES.items() if pass_rate >= least - TIE)


def grade(job: ForgeRequest, forged: ForgedSuite, session: Session) -> SkillGrade:
    config, folder = job.config, job.skill_folder.resolve()
    suites = [load_suite(path, folder) for path in forged.suites]
    cases = [case for suite in suites for case in suite.cases]
    request = EvalRequest.of(skill=folder, suites=forged.suites, no_ai_suggestions=True)
    plan = EvalPlan(
        request,
        config,
        folder,
        load_for_trial(folder, suites),
        suites,
        cases,
        None,
        None,
        SetupVariables(),
    )
    run = session.run_folder / "evaluation"
    results = run_plan(plan, session, run)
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
    path = (job.output or job.destination) / REPORT
    write_atomically(path, (json.dumps(report, indent=2) + "\n").encode())
    return SkillGrade(path, report, rate is not None and rate < _GRADES["SOLID"] - TIE)
