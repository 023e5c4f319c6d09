"""Who attempts and grades a suite's cases, for `eval`, `forge` and `evolve` alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from gskill.agents.answer import AnswerAgent
from gskill.agents.decoys import decoys_for
from gskill.agents.registry import agent_for
from gskill.agents.router import RouterAgent
from gskill.agents.settings import AgentSettings, InstalledName
from gskill.checks.grader import Grader, needs_sandbox
from gskill.checks.judge import ModelJudge
from gskill.config.settings import Config
from gskill.core.cases import CommandCheck, FileCheck, TranscriptCheck
from gskill.core.digest import digest_json
from gskill.core.model import Model
from gskill.core.rollout import Agent
from gskill.core.sandbox import Environment, Sandboxes
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.attempts import Scoring
from gskill.engine.rollout import AgentEvaluator
from gskill.evolve.experiment import beside_solver, required_model
from gskill.evolve.proposers.scripts import scripts_are_editable
from gskill.llm.settings import ModelSettings
from gskill.sandbox.interpreter import find_interpreter
from gskill.sandbox.pytest_only import pytest_environment

# A host that has not loaded a skill by then is not going to, and the rest would be paid in vain.
_TRIGGER_STEPS = 8


@dataclass(frozen=True)
class CaseSetup:
    config: Config
    tasks: Sequence[Task]  # each a single layer of a case

    @cached_property
    def needs_tools(self) -> bool:
        return any(map(_needs_tools, self._prompts))

    @cached_property
    def settings(self) -> AgentSettings:
        """Unless one is named: the cheapest agent that can do what the cases check."""
        settings = self.config.agent
        if "name" in settings.model_fields_set:
            return settings
        name = settings.name if self.needs_tools else "one-call"
        return settings.model_copy(update={"name": name})

    @property
    def model(self) -> ModelSettings:
        return required_model(self.config)

    @property
    def judge(self) -> ModelSettings:
        return beside_solver(self.config.judge_model, self.model)

    def scoring(
        self,
        home: Skill,
        models: Mapping[ModelSettings, Model],
        sandboxes: Sandboxes,
        remarks: Mapping[str, str] | None = None,
    ) -> Scoring:
        """`home` is the skill that the cases came with."""
        model, judging = self.model, models.get(self.judge)
        grader = Grader(ModelJudge(judging, small=self.judge.is_small) if judging else None, home)
        evaluator = AgentEvaluator(
            self.solver(model),
            models[model],
            sandboxes,
            grader,
            self.router(model),
            decoys_for(home),
            remarks or {},
        )
        shaping = [home.digest, home.set_aside.digest, self.settings.identity]
        settings = digest_json([shaping, model.identity, self.judge.identity])
        steady = model.deterministic and self.judge.deterministic
        return Scoring(evaluator, settings, steady and self.settings.name == "one-call")

    @property
    def on_a_host(self) -> bool:
        return self.settings.name in get_args(InstalledName)

    def solver(self, model: ModelSettings) -> Agent:
        if self.settings.name == "one-call":
            return AnswerAgent(model.is_small)
        return agent_for(self.settings, model)

    def router(self, model: ModelSettings) -> Agent:
        if not self.on_a_host:
            return RouterAgent(model.is_small)
        steps = min(self.settings.max_steps, _TRIGGER_STEPS)
        return agent_for(self.settings.model_copy(update={"max_steps": steps}), model)

    def runs_commands(self, tasks: Iterable[Task] | None = None) -> bool:
        """Whether a model's own commands will be run, which takes real isolation."""
        return any(
            self.on_a_host if task.is_trigger else self.settings.name != "one-call"
            for task in (self.tasks if tasks is None else tasks)
            if task.prompt is not None
        )

    def uses_sandboxes(self, tasks: Sequence[Task]) -> bool:
        checks = (check for task in tasks for check in task.checks)
        return self.runs_commands(tasks) or any(map(needs_sandbox, checks))

    def evolves_in_sandboxes(self, skill: Skill) -> bool:
        """A search runs each script that it changes, whatever the cases need."""
        editable = scripts_are_editable(skill, self.config.skill.policy)
        return editable or self.uses_sandboxes(self.tasks)

    @property
    def _prompts(self) -> list[Task]:
        return [task for task in self.tasks if task.prompt is not None and not task.is_trigger]


def environment_for_cases(config: Config, in_image: bool = False) -> Environment:
    """The project's Python if it names one, or else one that has only pytest."""
    repository = config.repository
    if (python := repository.python) and config.sandbox != "docker" and not in_image:
        local = config.folder / repository.path / python
        environment = Environment(python=str(local) if "/" in python else python)
        find_interpreter(environment.python)  # or `auto` would blame the sandboxes
        return environment
    return pytest_environment(config.sandbox, repository.image)


def placed(task: Task, environment: Environment) -> Task:
    return replace(task, workspace=replace(task.workspace, environment=environment))


def _needs_tools(task: Task) -> bool:
    binary = any(b"\0" in file.data[:8000] for file in task.workspace.tree.files.values())
    of_tools = FileCheck | TranscriptCheck | CommandCheck
    return binary or any(isinstance(check, of_tools) for check in task.checks)
