"""The held-out gate: the only way to become the best."""

from collections.abc import Callable, Iterable, Sequence

from gskill.core.rollout import Rollout
from gskill.core.stats import TIE, Pair, compare
from gskill.engine.jobs import Job

# A gate this small is never passed early, so that the rates it reports are of the whole split.
_SMALL_GATE = 12
# A challenger this many standard errors behind is not worth the rest of its gate.
_HOPELESS = 2.5


class Gate:
    """Scores incumbent and challenger on the same tasks, until the outcome is settled.

    A pass is settled only when no result on the remaining tasks could undo it. So stopping early
    never admits a challenger that the whole gate would have turned away.
    """

    def __init__(
        self,
        tasks: Sequence[str],
        score_both: Callable[[str], Job[list[Rollout]] | None],
        decide: Callable[[bool, list[Pair]], bool],
        last_checks: Iterable[Job[None]] = (),
    ) -> None:
        self.passed: bool | None = None
        self._to_start = list(reversed(tasks))
        self._planned = len(tasks)
        self._running = 0
        self._score_both = score_both
        self._decide = decide
        self._last_checks = iter(last_checks)  # run only for a challenger that is ahead
        self._checking = 0
        self._pairs: list[Pair] = []
        self._lead = self._spread = 0.0

    @property
    def hopeless(self) -> bool:
        return bool(self._lead < -_HOPELESS * self._spread**0.5)

    def next_job(self) -> Job[None] | None:
        if self._to_start and not self._settled():
            task = self._to_start.pop()
            if scoring := self._score_both(task):
                self._running += 1
                return self._add_pair(task, scoring)
        self._to_start.clear()
        if not self._running and self.passed is None:
            comparison = compare(self._pairs)
            higher = bool(comparison and comparison.higher and self._lead > TIE)
            if higher and (check := next(self._last_checks, None)):
                self._checking += 1
                return self._check(check)
            if not self._checking:
                self.passed = self._decide(higher, self._pairs)
        return None

    def _check(self, check: Job[None]) -> Job[None]:
        yield from check
        self._checking -= 1

    def _settled(self) -> bool:
        open_pairs = len(self._to_start) + self._running
        if self._lead > open_pairs + TIE:
            return self._planned > _SMALL_GATE
        return self._lead + open_pairs <= TIE or self.hopeless

    def _add_pair(self, task: str, scoring: Job[list[Rollout]]) -> Job[None]:
        before, after = yield from scoring
        self._running -= 1
        if before.score is not None and after.score is not None:
            self._pairs.append((task, before.score, after.score))
            self._lead += after.score - before.score
            self._spread += (after.score - before.score) ** 2
