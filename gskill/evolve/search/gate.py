"""The held-out gate: the only way to become the best."""

from collections.abc import Callable, Iterable, Sequence

from gskill.core.objective import Objective, PairedResult
from gskill.core.rollout import Rollout
from gskill.engine.jobs import Job


class Gate:
    """Scores incumbent and challenger on the same tasks, until the objective calls it settled."""

    def __init__(
        self,
        objective: Objective,
        tasks: Sequence[str],
        score_both: Callable[[str], Job[list[Rollout]] | None],
        decide: Callable[[bool, list[PairedResult]], bool],
        last_checks: Iterable[Job[None]] = (),
    ) -> None:
        self.passed: bool | None = None
        self._objective = objective
        self._to_start = list(reversed(tasks))
        self._planned = len(tasks)
        self._running = 0
        self._score_both = score_both
        self._decide = decide
        self._last_checks = iter(last_checks)  # run only for a challenger that is ahead
        self._checking = 0
        self._matches: list[PairedResult] = []

    @property
    def hopeless(self) -> bool:
        return self._objective.hopeless(self._matches)

    def next_job(self) -> Job[None] | None:
        if self._to_start and not self._settled():
            task = self._to_start.pop()
            if scoring := self._score_both(task):
                self._running += 1
                return self._add_match(task, scoring)
        self._to_start.clear()
        if not self._running and self.passed is None:
            wins = self._objective.wins(self._matches)
            if wins and (check := next(self._last_checks, None)):
                self._checking += 1
                return self._check(check)
            if not self._checking:
                self.passed = self._decide(wins, self._matches)
        return None

    def _check(self, check: Job[None]) -> Job[None]:
        yield from check
        self._checking -= 1

    def _settled(self) -> bool:
        to_come = len(self._to_start) + self._running
        return self._objective.settled(self._matches, self._planned, to_come)

    def _add_match(self, task: str, scoring: Job[list[Rollout]]) -> Job[None]:
        before, after = yield from scoring
        self._running -= 1
        if match := self._objective.match(before, after):
            self._matches.append(match._replace(task=task))
