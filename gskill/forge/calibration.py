"""The writer of cases, and the attempts that show whether a case is worth keeping."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from gskill.config.models import required_model, second_model
from gskill.core.errors import BudgetExhausted
from gskill.core.model import Meter, Model
from gskill.core.rollout import Rollout
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.asking import asking
from gskill.engine.attempts import RolloutRunner, Scoring
from gskill.engine.details import details_of
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.experiment.setup import Setup
from gskill.experiment.workspaces import environment_for_cases, placed
from gskill.journal.journal import Journal
from gskill.llm.settings import ModelSettings
from gskill.runs.session import Session


@dataclass
class Calibrator:
    writer: ModelSettings
    model: Model  # the writer's
    dispatcher: Dispatcher
    scheduler: JobScheduler
    attempts: RolloutRunner
    environment: Environment | None
    rollouts_left: int | None

    def ask(
        self, signature: Any, inputs: dict[str, str], options: dict[str, Any]
    ) -> Job[dict[str, Any] | None]:
        from gskill.llm.programs import outputs_of, request_for

        request = request_for(signature, inputs, brief=self.writer.size.copies_preambles, **options)

        def outputs(meter: Meter) -> object:
            return to_jsonable_python(outputs_of(signature, self.model.ask(request, meter)))

        return asking(self.dispatcher, [request.messages, options, self.writer.identity], outputs)

    def without_skill(self, task: Task) -> Job[Rollout]:
        return self._attempt(Skill(), task)

    def with_skill(self, skill: Skill, task: Task) -> Job[tuple[Rollout, dict[str, Any]]]:
        """With the record of the attempt: its answer, and the result of each check."""
        rollout = yield from self._attempt(skill, task)
        return rollout, details_of(self.dispatcher.journal.blobs, rollout.details).get("record", {})

    def _attempt(self, skill: Skill, task: Task) -> Job[Rollout]:
        if self.rollouts_left is not None:
            if not self.rollouts_left:
                raise BudgetExhausted("The rollouts for calibration are used up.")
            self.rollouts_left -= 1
        task = placed(task, self.environment) if self.environment else task
        (rollout,) = yield from self.attempts.make([(skill, task)])
        return rollout


@contextmanager
def calibrating(
    setup: Setup, session: Session, journal: Journal, rollouts: int | None = None
) -> Iterator[Calibrator]:
    config = setup.config
    writer = second_model(config, config.reflection_model)
    # A small writer's checks come from the skill's text, and may be pytest judges.
    sandboxed = setup.runs_commands() or writer.size.stepwise
    environment = environment_for_cases(config) if sandboxed else None
    (scoring,) = session.scorings(partial(_scorings, setup, environment))
    with session.dispatching(journal) as dispatcher:
        parts = JobScheduler(dispatcher, session.workers), RolloutRunner(dispatcher, scoring)
        yield Calibrator(writer, session.model(writer), dispatcher, *parts, environment, rollouts)
        dispatcher.drain()


def _scorings(setup: Setup, environment: Environment | None, session: Session) -> list[Scoring]:
    return [setup.scoring(session, setup.arm(required_model(setup.config)), environment)]
