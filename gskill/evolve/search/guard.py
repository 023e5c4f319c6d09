"""The gate's second condition on a suite: a case that the starting skill passes must still pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gskill.core.errors import BudgetExhausted
from gskill.core.measures import TIE
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.attempts import RolloutRunner
from gskill.engine.jobs import Job

# With fewer, chance alone would turn away most good challengers of an agent that varies.
_FAILURES, _PASSES = 3, 2


def rollouts_to_guard(train: int, val: int) -> int:
    """Both skills on each training case, and room to confirm. The gate has scored the held-out."""
    return 2 * train + min(val, _FAILURES + _PASSES)


@dataclass
class Regressions:
    broken: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RegressionGuard:
    start: Skill
    tasks: Sequence[Task]  # the most important first, since the rollouts may run out
    attempts: RolloutRunner
    rollouts_left: Callable[[], int]

    def check(self, challenger: Skill, task: Task, findings: Regressions) -> Job[None]:
        trials = [(challenger, False, True), (self.start, True, True)]
        if not self.attempts.price(self.start, task, reuse=True):
            trials.reverse()  # what is known already may settle it for nothing
        if not self.attempts.deterministic:
            trials += [(challenger, False, False)] * (_FAILURES - 1)
            trials += [(self.start, True, False)] * (_PASSES - 1)
        for skill, should_pass, reuse in trials:
            score = yield from self._score(skill, task, reuse)
            if score is None:
                findings.unchecked.append(task.id)
            if score is None or (score >= 1 - TIE) != should_pass:
                return
        findings.broken.append(task.id)

    def _score(self, skill: Skill, task: Task, reuse: bool) -> Job[float | None]:
        if self.attempts.price(skill, task, reuse) > self.rollouts_left():
            return None
        try:
            (rollout,) = yield from self.attempts.make([(skill, task)], reuse)
        except BudgetExhausted:
            return None
        return rollout.score
