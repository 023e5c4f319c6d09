"""Compare the scores of two arms, from pairs of attempts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, pstdev

from gskill.core.measures import TIE, ScoreComparison
from gskill.experiment.stats.proof import (
    NORMAL_POINT,
    Interval,
    agreeing_with_the_test,
    sign_flip_p_value,
    task_weights,
)

NEARLY_ALL = 0.9  # From this pass rate up, the score has little left to say.

Pair = tuple[str, float, float]  # A task, its score before, and its score after.


def compare(pairs: Iterable[Pair]) -> ScoreComparison | None:
    """Compare the two sides of the pairs, or return None if there are no pairs.

    Every task weighs the same in the rates, however often it was repeated.
    """
    pairs = list(pairs)
    if not pairs:
        return None
    befores: dict[str, list[float]] = defaultdict(list)
    afters: dict[str, list[float]] = defaultdict(list)
    for task, before, after in pairs:
        befores[task].append(before)
        afters[task].append(after)
    change = {task: fmean(afters[task]) - fmean(befores[task]) for task in befores}
    weights = task_weights([task for task, _, _ in pairs])
    gains = [after - before for _, before, after in pairs]
    return ScoreComparison(
        tasks=len(change),
        before=fmean(map(fmean, befores.values())),
        after=fmean(map(fmean, afters.values())),
        interval=paired_interval(gains, weights),
        p_value=sign_flip_p_value(_weighted(gains, weights)),
        fixed=sorted(task for task, amount in change.items() if amount > TIE),
        broken=sorted(task for task, amount in change.items() if amount < -TIE),
        pairs=len(pairs),
    )


def paired_interval(gains: Sequence[float], weights: Sequence[float] | None = None) -> Interval:
    """Return the interval of the mean gain.

    It is Wald's interval after adding one pair that gains and one that loses, which keeps it honest
    on few pairs (Bonett and Price, 2012). The added pairs move as far as the largest real gain.
    """
    weights = weights or [1.0] * len(gains)
    weighted = _weighted(gains, weights)
    largest = max(map(abs, weighted))
    step = largest if largest > TIE else 1.0
    padded = [*weighted, step, -step]
    middle = fmean(padded)
    margin = NORMAL_POINT * pstdev(padded) / math.sqrt(len(padded))
    estimate = fmean(weighted)
    # The padding pulls the middle towards zero, and must not leave the estimate itself outside.
    low = max(-1.0, min(middle - margin, estimate))
    high = min(1.0, max(middle + margin, estimate))

    def gains_beyond(effect: float) -> list[float]:
        return _weighted([gain - effect for gain in gains], weights)

    return agreeing_with_the_test(estimate, (low, high), gains_beyond)


def _weighted(gains: Sequence[float], weights: Sequence[float]) -> list[float]:
    return [gain * weight for gain, weight in zip(gains, weights, strict=True)]
