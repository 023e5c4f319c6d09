"""The population: lines of descent, each with its own estimate of every training task."""

from dataclasses import dataclass, field
from random import Random

import numpy as np
from numpy.typing import NDArray

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.evolve.optimizers.failures.odds import ScoreTally

Floats = NDArray[np.float64]

_MOST_LINEAGES = 6
_CLEARLY_CHEAPER = 0.1


@dataclass(eq=False)
class KeptEdit:
    """An edit that was kept, and the evidence for it."""

    before: Skill
    after: Skill
    task: int  # the training task that it was shown to fix
    with_it: ScoreTally
    without_it: ScoreTally
    also_fixed: list[int] = field(default_factory=list)
    others_tried: int = 0
    unbroken: int = 0
    broke: list[int] = field(default_factory=list)
    passed_gate: bool = False


class Lineage:
    """Scores are inherited across edits, which seldom touch most tasks, so few are paid twice."""

    def __init__(self, skill: Skill, tasks: int) -> None:
        self.skill = skill
        self.fork = skill  # the last skill that it had in common with the main lineage
        self.lessons: list[KeptEdit] = []
        self.totals: Floats = np.zeros(tasks)
        self.tries: Floats = np.zeros(tasks)
        self.tops: Floats = np.zeros(tasks)  # the highest score seen
        self.effort: Floats = np.zeros((tasks, 2))  # tokens and steps of the latest attempt
        self.worst: dict[int, Rollout] = {}  # for tasks with room to improve, an attempt to show
        self._measured_on: dict[int, str] = {}

    def branch(self) -> "Lineage":
        twin = Lineage(self.skill, 0)
        twin.lessons, twin.worst = list(self.lessons), dict(self.worst)
        twin.totals, twin.tries = self.totals.copy(), self.tries.copy()
        twin.tops, twin.effort = self.tops.copy(), self.effort.copy()
        twin._measured_on = dict(self._measured_on)
        return twin

    def tally(self, task: int) -> ScoreTally:
        return ScoreTally(float(self.totals[task]), float(self.tries[task]))

    def is_fresh(self, task: int, skill: Skill) -> bool:
        return self._measured_on.get(task) == skill.digest

    def record(self, task: int, rollout: Rollout, steady: bool) -> None:
        score, old = rollout.score, self.tally(task)
        if score is None:
            return
        self.effort[task] = rollout.usage.tokens, rollout.steps
        self.tops[task] = max(self.tops[task], score)
        inherited = self._measured_on.get(task) != rollout.skill
        if inherited and (steady or score - old.mean > 0.5):
            old = ScoreTally()  # an edit since then has changed this task
        self.set(task, old + ScoreTally.of(score), rollout.skill)
        if score < 1 and (inherited or task not in self.worst or score <= old.mean):
            self.worst[task] = rollout

    def set(self, task: int, tally: ScoreTally, measured_on: str) -> None:
        self.totals[task], self.tries[task] = tally.total, tally.tries
        self._measured_on[task] = measured_on
        if tally.total >= tally.tries:
            self.worst.pop(task, None)

    def means(self) -> Floats:
        """NaN where a task has not been tried."""
        means = np.full(len(self.tries), np.nan)
        np.divide(self.totals, self.tries, out=means, where=self.tries > 0)
        return means

    def lead_over(self, other: "Lineage") -> Floats:
        lead = self.means() - other.means()
        return np.where(np.isnan(lead), 0.0, lead)

    def outranks(self, other: "Lineage") -> bool:
        """Whether it fixes more tasks, or as many with fewer tokens and steps."""
        lead = float(self.lead_over(other).sum())
        if abs(lead) > TIE:
            return lead > 0
        both = (self.effort > 0) & (other.effort > 0)
        ratios = np.log(self.effort[both] / other.effort[both])
        return bool(ratios.sum() < -_CLEARLY_CHEAPER)


class Population:
    """The main lineage gathers what is learned. Others live while they are best on some task."""

    def __init__(self, main: Lineage, rng: Random) -> None:
        self.main = main
        self.others: list[Lineage] = []
        self._rng = rng

    def add(self, lineage: Lineage) -> None:
        self.others = [*self.others, lineage][1 - _MOST_LINEAGES :]

    def promote(self, lineage: Lineage) -> None:
        former, self.main = self.main, lineage
        self.others = [other for other in self.others if other is not lineage]
        former.fork = lineage.fork
        self.add(former)

    def pick_parent(self) -> Lineage:
        """From the per-task Pareto front, in proportion to the contested tasks that each leads.

        The main lineage is the one that ranks highest, and it wins the ties.
        """
        if not self.others:
            return self.main
        for other in self.others:
            if len(other.lessons) >= len(self.main.lessons) and other.outranks(self.main):
                self.promote(other)
        # Whether each lineage beats each other one on each task. An untried task is a tie.
        means = np.array([lineage.means() for lineage in (self.main, *self.others)])
        beats = means[:, None] - means[None, :] > TIE
        alive = np.flatnonzero(beats[1:, 0].any(axis=1))
        self.others = [self.others[index] for index in alive]
        kept = np.array([0, *(alive + 1)])
        beats = beats[kept][:, kept]
        # Tasks on which it beats some rival and none beats it.
        leads = (beats.any(axis=1) & ~beats.any(axis=0)).sum(axis=1)
        weights = [1 + int(beats[0].sum()), *leads[1:].tolist()]
        return self._rng.choices([self.main, *self.others], weights)[0]
