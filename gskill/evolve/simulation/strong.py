"""A world whose agent solves nearly every task, and whose true costs are known.

The agent wastes effort on snags, each of which one line can remove. The reflector writes several
lines at once: besides such cures, some add a chore, some cut a corner, and some do nothing.
A search sees only `evaluate` and `propose`; `truth` is for the scorer.
"""

import re
import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gskill.core.evidence import Evidence
from gskill.core.proposal import Edit, Proposal
from gskill.core.rollout import Outcome
from gskill.core.skill import SKILL_MD, Skill
from gskill.evolve.simulation.weak import HEADER, UNSEEN
from gskill.skills.edits import format_edits

_HABIT = re.compile(r"habit (\d+)")
_SNAG = re.compile(r"snag(\d+)")
_READING = 1.004  # what any line costs
_MOST_CURES_AT_ONCE = 4


@dataclass(frozen=True)
class StrongShape:
    snags: int = 10  # with none, no line can help
    waste: float = 0.35  # their share of the bare agent's cost
    slips: float = 0.06  # the share of attempts that fail
    noise: float = 0.3  # the standard deviation of log cost, between attempts at one task
    runaways: float = 0.0  # the share of attempts that cost five times as much
    insight: float = 0.3  # the chance of a cure, for each attempt shown that met the snag
    # Lines that one reflection writes, on average.
    chores: float = 0.3
    corners: float = 0.2
    idle: float = 0.6
    chore: float = 1.08  # what one multiplies cost by
    corner: tuple[float, float] = (0.88, 0.88)  # what one leaves of cost, and of solving
    inherited: tuple[int, int, int] = (0, 0, 0)  # the starting skill's cures, chores and idle lines
    train: int = 100
    val: int = 50
    test: int = 50


class StrongWorld:
    """A habit's number says nothing of what it does. Those below `snags` are the cures."""

    def __init__(self, shape: StrongShape, seed: int) -> None:
        self.shape = shape
        self._rng, self._lock = np.random.default_rng(abs(seed)), threading.Lock()
        rng, seen = self._rng, shape.train + shape.val + shape.test
        self.train, self.val, self.test = (
            part.tolist() for part in np.split(np.arange(seen), [shape.train, seen - shape.test])
        )
        common = 0.9 * np.arange(1, shape.snags + 1) ** -0.7
        self._met = rng.random((seen + UNSEEN, shape.snags)) < common
        self._toll = shape.waste / (1 - shape.waste) / (common.sum() or 1)
        self._sizes = rng.lognormal(-2, 0.55, seen + UNSEEN)
        self._ceilings = rng.beta(3 * (1 - shape.slips), 3 * shape.slips, seen + UNSEEN)
        self._factors = [(1.0, 1.0)] * shape.snags  # by habit: on cost, and on solving
        self._expected = lru_cache(maxsize=64)(self._work_out)
        cures, chores, idle = shape.inherited
        habits = rng.permutation(shape.snags)[:cures].tolist()
        habits += self._invent(chores, (shape.chore, 1)) + self._invent(idle, (1, 1))
        self.start = Skill.from_files({SKILL_MD: HEADER + self._lines(habits)})

    def evaluate(self, skill: Skill, task: int) -> Outcome:
        with self._lock:
            rng, shape, (chances, costs) = self._rng, self.shape, self._expected(skill)
            luck = rng.lognormal(-(shape.noise**2) / 2, shape.noise)
            luck *= 5 if rng.random() < shape.runaways else 1
            solved = rng.random() < chances[task]
        snags = set(np.flatnonzero(self._met[task]).tolist()) - _habits(skill)
        trace = " ".join(f"snag{snag}" for snag in sorted(snags))
        return Outcome(float(solved), trace, cost=costs[task] * luck)

    def propose(self, skill: Skill, evidence: list[Evidence]) -> str:
        met = [int(snag) for item in evidence for snag in _SNAG.findall(item.feedback)]
        with self._lock:
            rng, shape = self._rng, self.shape
            noticed = {snag for snag in met if rng.random() < shape.insight} - _habits(skill)
            habits = sorted(noticed, key=lambda snag: (-met.count(snag), snag))
            del habits[_MOST_CURES_AT_ONCE:]
            kinds = [(shape.chores, (shape.chore, 1)), (shape.corners, shape.corner)]
            for mean, factors in [*kinds, (shape.idle, (1, 1))]:
                habits += self._invent(int(mean + rng.random()), factors)
            return format_edits(Proposal((Edit(SKILL_MD, "append", self._lines(habits)),)))

    def truth(self, skill: Skill) -> tuple[float, float]:
        """The exact mean score and mean cost, on tasks that are in no split."""
        chances, costs = self._expected(skill)
        return float(chances[-UNSEEN:].mean()), float(costs[-UNSEEN:].mean())

    def _invent(self, count: int, factors: tuple[float, float]) -> list[int]:
        self._factors += [factors] * count
        return list(range(len(self._factors) - count, len(self._factors)))

    def _lines(self, habits: list[int]) -> str:
        return "".join(f"- Keep habit {habit}.\n" for habit in self._rng.permutation(habits))

    def _work_out(self, skill: Skill) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        habits = sorted(_habits(skill))
        on_cost, on_solving = np.prod([(1, 1), *(self._factors[h] for h in habits)], axis=0)
        uncured = [snag for snag in range(self.shape.snags) if snag not in habits]
        work = 1 + self._toll * self._met[:, uncured].sum(axis=1)
        return self._ceilings * on_solving, self._sizes * work * on_cost * _READING ** len(habits)


def _habits(skill: Skill) -> set[int]:
    return set(map(int, _HABIT.findall(skill.text(SKILL_MD))))
