"""Choose the training task that deserves the next rollout.

The rule is a bandit's upper confidence bound. A task's *room* is 1 less its true score. With n
scores that add up to s, each worth w coin flips (see `odds.py`), room has a beta posterior whose
prior is one flip at the usual room u:

    room    = ((n - s)*w + u) / (n*w + 1)
    doubt   = sqrt(room * (1 - room) / (n*w + 2))
    promise = (room + doubt) * patience ** (reflections that did not fix it)

u is a moving average over tasks that were not known to fail. An untried task takes its doubt
from the spread of those scores. The constants are judgements, tuned in the simulated race.
"""

import math
from random import Random

import numpy as np

from gskill.core.measures import TIE
from gskill.evolve.optimizers.failures.lineage import Lineage
from gskill.evolve.optimizers.failures.odds import ScoreNoise
from gskill.experiment.stats.scores import NEARLY_ALL

_PATIENCE = 0.87  # What is left of a task's promise after each reflection that did not fix it.
_MOST_REFLECTIONS = 25
_REFLECTIONS_ON_A_RARE_FAILURE = 3
_LARGEST_TIE_BREAK = 1e-6

_FIRST_GUESS = 0.5  # The mean of room, and of its square, if scores were a fair coin's.
_LEAST_WEIGHT_OF_A_NEW_SCORE = 0.06

_FLIPS_TO_ALWAYS_PASS = 6
_FEWEST_FLIPS_TO_BE_FAILING = 2
_FLIPS_TO_BE_WELL_KNOWN = 8
_DOUBTS_OF_CAUTION = 1.2
# A task that only slips now and then makes any edit look like a fix.
_ROOM_OF_A_CLEAR_FAILURE = 0.55


class TaskPicker:
    """Keeps an optimistic estimate of each task's room to improve, which fades as edits fail.

    So a failing task is worked on, an untried one is tried before a passing one is tried again,
    and one that nothing fixes is left for the others.
    """

    def __init__(self, tasks: int, noise: ScoreNoise, rng: Random) -> None:
        # Each array has one entry for each training task.
        self.busy = np.zeros(tasks, dtype=bool)
        self.reflections = np.zeros(tasks)
        self._tie_break = np.array([rng.random() for _ in range(tasks)]) * _LARGEST_TIE_BREAK
        self._noise = noise
        self._scores_seen = 1  # The first guess counts as one.
        self._usual_room = _FIRST_GUESS
        self._usual_room_squared = _FIRST_GUESS

    @property
    def usual_room(self) -> float:
        """Return how far below 1 a task that is not known to fail has lately scored."""
        return self._usual_room

    def observe(self, score: float) -> None:
        """Update the usual room with a score on a task that was not known to fail."""
        self._scores_seen += 1
        weight = max(_LEAST_WEIGHT_OF_A_NEW_SCORE, 1 / self._scores_seen)
        room = 1 - score
        self._usual_room += weight * (room - self._usual_room)
        self._usual_room_squared += weight * (room**2 - self._usual_room_squared)

    def pick(self, lineage: Lineage, rival: Lineage | None = None) -> int | None:
        """Return the most promising task, if any. With a `rival`, only one where it is ahead."""
        flips = lineage.tries * self._noise.weight
        shortfall = lineage.tries - lineage.totals
        room = (shortfall * self._noise.weight + self._usual_room) / (flips + 1)
        doubt = np.sqrt(room * (1 - room) / (flips + 2))
        usual_variance = max(0.0, self._usual_room_squared - self._usual_room**2)
        doubt[flips == 0] = math.sqrt(usual_variance / 2)
        promise = (room + doubt) * _PATIENCE**self.reflections + self._tie_break

        settled = (shortfall < TIE) & (flips >= _FLIPS_TO_ALWAYS_PASS)
        if rival:
            settled |= lineage.lead_over(rival) > -TIE
        given_up = self.reflections >= _MOST_REFLECTIONS
        promise[self.busy | settled | given_up] = -1
        task = int(promise.argmax())
        return task if promise[task] >= 0 else None

    def is_saturated(self, lineage: Lineage, tasks_to_survey: int) -> bool:
        """Return whether nearly all tasks pass, and the rest only slip or have defied edits."""
        tried = lineage.tries > 0
        if lineage.edits or tried.sum() < tasks_to_survey:
            return False
        means = lineage.means()[tried]
        never_passed = lineage.top_scores[tried] < 1 - TIE
        still_open = never_passed & (self.reflections[tried] < _REFLECTIONS_ON_A_RARE_FAILURE)
        return bool(means.mean() >= NEARLY_ALL and not still_open.any())

    def is_failing(self, lineage: Lineage, task: int) -> bool:
        """Return whether the task is so surely falling short that a fix could be seen."""
        tally = lineage.tally(task)
        weight = self._noise.weight
        flips = tally.tries * weight
        if task not in lineage.failures or flips < _FEWEST_FLIPS_TO_BE_FAILING:
            return False
        if flips >= _FLIPS_TO_BE_WELL_KNOWN:
            return True
        room = ((tally.tries - tally.total) * weight + self._usual_room) / (flips + 1)
        doubt = math.sqrt(room * (1 - room) / (flips + 2))
        least_room = room - _DOUBTS_OF_CAUTION * doubt
        return least_room >= max(self._usual_room, _ROOM_OF_A_CLEAR_FAILURE)
