"""Foresee what a command's attempts will cost. Every command that makes attempts plans with this.

A forecast goes by the project's earlier attempts where there are any, and else by `runs/prior.py`.
While the run goes on, `report/progress.py` revises it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from gskill.agents.settings import AgentSettings
from gskill.config.models import second_model
from gskill.config.settings import Config
from gskill.core.cases import RubricCheck
from gskill.core.digest import digest_json
from gskill.core.estimate import Estimate, next_attempt, noise_in
from gskill.core.model import Usage
from gskill.core.rollout import Agent
from gskill.core.task import Task
from gskill.engine.budget import Budget
from gskill.llm.catalog import prices_of
from gskill.llm.settings import ModelSettings
from gskill.report.words import count, dollars
from gskill.runs import prior
from gskill.runs.costs import earlier_costs

JUDGEMENT = Usage(input_tokens=1200, output_tokens=100)
_TASKS_SAMPLED = 50
_LEAST_NOISE = 0.01  # A model that repeats itself shows none at all.


@dataclass(frozen=True)
class Solver:
    """Who attempts the tasks."""

    agent: Agent
    settings: AgentSettings
    model: ModelSettings
    reads: int = 0  # These are the tokens of the skill or instructions in its prompt.


@dataclass(frozen=True)
class AttemptCost:
    """What one attempt of some kind is expected to cost, and on what grounds."""

    each: Estimate | None  # It is None if a model has no known price.
    key: str = ""  # Attempts of this kind are remembered under it.
    earlier: int = 0  # So many of the project's attempts are behind `each`.
    noise: float | None = None  # This is how those vary at one task, if they tell.


@dataclass(frozen=True)
class Batch:
    """So many attempts of one kind. In an evaluation, `name` is their layer and model."""

    cost: AttemptCost
    rollouts: int
    name: str = ""


@dataclass(frozen=True)
class Forecast:
    """What a run will cost if it makes all the attempts that its caps allow."""

    batches: Sequence[Batch]
    max_cost: float | None = None
    beside_each: Estimate | None = field(default_factory=Estimate)  # A reflector's share is here.
    once: Estimate | None = field(default_factory=Estimate)
    runs: int = 1  # A comparison makes several runs, each under the caps.
    # The smallest saving that the run can prove, and the noise for which that holds.
    provable: tuple[float, float] | None = None

    @property
    def rollouts(self) -> int:
        return sum(batch.rollouts for batch in self.batches)

    @property
    def uncapped(self) -> Estimate | None:
        """The cost of one run, if there were no cap on dollars."""
        parts = [(batch.cost.each, batch.rollouts) for batch in self.batches]
        return total_of([*parts, (self.beside_each, self.rollouts), (self.once, 1)])

    @property
    def total(self) -> Estimate | None:
        uncapped = self.uncapped
        return None if uncapped is None else uncapped.at_most(self.max_cost) * self.runs

    @property
    def likely_cost(self) -> float | None:
        total = self.total
        return None if total is None else total.likely

    @property
    def likely_rollouts(self) -> int:
        """How many of one run's rollouts the cap on dollars is likely to pay for."""
        uncapped = self.uncapped
        if uncapped is None or not self.max_cost or uncapped.likely <= self.max_cost:
            return self.rollouts
        return int(self.rollouts * self.max_cost / uncapped.likely)

    @property
    def earlier(self) -> int:
        """How many of the project's attempts the forecast goes by."""
        by_key = {batch.cost.key: batch.cost.earlier for batch in self.batches}
        return sum(by_key.values())

    @property
    def basis(self) -> str:
        """The forecast's grounds, in words for a plan."""
        if self.earlier:
            return f"{count(self.earlier, 'earlier attempt')} in this project"
        return "typical attempts, as this project has none yet with this agent and model"

    def noise_or(self, usual: float) -> float:
        """Return how attempts at one task vary in cost: as they did here before, or as usual."""
        measured = self.batches[0].cost.noise
        return usual if measured is None else max(measured, _LEAST_NOISE)

    def twice_the_budget(self, budget: Budget) -> str:
        """Return the flags that double the caps on rollouts and dollars, with the likely cost.

        Return nothing if there is no such cap.
        """
        flags = []
        if budget.max_rollouts:
            flags.append(f"--max-rollouts {2 * budget.max_rollouts}")
        if budget.max_cost:
            flags.append(f"--max-cost {2 * budget.max_cost:g}")
        if budget.max_rollouts and self.likely_cost:
            flags.append(f"(about {dollars(2 * self.likely_cost)})")
        return " ".join(flags)

    def as_fields(self) -> dict[str, Any]:
        """Return the fields of a journal's "plan" event."""
        batches = []
        for batch in self.batches:
            each = _listed(batch.cost.each)
            batches.append({"name": batch.name, "rollouts": batch.rollouts, "each": each})
        return {
            "batches": batches,
            "beside_each": _listed(self.beside_each),
            "provable": self.provable and list(self.provable),
        }


def attempt_cost(
    config: Config,
    solver: Solver,
    tasks: Sequence[Task],
    suite: str = "",
    judge: ModelSettings | None = None,
) -> AttemptCost:
    """Estimate one attempt at these tasks, with its judging.

    `suite` names the skill whose cases they are, and is empty for the project's own tasks.
    """
    model = solver.model
    prices = prices_of(model)
    if prices is None:
        return AttemptCost(None)
    are_triggers = all(task.is_trigger for task in tasks)
    who = [solver.settings.name, model.name, model.reasoning_effort, prices.model_dump()]
    key = digest_json([who, suite, are_triggers])
    if earlier := earlier_costs(config.folder, key):
        return AttemptCost(next_attempt(earlier), key, len(earlier), noise_in(earlier))

    sample = tasks[:_TASKS_SAMPLED]
    parts = [(_typical(solver, task), 1 / len(sample)) for task in sample]
    rubrics = sum(isinstance(check, RubricCheck) for task in tasks for check in task.checks)
    if rubrics:
        judge = judge or second_model(config, config.judge_model)
        parts.append((prior.one_call(judge, JUDGEMENT), rubrics / len(tasks)))
    return AttemptCost(total_of(parts), key)


def total_of(parts: Iterable[tuple[Estimate | None, float]]) -> Estimate | None:
    """Add up so many of each estimate. Return None if one that is needed is unknown."""
    total = Estimate()
    for estimate, times in parts:
        if not times:
            continue
        if estimate is None:
            return None
        total += estimate * times
    return total


def _typical(solver: Solver, task: Task) -> Estimate | None:
    first_call = solver.agent.likely_usage(task) + Usage(solver.reads)
    if solver.agent.runs_commands:
        return prior.conversation(solver.model, solver.settings, first_call.input_tokens)
    return prior.one_call(solver.model, first_call)


def _listed(estimate: Estimate | None) -> list[float] | None:
    return None if estimate is None else list(astuple(estimate))
