"""Keep the search's lines of descent, each with its own estimate of every training task."""

from dataclasses import dataclass, field
from random import Random

import numpy as np
from numpy.typing import NDArray

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.evolve.optimizers.failures.odds import ScoreTally

Floats = NDArray[np.float64]

_MOST_SIDE_LINEAGES = 5
_CLEARLY_CHEAPER = 0.1  # This is a sum of logarithms of ratios, so about 10%.
_RISE_THAT_SHOWS_A_CHANGE = 0.5


@dataclass(eq=False)
class KeptEdit:
    """Holds an edit that was kept, and the evidence for it."""

    before: Skill
    after: Skill
    task: int  # The training task that it was shown to fix.
    with_it: ScoreTally  # This tally and the next are of that task.
    without_it: ScoreTally
    also_fixed: list[int] = field(default_factory=list)
    others_tried: int = 0  # How many other failing tasks it was tried on.
    unbroken: int = 0  # How many passing tasks still passed with it.
    broke: list[int] = field(default_factory=list)
    passed_gate: bool = False


class Lineage:
    """Holds a skill, the edits that made it, and its scores on the training tasks.

    Scores are inherited across edits, which seldom touch most tasks, so few are paid for twice.
    """

    def __init__(self, skill: Skill, tasks: int) -> None:
        self.skill = skill
        self.fork = skill  # The last skill that it had in common with the main lineage.
        self.edits: list[KeptEdit] = []
        # Each array has one row for each training task.
        self.totals: Floats = np.zeros(tasks)
        self.tries: Floats = np.zeros(tasks)
        self.top_scores: Floats = np.zeros(tasks)
        self.effort: Floats = np.zeros((tasks, 2))  # The latest attempt's tokens and steps.
        self.failures: dict[int, Rollout] = {}  # An attempt to show, for each task that has room.
        self._measured_on: dict[int, str] = {}  # The digest of the skill that was last scored.

    def branch(self) -> "Lineage":
        """Return a copy that can change independently."""
        twin = Lineage(self.skill, 0)
        twin.edits = list(self.edits)
        twin.failures = dict(self.failures)
        twin.totals = self.totals.copy()
        twin.tries = self.tries.copy()
        twin.top_scores = self.top_scores.copy()
        twin.effort = self.effort.copy()
        twin._measured_on = dict(self._measured_on)
        return twin

    def tally(self, task: int) -> ScoreTally:
        return ScoreTally(float(self.totals[task]), float(self.tries[task]))

    def is_fresh(self, task: int, skill: Skill) -> bool:
        """Return whether the task was last scored with this very skill."""
        return self._measured_on.get(task) == skill.digest

    def record(self, task: int, rollout: Rollout, steady: bool) -> None:
        """Add a score to the task's tally. If `steady`, it replaces any inherited scores."""
        score = rollout.score
        if score is None:
            return
        self.effort[task] = (rollout.usage.tokens, rollout.steps)
        self.top_scores[task] = max(self.top_scores[task], score)
        old = self.tally(task)
        inherited = self._measured_on.get(task) != rollout.skill
        if inherited and (steady or score - old.mean > _RISE_THAT_SHOWS_A_CHANGE):
            old = ScoreTally()  # An edit since then has changed this task.
        self.set(task, old + ScoreTally.of(score), rollout.skill)
        if score < 1 and (inherited or task not in self.failures or score <= old.mean):
            self.failures[task] = rollout

    def set(self, task: int, tally: ScoreTally, measured_on: str) -> None:
        """Replace the task's tally with one from the skill whose digest is `measured_on`."""
        self.totals[task] = tally.total
        self.tries[task] = tally.tries
        self._measured_on[task] = measured_on
        if tally.total >= tally.tries:
            self.failures.pop(task, None)

    def means(self) -> Floats:
        """Return each task's mean score, or NaN where it has not been tried."""
        means = np.full(len(self.tries), np.nan)
        np.divide(self.totals, self.tries, out=means, where=self.tries > 0)
        return means

    def lead_over(self, other: "Lineage") -> Floats:
        """Return how far ahead it is on each task, or zero where either has not tried it."""
        lead = self.means() - other.means()
        return np.where(np.isnan(lead), 0.0, lead)

    def outranks(self, other: "Lineage") -> bool:
        """Return whether it fixes more tasks, or as many with fewer tokens and steps."""
        lead = float(self.lead_over(other).sum())
        if abs(lead) > TIE:
            return lead > 0
        measured = (self.effort > 0) & (other.effort > 0)
        log_ratios = np.log(self.effort[measured] / other.effort[measured])
        return bool(log_ratios.sum() < -_CLEARLY_CHEAPER)


class Population:
    """Holds the main lineage, which gathers what is learned, and those that beat it somewhere."""

    def __init__(self, main: Lineage, rng: Random) -> None:
        self.main = main
        self.others: list[Lineage] = []
        self._rng = rng

    def add(self, lineage: Lineage) -> None:
        """Add a side lineage. If there are then too many, the oldest goes."""
        self.others = [*self.others, lineage][-_MOST_SIDE_LINEAGES:]

    def remove(self, lineage: Lineage) -> None:
        self.others = [other for other in self.others if other is not lineage]

    def promote(self, lineage: Lineage) -> None:
        """Make a side lineage the main one, and the main one a side lineage."""
        former = self.main
        self.main = lineage
        self.remove(lineage)
        former.fork = lineage.fork
        self.add(former)

    def pick_parent(self) -> Lineage:
        """Draw a lineage from the per-task Pareto front, in proportion to the tasks that it leads.

        First a side lineage that outranks the main one takes its place, and those that beat the
        main one on no task are dropped.
        """
        if not self.others:
            return self.main
        for other in self.others:
            if len(other.edits) >= len(self.main.edits) and other.outranks(self.main):
                self.promote(other)
        self.others = [other for other in self.others if (other.lead_over(self.main) > TIE).any()]

        lineages = [self.main, *self.others]
        means = np.array([lineage.means() for lineage in lineages])
        # beats[a, b, task] says whether lineage a beats lineage b there. An untried task is a tie.
        beats = means[:, None] - means[None, :] > TIE
        beats_some = beats.any(axis=1)
        is_beaten = beats.any(axis=0)
        weights = (beats_some & ~is_beaten).sum(axis=1).tolist()
        # The main lineage is favoured. Each of its wins counts, and it always has a chance.
        weights[0] = 1 + int(beats[0].sum())
        return self._rng.choices(lineages, weights)[0]
