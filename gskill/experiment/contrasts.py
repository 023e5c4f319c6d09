"""Choose which parts the two attempts of a pair get, so that few pairs tell many parts apart.

This is a sequential D-optimal design: each pair gets the split whose outcome is least known.
"""

from random import Random

import numpy as np

from gskill.experiment.stats.saving import Floats

_PASSES = 2  # Over the parts, flipping each one where that makes the split better.
_NOVELTY = 0.5  # How much a likeness to the task's earlier splits counts against a split.


def next_contrast(
    covariance: Floats, varied: list[int], earlier: list[Floats], rng: Random
) -> Floats:
    """Return 1 for each varied part that the first attempt gets, and -1 for the second's.

    The split is unlike the `earlier` splits on its task, or two parts that decide that task could
    not be told apart. `covariance` is updated as if the pair had been run.
    """
    contrast = np.zeros(len(covariance))
    contrast[varied] = [rng.choice((-1, 1)) for _ in varied]
    penalty = covariance.diagonal()[varied].mean() * _NOVELTY / len(varied)
    # The split is chosen to make contrast @ worth @ contrast large.
    worth = covariance - penalty * sum(np.outer(split, split) for split in earlier)
    order = rng.sample(varied, len(varied))
    for _ in range(_PASSES):
        for part in order:
            pull = worth[part] @ contrast - worth[part, part] * contrast[part]
            # It is rounded, so that another machine's arithmetic takes a resumed run the same way.
            if round(pull * contrast[part], 9) < 0:
                contrast[part] *= -1
    along = covariance @ contrast
    covariance -= np.outer(along, along) / (1 + contrast @ along)
    return contrast
