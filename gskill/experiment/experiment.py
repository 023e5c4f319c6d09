"""The Experiment: what is on trial, on which tasks, with which agent and budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gskill.agents.target import Target
from gskill.checks.runnable import require_runnable_checks
from gskill.config.models import required_model, second_model
from gskill.config.settings import DEFAULT_ROLLOUTS, Config
from gskill.core.effort import Unit
from gskill.core.rollout import Agent
from gskill.core.sandbox import Environment, Workspace
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.core.tree import Blobs, Tree, load_tree, store_files
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.experiment.arm import Arm
from gskill.experiment.neighbourhood import Neighbourhood
from gskill.experiment.objective import unit_for
from gskill.experiment.setup import Setup
from gskill.experiment.workspaces import try_scaffolds
from gskill.llm.catalog import prices_of
from gskill.llm.settings import SCRIPTED, ModelSettings
from gskill.report.parts import name_of
from gskill.report.words import count, dollars, duration
from gskill.rules.book import RuleBook
from gskill.runs.forecast import AttemptCost, Solver, attempt_cost
from gskill.runs.session import Session
from gskill.skills.frontmatter import body
from gskill.skills.page_rules import PageRule, rules_of
from gskill.untestable.probe import CommandProbe

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class SuiteFacts:
    """What an experiment on a skill's own cases knows, beyond the tasks."""

    resources: Tree = field(default_factory=Tree)  # What {TESTRES_DIR} holds.
    remarks: Mapping[str, str] = field(default_factory=dict)  # A person's, by task.
    model_written: Sequence[str] = ()  # The ids of the tasks that a model wrote.
    growth: Mapping[str, float] = field(default_factory=dict)  # What writing those took.
    to_write: int = 0  # Cases that a model has yet to write.
    runs_scripts: bool = False  # A search will run the scripts that it changes.

    def stored(self, blobs: Blobs) -> dict[str, Any]:
        return {
            "model_written": list(self.model_written),
            "remarks": self.remarks,
            "growth": self.growth,
            "resources": store_files(self.resources.files, blobs),
        }

    @classmethod
    def load(cls, stored: Mapping[str, Any], blobs: Blobs) -> "SuiteFacts":
        resources = load_tree(stored["resources"], blobs) if stored.get("resources") else Tree()
        return cls(resources, stored.get("remarks", {}), stored["model_written"])


@dataclass(frozen=True)
class Experiment:
    """A skill or instructions, with a repository's tasks or with the cases of a suite."""

    config: Config
    start: Skill
    splits: Splits
    notes: Sequence[str] = ()  # Warnings for the plan.
    target: Target | None = None
    suite: SuiteFacts | None = None  # None on a repository.
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood, kw_only=True)
    hints: str = ""  # For a reflector, from the team's transcripts.
    hints_source: str = ""
    awaiting_approval: tuple[str, ...] = ()  # the user's sentences there: never sent or stored
    rules: RuleBook = field(default_factory=RuleBook)

    @cached_property
    def setup(self) -> Setup:
        suite = self.suite or SuiteFacts()
        return Setup(
            self.config,
            self.start,
            [task for _, task in self.splits],
            suite.resources,
            remarks=suite.remarks,
            neighbourhood=self.neighbourhood,
            target=self.target,
            blank_is_nothing=self.suite is None and self.config.objective != "score",
            rules=self.rules,
        )

    @property
    def root(self) -> Path:
        """The folder of the repository."""
        return (self.config.folder / self.config.repository.path).resolve()

    @property
    def arm(self) -> Arm:
        """The arm that has the starting skill."""
        return self.setup.arm(self.model, self.start)

    @property
    def rival(self) -> Arm | None:
        """The arm of `--versus`, which has another model and no skill."""
        other = self.config.versus
        return self.setup.arm(second_model(self.config, other)) if other else None

    @property
    def model(self) -> ModelSettings:
        return required_model(self.config)

    @cached_property
    def agent(self) -> Agent:
        return self.setup.solver(self.model)

    @property
    def priced(self) -> bool:
        """Whether cost can be counted in dollars."""
        prices = prices_of(self.model)
        return bool(prices and prices.of(1, 1))

    @property
    def unit(self) -> Unit:
        return unit_for(self.config.objective, self.priced)

    @property
    def budget(self) -> Budget:
        caps = self.config.budget
        is_uncapped = not (caps.max_rollouts or caps.max_cost or caps.max_time)
        rollouts = DEFAULT_ROLLOUTS if is_uncapped else caps.max_rollouts
        return Budget(rollouts, caps.candidates, caps.max_cost, caps.max_time)

    @property
    def caps(self) -> str:
        """The budget, in words for a plan."""
        budget = self.budget
        caps = []
        if budget.max_rollouts:
            caps.append(count(budget.max_rollouts, "rollout"))
        if budget.max_proposals:
            caps.append(count(budget.max_proposals, "proposal"))
        if budget.max_cost:
            caps.append(dollars(budget.max_cost))
        if budget.max_time:
            caps.append(duration(budget.max_time))
        return "at most " + ", ".join(caps)

    @property
    def environment(self) -> Environment | None:
        """The environment of the tasks, or None if no sandbox is needed."""
        if self.suite and not self.suite.runs_scripts and not self.setup.uses_sandboxes():
            return None
        _, first = next(iter(self.splits))  # a run may have left out every training task
        return first.workspace.environment

    @property
    def runs_commands(self) -> bool:
        return self.setup.runs_commands()

    @property
    def files_sent(self) -> str:
        """What of the user's own is on trial, in words for a plan."""
        if not self.target or not self.target.team.files:
            return "the skill"
        return "the instructions files" if self.target.paths else "the skill and instructions files"

    def cost_of_an_attempt(self, model: ModelSettings | None = None) -> AttemptCost:
        """Estimate one attempt with the starting skill, by the agent's model or by another."""
        reads = len(body(self.start)) // _CHARACTERS_A_TOKEN
        solver = Solver(self.agent, self.setup.agent, model or self.model, reads)
        suite = name_of(self.start) if self.suite else ""
        return attempt_cost(self.config, solver, self.setup.tasks, suite)

    def sent_in_attempts(self, model: ModelSettings) -> list[tuple[ModelSettings, str]]:
        """Return each model that attempts by `model` use, with what it is sent."""
        if self.suite is None:
            read = "whatever the agent reads or runs" if self.runs_commands else "bugged files"
            return [(model, f"{self.files_sent}, issue texts, and {read}")]
        models = [model]
        if self.suite.to_write or self.setup.is_judged:
            models.append(self.setup.judge)
        what = "the skill, its cases and their files, and what the agent does"
        return [(each, what) for each in models]

    def scorings(self, session: Session, arms: Sequence[Arm]) -> dict[Arm, Scoring]:
        """Return how each arm's attempts are made, here or on the session's cluster."""
        if self.suite is None and any(t.tests and t.tests.commands for t in self.setup.tasks):
            sandboxes = session.sandboxes(self.environment, self.runs_commands)
            require_runnable_checks(self.setup.tasks, sandboxes)
        if any(task.scenario.scaffold for task in self.setup.tasks):
            try_scaffolds(self.setup.tasks, session.sandboxes(self.environment, isolation=True))
        here = _Recipe(self, arms)
        on_workers = _Recipe(self._without_files(), arms)
        return dict(zip(arms, session.scorings(here, on_workers), strict=True))

    def failing_commands(self, session: Session) -> dict[str, str]:
        """Probe all the commands of the starting skill, and tell the user of those that fail."""
        causes = self.probe(session, self.start, list(rules_of(self.start)))
        for command, cause in causes.items():
            session.progress.say(f"Untestable, so its line stays: `{command}` {cause}.")
        return causes

    def probe(self, session: Session, skill: Skill, rules: Sequence[PageRule]) -> dict[str, str]:
        """Return why each command in these rules of a skill cannot work here, if it cannot.

        In a suite a command may be only something to tell the user, so there the attempts decide.
        """
        if self.suite or not self.runs_commands:
            return {}
        tasks = [*self.splits.train, *self.splits.val]
        sandboxes = session.sandboxes(self.environment, isolation=True)
        return CommandProbe(skill, tasks, sandboxes, self.config.workers).failures(rules)

    def _without_files(self) -> "Experiment":
        """Leave out a repository's files, which each worker fetches with its first rollout."""
        if self.suite:
            return self
        task: Task = next(task for _, task in self.splits)
        bare = replace(task, workspace=Workspace(environment=task.workspace.environment), fix={})
        return replace(self, splits=Splits((bare,), ()))


@dataclass(frozen=True)
class _Recipe:
    """Builds the arms' scorings from a session. It can be sent to a cluster's workers."""

    experiment: Experiment
    arms: Sequence[Arm]

    def __call__(self, session: Session) -> list[Scoring]:
        setup = self.experiment.setup
        return [setup.scoring(session, arm, self.experiment.environment) for arm in self.arms]


def is_stand_in(sent: Sequence[tuple[ModelSettings, str]]) -> bool:
    """Return whether any of the models is the scripted stand-in, whose figures are no results."""
    return any(model.name == SCRIPTED for model, _ in sent)
