"""Hold what an evaluation will run: its cases, its models and its arms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gskill.agents.settings import AgentSettings
from gskill.agents.target import Target
from gskill.config.models import changed
from gskill.config.settings import DEFAULT_RUNS, Config
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.plugin import Plugin
from gskill.core.skill import Skill
from gskill.evaluate.earlier import EarlierEvaluation
from gskill.evaluate.evaluation import NO_MODEL, OLD_SKILL, WITH_SKILL, WITHOUT_SKILL, CaseToRun
from gskill.evaluate.report.results import LayerResult
from gskill.evaluate.request import EvalRequest
from gskill.experiment.arm import Arm
from gskill.experiment.layers import CaseLayer, Layer, units_of
from gskill.experiment.neighbourhood import Neighbourhood
from gskill.experiment.setup import Setup
from gskill.experiment.workspaces import resources_for
from gskill.llm.settings import SCRIPTED, ModelSettings
from gskill.skills.frontmatter import skill_name
from gskill.skills.instructions import Instructions
from gskill.suites.answers import load_for_trial
from gskill.suites.suite import Case, Suite

_MOST_DECOYS = 100


@dataclass(frozen=True)
class EvalPlan:
    """Says which cases are run, with which models and in which arms.

    A *unit* is one layer of one case. A *solver* is a model that attempts the cases.
    """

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
    target: Target | None = None  # of the project's tasks
    task_notes: Sequence[str] = ()
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood)

    @property
    def name(self) -> str:
        if self.is_of_instructions:
            return self.skill.main_path
        if isinstance(self.skill, Plugin):
            return self.skill.folder_name or self.folder.name
        return skill_name(self.skill) or self.folder.name

    @property
    def subject(self) -> str:
        """Return the word for what is on trial."""
        if self.is_of_instructions:
            return "Instructions"
        return "Plugin" if isinstance(self.skill, Plugin) else "Skill"

    @property
    def is_of_instructions(self) -> bool:
        return isinstance(self.skill, Instructions)

    @property
    def unseals(self) -> bool:
        """Return whether its cases are the project's sealed test tasks."""
        return self.transfer and (self.request.test_split or not self.is_of_instructions)

    @property
    def transfer(self) -> bool:
        """Return whether its cases are the project's tasks, and not a suite's."""
        return not self.suites

    @property
    def baseline(self) -> str:
        return WITHOUT_SKILL if self.against is None else OLD_SKILL

    @cached_property
    def units(self) -> list[CaseLayer]:
        units: list[CaseLayer] = []
        for case in self.cases:
            units.extend(units_of(case, self.skill))
        return units

    @cached_property
    def runnable(self) -> list[CaseLayer]:
        return [unit for unit in self.units if not unit.obstacle and not self.skips(unit)]

    @property
    def units_and_models(self) -> list[tuple[CaseLayer, str]]:
        """Return each runnable unit together with each model's label that it is run under."""
        combinations = []
        for unit in self.runnable:
            for model in self.labels(unit):
                combinations.append((unit, model))
        return combinations

    def skips(self, unit: CaseLayer) -> bool:
        """Return whether --skip-agent leaves the unit out."""
        return self.request.skip_agent and unit.layer != "script"

    @cached_property
    def asks_models(self) -> bool:
        return any(unit.layer != "script" for unit in self.runnable)

    @cached_property
    def solvers(self) -> list[ModelSettings]:
        """Return each model that attempts the cases, once. The rest take the first's settings."""
        first = self.config.model
        if first is None or not self.asks_models:
            return []
        by_label = {first.label: first}
        for name in self.request.models[1:]:
            model = changed(first, self.config, name=name, max_tokens=self.request.max_tokens)
            by_label[model.label] = model
        return list(by_label.values())

    @cached_property
    def judge(self) -> ModelSettings | None:
        """Return the judge only where it is needed, so that no other model is started or paid."""
        return self.adviser if self.request.blind or self.setup.is_judged else None

    @cached_property
    def adviser(self) -> ModelSettings | None:
        return self.setup.judge if self.solvers else None

    @property
    def advises(self) -> bool:
        """Return whether a model is asked how to improve the skill.

        Test tasks are sealed from whoever edits the skill, and a small model has no advice.
        """
        if self.adviser is None or self.adviser.size.stepwise or self.adviser.builtin:
            return False
        return not (self.request.no_ai_suggestions or self.transfer)

    @property
    def models(self) -> list[ModelSettings]:
        """Return every model that will be called."""
        models = list(self.solvers)
        if self.adviser and (self.judge or self.advises):
            models.append(self.adviser)
        return list(dict.fromkeys(models))

    @property
    def stand_in(self) -> bool:
        return any(model.name == SCRIPTED for model in self.models)

    @cached_property
    def setup(self) -> Setup:
        request = self.request
        tasks = []
        for unit in self.runnable:
            tasks.append(replace(unit.task, timeout=request.timeout or unit.task.timeout))
        resources = resources_for(self.skill, tasks, request.space_dir)
        decoys = _decoys_in(request.decoys) if request.decoys else None
        return Setup(
            self.config,
            self.skill,
            tasks,
            resources,
            decoys,
            threshold=request.passing_share,
            keeps_records=True,
            neighbourhood=self.neighbourhood,
            target=self.target,
        )

    @property
    def agent(self) -> AgentSettings:
        return self.setup.agent

    def runs(self, layer: Layer, case: Case | None = None) -> int:
        """Return how often the cases of a layer, or this one of them, are run in each arm."""
        if self.request.runs:
            return self.request.runs
        repeats_are_copies = all(solver.deterministic for solver in self.solvers)
        if layer == "script" or self.transfer or repeats_are_copies:
            return 1
        return case.runs if case and case.runs else DEFAULT_RUNS

    def labels(self, unit: CaseLayer) -> list[str]:
        """Return the labels of the models that the unit is run with. A script needs none."""
        if unit.layer == "script":
            return [NO_MODEL]
        return [solver.label for solver in self.solvers]

    def carried(self, unit: CaseLayer, model: str) -> LayerResult | None:
        """Return the earlier results that a rerun keeps for the unit, if any."""
        if not self.rerun:
            return None
        part = self.rerun.part(unit.task.id, unit.layer, unit.task.digest, model)
        if part is None or part.unfinished or self.rerun.results.baseline != self.baseline:
            return None
        # A project's failed tasks are kept too. Trying only those again would flatter the skill.
        return part if part.status == "pass" or self.transfer else None

    def before(self, unit: CaseLayer, model: str) -> LayerResult | None:
        """Return the results that --against RUN compares with."""
        if not isinstance(self.against, EarlierEvaluation):
            return None
        model = self.against.counterpart(model)
        return self.against.part(unit.task.id, unit.layer, unit.task.digest, model)

    @cached_property
    def to_run(self) -> list[CaseToRun]:
        """Return what is not carried over from an earlier run, with the scripts first."""
        to_run = []
        for unit in sorted(self.runnable, key=lambda unit: unit.layer != "script"):
            for model in self.labels(unit):
                if self.carried(unit, model):
                    continue
                arms = self._arms(unit, model)
                runs = self.runs(unit.layer, unit.case)
                work = CaseToRun(unit.layer, unit.task, model, arms, runs, unit.case.expected)
                to_run.append(work)
        return to_run

    @property
    def rollouts(self) -> int:
        return sum(work.runs * len(work.arms) for work in self.to_run)

    def _arms(self, unit: CaseLayer, label: str) -> dict[str, Arm]:
        model = next((solver for solver in self.solvers if solver.label == label), None)
        arms = {WITH_SKILL: self.setup.arm(model, self.skill)}
        if isinstance(self.against, Skill):
            arms[OLD_SKILL] = self.setup.arm(model, self.against)
        elif self.against is None and unit.layer == "prompt":
            arms[WITHOUT_SKILL] = self.setup.arm(model)
        return arms


def _decoys_in(folder: Path) -> list[Skill]:
    pages = sorted(folder.glob("*/SKILL.md"))
    if not 0 < len(pages) <= _MOST_DECOYS:
        raise InputError(f"--decoys takes a folder of 1 to {_MOST_DECOYS} skills, unlike {folder}.")
    return [load_for_trial(page) for page in pages]
