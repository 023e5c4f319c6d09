"""The models, sandboxes and journal that writing and calibrating cases take."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from gskill.config.settings import Config
from gskill.core.errors import BudgetExhausted, InputError
from gskill.core.model import Meter, Model
from gskill.core.progress import Progress
from gskill.core.rollout import Rollout
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.asking import asking
from gskill.engine.attempts import RolloutRunner
from gskill.engine.budget import Budget
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.engine.session import dispatching
from gskill.evaluate.evaluation import forget_unfinished
from gskill.evolve.experiment import reflection_model_of
from gskill.journal.journal import FORMAT, Journal
from gskill.llm.models import open_model
from gskill.runs.cases import CaseSetup, environment_for_cases, placed
from gskill.runs.sandboxes import opened

KIND = "forge"


@dataclass(frozen=True)
class Spent:
    rollouts: int = 0
    dollars: float = 0.0
    seconds: float = 0.0

    @classmethod
    def by(cls, journal: Journal) -> "Spent":
        dollars = sum(event["dollars"] for event in journal.of_kind("spend"))
        return cls(len(journal.of_kind("rollout")), dollars, journal.elapsed)

    def since(self, before: "Spent") -> "Spent":
        return Spent(
            *(a - b for a, b in zip(vars(self).values(), vars(before).values(), strict=True))
        )

    def taken_from(self, config: Config) -> Config:
        """The same config with the budget that is left, since all stages share one."""
        spent = {"max_rollouts": self.rollouts, "max_cost": self.dollars, "max_time": self.seconds}
        caps = {cap: getattr(config.budget, cap) for cap in spent}
        left = {cap: most - spent[cap] for cap, most in caps.items() if most is not None}
        for cap in (cap for cap, amount in left.items() if amount <= 0):
            raise InputError(f"--{cap.replace('_', '-')} is used up. Run again with a larger one.")
        return config.model_copy(update={"budget": config.budget.model_copy(update=left)})


class Sitting:
    def __init__(
        self, crew: CaseSetup, dispatcher: Dispatcher, parts: "_Parts", most: int | None
    ) -> None:
        self.scheduler = JobScheduler(dispatcher, crew.config.workers)
        self.writer = reflection_model_of(crew.config)
        self._dispatcher = dispatcher
        self._parts = parts
        self._rollouts_left = most

    def ask(
        self, signature: Any, inputs: dict[str, str], options: dict[str, Any]
    ) -> Job[dict[str, Any] | None]:
        from gskill.llm.programs import outputs_of, request_for

        request = request_for(signature, inputs, **options)

        def outputs(meter: Meter) -> object:
            return to_jsonable_python(outputs_of(signature, self._parts.writer.ask(request, meter)))

        question = [request.messages, options, self.writer.identity]
        return asking(self._dispatcher, question, outputs)

    def without_skill(self, task: Task) -> Job[Rollout]:
        if self._rollouts_left is not None:
            if not self._rollouts_left:
                raise BudgetExhausted("The rollouts for calibration are used up.")
            self._rollouts_left -= 1
        task = placed(task, self._parts.environment) if self._parts.environment else task
        (rollout,) = yield from self._parts.attempts.make([(Skill(), task)])
        return rollout


@dataclass(frozen=True)
class _Parts:
    writer: Model
    attempts: RolloutRunner
    environment: Environment | None


@contextmanager
def sitting(
    crew: CaseSetup, skill: Skill, journal: Journal, progress: Progress, rollouts: int | None = None
) -> Iterator[Sitting]:
    """A journal that was used before answers for nothing what it was asked before."""
    config, writer = crew.config, reflection_model_of(crew.config)
    if not journal.events:
        journal.append("start", format=FORMAT, kind=KIND)
    forget_unfinished(journal)
    before, caps = Spent.by(journal), config.budget
    budget = Budget(
        max_cost=caps.max_cost and caps.max_cost + before.dollars,
        max_time=caps.max_time and caps.max_time + before.seconds,
    )
    isolation = crew.settings.name != "one-call"
    # A small writer's checks come from the skill's text, and may be pytest judges.
    environment = environment_for_cases(config) if isolation or writer.is_small else None
    with ExitStack() as stack:
        sandboxes = stack.enter_context(opened(config, environment, isolation, progress))
        needed = dict.fromkeys([writer, crew.model, crew.judge])
        models = {model: stack.enter_context(open_model(model, progress)) for model in needed}
        dispatcher = stack.enter_context(
            dispatching(journal, budget, 0, config.workers, sandboxes.close)
        )
        attempts = RolloutRunner(dispatcher, crew.scoring(skill, models, sandboxes))
        yield Sitting(crew, dispatcher, _Parts(models[writer], attempts, environment), rollouts)
        dispatcher.drain()
