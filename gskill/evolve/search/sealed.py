"""The sealed test split, which is scored once the search is over."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from random import Random

from gskill.core.errors import BudgetExhausted
from gskill.core.task import Task
from gskill.engine.budget import Budget
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.experiment.arm import Arm
from gskill.experiment.objective import Objective
from gskill.experiment.pairs import PairRunner
from gskill.journal import events


class SealedTest:
    """Runs the verdict's arms on the test tasks, and records that the split was seen."""

    def __init__(
        self,
        tasks: Sequence[Task],
        seed: int,
        dispatcher: Dispatcher,
        pairs: PairRunner,
        scheduler: JobScheduler,
        budget: Budget,
    ) -> None:
        self._tasks = Random(f"test {seed}").sample(tasks, len(tasks))
        self._dispatcher = dispatcher
        self._pairs = pairs
        self._scheduler = scheduler
        self._cap = budget.max_rollouts
        self._last_together: dict[str, list[Arm]] = {}  # By task.

    def score(
        self, named: Mapping[str, Arm], size: int | None, objective: Objective, rival: Arm | None
    ) -> None:
        """Score the arms on `size` tasks. With None the run ends, and the split stays sealed."""
        journal = self._dispatcher.journal
        leg = self._dispatcher.leg
        digests = {name: arm.on_trial.digest for name, arm in named.items()}
        if rival:
            digests["versus"] = rival.on_trial.digest
        scored: list[Task] = []
        if size is not None:
            journal.note(events.UnsealEvent, leg=leg, skills=digests)
            arms = list(dict.fromkeys(named.values()))
            # Beyond this leg's share, what an earlier leg has scored still counts.
            free = [task for task in self._tasks[size:] if not self._price(task, arms, objective)]
            tasks = self._tasks[:size] + free
            self._run([self._score(task, arms, objective, scored) for task in tasks])
        # The rival comes last, so that a dear model cannot use up what the verdict needs.
        if rival:
            self._run([self._score_rival(task, rival) for task in scored if not task.is_trigger])
        ids = sorted(task.id for task in scored)
        journal.note(events.FinishEvent, leg=leg, skills=digests, tasks=ids)

    def _run(self, jobs: Sequence[Job[None]]) -> None:
        with suppress(BudgetExhausted):
            self._scheduler.run_all(jobs)
        self._dispatcher.drain()

    def _may_reuse(self, task: Task, arms: list[Arm], objective: Objective) -> bool:
        """Return whether earlier attempts will do. Costs must have been paid at one time."""
        return not objective.counts_cost or self._last_together.get(task.id) == arms

    def _price(self, task: Task, arms: list[Arm], objective: Objective) -> int:
        return self._pairs.price(arms, task, self._may_reuse(task, arms, objective))

    def _affords(self, price: int) -> bool:
        if not price or self._cap is None:
            return True
        return self._dispatcher.spent("rollout") + price <= self._cap

    def _score(
        self, task: Task, arms: list[Arm], objective: Objective, scored: list[Task]
    ) -> Job[None]:
        if self._affords(self._price(task, arms, objective)):
            reuse = self._may_reuse(task, arms, objective)
            yield from self._pairs.run(arms, task, "verdict", reuse)
            self._last_together[task.id] = arms
            scored.append(task)

    def _score_rival(self, task: Task, rival: Arm) -> Job[None]:
        if self._affords(self._pairs.price([rival], task, reuse=True)):
            yield from self._pairs.run([rival], task, "versus", reuse=True)
