"""Run arms side by side on one task. Every comparison in gskill goes through `PairRunner.run`."""

from collections.abc import Mapping, Sequence
from typing import Any

from gskill.core.effort import Unit
from gskill.core.rollout import Rollout
from gskill.core.task import Task
from gskill.engine.attempts import RolloutRunner, Scoring
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job
from gskill.experiment.arm import Arm
from gskill.journal import events


class PairRunner:
    """Makes pairs of attempts, in which neither side gains from going first or last.

    `scorings` says how the attempts are made and graded, for each of the arms' surroundings.
    """

    def __init__(
        self, dispatcher: Dispatcher, scorings: Mapping[Arm, Scoring], unit: Unit = "dollars"
    ) -> None:
        self.unit = unit
        self._journal = dispatcher.journal
        self._runners = {
            arm.surroundings: RolloutRunner(dispatcher, scoring, unit)
            for arm, scoring in scorings.items()
        }
        self._turns: dict[str, dict[str, int]] = {}  # By purpose, and then by task.

    def runner_for(self, arm: Arm) -> RolloutRunner:
        """Return what makes the arm's attempts, for those that are compared with nothing."""
        return self._runners[arm.surroundings]

    def price(self, arms: Sequence[Arm], task: Task, reuse: bool = False) -> int:
        """Return how many rollouts `run` would pay for."""
        return sum(self.runner_for(arm).price(arm.on_trial, task, reuse) for arm in arms)

    def run(
        self, arms: Sequence[Arm], task: Task, purpose: str, reuse: bool = False, **about: Any
    ) -> Job[list[Rollout]]:
        """Have each arm attempt the task, and return the attempts in the order of the arms.

        The attempts start together, and the arms take turns to start first. With `reuse`, an
        earlier attempt stands in for a new one, which is fair for scores and not for costs.
        `purpose` and `about` go into the journal's record of the pair.
        """
        first = self._next_turn(purpose, task) % len(arms)
        tickets = {}
        for place in (*range(first, len(arms)), *range(first)):
            arm = arms[place]
            tickets[place] = self.runner_for(arm).request(arm.on_trial, task, reuse)
        yield list(tickets.values())
        made = [self.runner_for(arm).result(tickets[place]) for place, arm in enumerate(arms)]
        if len(arms) > 1:
            attempts = [(rollout.skill, rollout.repeat) for rollout in made]
            self._journal.note(
                events.PairEvent, task=task.id, attempts=attempts, purpose=purpose, **about
            )
        return made

    def _next_turn(self, purpose: str, task: Task) -> int:
        """Return a number that moves on from one task to the next, and with each repeat of one."""
        turns = self._turns.setdefault(purpose, {})
        turn = turns.get(task.id, len(turns))
        turns[task.id] = turn + 1
        return turn
