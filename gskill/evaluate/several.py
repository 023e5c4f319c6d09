"""Evaluate several skills in one command, with a plan and a run for each, under one budget."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from gskill.config.models import NoModel
from gskill.config.settings import Config
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.skill import is_main_name
from gskill.evaluate.estimate import NOTHING_TO_RUN, make_estimate, make_forecast
from gskill.evaluate.plan import EvalPlan
from gskill.evaluate.planning import config_for, make_plan
from gskill.evaluate.publish import write_joint_reports
from gskill.evaluate.report.several import NO_CASE_CHOSEN, SKILLS, SkillsReport, listed_in
from gskill.evaluate.report.verdict import exit_code
from gskill.evaluate.request import EvalRequest
from gskill.evaluate.run import run_plan
from gskill.experiment.neighbourhood import Neighbours
from gskill.experiment.sources import NoMatch, is_whole_plugin, unmatched_patterns
from gskill.journal import events
from gskill.journal.journal import is_run_folder, open_journal
from gskill.llm.settings import ModelSettings
from gskill.report.words import count
from gskill.runs.forecast import Forecast, total_of
from gskill.runs.plan import Plan
from gskill.runs.session import Session
from gskill.skills.discover import find_skills, plugins_below, skills_at
from gskill.suites.load import find_suites

_LONGEST_NAME = 100
_CAUSES_SHOWN = 3
_EXIT_CODE_OF_NO_RESULT = 3


@dataclass(frozen=True)
class PlannedSkill:
    """Holds one skill's plan and estimate, or why it has none."""

    name: str  # of its folder in the run, and in the report
    folder: Path
    plan: EvalPlan | None = None
    estimate: Plan | None = None
    skipped: str = ""  # why there is nothing to run
    problem: str = ""  # why it could not be run

    def listing(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "path": str(self.folder),
            "skipped": self.skipped,
            "problem": self.problem,
        }


def several_in(
    paths: Sequence[Path], rerun: Path | None = None, names_a_suite: bool = False
) -> dict[str, Path] | None:
    """Return the folders of the skills and plugins by name, or None if there is one, or nothing."""
    if not paths:
        earlier = listed_in(rerun) if rerun else None
        if not earlier:
            return None
        return {skill["name"]: Path(skill["path"]) for skill in earlier["skills"]}
    places = [Path(os.path.abspath(path.expanduser())) for path in paths]  # noqa: PTH100
    is_one = len(places) == 1
    if is_one and (not _holds_skills(places[0]) or (names_a_suite and is_whole_plugin(places[0]))):
        return None
    found = _subjects([path.expanduser() for path in paths])
    if is_one and found == places:
        return None
    return _by_name(found)


def _subjects(paths: Sequence[Path]) -> list[Path]:
    """Return each plugin that has a suite, and each skill that no such plugin stands for."""
    plugins = [plugin for path in paths for plugin in _tested_plugins(path)]
    with_skills = [path for path in paths if skills_at(path) or not _tested_plugins(path)]
    found = [Path(os.path.abspath(folder)) for folder in (*plugins, *find_skills(with_skills))]  # noqa: PTH100
    wholes = found[: len(plugins)]
    return [
        folder
        for folder in dict.fromkeys(found)
        if find_suites(folder) or not any(folder.is_relative_to(plugin) for plugin in wholes)
    ]


def _tested_plugins(path: Path) -> list[Path]:
    return [each for each in plugins_below(path) if is_whole_plugin(each) and find_suites(each)]


def _by_name(folders: Sequence[Path]) -> dict[str, Path]:
    """Name each folder for itself, or for its path where two have the same name."""
    times = Counter(folder.name for folder in folders)
    root = os.path.commonpath(folders)
    named: dict[str, Path] = {}
    for folder in folders:
        words = folder.name if times[folder.name] == 1 else os.path.relpath(folder, root)
        name = re.sub(r"[^\w-]+", "-", words).strip("-")[-_LONGEST_NAME:] or "skill"
        if name in named:
            name = f"{name}-{len(named) + 1}"
        named[name] = folder
    return named


def _holds_skills(path: Path) -> bool:
    """Return whether the path is a folder of skills, and not itself a skill or a run."""
    if not path.is_dir() or is_run_folder(path) or any(map(is_main_name, os.listdir(path))):  # noqa: PTH208
        return False
    try:
        return bool(_tested_plugins(path) or find_skills([path]))
    except InputError:
        return False


def counterpart(earlier: Path | None, name: str) -> Path | None:
    """Return the skill of that name in a run of several or a folder of them, or else `earlier`."""
    if earlier is None:
        return None
    if listed_in(earlier):
        run = earlier / SKILLS / name
        return run if is_run_folder(run) else None
    if skills := several_in([earlier]):
        return skills.get(name)
    return earlier


def for_one(request: EvalRequest) -> EvalRequest:
    """Point --rerun and --against at this one skill's part, if they name a run of several."""
    name = request.skill.name if request.skill else Path.cwd().name
    found = {}
    for flag, path in (("rerun", request.rerun), ("against", request.against)):
        if own := counterpart(path, name):
            found[flag] = own
    return request.model_copy(update=found)


@dataclass(frozen=True)
class SeveralPlan:
    """Holds each skill's plan, and one estimate for them all."""

    request: EvalRequest
    skills: Sequence[PlannedSkill]
    estimate: Plan


def plan_several(
    request: EvalRequest, folders: dict[str, Path], variables: SetupVariables
) -> SeveralPlan:
    """Plan each skill's evaluation, or raise InputError if none can be run."""
    for flag, path in (("--rerun", request.rerun), ("--against", request.against)):
        if path and not (listed_in(path) or _holds_skills(path)):
            raise InputError(
                f"With several skills, {flag} takes a run of several, or a folder of them. "
                f"{path} is neither."
            )
    if request.rerun and (earlier := listed_in(request.rerun)):
        request = request.after(earlier["request"])
    config = config_for(request, variables)
    neighbours = Neighbours(list(folders.values()))
    skills = []
    for name, folder in folders.items():
        skills.append(_planned(request, name, folder, variables, neighbours))
    plans = [skill.plan for skill in skills if skill.plan]
    if not plans:
        causes = (
            f"{skill.name}: {skill.problem or skill.skipped}" for skill in skills[:_CAUSES_SHOWN]
        )
        raise InputError(f"None of these skills can be evaluated. {' '.join(causes)}")
    if not any(plan.runnable for plan in plans):
        raise InputError(NOTHING_TO_RUN)
    return SeveralPlan(request, skills, _joint_estimate(request, config, skills, plans))


def _joint_estimate(
    request: EvalRequest, config: Config, skills: Sequence[PlannedSkill], plans: Sequence[EvalPlan]
) -> Plan:
    """Add up the skills' own estimates."""
    isolations = []
    notes = []
    sent: list[tuple[ModelSettings, str]] = []
    problems: list[str] = []
    for skill in skills:
        if not skill.estimate:
            continue
        if skill.estimate.isolation is not None:
            isolations.append(skill.estimate.isolation)
        for note in skill.estimate.notes:
            notes.append(f"{skill.name}: {note}")
        sent.extend(skill.estimate.sent)
        problems.extend(skill.estimate.problems)
    cases = list(chain.from_iterable(plan.cases for plan in plans))
    forecasts = [make_forecast(plan) for plan in plans]
    batches = [batch for each in forecasts for batch in each.batches]
    once = total_of((each.once, 1) for each in forecasts)
    forecast = Forecast(batches, config.budget.max_cost, once=once)
    return Plan(
        "eval",
        config,
        [count(len(skills), "skill") + ":", *map(_line, skills)],
        list(dict.fromkeys(sent)),
        forecast.likely_cost,
        agent=max((plan.agent for plan in plans), key=lambda agent: agent.name != "one-call"),
        isolation=any(isolations) if isolations else None,
        notes=[*notes, *unmatched_patterns(request.case, cases)],
        problems=list(dict.fromkeys(problems)),
        details={
            "skills": [skill.listing() for skill in skills],
            "cases": len(cases),
            "rollouts": sum(plan.rollouts for plan in plans),
        },
        forecast=forecast,
    )


def _planned(
    request: EvalRequest, name: str, folder: Path, variables: SetupVariables, neighbours: Neighbours
) -> PlannedSkill:
    """Plan one skill. Its faults are recorded, so that the others can still be evaluated."""
    if not (request.suites or request.test_split or find_suites(folder)):
        return PlannedSkill(name, folder, skipped="It has no suite. `gskill forge` writes one.")
    own = {
        "skill": folder,
        "rerun": counterpart(request.rerun, name),
        "against": counterpart(request.against, name),
    }
    try:
        plan = make_plan(request.model_copy(update=own), variables, neighbours)
        plan = replace(plan, among_others=True)
        return PlannedSkill(name, folder, plan, make_estimate(plan))
    except NoModel:
        raise
    except NoMatch:
        return PlannedSkill(name, folder, skipped=NO_CASE_CHOSEN)
    except InputError as error:
        return PlannedSkill(name, folder, problem=str(error))


def _line(skill: PlannedSkill) -> str:
    if skill.plan is None:
        return f"  {skill.name}: not run. {skill.problem or skill.skipped}"
    cases = count(len(skill.plan.cases), "case")
    runs = count(skill.plan.rollouts, "run")
    return f"  {skill.name}: {cases}, {runs}"


def run_several(several: SeveralPlan, session: Session) -> SkillsReport:
    """Evaluate the skills in turn, each in a run folder of its own below one that lists them."""
    skills = list(several.skills)
    lacking = []

    def listed() -> dict[str, Any]:
        return {"request": several.request.recorded(), "skills": [s.listing() for s in skills]}

    with session.journal("eval") as journal:
        if journal.of_kind(events.EvaluationEvent):
            raise InputError(f"{session.folder} holds a run of one skill. Name another --run-dir.")
        journal.append(events.SkillsEvent, **listed())
    # Held open, so that the run is seen to be going. The session would count its time twice.
    with open_journal(session.run_folder) as journal:
        for place, skill in enumerate(skills):
            if skill.plan is None:
                continue
            session.progress.say(f"Skill {place + 1} of {len(skills)}: {skill.name}")
            try:
                results = run_plan(skill.plan, session, session.run_folder / SKILLS / skill.name)
                if exit_code(results) == _EXIT_CODE_OF_NO_RESULT or results.cut_short:
                    lacking.append(skill.name)
            except InputError as error:
                skills[place] = replace(skill, problem=str(error))
        # With an error in its journal, `resume` takes the run up again.
        ending = listed()
        if lacking:
            ending["error"] = f"Unfinished: {', '.join(lacking)}."
        journal.append(events.SkillsEvent, **ending)
    report = SkillsReport(session.run_folder, listed())
    write_joint_reports(report)
    return report
