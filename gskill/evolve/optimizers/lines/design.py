"""Which parts the two attempts of a pair get, so that few pairs tell many parts apart."""

from random import Random

import numpy as np

from gskill.evolve.optimizers.lines.costs import Floats

_PASSES = 2
_NOVELTY = 0.5


def next_contrast(
    covariance: Floats, varied: list[int], earlier: list[Floats], rng: Random
) -> Floats:
    """1 or -1 for each varied part: the split whose outcome is least known.

    It is unlike the `earlier` splits on its task, or two parts that decide that task could not be
    told apart. `covariance` is updated as if the pair had been run.
    """
    contrast = np.zeros(len(covariance))
    contrast[varied] = [rng.choice((-1, 1)) for _ in varied]
    unknown = covariance.diagonal()[varied].mean() * _NOVELTY / len(varied)
    worth = covariance - unknown * sum(np.outer(split, split) for split in earlier)
    for part in rng.sample(varied, len(varied)) * _PASSES:
        pull = worth[part] @ contrast - worth[part, part] * contrast[part]
        # Rounded, so that another machine's arithmetic takes a resumed run the same way.
        if round(pull * contrast[part], 9) < 0:
            contrast[part] *= -1
    along = covariance @ contrast
    covariance -= np.outer(along, along) / (1 + contrast @ along)
    return contrast
