"""Which training task deserves the next rollout."""

import math
from random import Random

import numpy as np

from gskill.core.measures import TIE
from gskill.evolve.optimizers.failures.lineage import Lineage
from gskill.evolve.optimizers.failures.odds import ScoreNoise
from gskill.experiment.stats.scores import NEARLY_ALL

# What is left of a task's promise after each reflection that did not fix it.
_PATIENCE = 0.87
_MOST_REFLECTIONS = 25
_ALWAYS_PASSES = 6
_RECENT = 0.06
_CAUTION = 1.2
# A task that only slips now and then makes any edit look like a fix.
_CLEARLY_FAILING = 0.55
_WELL_KNOWN = 8
_REFLECTIONS_ON_A_RARE_FAILURE = 3


class TaskPicker:
    """An optimistic estimate of each task's room to improve, which fades as reflections fail.

    So a failing task is worked on, an untried one is tried before a passing one is tried again,
    and one that nothing fixes is left for the others.
    """

    def __init__(self, tasks: int, noise: ScoreNoise, rng: Random) -> None:
        self.busy = np.zeros(tasks, dtype=bool)
        self.reflections = np.zeros(tasks)
        self._noise = noise
        self._tie_break = np.array([rng.random() for _ in range(tasks)]) * 1e-6
        self._looks = 1
        self._room, self._room_squared = 0.5, 0.5

    @property
    def usual_room(self) -> float:
        """How far below 1 a task that is not known to fail has lately scored."""
        return self._room

    def saw(self, score: float) -> None:
        self._looks += 1
        rate = max(_RECENT, 1 / self._looks)
        self._room += rate * (1 - score - self._room)
        self._room_squared += rate * ((1 - score) ** 2 - self._room_squared)

    def pick(self, lineage: Lineage, rival: Lineage | None = None) -> int | None:
        """A lineage with a `rival` works only on tasks where it is behind."""
        flips = lineage.tries * self._noise.weight
        shortfall = lineage.tries - lineage.totals
        room = (shortfall * self._noise.weight + self._room) / (flips + 1)
        doubt = np.sqrt(room * (1 - room) / (flips + 2))
        doubt[flips == 0] = math.sqrt(max(0.0, self._room_squared - self._room**2) / 2)
        promise = (room + doubt) * _PATIENCE**self.reflections + self._tie_break
        settled = (shortfall < TIE) & (flips >= _ALWAYS_PASSES)
        if rival:
            settled |= lineage.lead_over(rival) > -TIE
        promise[self.busy | settled | (self.reflections >= _MOST_REFLECTIONS)] = -1
        task = int(promise.argmax())
        return task if promise[task] >= 0 else None

    def is_saturated(self, lineage: Lineage, survey: int) -> bool:
        """Whether nearly all tasks pass, and the rest only slip or have defied the reflector."""
        tried = lineage.tries > 0
        if lineage.lessons or tried.sum() < survey:
            return False
        means = lineage.means()[tried]
        never_passed = lineage.tops[tried] < 1 - TIE
        still_open = never_passed & (self.reflections[tried] < _REFLECTIONS_ON_A_RARE_FAILURE)
        return bool(means.mean() >= NEARLY_ALL and not still_open.any())

    def is_failing(self, lineage: Lineage, task: int) -> bool:
        """Whether it is known well enough to fall short, so that a fix could be seen."""
        tally, weight = lineage.tally(task), self._noise.weight
        flips = tally.tries * weight
        if task not in lineage.worst or flips < 2:
            return False
        room = ((tally.tries - tally.total) * weight + self._room) / (flips + 1)
        doubt = math.sqrt(room * (1 - room) / (flips + 2))
        return room - _CAUTION * doubt >= max(self._room, _CLEARLY_FAILING) or flips >= _WELL_KNOWN
