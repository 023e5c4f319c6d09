"""A whole search: the optimizer, then the sealed test split. Resuming is running it again."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from statistics import fmean
from typing import Any

from gskill.core.errors import BudgetExhausted
from gskill.core.evidence import Proposer
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.core.tree import store_files
from gskill.engine.attempts import Attempts, Scoring
from gskill.engine.budget import MAX_OUTAGE, Budget, test_tasks_within
from gskill.engine.candidates import Candidates
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, Scheduler
from gskill.engine.run import SearchRun
from gskill.engine.scripts import ScriptAudit
from gskill.engine.session import dispatching
from gskill.journal.journal import FORMAT, Journal
from gskill.skills.leaks import LeakAudit
from gskill.skills.validate import EditPolicy, Validator

SearchFunction = Callable[[SearchRun, Random], object]

_OPENING_TASKS = 12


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
    opening: bool = False  # measure the starting skill on a few training tasks first
    guarded: Sequence[Task] = ()  # those of them that the start passes must still pass
    seed: int = 0
    workers: int = 1
    max_outage: float = MAX_OUTAGE


def begin(journal: Journal, start: Skill, splits: Splits, workers: int, **about: Any) -> None:
    """Write a new run's first event. `about` is whatever its workflow needs to resume it."""
    journal.append(
        "start",
        format=FORMAT,
        skill=store_files(start.files, journal.blobs),
        evals=store_files(start.set_aside.files, journal.blobs),
        folder_name=start.folder_name,
        splits={name: [task.id for task in tasks] for name, tasks in vars(splits).items()},
        # A search's path depends on how much it does at once, so a resume keeps this width.
        width=workers,
        **about,
    )


def run_search(search: Search, journal: Journal, abort: Callable[[], None] = lambda: None) -> None:
    with dispatching(
        journal, search.budget, len(list(search.splits)), search.workers, abort, search.max_outage
    ) as dispatcher:
        _Legs(search, dispatcher).run()


class _Legs:
    """A leg is a search and its verdict. Extending a finished run adds one: a second look."""

    def __init__(self, search: Search, dispatcher: Dispatcher) -> None:
        journal, splits = dispatcher.journal, search.splits
        self._search = search
        self._dispatcher = dispatcher
        self._attempts = Attempts(dispatcher, search.scoring)
        self._scheduler = Scheduler(dispatcher, journal.events[0]["width"])
        self._sealed = Random(f"test {search.seed}").sample(splits.test, len(splits.test))
        self._arms = 3 if search.control else 2
        self._spent_before = 0
        audit = LeakAudit(task for _, task in splits)
        workspace = splits.train[0].workspace
        scripts = ScriptAudit(search.start, search.scoring.sandboxes, workspace, journal)
        validator = Validator(search.start, search.policy, [audit, scripts])
        self._run = SearchRun(
            start=search.start,
            train=splits.train,
            val=splits.val,
            dispatcher=dispatcher,
            scheduler=self._scheduler,
            attempts=self._attempts,
            candidates=Candidates(search.start, validator, journal),
            proposer=search.proposer,
            held_for_verdict=lambda: self._arms * self._test_size(),
            seed=search.seed,
            guarded=search.guarded,
        )

    def run(self) -> None:
        dispatcher = self._dispatcher
        while dispatcher.open_leg():
            with suppress(BudgetExhausted):
                if self._search.opening and dispatcher.leg == 1:
                    self._measure_start()
                self._search.optimizer(self._run, Random(f"{self._search.seed} {dispatcher.leg}"))
            dispatcher.searching = False
            dispatcher.drain()
            self._score_sealed()
            self._spent_before = dispatcher.spent("rollout")

    def _measure_start(self) -> None:
        run = self._run
        size = min(len(run.train), _OPENING_TASKS, run.rollouts_left // 6)
        tasks = Random(f"opening {self._search.seed}").sample(run.train, size)
        run.opening = run.evaluate(run.best, tasks)
        if scores := [rollout.score for rollout in run.opening if rollout.score is not None]:
            run.note("opening", tasks=len(scores), score=fmean(scores))

    def _test_size(self) -> int:
        rollouts = self._dispatcher.allowance.rollouts - self._spent_before
        return test_tasks_within(rollouts, self._search.splits, self._arms)

    def _score_sealed(self) -> None:
        search, dispatcher = self._search, self._dispatcher
        arms = {"baseline": search.start, "best": self._run.best}
        if search.control:
            store_files(search.control.files, dispatcher.journal.blobs)
            arms["control"] = search.control
        digests = {arm: skill.digest for arm, skill in arms.items()}
        dispatcher.journal.note("unseal", leg=dispatcher.leg, skills=digests)
        scored: list[str] = []
        size = self._test_size()
        # Beyond this leg's share, what an earlier leg has scored still counts.
        tasks = self._sealed[:size] + [t for t in self._sealed[size:] if not self._price(t, arms)]
        jobs = (self._score(task, arms, scored) for task in tasks)
        with suppress(BudgetExhausted):
            self._scheduler.run_all(jobs)
        dispatcher.drain()
        dispatcher.journal.note("finish", leg=dispatcher.leg, skills=digests, tasks=sorted(scored))

    def _price(self, task: Task, arms: Mapping[str, Skill]) -> int:
        """A skill is scored on a test task once, however many arms or legs it stands in."""
        return sum(self._attempts.price(skill, task, reuse=True) for skill in set(arms.values()))

    def _score(self, task: Task, arms: Mapping[str, Skill], scored: list[str]) -> Job[None]:
        price, cap = self._price(task, arms), self._search.budget.max_rollouts
        if not price or cap is None or self._dispatcher.spent("rollout") + price <= cap:
            skills = dict.fromkeys(arms.values())
            yield from self._attempts.make([(skill, task) for skill in skills], reuse=True)
            scored.append(task.id)
