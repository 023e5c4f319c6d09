"""Choose which task each pair of an audit gets, and how it splits the parts.

No outcome steers the choice, so that the audit's intervals hold.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random

import numpy as np

from gskill.experiment.contrasts import next_contrast
from gskill.experiment.stats.saving import Floats

_PAIRS_A_PART = 3
_PAIRS_A_ROUND = 4  # The first pair of each round sets the whole against nothing.


def whole_pairs(pairs: int) -> int:
    """Return how many of so many pairs set the whole against nothing."""
    return math.ceil(pairs / _PAIRS_A_ROUND)


def most_parts(pairs: int) -> int:
    """Return how many parts so many pairs can tell apart."""
    return max(1, (pairs - whole_pairs(pairs)) // _PAIRS_A_PART)


def pairs_for(
    parts: int, tasks: Sequence[str], seed: int
) -> Iterator[tuple[str, list[int] | None]]:
    """Yield tasks and contrasts without end. A contrast of None is the whole against nothing."""
    rng = Random(f"audit {seed}")
    covariance = np.eye(parts)
    tasks_for_the_whole = _in_rounds(tasks, Random(f"{seed} 0"))
    tasks_for_parts = _in_rounds(tasks, Random(f"{seed} 1"))
    earlier: dict[str, list[Floats]] = defaultdict(list)
    for number in count():
        if number % _PAIRS_A_ROUND == 0 or not parts:
            yield next(tasks_for_the_whole), None
            continue
        task = next(tasks_for_parts)
        contrast = next_contrast(covariance, list(range(parts)), earlier[task][-parts:], rng)
        earlier[task].append(contrast)
        yield task, [int(side) for side in contrast]


def _in_rounds(tasks: Sequence[str], rng: Random) -> Iterator[str]:
    while True:
        yield from rng.sample(tasks, len(tasks))
