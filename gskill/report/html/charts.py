"""Where things go in the charts, in percent, so that they fit any width with no script."""

import math
from collections.abc import Callable, Iterator, Sequence

from gskill.report.page import Curve, Lift

_TICKS = 4


def lift_axis(lifts: Sequence[Lift]) -> Callable[[float], str]:
    """One axis for them all, which always shows zero."""
    values = [0.0, *(value for lift in lifts for value in (*lift.interval, lift.difference))]
    low, span = min(values), max(values) - min(values) or 1.0
    return lambda value: _percent(0.04 + 0.92 * (value - low) / span)


def x(curve: Curve, rollouts: float) -> str:
    return _percent(rollouts / (curve.end or 1))


def y(score: float) -> str:
    return _percent(1 - score)


def x_ticks(curve: Curve) -> range:
    """At round numbers."""
    rough = max(1.0, curve.end / _TICKS)
    power = 10 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= 0.7 * rough)
    return range(0, int(curve.end) + 1, step)


def segments(curve: Curve, name: str) -> Iterator[tuple[str, str, str, str]]:
    """A series as level stretches and the rises between them."""
    steps = curve.series[name]
    for (start, score), (stop, after) in zip(
        steps, [*steps[1:], (curve.end, steps[-1][1])], strict=True
    ):
        yield x(curve, start), y(score), x(curve, stop), y(score)
        if after != score:
            yield x(curve, stop), y(score), x(curve, stop), y(after)


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"
