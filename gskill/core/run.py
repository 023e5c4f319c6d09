"""The Run, as an optimizer sees it."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Protocol

from gskill.core.rollout import Rollout
from gskill.core.skill import Skill


class Run(Protocol):
    """The only door to anything that costs. The test split cannot be reached through it.

    Asking for more than the budget has left ends the optimizer, and the run goes on to its verdict.
    """

    @property
    def best(self) -> Skill:
        """The starting skill, until a challenger passes the gate."""

    @property
    def train(self) -> Sequence[str]:
        """The ids of the training tasks."""

    @property
    def val(self) -> Sequence[str]:
        """The ids of the held-out tasks."""

    @property
    def rollouts_left(self) -> int:
        """What the search may still spend. The verdict's share is already set aside."""

    @property
    def proposals_left(self) -> int: ...

    def evaluate(self, skill: Skill, tasks: Sequence[str]) -> list[Rollout]:
        """One new attempt at each task."""

    def propose(self, parent: Skill, rollouts: Sequence[Rollout]) -> Skill | None:
        """An edited skill prompted by training rollouts, or None if no valid edit came."""

    def gate(self, challenger: Skill) -> bool:
        """Make `challenger` the best if it does strictly better on the same held-out tasks."""


Optimizer = Callable[[Run, Random], object]
