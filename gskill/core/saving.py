"""Paired statistics of cost per solved task. A failed attempt's cost counts; its score does not."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from gskill.core.stats import ALPHA, TIE, mean_interval, sign_flip_p_value

# A task, its scores before and after, and its costs before and after.
CostedPair = tuple[str, float, float, float, float]


@dataclass(frozen=True)
class Saving:
    """How much less a solved task costs after than before, and how sure that is."""

    tasks: int
    before: float | None  # the cost of a solved task; None where none was solved
    after: float | None
    interval: tuple[float, float] | None  # 95%, of `share`
    p_value: float

    @property
    def share(self) -> float | None:
        """Of 1. None where there is no cost per solved task to set against the other."""
        return 1 - self.after / self.before if self.before and self.after is not None else None

    @property
    def cheaper(self) -> bool:
        if self.after is None:
            return False
        return self.before is None or self.after < self.before * (1 - TIE)


def compare_costs(pairs: Iterable[CostedPair]) -> Saving | None:
    """The task is the unit: repeats of one task are averaged first."""
    import numpy as np

    by_task = defaultdict(list)
    for task, *measures in pairs:
        by_task[task].append(measures)
    if not by_task:
        return None
    rows = np.array([np.mean(repeats, axis=0) for repeats in by_task.values()])
    scores, costs = rows[:, :2], rows[:, 2:]
    solved, spent = scores.sum(axis=0), costs.sum(axis=0)
    before, after = (float(c / s) if s else None for c, s in zip(spent, solved, strict=True))
    if not solved.any() or not spent.any():
        return Saving(len(rows), before, after, None, 1.0)
    # Each attempt's cost, less the worth of its score at both sides' pooled price. The gains add
    # up to over zero just when a solved task is cheaper, and swapping sides leaves the price
    # alone, so flipping their signs is an exact test.
    net = costs / spent.sum() - scores / solved.sum()
    gains = (len(rows) * (net[:, 0] - net[:, 1])).tolist()
    p_value, interval = sign_flip_p_value(gains), None
    if before and after:
        # The delta method, on the logarithm of the ratio.
        pulls = len(rows) * (costs / spent - scores / solved)
        if bounds := mean_interval((math.log(after / before) + pulls[:, 1] - pulls[:, 0]).tolist()):
            low, high = (1 - math.exp(min(bound, 50)) for bound in reversed(bounds))
            unsure_of_a_loss = sign_flip_p_value([-gain for gain in gains]) > ALPHA
            interval = (
                min(low, 0.0) if p_value > ALPHA else low,
                max(high, 0.0) if unsure_of_a_loss else high,
            )
    return Saving(len(rows), before, after, interval, p_value)
