"""Call the model that writes cases, and make the attempts that show which are worth keeping."""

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
    """Makes the paid calls of `forge`: questions to the writer, and attempts at its cases.

    The writer is the model that writes cases. The attempts are made by the config's main model.
    """

    writer: ModelSettings  # the writer's settings
    model: Model  # the client that calls the writer
    dispatcher: Dispatcher
    scheduler: JobScheduler
    attempts: RolloutRunner
    environment: Environment | None  # None if the cases need no sandbox
    rollouts_left: int | None  # None if calibration has no cap of its own

    def ask(
        self, signature: Any, inputs: dict[str, str], options: dict[str, Any]
    ) -> Job[dict[str, Any] | None]:
        """Ask the writer a question, and return its outputs by name, or None if the call failed.

        `signature` is a DSPy Signature, which holds the question and names its inputs and outputs.
        """
        from gskill.llm.programs import outputs_of, request_for

        # A model that would copy DSPy's description of the format into its answer gets a brief one.
        brief = self.writer.size.copies_preambles
        request = request_for(signature, inputs, brief=brief, **options)

        def outputs(meter: Meter) -> object:
            reply = self.model.ask(request, meter)
            return to_jsonable_python(outputs_of(signature, reply))

        # If the journal holds an answer under this key, it is reused and nothing is paid.
        cache_key = [request.messages, options, self.writer.identity]
        return asking(self.dispatcher, cache_key, outputs)

    def without_skill(self, task: Task) -> Job[Rollout]:
        """Attempt the task with no skill."""
        return self._attempt(Skill(), task)

    def with_skill(self, skill: Skill, task: Task) -> Job[tuple[Rollout, dict[str, Any]]]:
        """Attempt the task with the skill, and return the rollout and its record.

        The record holds the agent's answer and the result of each check.
        """
        rollout = yield from self._attempt(skill, task)
        details = details_of(self.dispatcher.journal.blobs, rollout.details)
        return rollout, details.get("record", {})

    def _attempt(self, skill: Skill, task: Task) -> Job[Rollout]:
        """Make one attempt, or raise BudgetExhausted if calibration has no rollout left."""
        if self.rollouts_left is not None:
            if not self.rollouts_left:
                raise BudgetExhausted("The rollouts for calibration are used up.")
            self.rollouts_left -= 1
        if self.environment:
            task = placed(task, self.environment)
        (rollout,) = yield from self.attempts.make([(skill, task)])
        return rollout


@contextmanager
def calibrating(
    setup: Setup, session: Session, journal: Journal, rollouts: int | None = None
) -> Iterator[Calibrator]:
    """Yield a Calibrator that records its work in the journal. `rollouts` caps its attempts."""
    config = setup.config
    writer = second_model(config, config.reflection_model)
    # `stepwise` marks a small model, which writes requests but no checks. The checks then come
    # from the skill's text and may be pytest judges, which need a sandbox.
    sandboxed = setup.runs_commands() or writer.size.stepwise
    environment = environment_for_cases(config) if sandboxed else None
    (scoring,) = session.scorings(partial(_scorings, setup, environment))
    with session.dispatching(journal) as dispatcher:
        scheduler = JobScheduler(dispatcher, session.workers)
        attempts = RolloutRunner(dispatcher, scoring)
        yield Calibrator(
            writer=writer,
            model=session.model(writer),
            dispatcher=dispatcher,
            scheduler=scheduler,
            attempts=attempts,
            environment=environment,
            rollouts_left=rollouts,
        )
        dispatcher.drain()


def _scorings(setup: Setup, environment: Environment | None, session: Session) -> list[Scoring]:
    """Return how the main model's attempts are made and graded, as a list of one."""
    arm = setup.arm(required_model(setup.config))
    return [setup.scoring(session, arm, environment)]
