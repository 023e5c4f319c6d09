"""Race optimizers against each other over several seeds, on the same splits, agent and budget."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product

from gskill.core.errors import InputError
from gskill.core.model import Meter, Usage
from gskill.core.progress import Progress
from gskill.core.rollout import Evaluator, Outcome
from gskill.core.run import Optimizer
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.budget import Budget, check_workable
from gskill.engine.meter import UsageMeter
from gskill.evolve.evolution import Evolution
from gskill.evolve.optimizers.registry import optimizer_named
from gskill.evolve.own_tasks import begin_or_match, scoring_of, splits_of
from gskill.evolve.plan import make_forecast
from gskill.evolve.proposers.function import FunctionProposer
from gskill.evolve.report.comparison import (
    OptimizerRow,
    OptimizerRun,
    measured_trial,
    row_for,
    simulated_trial,
)
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.search.driver import Search, SearchFunction, run_search
from gskill.evolve.simulation.strong import StrongShape, StrongWorld
from gskill.evolve.simulation.weak import WeakShape, WeakWorld
from gskill.experiment.experiment import Experiment
from gskill.journal.journal import open_journal
from gskill.runs.history import record_look
from gskill.runs.session import SEARCH, Session

_ROLLOUTS_PER_PROPOSAL = 5


class SharedRollouts:
    """Serves one search's rollout to another, which is charged for it as if it had been run."""

    def __init__(self, evaluate: Evaluator) -> None:
        self._evaluate = evaluate
        self._known: dict[tuple[str, str, int], tuple[Outcome, Usage]] = {}

    def __call__(self, skill: Skill, task: Task, repeat: int, meter: Meter) -> Outcome:
        key = skill.digest, task.digest, repeat
        if key not in self._known:
            used = UsageMeter(meter)
            outcome = self._evaluate(skill, task, repeat, used)
            self._known[key] = (outcome, used.usage)
            return outcome
        outcome, usage = self._known[key]
        meter.reserve(usage.cost or 0.0)
        meter.settle(usage.cost or 0.0, usage)
        return outcome


def optimizer_names(listed: str) -> list[str]:
    """Return the distinct names in a list with commas, or raise InputError if one is unknown."""
    names = []
    for item in listed.split(","):
        name = item.strip()
        if name and name not in names:
            names.append(name)
    # An empty list is refused as an unknown name.
    for name in names or [listed]:
        optimizer_named(name)
    return names


def for_a_race(experiment: Experiment) -> Experiment:
    """Return the experiment with no rival model, and no cap on time.

    A rollout that another optimizer has made takes no time, so such a cap would be unfair.
    """
    untimed = experiment.config.budget.model_copy(update={"max_time": None})
    config = experiment.config.model_copy(update={"budget": untimed, "versus": None})
    return replace(experiment, config=config)


def compare_on_tasks(
    experiment: Experiment, optimizers: Mapping[str, str | Optimizer], seeds: int, session: Session
) -> list[OptimizerRow]:
    """Race the optimizers on a project's tasks, and return a row for each.

    `optimizers` maps each label to a function, or to the name of a built-in one. Each search has a
    run folder of its own in the session's, so the same call resumes.
    """
    names = list(optimizers)
    functions: dict[str, SearchFunction] = {}
    for name, given in optimizers.items():
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"{name!r} names a folder, so use only letters, digits and hyphens.")
        functions[name] = optimizer_named(given) if isinstance(given, str) else given
    config = experiment.config
    splits = experiment.splits
    folder = session.run_folder
    if not splits.test:
        raise InputError("There are no test tasks to compare on. Add tasks with `gskill tasks`.")
    evolution = Evolution(experiment).with_rules(session)
    common = replace(evolution.search(session), always_unseals=True)
    forecast = make_forecast(experiment)
    caches: dict[int, SharedRollouts] = {}
    about = {
        "model": evolution.model_label,
        "stand_in": evolution.stand_in,
        "priced": experiment.priced,
        "race": {"optimizers": list(names), "seeds": seeds},
    }

    def run_one(name: str, seed: int) -> OptimizerRun:
        search = replace(common, optimizer=functions[name], seed=config.seed + seed)
        # Seeds that shared noisy rollouts would not be independent.
        group = 0 if common.scoring.deterministic else seed
        shared = caches.setdefault(group, SharedRollouts(common.scoring.evaluate))
        if config.objective != "time":  # earlier seconds cannot be set against those of now
            search = replace(search, scoring=replace(common.scoring, evaluate=shared))
        with session.journal(SEARCH, folder / f"{name}-{search.seed}") as journal:
            begin_or_match(journal, search, name, config.objective, **about)
            evolution.begin_watching(session, journal)
            label = f"Search {name}-{search.seed}"
            session.follow(journal, forecast, label)
            run_search(search, journal, session.abort)
            session.progress.advance(label, 1, 1)  # A search may end before its budget does.
            if not evolution.stand_in:
                record_look(config.folder, f"compare-{folder.resolve().name}", splits.test)
            return measured_trial(SearchSummary(journal))

    rollouts = experiment.budget.max_rollouts
    return _race(names, seeds, run_one, rollouts, session.progress, simulated=False)


def compare_in_simulation(
    names: Sequence[str],
    seeds: int,
    rollouts: int,
    proposals: int | None,
    progress: Progress,
    shape: WeakShape | StrongShape = WeakShape(),  # noqa: B008  (it is frozen)
    first_seed: int = 0,
) -> list[OptimizerRow]:
    """Race the optimizers in simulated worlds, one for each seed, and return a row for each.

    The truth is known there, so no rollout is spent on a test split.
    """
    budget = Budget(rollouts, proposals or max(1, rollouts // _ROLLOUTS_PER_PROPOSAL))
    objective = "score" if isinstance(shape, WeakShape) else "cost"

    def run_one(name: str, index: int) -> OptimizerRun:
        seed = first_seed + index
        world = WeakWorld(shape, seed) if isinstance(shape, WeakShape) else StrongWorld(shape, seed)
        splits = splits_of(world.train, world.val, ())
        check_workable(budget, splits, arms=2)
        scoring = scoring_of(world.evaluate)
        proposer = FunctionProposer(world.propose)
        optimizer = optimizer_named(name)
        search = Search(world.start, splits, scoring, proposer, optimizer, budget, seed=seed)
        with open_journal(None) as journal:
            begin_or_match(journal, search, name, objective)
            run_search(search, journal)
            return simulated_trial(SearchSummary(journal), partial(_truth, world), f"world {seed}")

    return _race(names, seeds, run_one, rollouts, progress, simulated=True)


def shape_for(objective: str | None) -> WeakShape | StrongShape:
    """Return the shape of a weak agent's world for the score, or of a strong one's for cost."""
    if objective not in (None, "score", "cost"):
        raise InputError(f"A simulation takes --objective score or cost, not {objective!r}.")
    return StrongShape() if objective == "cost" else WeakShape()


def _truth(world: WeakWorld | StrongWorld, skill: Skill) -> tuple[float, float]:
    """Return the skill's true score and true cost. The weak world has no costs."""
    if isinstance(world, WeakWorld):
        return world.truth(skill), 0.0
    return world.truth(skill)


def _race(
    names: Sequence[str],
    seeds: int,
    run_one: Callable[[str, int], OptimizerRun],
    budget: int | None,
    progress: Progress,
    simulated: bool,
) -> list[OptimizerRow]:
    """Run every optimizer on each seed in turn, and return a row for each optimizer."""
    runs: dict[str, list[OptimizerRun]] = {name: [] for name in names}
    total = seeds * len(names)
    for done, (seed, name) in enumerate(product(range(seeds), names)):
        progress.advance("Comparing", done, total, f"{name}, seed {seed + 1} of {seeds}")
        runs[name].append(run_one(name, seed))
    progress.advance("Comparing", total, total)
    longest = budget or max(run.rollouts for run in chain.from_iterable(runs.values()))
    return [row_for(name, runs[name], longest, simulated) for name in names]
