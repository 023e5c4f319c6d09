"""Compare what a solved task costs in two arms. A failed attempt costs money and solves nothing.

Write C for an arm's total cost and S for its total score, with 0 for before and 1 for after.

    saving = 1 - (C1 / S1) / (C0 / S0)

An attempt with cost c and score s has the net cost c / (C0 + C1) - s / (S0 + S1), and a pair's gain
is its first net cost less its second. The gains add up to over zero just when the saving is over
zero. Swapping a pair's sides changes neither denominator, so the sign-flip test is exact.

The interval comes from the delta method, on the logarithm of the ratio.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gskill.core.measures import TIE
from gskill.experiment.stats.proof import (
    Interval,
    agreeing_with_the_test,
    mean_interval,
    sign_flip_p_value,
    task_weights,
)

Floats = NDArray[np.float64]
# A task, its scores before and after, and its costs before and after.
CostedPair = tuple[str, float, float, float, float]

_LARGEST_LOGARITHM = 50  # It keeps the interval of a few wild pairs from overflowing.


@dataclass(frozen=True)
class Saving:
    """How much less a solved task costs after than before, and how sure that is."""

    tasks: int
    before: float | None  # The cost of a solved task, or None if none was solved.
    after: float | None
    interval: Interval | None  # The 90% interval of `share`.
    p_value: float

    @property
    def share(self) -> float | None:
        """The saving as a share of 1, or None if a side has no cost per solved task."""
        if not self.before or self.after is None:
            return None
        return 1 - self.after / self.before

    @property
    def cheaper(self) -> bool:
        if self.after is None:
            return False
        return self.before is None or self.after < self.before * (1 - TIE)


def compare_costs(pairs: Iterable[CostedPair]) -> Saving | None:
    """Compare the two sides of the pairs, or return None if there are no pairs."""
    pairs = list(pairs)
    if not pairs:
        return None
    tasks = [pair[0] for pair in pairs]
    weights = np.array(task_weights(tasks))[:, None]
    # Each has a row for each pair, and a column for each side.
    scores = weights * np.array([pair[1:3] for pair in pairs], float)
    costs = weights * np.array([pair[3:5] for pair in pairs], float)
    before = _cost_per_solved(costs[:, 0], scores[:, 0])
    after = _cost_per_solved(costs[:, 1], scores[:, 1])
    if not scores.any() or not costs.any():
        return Saving(len(set(tasks)), before, after, None, 1.0)
    interval = _interval(scores, costs, after / before) if before and after else None
    p_value = sign_flip_p_value(_gains(scores, costs))
    return Saving(len(set(tasks)), before, after, interval, p_value)


def _cost_per_solved(costs: Floats, scores: Floats) -> float | None:
    return float(costs.sum() / scores.sum()) if scores.any() else None


def _gains(scores: Floats, costs: Floats) -> list[float]:
    net = costs / costs.sum() - scores / scores.sum()
    return list(len(net) * (net[:, 0] - net[:, 1]))


def _interval(scores: Floats, costs: Floats, ratio: float) -> Interval | None:
    # How far each attempt pulls the logarithm of its side's cost per solved task.
    pulls = len(costs) * (costs / costs.sum(axis=0) - scores / scores.sum(axis=0))
    bounds = mean_interval((math.log(ratio) + pulls[:, 1] - pulls[:, 0]).tolist())
    if bounds is None:
        return None
    lowest_ratio, highest_ratio = (math.exp(min(bound, _LARGEST_LOGARITHM)) for bound in bounds)

    def gains_beyond(saving: float) -> list[float]:
        return _gains(scores, costs / np.array([1, 1 - saving]))

    return agreeing_with_the_test(1 - ratio, (1 - highest_ratio, 1 - lowest_ratio), gains_beyond)
