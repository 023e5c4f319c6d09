"""What an evaluation will run, worked out with no network, sandbox or key."""

import re
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gskill.agents.settings import AgentSettings
from gskill.config.flags import overrides_from
from gskill.config.models import NoModel, changed, config_with_model
from gskill.config.settings import Config
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.evaluate.earlier import EarlierEvaluation
from gskill.evaluate.evaluation import NO_MODEL, OLD_SKILL, WITH_SKILL, WITHOUT_SKILL, CaseToRun
from gskill.evaluate.report.results import LayerResult
from gskill.evaluate.request import EvalRequest
from gskill.evaluate.sources import NoMatch, NoSuite, chosen, skill_folder, with_distinct_ids
from gskill.journal.journal import is_run_folder
from gskill.llm.settings import SCRIPTED, ModelSettings
from gskill.project.run_tasks import tasks_for_run
from gskill.project.tasks import project_splits
from gskill.runs.cases import CaseSetup, resources_for
from gskill.runs.layers import CaseLayer, Layer, units_of
from gskill.skills.frontmatter import skill_name
from gskill.skills.loading import manual_only
from gskill.suites.answers import load_for_trial
from gskill.suites.load import find_suites, load_suite
from gskill.suites.suite import Case, Suite
from gskill.tasks.file import TaskFile

DEFAULT_RUNS = 3
_MOST_DECOYS = 100


@dataclass(frozen=True)
class EvalPlan:
    request: EvalRequest
    config: Config
    folder: Path  # the skill's
    skill: Skill
    suites: Sequence[Suite]  # none when the cases are the project's test tasks
    cases: Sequence[Case]
    rerun: EarlierEvaluation | None
    against: EarlierEvaluation | Skill | None
    variables: SetupVariables
    among_others: bool = False  # it is one skill of several
    task_notes: Sequence[str] = ()  # which of the project's tasks are left out, and why

    @property
    def name(self) -> str:
        return skill_name(self.skill) or self.folder.name

    @property
    def transfer(self) -> bool:
        return not self.suites

    @property
    def baseline(self) -> str:
        return WITHOUT_SKILL if self.against is None else OLD_SKILL

    @cached_property
    def units(self) -> list[CaseLayer]:
        return [unit for case in self.cases for unit in units_of(case, self.skill)]

    @cached_property
    def runnable(self) -> list[CaseLayer]:
        return [unit for unit in self.units if not unit.obstacle and not self.skips(unit)]

    def skips(self, unit: CaseLayer) -> bool:
        return self.request.skip_agent and unit.layer != "script"

    @cached_property
    def asks_models(self) -> bool:
        return any(unit.layer != "script" for unit in self.runnable)

    @cached_property
    def solvers(self) -> list[ModelSettings]:
        first, most = self.config.model, self.request.max_tokens
        if first is None or not self.asks_models:
            return []
        more = (
            changed(first, self.config, name=n, max_tokens=most) for n in self.request.models[1:]
        )
        return list({model.label: model for model in (first, *more)}.values())

    @cached_property
    def judge(self) -> ModelSettings | None:
        """Only where it is needed, so that no other model is started or paid."""
        return self.adviser if self.request.blind or self.setup.is_judged else None

    @cached_property
    def adviser(self) -> ModelSettings | None:
        return self.setup.judge if self.solvers else None

    @property
    def advises(self) -> bool:
        """Test tasks are sealed from whoever edits the skill, and a small model has no advice."""
        able = self.adviser is not None and not (self.adviser.size.stepwise or self.adviser.builtin)
        return able and not (self.request.no_ai_suggestions or self.transfer)

    @property
    def models(self) -> list[ModelSettings]:
        adviser = [self.adviser] if self.adviser and (self.judge or self.advises) else []
        return list(dict.fromkeys([*self.solvers, *adviser]))

    @property
    def stand_in(self) -> bool:
        return any(model.name == SCRIPTED for model in self.models)

    @cached_property
    def setup(self) -> CaseSetup:
        request = self.request
        tasks = [replace(u.task, timeout=request.timeout or u.task.timeout) for u in self.runnable]
        resources = resources_for(self.skill, tasks, request.space_dir)
        decoys = _decoys_in(request.decoys) if request.decoys else None
        return CaseSetup(
            self.config, self.skill, tasks, resources, decoys, {}, request.passing_share, True
        )

    @property
    def agent(self) -> AgentSettings:
        return self.setup.settings

    def runs(self, layer: Layer) -> int:
        if self.request.runs:
            return self.request.runs
        copies = all(solver.deterministic for solver in self.solvers)
        return 1 if layer == "script" or self.transfer or copies else DEFAULT_RUNS

    def labels(self, unit: CaseLayer) -> list[str]:
        return [NO_MODEL] if unit.layer == "script" else [m.label for m in self.solvers]

    def carried(self, unit: CaseLayer, model: str) -> LayerResult | None:
        """What a rerun keeps. Trying only failed test tasks again would flatter the skill."""
        part = self.rerun and self.rerun.part(unit.task.id, unit.layer, unit.task.digest, model)
        if not (self.rerun and part) or part.unfinished:
            return None
        same_arms = self.rerun.results.baseline == self.baseline
        return part if same_arms and (part.status == "pass" or self.transfer) else None

    def before(self, unit: CaseLayer, model: str) -> LayerResult | None:
        """The results that --against RUN compares with."""
        if not isinstance(self.against, EarlierEvaluation):
            return None
        model = self.against.counterpart(model)
        return self.against.part(unit.task.id, unit.layer, unit.task.digest, model)

    @cached_property
    def to_run(self) -> list[CaseToRun]:
        return [
            CaseToRun(u.layer, u.task, model, self._arms(u), self.runs(u.layer), u.case.expected)
            for u in sorted(self.runnable, key=lambda unit: unit.layer != "script")
            for model in self.labels(u)
            if not self.carried(u, model)
        ]

    @property
    def rollouts(self) -> int:
        return sum(work.runs * len(work.arms) for work in self.to_run)

    def _arms(self, unit: CaseLayer) -> dict[str, Skill]:
        arms = {WITH_SKILL: self.skill}
        if isinstance(self.against, Skill):
            arms[OLD_SKILL] = self.against
        elif self.against is None and unit.layer == "prompt":
            arms[WITHOUT_SKILL] = Skill()
        return arms


def folder_in_space(request: EvalRequest, name: str) -> Path | None:
    if request.space_dir is None:
        return None
    stamp = f"{time.strftime('%Y%m%d_%H%M%S')}_{uuid.uuid4().hex[:4]}"
    return request.space_dir / "output" / re.sub(r"[^\w-]", "-", name)[:64] / stamp


def make_plan(request: EvalRequest, variables: SetupVariables) -> EvalPlan:
    rerun = EarlierEvaluation(request.rerun) if request.rerun else None
    if rerun:
        request = request.after(rerun.results.plan["request"])
    config = config_for(request, variables)
    folder = skill_folder(request.skill, request.suites, config.skill.path)
    Skill.load(folder)  # so that a wrong folder is named before its lack of a suite
    suites, cases = _cases(request, config, folder)
    skill = load_for_trial(folder, suites)
    against: EarlierEvaluation | Skill | None = None
    if path := request.against:
        against = EarlierEvaluation(path) if is_run_folder(path) else load_for_trial(path, suites)
    request = request.model_copy(update={"skill": folder})
    plan = EvalPlan(request, config, folder, skill, suites, cases, rerun, against, variables)
    if plan.transfer:
        plan = _with_fair_tasks(plan)
    _check(plan)
    return plan


def _with_fair_tasks(plan: EvalPlan) -> EvalPlan:
    """The plan without the test tasks that either side's skill gives away."""
    shown = [plan.skill, plan.against] if isinstance(plan.against, Skill) else [plan.skill]
    tasks = tasks_for_run(plan.config, shown)
    if not tasks.splits.test:
        raise InputError(" ".join([*tasks.notes, "No test task is left. Make more tasks."]))
    return replace(plan, cases=[Case(task) for task in tasks.splits.test], task_notes=tasks.notes)


def config_for(request: EvalRequest, variables: SetupVariables) -> Config:
    """One judge serves all the solvers, so that their rates can be compared."""
    flags = request.model_dump() | {"model": next(iter(request.models), None), "skill": None}
    overrides = overrides_from(flags | {"agent": request.agent_name})
    config = config_with_model(request.config, overrides, leading=variables)
    name = request.judge_model
    if not (name and config.model) or (config.judge_model and config.judge_model.name == name):
        return config
    judge = changed(config.model, config, name=name, max_tokens=request.max_tokens)
    return config.model_copy(update={"judge_model": judge})


def _decoys_in(folder: Path) -> list[Skill]:
    pages = sorted(folder.glob("*/SKILL.md"))
    if not 0 < len(pages) <= _MOST_DECOYS:
        raise InputError(f"--decoys takes a folder of 1 to {_MOST_DECOYS} skills, unlike {folder}.")
    return [load_for_trial(page) for page in pages]


def _cases(request: EvalRequest, config: Config, folder: Path) -> tuple[list[Suite], list[Case]]:
    if request.test_split and request.suites:
        raise InputError("--test-split and --suite name different cases. Give only one.")
    if paths := [] if request.test_split else request.suites or find_suites(folder):
        suites = with_distinct_ids([load_suite(path, folder) for path in paths])
        cases = [case for suite in suites for case in suite.cases]
        if not (wanted := chosen(request.case, cases)):
            raise NoMatch(request.case, cases)
        return suites, wanted
    if not request.test_split and not TaskFile(config.folder).path.exists():
        raise NoSuite(folder)
    if request.case:
        raise InputError("--case picks from a suite. The test split is scored only as a whole.")
    if not (tasks := project_splits(config).test):
        raise InputError("This project's test split is empty. Run `gskill tasks synth` for more.")
    return [], [Case(task) for task in tasks]


def _check(plan: EvalPlan) -> None:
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
        scripts = any(unit.layer == "script" for unit in plan.units)
        raise NoModel(
            "No model is named. Pass --model (`local` is free), set SR_LLM_MODEL, or run "
            "`gskill eval --setup`." + " --skip-agent runs the scripts alone." * scripts
        )
    compared = (plan.before(unit, model) for unit in plan.runnable for model in plan.labels(unit))
    if isinstance(plan.against, EarlierEvaluation) and not any(compared):
        raise InputError(
            f"{plan.against.folder} has results for none of these cases, as they are now. "
            "Name another run, or the older skill's folder."
        )
