"""Every arm on every task, one at a time, with each result given as soon as it is known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmarks.repair.arms import Attempt
from benchmarks.repair.grading import grade
from benchmarks.repair.scores import Result
from benchmarks.repair.tasks import Task
from gskill.core.errors import Fault, GskillError
from gskill.core.model import Meter, Model, Reply, Request
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.sandbox import Environment, Sandboxes
from gskill.core.text import one_line
from gskill.disk.trees import write_changes


class SharedModel:
    """Charges every arm to one meter, and keeps errors that an arm would pass off as a refusal."""

    def __init__(self, model: Model, meter: Meter) -> None:
        self._model, self._meter = model, meter
        self.error: GskillError | None = None

    def ask(self, request: Request, meter: Meter) -> Reply:
        try:
            return self._model.ask(request, self._meter)
        except GskillError as error:
            if not (isinstance(error, Fault) and error.policy.ends_attempt):
                self.error = error
            raise


@dataclass(frozen=True)
class Runner:
    model: SharedModel
    meter: Meter
    sandboxes: Sandboxes
    environment: Environment
    size: ModelSize = LARGE
    temperature: float = 0.7
    output: Path | None = None

    def results(self, tasks: Sequence[Task], arms: Sequence[str], runs: int) -> Iterator[Result]:
        for task in tasks:
            graded = cache(lambda skill, task=task: self._grade(task, skill))
            for run in range(1, runs + 1):
                attempt = Attempt(
                    *(task.skill, task.request, self.model, self.meter),
                    *(self.sandboxes, self.environment, self.size, run, self.temperature),
                )
                for arm in arms:
                    yield self._result(task, attempt, arm, graded)

    def _result(self, task: Task, attempt: Attempt, arm: str, graded: Callable) -> Result:
        blank = Result(task.package, task.state, arm, attempt.seed, None, unchanged=True)
        try:
            revised = attempt.revision(arm)
        except Fault as fault:
            self.model.error = None
            return _after(fault, blank, task)
        error, self.model.error = self.model.error, None
        if error:
            return _after(error, blank, task)
        if self.output:
            folder = self.output / task.name / arm / str(attempt.seed)
            folder.mkdir(parents=True)
            write_changes(folder, {**revised.files, **revised.set_aside.files})
        passed, note = graded(revised)
        return replace(blank, passed=passed, unchanged=revised == task.skill, note=note)

    def _grade(self, task: Task, skill) -> tuple[bool | None, str]:
        if task.checks is None:
            return None, "it has no checks here"
        found = grade(skill, task.checks, self.sandboxes, self.environment)
        return found.passed, " and ".join(name for name, ok in vars(found).items() if not ok)


def _after(error: GskillError, blank: Result, task: Task) -> Result:
    """As the table of failures says: the model's own doing fails, and an outage has no score."""
    if not isinstance(error, Fault) or error.policy.stops_run:
        raise error
    failed = error.policy.ends_attempt and task.checks
    return replace(blank, passed=False if failed else None, note=one_line(str(error), 120))
