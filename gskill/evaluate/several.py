"""Several skills in one command: a plan and a run for each, under one budget."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gskill.config.models import NoModel
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.skill import is_main_name
from gskill.evaluate.estimate import NOTHING_TO_RUN, make_estimate
from gskill.evaluate.plan import EvalPlan, config_for, make_plan
from gskill.evaluate.publish import write_joint_reports
from gskill.evaluate.report.several import NO_CASE_CHOSEN, SKILLS, SkillsReport, listed_in
from gskill.evaluate.report.verdict import exit_code
from gskill.evaluate.request import EvalRequest
from gskill.evaluate.run import run_plan
from gskill.experiment.sources import NoMatch, unmatched_patterns
from gskill.journal import events
from gskill.journal.journal import is_run_folder, open_journal
from gskill.report.words import count
from gskill.runs.plan import Plan
from gskill.runs.session import Session
from gskill.skills.discover import find_skills
from gskill.suites.load import find_suites


@dataclass(frozen=True)
class PlannedSkill:
    name: str  # of its folder in the run, and in the report
    folder: Path
    plan: EvalPlan | None = None
    estimate: Plan | None = None
    skipped: str = ""  # why there is nothing to run
    problem: str = ""  # why it could not be run

    def listing(self) -> dict[str, Any]:
        about = {"skipped": self.skipped, "problem": self.problem}
        return {"name": self.name, "path": str(self.folder), **about}


def several_in(paths: Sequence[Path], rerun: Path | None = None) -> dict[str, Path] | None:
    """The skills' folders by name. None if the paths name just one skill, or nothing."""
    if not paths:
        earlier = listed_in(rerun) if rerun else None
        return {each["name"]: Path(each["path"]) for each in earlier["skills"]} if earlier else None
    if not paths[1:] and not _holds_skills(paths[0].expanduser()):
        return None
    folders = [Path(os.path.abspath(f)) for f in find_skills([p.expanduser() for p in paths])]  # noqa: PTH100
    times, root = Counter(folder.name for folder in folders), os.path.commonpath(folders)
    named: dict[str, Path] = {}
    for folder in folders:
        words = folder.name if times[folder.name] == 1 else os.path.relpath(folder, root)
        name = re.sub(r"[^\w-]+", "-", words).strip("-")[-100:] or "skill"
        named[f"{name}-{len(named) + 1}" if name in named else name] = folder
    return named


def _holds_skills(path: Path) -> bool:
    if not path.is_dir() or is_run_folder(path) or any(map(is_main_name, os.listdir(path))):  # noqa: PTH208
        return False
    try:
        return bool(find_skills([path]))
    except InputError:
        return False


def counterpart(earlier: Path | None, name: str) -> Path | None:
    """In a run of several skills or a folder of them, the one of that name. Else `earlier`."""
    if earlier and listed_in(earlier):
        return run if is_run_folder(run := earlier / SKILLS / name) else None
    if earlier and (skills := several_in([earlier])):
        return skills.get(name)
    return earlier


def for_one(request: EvalRequest) -> EvalRequest:
    """One skill may be compared with its part of a run of several."""
    earlier = {"rerun": request.rerun, "against": request.against}
    name = request.skill.name if request.skill else Path.cwd().name
    found = {flag: own for flag, path in earlier.items() if (own := counterpart(path, name))}
    return request.model_copy(update=found)


@dataclass(frozen=True)
class SeveralPlan:
    request: EvalRequest
    skills: Sequence[PlannedSkill]
    estimate: Plan


def plan_several(
    request: EvalRequest, folders: dict[str, Path], variables: SetupVariables
) -> SeveralPlan:
    for flag, path in (("--rerun", request.rerun), ("--against", request.against)):
        if path and not (listed_in(path) or _holds_skills(path)):
            raise InputError(
                f"With several skills, {flag} takes a run of several, or a folder of them. "
                f"{path} is neither."
            )
    if request.rerun and (earlier := listed_in(request.rerun)):
        request = request.after(earlier["request"])
    config = config_for(request, variables)
    skills = [_planned(request, name, folder, variables) for name, folder in folders.items()]
    plans = [skill.plan for skill in skills if skill.plan]
    if not plans:
        causes = (f"{skill.name}: {skill.problem or skill.skipped}" for skill in skills[:3])
        raise InputError(f"None of these skills can be evaluated. {' '.join(causes)}")
    if not any(plan.runnable for plan in plans):
        raise InputError(NOTHING_TO_RUN)
    own = {skill.name: skill.estimate for skill in skills if skill.estimate}
    costs = [each.likely_cost for each in own.values()]
    sandboxed = [each.isolation for each in own.values() if each.isolation is not None]
    cases = [case for plan in plans for case in plan.cases]
    notes = [f"{name}: {note}" for name, each in own.items() for note in each.notes]
    estimate = Plan(
        "eval",
        config,
        [count(len(skills), "skill") + ":", *map(_line, skills)],
        list(dict.fromkeys(sent for each in own.values() for sent in each.sent)),
        None if None in costs else sum(filter(None, costs)),
        agent=max((plan.agent for plan in plans), key=lambda agent: agent.name != "one-call"),
        isolation=any(sandboxed) if sandboxed else None,
        notes=[*notes, *unmatched_patterns(request.case, cases)],
        problems=list(dict.fromkeys(text for each in own.values() for text in each.problems)),
        details={
            "skills": [skill.listing() for skill in skills],
            "cases": len(cases),
            "rollouts": sum(plan.rollouts for plan in plans),
        },
    )
    return SeveralPlan(request, skills, estimate)


def _planned(
    request: EvalRequest, name: str, folder: Path, variables: SetupVariables
) -> PlannedSkill:
    """One skill's faults do not keep the others from being evaluated."""
    if not (request.suites or request.test_split or find_suites(folder)):
        return PlannedSkill(name, folder, skipped="It has no suite. `gskill forge` writes one.")
    own = {"skill": folder, "rerun": counterpart(request.rerun, name)}
    own["against"] = counterpart(request.against, name)
    try:
        plan = replace(make_plan(request.model_copy(update=own), variables), among_others=True)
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
    sizes = count(len(skill.plan.cases), "case"), count(skill.plan.rollouts, "run")
    return f"  {skill.name}: {', '.join(sizes)}"


def run_several(several: SeveralPlan, session: Session) -> SkillsReport:
    """Each skill's run is a folder of its own, below one that lists them."""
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
                if exit_code(results) == 3 or results.cut_short:
                    lacking.append(skill.name)
            except InputError as error:
                skills[place] = replace(skill, problem=str(error))
        # With an error in its journal, `resume` takes the run up again.
        ending = listed()
        if lacking:
            ending["error"] = f"Unfinished: {', '.join(lacking)}."
        journal.append(events.SkillsEvent, **ending)
    write_joint_reports(report := SkillsReport(session.run_folder, listed()))
    return report
