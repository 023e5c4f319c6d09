"""Estimate each part's effect, from pairs of attempts that split the parts between them.

The model is ordinary least squares. For a pair i and a part j, the contrast x[i, j] is 1 if only
the first attempt had the part, -1 if only the second had it, and 0 if both did.

    log(first cost / second cost) = sum over j of x[i, j] * cost effect[j] + noise
    first score - second score    = sum over j of x[i, j] * score effect[j] + noise

Nothing is assumed of the effects beforehand, so these figures are to be believed. A search, which
only has to choose, uses the priors in `line_effects` instead.

With fewer than two pairs for each part, little or nothing would be left to estimate the noise from.
Each part is then fitted by itself, and what the others do counts as noise. That is fair, since the
parts are split independently of each other, and it widens the intervals where others do much.

Intervals are Student's, widened by Bonferroni's rule so that they hold for all parts at once. They
therefore hold too for a part that was picked out for its result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from gskill.experiment.stats.proof import Interval, student_point
from gskill.experiment.stats.saving import Floats

PartVerdict = Literal["helps", "hurts", "unclear"]

# The standard deviation of log cost between attempts at one task, assumed before any is made.
# Public runs of strong agents show 0.14 to 0.30.
ASSUMED_NOISE = 0.3
# Every line costs its own tokens, and an exact agent would show even that.
SMALLEST_THAT_MATTERS = 0.05
# With fewer pairs to spare than this, the noise cannot be estimated.
FEWEST_SPARE_PAIRS = 4

# The chances of a false alarm on any of the parts. Together they make one audit in twenty.
_ALPHA_OF_COST = 0.03
_ALPHA_OF_SOLVING = 0.02
# An effect this many standard errors past the margin is found four times in five.
_POWER = NormalDist().inv_cdf(0.8)
# The scores' misfit is padded as if one more pair had gone each way, or a run with no failure
# would seem certain.
_PADDING_OF_SCORES = 2
_LARGEST_LOGARITHM = 50


@dataclass(frozen=True)
class SplitPair:
    """Two attempts at one task, which had different parts."""

    contrast: Sequence[int]
    scores: Sequence[float]
    costs: Sequence[float]


@dataclass(frozen=True)
class Estimate:
    """A figure with its interval."""

    value: float
    interval: Interval
    error: float  # The standard error.

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies on that side of zero, and otherwise 0."""
        low, high = self.interval
        if low > 0:
            return 1
        return -1 if high < 0 else 0

    @property
    def margin(self) -> float:
        return (self.interval[1] - self.interval[0]) / 2


@dataclass(frozen=True)
class Effect:
    """What having a part does to an attempt."""

    log_cost: Estimate
    pass_rate: Estimate

    @property
    def saving(self) -> float:
        """The share of cost that the part saves."""
        return 1 - math.exp(self.log_cost.value)

    @property
    def interval(self) -> Interval:
        """The interval of `saving`."""
        low, high = self.log_cost.interval
        return 1 - math.exp(min(high, _LARGEST_LOGARITHM)), 1 - math.exp(low)

    @property
    def is_slight(self) -> bool:
        """Whether the part is shown to do too little to cost for that to matter."""
        if self.log_cost.sign and abs(self.saving) < SMALLEST_THAT_MATTERS:
            return True
        return max(map(abs, self.interval)) < SMALLEST_THAT_MATTERS

    @property
    def is_traded(self) -> bool:
        """Whether what it does to cost may just be the price of what it does to solving."""
        return self.pass_rate.value * self.log_cost.sign > abs(self.log_cost.value) / 3

    @property
    def verdict(self) -> PartVerdict:
        """The pass rate decides if it moved beyond chance, and otherwise the cost does."""
        gain = self.pass_rate.sign
        if not gain and not self.is_slight and not self.is_traded:
            gain = -self.log_cost.sign
        if gain > 0:
            return "helps"
        return "hurts" if gain < 0 else "unclear"

    def times_the_pairs(self) -> float | None:
        """Return how many times the pairs would settle the verdict, or None if none would."""
        if self.verdict != "unclear" or self.is_slight:
            return None
        doubted = self.pass_rate if self.is_traded else self.log_cost
        size = max(abs(doubted.value), SMALLEST_THAT_MATTERS)
        return ((doubted.margin + _POWER * doubted.error) / size) ** 2


def effects_of(pairs: Sequence[SplitPair], parts: int, share: float = 1) -> list[Effect] | None:
    """Return each part's effect, or None until there are enough pairs to estimate the noise.

    `share` is how much of the chance of a false alarm these figures may use.
    """
    contrasts = _contrasts(pairs, parts)
    together = _fitted_together(len(pairs), parts)
    if together > 1 and np.linalg.matrix_rank(contrasts) < parts:
        together = 1
    freedom = len(pairs) - together
    if not parts or freedom < FEWEST_SPARE_PAIRS or not contrasts.any(axis=0).all():
        return None
    cost_gaps = np.array([math.log(pair.costs[0] / pair.costs[1]) for pair in pairs])
    score_gaps = np.array([pair.scores[0] - pair.scores[1] for pair in pairs])
    cost_point = point_for_costs(parts, freedom, share)
    score_point = student_point(share * _ALPHA_OF_SOLVING / 2 / parts, freedom)
    effects: list[Effect] = []
    for first in range(0, parts, together):
        columns = contrasts[:, first : first + together]
        costs = _least_squares(columns, cost_gaps, cost_point, 0)
        scores = _least_squares(columns, score_gaps, score_point, _PADDING_OF_SCORES)
        effects += map(Effect, costs, scores)
    return effects


def effects_beside(
    pairs: Sequence[SplitPair], parts: int, aside: Sequence[int], share: float = 1
) -> dict[int, Effect]:
    """Return the effects of the parts that are not set `aside`, by their numbers.

    A part set aside varied in the first pairs only. It stays in the fit where those pairs can tell
    it from the others, so that what it cost is not laid on them.
    """
    if not pairs:
        return {}
    contrasts = _contrasts(pairs, parts)
    tried = [part for part in range(parts) if part not in aside]
    fitted = list(tried)
    for part in aside:
        if np.linalg.matrix_rank(contrasts[:, [*fitted, part]]) > len(fitted):
            fitted.append(part)
    narrowed = [replace(pair, contrast=[pair.contrast[n] for n in fitted]) for pair in pairs]
    effects = effects_of(narrowed, len(fitted), share)
    return dict(zip(tried, effects or (), strict=False))


def point_for_costs(parts: int, freedom: int, share: float = 1) -> float:
    """Return how many standard errors make an interval that holds for so many parts at once."""
    return student_point(share * _ALPHA_OF_COST / 2 / parts, freedom)


def smallest_seen(pairs: int, parts: int, noise: float = ASSUMED_NOISE) -> float | None:
    """Return the share of cost that so many pairs find four times in five, at this noise."""
    freedom = pairs - _fitted_together(pairs, parts)
    if not parts or freedom < FEWEST_SPARE_PAIRS:
        return None
    standard_error = noise * math.sqrt(2 / pairs)
    return math.expm1((point_for_costs(parts, freedom) + _POWER) * standard_error)


def _fitted_together(pairs: int, parts: int) -> int:
    """Return how many parts one fit holds: all of them, or one."""
    return parts if pairs >= max(2 * parts, parts + FEWEST_SPARE_PAIRS) else 1


def _contrasts(pairs: Sequence[SplitPair], parts: int) -> Floats:
    return np.array([pair.contrast for pair in pairs], float).reshape(len(pairs), parts)


def _least_squares(contrasts: Floats, gaps: Floats, point: float, padding: float) -> list[Estimate]:
    pairs, parts = contrasts.shape
    inverse = np.linalg.inv(contrasts.T @ contrasts)
    values = inverse @ contrasts.T @ gaps
    misfit = float(((gaps - contrasts @ values) ** 2).sum()) + padding
    errors = np.sqrt(misfit / (pairs - parts) * inverse.diagonal())
    estimates = []
    for value, error in zip(values.tolist(), errors.tolist(), strict=True):
        estimates.append(Estimate(value, (value - point * error, value + point * error), error))
    return estimates
