"""A whole search: the optimizer, then the sealed test split. Resuming is running it again."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from statistics import fmean
from typing import Any

from gskill.core.effort import Unit
from gskill.core.errors import BudgetExhausted, InputError
from gskill.core.evidence import Proposer
from gskill.core.model import Meter
from gskill.core.objective import objective_for
from gskill.core.skill import Skill
from gskill.core.stats import NEARLY_ALL
from gskill.core.task import Splits, Task
from gskill.core.tree import store_files
from gskill.engine import budget as shares
from gskill.engine.attempts import RolloutRunner, Scoring
from gskill.engine.budget import MAX_OUTAGE, Budget
from gskill.engine.candidates import Candidates
from gskill.engine.dispatch import Dispatcher, dispatching
from gskill.engine.jobs import Job, JobScheduler
from gskill.engine.meter import BudgetMeter
from gskill.evolve.search.run import SearchRun
from gskill.evolve.search.script_audit import ScriptAudit
from gskill.evolve.search.sealed import SealedTest
from gskill.journal import events
from gskill.journal.journal import FORMAT, Journal
from gskill.skills.answers import HeldOutAnswers
from gskill.skills.leaks import LeakAudit
from gskill.skills.validate import EditPolicy, Validator
from gskill.untestable.harness import HarnessLines
from gskill.untestable.ledger import UntestableCommands

SearchFunction = Callable[[SearchRun, Random], object]


@dataclass(frozen=True)
class Versus:
    """Another model, to which the scoring gives the attempts that have no skill at all."""

    weight: float = 1  # of one such attempt in the budget, in rollouts
    largest_call: float = 0  # the dollars that one of its calls may need to have held


@dataclass(frozen=True)
class Search:
    start: Skill
    splits: Splits
    scoring: Scoring
    proposer: Proposer
    optimizer: SearchFunction
    budget: Budget
    policy: EditPolicy = field(default_factory=EditPolicy)
    control: Skill | None = None  # also scored on the test split, for comparison
    versus: Versus | None = None
    opening: bool = False  # measure the starting skill first, as any objective but `score` does
    always_unseals: bool = False  # score the test split even where there is nothing to confirm
    guarded: Sequence[Task] = ()  # those of them that the start passes must still pass
    seed: int = 0
    workers: int = 1
    max_outage: float = MAX_OUTAGE
    try_models: Callable[[Meter], None] = lambda meter: None
    harness: HarnessLines | None = None
    find_failing_commands: Callable[[], dict[str, str]] = dict


def begin(
    journal: Journal,
    start: Skill,
    splits: Splits,
    workers: int,
    objective: str = "score",
    priced: bool = True,
    **about: Any,
) -> None:
    """Write a new run's first event. `about` is whatever its workflow needs to resume it."""
    if start.beside.files:
        about["beside"] = store_files(start.beside.files, journal.blobs)
    journal.append(
        events.SearchStartEvent,
        format=FORMAT,
        skill=store_files(start.files, journal.blobs),
        evals=store_files(start.set_aside.files, journal.blobs),
        folder_name=start.folder_name,
        splits={name: [task.id for task in tasks] for name, tasks in vars(splits).items()},
        # A search's path depends on how much it does at once, so a resume keeps this width.
        width=workers,
        objective=objective,
        unit=unit_for(objective, priced),
        **about,
    )


def unit_for(objective: str, priced: bool) -> Unit:
    return "seconds" if objective == "time" else "dollars" if priced else "tokens"


def run_search(search: Search, journal: Journal, abort: Callable[[], None] = lambda: None) -> None:
    meter, tasks = BudgetMeter(journal, search.budget, search.max_outage), len(list(search.splits))
    with dispatching(journal, meter, tasks, search.workers, abort, search.try_models) as dispatcher:
        _SearchDriver(search, dispatcher).run()


def _probed(search: Search, journal: Journal) -> dict[str, str]:
    """Return the commands that cannot work. They are tried once, before the first rollout."""
    for event in journal.of_kind(events.UntestableEvent):
        if not event["from_attempts"]:
            return event["commands"]
    if journal.of_kind(events.RolloutEvent):
        return {}
    causes = search.find_failing_commands()
    if causes:
        journal.append(events.UntestableEvent, commands=causes, from_attempts=False)
    return causes


class _SearchDriver:
    """A leg is a search and its verdict. Extending a finished run adds one: a second look."""

    def __init__(self, search: Search, dispatcher: Dispatcher) -> None:
        journal, splits = dispatcher.journal, search.splits
        header = journal.events[0]
        self._search = search
        self._dispatcher = dispatcher
        self._asked: str = header.get("objective", "score")
        # A run that names no objective must replay as it was made: to the end of its budget, of
        # which the verdict takes up to half.
        self._is_sized = "objective" in header
        self._attempts = RolloutRunner(dispatcher, search.scoring, header.get("unit", "dollars"))
        scheduler = JobScheduler(dispatcher, header["width"])
        self._sealed = SealedTest(
            splits.test, search.seed, dispatcher, self._attempts, scheduler, search.budget
        )
        self._arms = (3 if search.control else 2) + (search.versus.weight if search.versus else 0)
        dispatcher.allowance.largest_call = search.versus.largest_call if search.versus else 0
        self._spent_before = 0
        answers = HeldOutAnswers(splits)
        workspace = splits.train[0].workspace
        checks: list[Callable[[Skill, Skill], None]] = [LeakAudit(task for _, task in splits)]
        checks += [answers] * (self._asked != "score")  # only then is the repository shown
        checks.append(ScriptAudit(search.start, search.scoring.sandboxes, workspace, journal))
        untestable = UntestableCommands(search.start, _probed(search, journal))
        checks.append(untestable)
        if search.harness:
            checks.append(search.harness)
        validator = Validator(search.start, search.policy, checks)
        self._run = SearchRun(
            start=search.start,
            train=splits.train,
            val=splits.val,
            dispatcher=dispatcher,
            scheduler=scheduler,
            attempts=self._attempts,
            candidates=Candidates(search.start, validator, journal),
            proposer=search.proposer,
            held_for_verdict=lambda: math.ceil(self._arms * self._test_size()),
            seed=search.seed,
            guarded=search.guarded,
            censor=answers.hidden_from,
            minds_the_budget=self._is_sized,
            untestable=untestable,
        )

    def run(self) -> None:
        dispatcher, run = self._dispatcher, self._run
        self._take_objective()
        while dispatcher.open_leg():
            proposals, run.saturated = dispatcher.spent("proposal"), False
            with suppress(BudgetExhausted):
                if dispatcher.leg == 1 and (self._search.opening or self._asked != "score"):
                    self._measure_start()
                self._search.optimizer(run, Random(f"{self._search.seed} {dispatcher.leg}"))
            dispatcher.searching = False
            dispatcher.drain()
            proposed = dispatcher.spent("proposal") > proposals
            stuck = self._is_sized and run.best == run.start and self._explain(proposed)
            self._score_sealed(stuck)
            self._spent_before = dispatcher.spent("rollout")

    def _take_objective(self) -> None:
        self._run.objective = objective_for(self._asked, self._run.opening)
        self._attempts.needs_cost = self._run.objective.name == "cost"

    def _measure_start(self) -> None:
        run = self._run
        pool = run.train if self._asked == "score" else run.costed_tasks
        size = shares.opening_tasks(run.rollouts_left, len(pool))
        tasks = Random(f"opening {self._search.seed}").sample(pool, size)

        def attempt(task: str) -> Job[None]:
            run.opening.extend((yield from run.evaluating(run.best, [task])))

        def fits(started: int) -> bool:
            """What dollars or time will buy is known only once some rollouts are in."""
            return started < max(1, shares.opening_tasks(started + run.rollouts_left, len(pool)))

        if self._is_sized:
            run.scheduler.run_all(attempt(task) for n, task in enumerate(tasks) if fits(n))
        else:
            run.opening = run.evaluate(run.best, tasks)
        self._take_objective()
        if not (scored := [rollout for rollout in run.opening if rollout.score is not None]):
            return
        chosen: events.Json = {"objective": run.objective.name} if self._is_sized else {}
        score = fmean(rollout.score or 0 for rollout in scored)
        run.note(events.OpeningEvent, tasks=len(scored), score=score, **chosen)
        if run.objective.counts_cost and all(rollout.cost is None for rollout in scored):
            raise InputError(
                "The model's replies do not say how many tokens they used, so cost cannot be "
                "measured. Start a run with --objective time, or use another server."
            )

    def _explain(self, proposed: bool) -> bool:
        """Whether a search that ended with nothing was saturated, or short of budget."""
        run, splits, dispatcher = self._run, self._search.splits, self._dispatcher
        counts_cost, allowed = run.objective.counts_cost, dispatcher.allowance.rollouts
        scores = run.training_scores
        if not (proposed or counts_cost) and scores and fmean(scores) >= NEARLY_ALL:
            run.saturated = True
        if run.saturated:
            run.note(events.SaturatedEvent, leg=run.leg, attempts=len(scores), score=fmean(scores))
            return True
        needed = shares.rollouts_for_a_few_edits(splits, self._arms, counts_cost)
        short = run.rollouts_left <= allowed / 2 and (allowed < needed or not proposed)
        if not short or run.wrapping_up or run.gates:
            return False
        needed = max(needed, 2 * allowed)
        run.note(events.ShortBudgetEvent, leg=run.leg, allowed=allowed, needed=needed)
        return True

    def _test_size(self) -> int:
        rollouts = self._dispatcher.allowance.rollouts - self._spent_before
        share = shares.VERDICT_SHARE if self._is_sized else 0.5
        return shares.test_tasks_within(rollouts, self._search.splits, self._arms, share)

    def _score_sealed(self, stuck: bool) -> None:
        search, run = self._search, self._run
        arms = {"baseline": search.start, "best": run.best}
        if search.control:
            store_files(search.control.files, self._dispatcher.journal.blobs)
            arms["control"] = search.control
        asked_for = search.control or search.versus or search.always_unseals
        # With nothing to confirm, the test split stays unseen and its share unspent.
        futile = run.best == search.start and (stuck or run.objective.counts_cost)
        size = self._test_size() if asked_for or not futile else None
        self._sealed.score(arms, size, run.objective, versus=bool(search.versus))
