"""Each part's effect, from pairs of attempts that share a task and split the parts between them.

Nothing is assumed of the parts beforehand, unlike in a search: these figures are to be believed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gskill.core.objective import ASSUMED_NOISE
from gskill.core.stats import student_point

Verdict = Literal["helps", "hurts", "unclear"]

# The chance of a false alarm on any of the parts together: one audit in twenty.
_ALPHA_OF_COST, _ALPHA_OF_SOLVING = 0.03, 0.02
# Every line costs its own tokens, and an exact agent would show even that.
SMALLEST_THAT_MATTERS = 0.05
_POWER = 0.84  # standard errors, to find an effect four times in five
FEWEST_SPARE_PAIRS = 4


@dataclass(frozen=True)
class Pair:
    contrast: Sequence[int]  # for each part, 1 if only the first had it, -1 the second, 0 both
    scores: Sequence[float]
    costs: Sequence[float]


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard one
    margin: float

    @property
    def sign(self) -> int:
        """0 unless it is beyond chance."""
        return int(np.sign(self.value)) * (abs(self.value) > self.margin)

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.margin, self.value + self.margin


@dataclass(frozen=True)
class Effect:
    """Of having a part."""

    log_cost: Estimate
    pass_rate: Estimate

    @property
    def saving(self) -> float:
        return 1 - math.exp(self.log_cost.value)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.log_cost.interval
        return 1 - math.exp(min(high, 50)), 1 - math.exp(low)

    @property
    def is_slight(self) -> bool:
        """Whether it is shown to do too little to cost for that to matter."""
        is_small = abs(self.saving) < SMALLEST_THAT_MATTERS and self.log_cost.sign
        return bool(is_small) or max(map(abs, self.interval)) < SMALLEST_THAT_MATTERS

    @property
    def is_traded(self) -> bool:
        """Whether what it does to cost may just be the price of what it does to solving."""
        return self.pass_rate.value * self.log_cost.sign > abs(self.log_cost.value) / 3

    @property
    def verdict(self) -> Verdict:
        gain = self.pass_rate.sign or (
            0 if self.is_slight or self.is_traded else -self.log_cost.sign
        )
        return "helps" if gain > 0 else "hurts" if gain < 0 else "unclear"

    def times_the_pairs(self) -> float | None:
        """What would settle it, if the effect is as it seems, or else the least that matters."""
        if self.verdict != "unclear" or self.is_slight:
            return None
        doubted = self.pass_rate if self.is_traded else self.log_cost
        size = max(abs(doubted.value), SMALLEST_THAT_MATTERS)
        return ((doubted.margin + _POWER * doubted.error) / size) ** 2


def effects_of(pairs: Sequence[Pair], parts: int) -> list[Effect] | None:
    """None until there are enough pairs to tell the parts apart."""
    contrasts = np.array([pair.contrast for pair in pairs], float).reshape(len(pairs), parts)
    freedom = len(pairs) - parts
    if not parts or freedom < FEWEST_SPARE_PAIRS or np.linalg.matrix_rank(contrasts) < parts:
        return None
    inverse = np.linalg.inv(contrasts.T @ contrasts)

    def estimates(gaps: Sequence[float], alpha: float, padding: float) -> list[Estimate]:
        values = inverse @ contrasts.T @ np.array(gaps)
        misfit = float(((gaps - contrasts @ values) ** 2).sum()) + padding
        errors = np.sqrt(misfit / freedom * inverse.diagonal())
        point = student_point(alpha / parts, freedom)
        return [
            Estimate(float(v), float(e), float(point * e))
            for v, e in zip(values, errors, strict=True)
        ]

    costs = estimates([math.log(p.costs[0] / p.costs[1]) for p in pairs], _ALPHA_OF_COST, 0)
    # As if one more pair had gone each way, or a run with no failure would seem certain.
    scores = estimates([p.scores[0] - p.scores[1] for p in pairs], _ALPHA_OF_SOLVING, 2)
    return [Effect(*both) for both in zip(costs, scores, strict=True)]


def effects_beside(pairs: Sequence[Pair], parts: int, aside: Sequence[int]) -> dict[int, Effect]:
    """Return the effects of the parts that are not set `aside`, by their numbers.

    A part set aside varied in the first pairs only. It stays in the fit where those pairs can tell
    it from the others, so that what it cost is not laid on them.
    """
    contrasts = np.array([pair.contrast for pair in pairs], float).reshape(len(pairs), parts)
    tried = [part for part in range(parts) if part not in aside]
    fitted = list(tried)
    for part in aside if pairs else ():
        if np.linalg.matrix_rank(contrasts[:, [*fitted, part]]) > len(fitted):
            fitted.append(part)
    narrowed = [replace(pair, contrast=[pair.contrast[n] for n in fitted]) for pair in pairs]
    effects = effects_of(narrowed, len(fitted))
    return dict(zip(tried, effects or (), strict=False))


def smallest_seen(pairs: int, parts: int) -> float | None:
    """The share of cost that so many pairs find four times in five, at the usual noise."""
    if not parts or pairs - parts < FEWEST_SPARE_PAIRS:
        return None
    point = student_point(_ALPHA_OF_COST / parts, pairs - parts)
    return math.expm1((point + _POWER) * ASSUMED_NOISE * math.sqrt(2 / pairs))
