"""The sealed test split, scored once the search is over."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from random import Random

from gskill.core.errors import BudgetExhausted
from gskill.core.objective import Objective
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.attempts import RolloutRunner
from gskill.engine.budget import Budget
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.journal import events

BARE = Skill()


class SealedTest:
    def __init__(
        self,
        tasks: Sequence[Task],
        seed: int,
        dispatcher: Dispatcher,
        attempts: RolloutRunner,
        scheduler: JobScheduler,
        budget: Budget,
    ) -> None:
        self._tasks = Random(f"test {seed}").sample(tasks, len(tasks))
        self._dispatcher = dispatcher
        self._attempts = attempts
        self._scheduler = scheduler
        self._cap = budget.max_rollouts
        self._together: dict[str, list[Skill]] = {}  # by task, the skills that last ran on it

    def score(
        self, arms: Mapping[str, Skill], size: int | None, objective: Objective, versus: bool
    ) -> None:
        """On `size` tasks. With None the run finishes, and the split stays sealed."""
        journal, leg = self._dispatcher.journal, self._dispatcher.leg
        digests = {arm: skill.digest for arm, skill in arms.items()}
        digests |= {"versus": BARE.digest} if versus else {}
        scored: list[Task] = []
        if size is not None:
            journal.note(events.UnsealEvent, leg=leg, skills=digests)
            skills = list(dict.fromkeys(arms.values()))
            # Beyond this leg's share, what an earlier leg has scored still counts.
            free = [t for t in self._tasks[size:] if not self._price(t, skills, objective)]
            tasks = enumerate(self._tasks[:size] + free)
            self._run([self._score(t, skills, turn, objective, scored) for turn, t in tasks])
        if versus:  # last, so that a dear model cannot use up what the verdict needs
            self._run([self._score_bare(task) for task in scored if not task.is_trigger])
        ids = sorted(task.id for task in scored)
        journal.note(events.FinishEvent, leg=leg, skills=digests, tasks=ids)

    def _run(self, jobs: Sequence[Job[None]]) -> None:
        with suppress(BudgetExhausted):
            self._scheduler.run_all(jobs)
        self._dispatcher.drain()

    def _may_reuse(self, task: Task, skills: list[Skill], objective: Objective) -> bool:
        """A score is paid for once, however many legs it stands in. Costs must be of one time."""
        return not objective.counts_cost or self._together.get(task.id) == skills

    def _price(self, task: Task, skills: list[Skill], objective: Objective) -> int:
        reuse = self._may_reuse(task, skills, objective)
        return sum(self._attempts.price(skill, task, reuse) for skill in skills)

    def _affords(self, price: int) -> bool:
        spent = self._dispatcher.spent("rollout")
        return not price or self._cap is None or spent + price <= self._cap

    def _score(
        self, task: Task, skills: list[Skill], turn: int, objective: Objective, scored: list[Task]
    ) -> Job[None]:
        if self._affords(self._price(task, skills, objective)):
            reuse = self._may_reuse(task, skills, objective)
            yield from self._attempts.in_turn(skills, task, turn * objective.counts_cost, reuse)
            self._together[task.id] = skills
            scored.append(task)

    def _score_bare(self, task: Task) -> Job[None]:
        if self._affords(self._attempts.price(BARE, task, reuse=True)):
            yield from self._attempts.make([(BARE, task)], reuse=True)
