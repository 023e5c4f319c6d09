"""Turn a request into an evaluation's plan, with no network, sandbox or key."""

import re
import time
import uuid
from dataclasses import replace
from pathlib import Path

from gskill.config.flags import overrides_from
from gskill.config.models import NoModel, changed, config_with_model
from gskill.config.settings import Config
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.skill import Skill, is_main_name
from gskill.core.tree import File
from gskill.disk.files import read_document
from gskill.evaluate.earlier import EarlierEvaluation
from gskill.evaluate.plan import EvalPlan
from gskill.evaluate.request import EvalRequest
from gskill.experiment import on_project
from gskill.experiment.experiment import Experiment
from gskill.experiment.neighbourhood import Neighbours
from gskill.experiment.sources import (
    NoMatch,
    chosen,
    is_whole_plugin,
    no_suite_in,
    skill_folder,
    with_distinct_ids,
)
from gskill.journal.journal import is_run_folder
from gskill.project.targets import MAX_INSTRUCTIONS_BYTES
from gskill.skills.loading import manual_only
from gskill.suites.answers import load_for_trial, plugin_for_trial
from gskill.suites.gradable import load_gradable_suite
from gskill.suites.load import find_suites, suites_of_its_plugin
from gskill.suites.suite import Case, Suite
from gskill.tasks.file import TaskFile


def folder_in_space(request: EvalRequest, name: str) -> Path | None:
    """Return a new run folder under --space-dir, if that was given."""
    if request.space_dir is None:
        return None
    stamp = f"{time.strftime('%Y%m%d_%H%M%S')}_{uuid.uuid4().hex[:4]}"
    return request.space_dir / "output" / re.sub(r"[^\w-]", "-", name)[:64] / stamp


def make_plan(
    request: EvalRequest, variables: SetupVariables, neighbours: Neighbours | None = None
) -> EvalPlan:
    """Plan the evaluation of a skill, a plugin or an instructions file, or raise InputError."""
    rerun = EarlierEvaluation(request.rerun) if request.rerun else None
    if rerun:
        request = request.after(rerun.results.plan["request"])
    config = config_for(request, variables)
    if request.skill and request.skill.is_file() and not is_main_name(request.skill.name):
        plan = _of_instructions(request, request.skill, config, rerun, variables)
    else:
        plan = _of_a_skill(request, config, rerun, variables, neighbours or Neighbours())
    _check(plan)
    return plan


def _of_instructions(
    request: EvalRequest,
    file: Path,
    config: Config,
    rerun: EarlierEvaluation | None,
    variables: SetupVariables,
) -> EvalPlan:
    if request.suites:
        raise InputError(f"{file.name} is evaluated on the project's tasks. Leave out --suite.")
    experiment = on_project.with_instructions(config, file)
    files = experiment.start
    against: EarlierEvaluation | Skill | None = None
    if request.against and is_run_folder(request.against):
        against = EarlierEvaluation(request.against)
    elif request.against:
        older = read_document(request.against, MAX_INSTRUCTIONS_BYTES)
        against = files.changed({files.main_path: File(older.encode())})
    plan = EvalPlan(request, config, file.parent, files, [], [], rerun, against, variables)
    return _on_the_project(plan, experiment)


def _of_a_skill(
    request: EvalRequest,
    config: Config,
    rerun: EarlierEvaluation | None,
    variables: SetupVariables,
    neighbours: Neighbours,
) -> EvalPlan:
    folder = skill_folder(request.skill, request.suites, config.skill.path)
    is_plugin = is_whole_plugin(folder)
    if is_plugin and request.among:
        raise InputError("--among surrounds one skill, and a plugin is tried whole. Name a skill.")
    if not is_plugin:
        Skill.load(folder)  # so that a wrong folder is named before its lack of a suite
    load = plugin_for_trial if is_plugin else load_for_trial
    suites, cases = _cases(request, config, folder)
    skill = load(folder, suites)
    against: EarlierEvaluation | Skill | None = None
    if path := request.against:
        against = EarlierEvaluation(path) if is_run_folder(path) else load(path, suites)
    request = request.model_copy(update={"skill": folder})
    plan = EvalPlan(request, config, folder, skill, suites, cases, rerun, against, variables)
    if suites and is_plugin:
        return plan
    if suites:
        return replace(plan, neighbourhood=neighbours.of(skill, folder, config.skill.among, suites))
    return _on_the_project(plan, on_project.with_skill(config, skill, folder))


def _on_the_project(plan: EvalPlan, experiment: Experiment) -> EvalPlan:
    """Give the plan the project's tasks. Instructions leave the test split sealed unless asked."""
    if plan.request.case:
        raise InputError("--case picks from a suite. The project's tasks are scored as a whole.")
    if isinstance(plan.against, Skill):
        experiment = on_project.beside(experiment, plan.against)
    splits = experiment.splits
    tasks = splits.test if plan.unseals else (*splits.train, *splits.val)
    if not tasks:
        which = "test split is empty" if plan.unseals else "tasks are all sealed"
        lack = f"This project's {which}. Run `gskill tasks mine --features` for more."
        raise InputError(" ".join([*experiment.notes, lack]))
    cases = [Case(task) for task in tasks]
    return replace(
        plan,
        cases=cases,
        target=experiment.target,
        task_notes=experiment.notes,
        neighbourhood=experiment.neighbourhood,
    )


def config_for(request: EvalRequest, variables: SetupVariables) -> Config:
    """Return the config with the request's flags applied.

    One judge serves all the solvers, so that their rates can be compared.
    """
    flags = request.model_dump() | {"model": next(iter(request.models), None), "skill": None}
    overrides = overrides_from(flags | {"agent": request.agent_name})
    config = config_with_model(request.config, overrides, leading=variables)
    name = request.judge_model
    if not (name and config.model) or (config.judge_model and config.judge_model.name == name):
        return config
    judge = changed(config.model, config, name=name, max_tokens=request.max_tokens)
    return config.model_copy(update={"judge_model": judge})


def _cases(request: EvalRequest, config: Config, folder: Path) -> tuple[list[Suite], list[Case]]:
    """Return the suites and the chosen cases. Both are empty if the project's tasks are meant."""
    if request.test_split and request.suites:
        raise InputError("--test-split and --suite name different cases. Give only one.")
    if request.test_split:
        return [], []
    paths = request.suites or find_suites(folder)
    if not paths and TaskFile(config.folder).exists():
        return [], []
    paths = paths or suites_of_its_plugin(folder)
    if not paths:
        raise no_suite_in(folder)
    suites = with_distinct_ids([load_gradable_suite(path, folder) for path in paths])
    cases = [case for suite in suites for case in suite.cases]
    if not (wanted := chosen(request.case, cases)):
        raise NoMatch(request.case, cases)
    for case in wanted:
        if case.refusal:
            raise InputError(f"{case.refusal} Choose other cases with --case.")
    return suites, wanted


def _check(plan: EvalPlan) -> None:
    """Raise InputError if the plan has nothing to run, no model, or nothing to compare with."""
    if not plan.runnable and any(map(plan.skips, plan.units)):
        return
    if not plan.runnable and (setting := manual_only(plan.skill)) and plan.units:
        raise InputError(
            f"With `{setting}`, its host never loads the skill by itself, so trigger cases cannot "
            "be scored. Remove that setting, or add cases of another kind."
        )
    if not plan.runnable:
        lacking = [path for case in plan.cases for path in case.missing_files]
        cause = f"its input files, such as {lacking[0]}" if lacking else "a prompt or a command"
        raise InputError(f"No case can be run: each lacks {cause}. Add what is lacking.")
    if plan.asks_models and not plan.solvers:
        has_scripts = any(unit.layer == "script" for unit in plan.units)
        alone = " --skip-agent runs the scripts alone." if has_scripts else ""
        raise NoModel(
            "No model is named. Pass --model (`local` is free), set SR_LLM_MODEL, or run "
            f"`gskill eval --setup`.{alone}"
        )
    plan.setup.require_fit()
    compared = (plan.before(unit, model) for unit, model in plan.units_and_models)
    if isinstance(plan.against, EarlierEvaluation) and not any(compared):
        raise InputError(
            f"{plan.against.folder} has results for none of these cases, as they are now. "
            "Name another run, or the older skill's folder."
        )
