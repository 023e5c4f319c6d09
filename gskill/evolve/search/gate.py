"""The held-out gate, which is the only way to become the best skill."""

from collections.abc import Callable, Iterable, Sequence

from gskill.core.rollout import Rollout
from gskill.engine.jobs import Job
from gskill.experiment.objective import Objective
from gskill.experiment.results import PairedResult


class Gate:
    """Asks for pairs of the best skill and its challenger, until the objective calls it settled.

    `start_pair` returns None when the budget cannot pay for one more. `decide` is told whether the
    challenger won, and has the last word. `last_checks` run only for a challenger that is ahead.
    """

    def __init__(
        self,
        objective: Objective,
        tasks: Sequence[str],
        start_pair: Callable[[str], Job[list[Rollout]] | None],
        decide: Callable[[bool, list[PairedResult]], bool],
        last_checks: Iterable[Job[None]] = (),
    ) -> None:
        self.passed: bool | None = None
        self._objective = objective
        self._to_start = list(reversed(tasks))
        self._planned = len(tasks)
        self._running = 0
        self._start_pair = start_pair
        self._decide = decide
        self._last_checks = iter(last_checks)
        self._checking = 0
        self._pairs: list[PairedResult] = []

    @property
    def hopeless(self) -> bool:
        return self._objective.hopeless(self._pairs)

    def next_job(self) -> Job[None] | None:
        """Return more work for the scheduler, or None if there is none for now."""
        if self._to_start and not self._is_settled():
            task = self._to_start.pop()
            if attempts := self._start_pair(task):
                self._running += 1
                return self._add_pair(task, attempts)
        self._to_start.clear()
        if self._running or self.passed is not None:
            return None
        wins = self._objective.wins(self._pairs)
        if wins and (check := next(self._last_checks, None)):
            self._checking += 1
            return self._check(check)
        if not self._checking:
            self.passed = self._decide(wins, self._pairs)
        return None

    def _check(self, check: Job[None]) -> Job[None]:
        yield from check
        self._checking -= 1

    def _is_settled(self) -> bool:
        to_come = len(self._to_start) + self._running
        return self._objective.settled(self._pairs, self._planned, to_come)

    def _add_pair(self, task: str, attempts: Job[list[Rollout]]) -> Job[None]:
        before, after = yield from attempts
        self._running -= 1
        if pair := self._objective.pair(before, after):
            self._pairs.append(pair._replace(task=task))
