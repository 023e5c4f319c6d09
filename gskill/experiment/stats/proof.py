"""The one standard of proof: an exact paired test, and intervals that agree with it.

A pair is two attempts at one task, one in each arm. If the arms do not differ, the two attempts
could have come the other way round, so each pair's gain is as likely to be negative as positive.
The p-value is the share of all those sign flips whose total gain is at least the one observed. This
is Fisher's randomization test. On pass-or-fail scores it is McNemar's exact test.

The pair is the unit, so repeats count as evidence, and a claim covers the tasks that were run.

Claims are one-sided, at the level ALPHA. Each end of an interval is such a claim, so intervals have
a confidence of 90%, and one excludes zero just when the test makes its claim.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean, stdev

import numpy as np

from gskill.core.measures import TIE

ALPHA = 0.05
# The test needs this many pairs to reach ALPHA, since 1 in 2**5 flips has five gains in five.
FEWEST_FOR_A_VERDICT = math.ceil(-math.log2(ALPHA))
NORMAL_POINT = NormalDist().inv_cdf(1 - ALPHA)

_SIZE_STEPS = 100
_HALVINGS = 20

Interval = tuple[float, float]


def sign_flip_p_value(gains: Sequence[float]) -> float:
    """Return the one-sided p-value of the claim that the gains are above zero.

    Sizes are rounded to hundredths of the largest, so that all 2**n flips can be counted. The test
    stays exact, because the rounding does not depend on the signs.
    """
    changed = [gain for gain in gains if abs(gain) > TIE]
    if not changed:
        return 1.0
    largest = max(map(abs, changed))
    sizes = [max(1, round(abs(gain) / largest * _SIZE_STEPS)) for gain in changed]
    divisor = math.gcd(*sizes)
    sizes = [size // divisor for size in sizes]
    # chances[total] is the share of flips in which the positive sizes add up to that total.
    chances = np.zeros(sum(sizes) + 1)
    chances[0] = 1.0
    for size in sizes:
        chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    observed = sum(size for size, gain in zip(sizes, changed, strict=True) if gain > 0)
    return min(1.0, float(chances[observed:].sum()))


def task_weights(tasks: Sequence[str]) -> list[float]:
    """Return a weight for each pair such that every task weighs the same. Their mean is 1."""
    repeats = Counter(tasks)
    return [len(tasks) / (len(repeats) * repeats[task]) for task in tasks]


def agreeing_with_the_test(
    estimate: float, approximate: Interval, gains_beyond: Callable[[float], Sequence[float]]
) -> Interval:
    """Move the ends of an approximate interval as little as the exact test demands.

    `gains_beyond(effect)` gives each pair's gain once that effect has been taken away.
    """

    def losses_beyond(effect: float) -> list[float]:
        return [-gain for gain in gains_beyond(-effect)]

    low, high = approximate
    return (
        _lower_end(estimate, low, gains_beyond),
        0.0 - _lower_end(-estimate, -high, losses_beyond),
    )


def _lower_end(
    estimate: float, approximate: float, gains_beyond: Callable[[float], Sequence[float]]
) -> float:
    if sign_flip_p_value(gains_beyond(0.0)) > ALPHA:
        return min(approximate, 0.0)
    if approximate > 0:
        return approximate
    # The test proves more than the approximation, so find the largest effect that it rules out.
    ruled_out = 0.0
    possible = estimate
    for _ in range(_HALVINGS):
        middle = (ruled_out + possible) / 2
        if sign_flip_p_value(gains_beyond(middle)) <= ALPHA:
            ruled_out = middle
        else:
            possible = middle
    return max(ruled_out, TIE)


def student_point(tail: float, freedom: int) -> float:
    """Return the value that Student's t exceeds with the chance `tail`."""
    from scipy.special import stdtrit  # It is slow to import, and most commands never need it.

    return float(stdtrit(freedom, 1 - tail))


def mean_interval(values: Sequence[float], tail: float = ALPHA) -> Interval | None:
    """Return Student's interval for the mean of independent values, with `tail` on each side."""
    if len(values) < 2:
        return None
    margin = student_point(tail, len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - margin, fmean(values) + margin
