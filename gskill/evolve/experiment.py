"""A config, a starting skill and tasks, and how they become the engine's parts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, ClassVar

from gskill.agents.registry import agent_for
from gskill.agents.target import Target, TargetedAgent
from gskill.config.models import required_model, second_model
from gskill.config.settings import DEFAULT_ROLLOUTS, Config
from gskill.core.digest import digest_json
from gskill.core.model import Meter
from gskill.core.proposal import Edit, Proposal
from gskill.core.rollout import Agent, Evaluator, Outcome
from gskill.core.sandbox import Environment, Workspace
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.core.tree import Blobs
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.rollout import AgentEvaluator
from gskill.evolve.optimizers.registry import optimizer_named
from gskill.evolve.proposers.reflect import reflector_for
from gskill.evolve.proposers.repository_view import RepositoryView
from gskill.evolve.search.driver import Search, Versus
from gskill.evolve.search.sealed import BARE
from gskill.llm.catalog import prices_of, reply_tokens
from gskill.llm.settings import PLAIN_REPLY_TOKENS, SCRIPTED, ModelSettings
from gskill.runs.session import Session
from gskill.skills.edits import apply_edits
from gskill.skills.folder import empty_skill
from gskill.skills.frontmatter import body
from gskill.suites.answers import load_for_trial
from gskill.untestable.harness import HarnessLines
from gskill.untestable.probe import CommandProbe

_GENERIC_ADVICE = """
- Read the issue closely, and find the cause before you change anything.
- Make the smallest change that fixes it, in the style of the code around it.
- Think about edge cases: empty input, boundaries, and errors.
- Keep existing behaviour that the issue does not mention.
"""


@dataclass(frozen=True)
class Experiment:
    config: Config
    start: Skill
    splits: Splits
    notes: Sequence[str] = ()  # warnings for the plan
    writes: int = 0  # cases that a model has yet to write
    target: Target | None = None  # None leaves each task's tree as it is
    hints: str = ""  # for the reflector, from the team's transcripts
    hints_source: str = ""
    generic_advice: ClassVar[str] = _GENERIC_ADVICE

    @cached_property
    def agent(self) -> Agent:
        return agent_for(self.config.agent, self.model)

    @property
    def model(self) -> ModelSettings:
        return required_model(self.config)

    @property
    def reflection_model(self) -> ModelSettings:
        return second_model(self.config, self.config.reflection_model)

    @property
    def versus(self) -> ModelSettings | None:
        return self.config.versus and second_model(self.config, self.config.versus)

    @property
    def priced(self) -> bool:
        """Whether cost can be counted in dollars. Otherwise tokens stand in."""
        prices = prices_of(self.model)
        return bool(prices and prices.of(1, 1))

    @property
    def versus_share(self) -> Versus | None:
        """Under a cap on dollars, a dearer model's attempt takes the place of several."""
        if (other := self.versus) is None:
            return None
        ours, theirs = prices_of(self.model), prices_of(other)
        if not (self.budget.max_cost and ours and theirs and self.priced):
            return Versus()
        usage = self.agent.likely_usage(self.splits.train[0])
        tokens = usage.input_tokens, usage.output_tokens
        weight = max(1.0, theirs.of(*tokens) / ours.of(*tokens))
        return Versus(
            weight, theirs.of(usage.input_tokens, min(reply_tokens(other), PLAIN_REPLY_TOKENS))
        )

    @property
    def model_label(self) -> str:
        return ", reflecting with ".join(
            dict.fromkeys([self.model.label, self.reflection_model.label])
        )

    @property
    def stand_in(self) -> bool:
        return any(model.name == SCRIPTED for model, _ in self.sent)

    @property
    def budget(self) -> Budget:
        caps = self.config.budget
        uncapped = not (caps.max_rollouts or caps.max_cost or caps.max_time)
        rollouts = DEFAULT_ROLLOUTS if uncapped else caps.max_rollouts
        return Budget(rollouts, caps.candidates, caps.max_cost, caps.max_time)

    @property
    def control(self) -> Skill | None:
        """The starting skill with advice that would suit any repository."""
        if not self.config.control:
            return None
        advice = Edit(self.start.main_path, "append", self.generic_advice)
        return apply_edits(self.start, Proposal((advice,)))

    @property
    def arms(self) -> float:
        """What one test task takes of the budget, in rollouts."""
        versus = self.versus_share
        return (3 if self.config.control else 2) + (versus.weight if versus else 0)

    @property
    def environment(self) -> Environment | None:
        """None if no sandbox is needed."""
        return self.splits.train[0].workspace.environment

    @property
    def runs_commands(self) -> bool:
        return self.agent.runs_commands

    def about(self, blobs: Blobs) -> dict[str, Any]:
        """What else a resume needs from the run's header."""
        return {"target": self.target.stored(blobs), "hints": self.hints} if self.target else {}

    @property
    def sent(self) -> list[tuple[ModelSettings, str]]:
        read = "whatever the agent reads or runs" if self.runs_commands else "bugged files"
        taught = "training tasks' issues, attempts, test output and reference fixes"
        if self.config.objective != "score":
            taught += "; the repository's listing, docs, CI, and files that it asks for"
        if self.hints:
            taught += "; commands, errors and users' corrections from the transcripts, less secrets"
        tried = "the skill"
        if self.target and self.target.team.files:
            tried = (
                "the instructions files"
                if self.target.paths
                else "the skill and instructions files"
            )
        return [
            (self.model, f"{tried}, issue texts, and {read}"),
            (self.reflection_model, f"{tried}, and {taught}"),
            *([(self.versus, f"test tasks' issue texts, and {read}")] if self.versus else []),
        ]

    def scoring_by(self, model: ModelSettings, session: Session) -> Scoring:
        agent = agent_for(self.config.agent, model)
        agent = TargetedAgent(agent, self.target) if self.target else agent
        sandboxes = session.sandboxes(self.environment, agent.runs_commands)
        evaluate: Evaluator = AgentEvaluator(
            agent, session.model(model, self.config.agent), sandboxes
        )
        return Scoring(
            evaluate if self.config.objective == "score" else _blank_as_none(evaluate),
            digest_json([self.config.agent.identity, model.identity]),
            model.deterministic and not agent.runs_commands,
            sandboxes,
        )

    def scorings(self, session: Session) -> list[Scoring]:
        ours = self.scoring_by(self.model, session)
        return [_with_versus(ours, self.scoring_by(self.versus, session)) if self.versus else ours]

    def for_workers(self) -> "Experiment":
        """Without a repository's files, which each worker fetches with its first rollout."""
        task = self.splits.train[0]
        bare = replace(task, workspace=Workspace(environment=task.workspace.environment), fix={})
        return replace(self, splits=Splits((bare,), ())) if task.tests else self

    @cached_property
    def harness(self) -> HarnessLines | None:
        """The check on new lines, where the agent works in a sandbox that it could write about."""
        if not self.runs_commands:
            return None
        on_a_repository = self.splits.train[0].tests is not None
        words = [file.text for file in self.start.files.values()]
        if not on_a_repository:
            words += [task.prompt or "" for task in self.splits.train]
        return HarnessLines(words, rejects_commands=on_a_repository)

    def failing_commands(self, session: Session) -> dict[str, str]:
        """Return why each of the starting skill's commands cannot work here, for those that cannot.

        In a suite a command may be only something to tell the user, so there the attempts decide.
        """
        tasks = [task for task in (*self.splits.train, *self.splits.val) if task.tests]
        if not (tasks and self.runs_commands):
            return {}
        sandboxes = session.sandboxes(self.environment, isolation=True)
        causes = CommandProbe(self.start, tasks, sandboxes, self.config.workers).failures()
        for command, cause in causes.items():
            session.progress.say(f"Untestable, so its line stays: `{command}` {cause}.")
        return causes

    def search(self, session: Session) -> Search:
        config, reflector = self.config, self.reflection_model
        (scoring,) = session.scorings(self.scorings, self.for_workers().scorings)
        view = RepositoryView.of(self.splits, self.target.paths if self.target else ())
        model, policy = session.model(reflector), config.skill.policy
        return Search(
            self.start,
            self.splits,
            scoring,
            reflector_for(reflector, model, policy, view, self.target, self.hints, self.harness),
            optimizer_named(config.optimizer),
            self.budget,
            policy=config.skill.policy,
            control=self.control,
            versus=self.versus_share,
            seed=config.seed,
            workers=session.workers,
            max_outage=config.max_outage,
            try_models=session.try_models,
            harness=self.harness,
            find_failing_commands=cache(partial(self.failing_commands, session)),
        )


def _blank_as_none(evaluate: Evaluator) -> Evaluator:
    """Opening a skill costs a step even if it says nothing, so the true rival is having none."""

    def evaluate_fairly(skill: Skill, task: Task, repeat: int, meter: Meter) -> Outcome:
        blank = len(skill.files) == 1 and not body(skill).strip()
        return evaluate(BARE if blank else skill, task, repeat, meter)

    return evaluate_fairly


def _with_versus(ours: Scoring, theirs: Scoring) -> Scoring:
    def evaluate(skill: Skill, task: Task, repeat: int, meter: Meter) -> Outcome:
        return (theirs if skill == BARE else ours).evaluate(skill, task, repeat, meter)

    return replace(ours, evaluate=evaluate)


def starting_skill(config: Config) -> Skill:
    if config.skill.path:
        return load_for_trial(config.skill.path)
    project = (config.folder / config.repository.path).resolve().name
    stem = "-".join(re.findall("[a-z0-9]+", project.lower()))[:56].strip("-") or "repository"
    description = f"Explains the conventions of {project}. Use when fixing a bug in {project}."
    return empty_skill(
        config.skill.name or f"{stem}-fixer", config.skill.description or description
    )
