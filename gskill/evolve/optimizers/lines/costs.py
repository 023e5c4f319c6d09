"""What each part of a skill does to cost, read off pairs of attempts at one task.

Only the difference within a pair is used, so neither a task's size nor a drift in prices counts.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# In log cost. The data choose among these, from an exact agent to a very erratic one.
_NOISES = np.geomspace(0.005, 3, 32)
_SPREADS = np.geomspace(0.03, 0.5, 8)
# Until there are data: a pair differs by about this much by chance, and a part by its effect.
_LIKELY_NOISE, _LIKELY_SPREAD = 0.4, 0.08
# One runaway attempt must not decide the fate of every part that it happened to hold.
_OUTLIER = 2.5
_SWAY_OF_SOLVING = 4  # on cost, against that of one part


@dataclass(frozen=True)
class CostFit:
    effects: Floats  # on log cost, each as the data have it, allowing for the other parts
    variances: Floats
    covariance: Floats  # of what is still unknown, in units of one pair's noise


def fit_costs(contrasts: Floats, gaps: Floats, leads: Floats) -> CostFit:
    """A row is a pair: 1 or -1 for each part that only one side had, and its gap in log cost.

    `leads` are the gaps in score. Giving up is cheap, and that must not pass for a part's saving.
    """
    contrasts = np.column_stack([contrasts, _SWAY_OF_SOLVING * leads])
    parts = contrasts.shape[1]
    for _ in range(2):
        noise, spread = _scales(contrasts, gaps)
        ridge = (noise / spread) ** 2
        covariance = np.linalg.inv(contrasts.T @ contrasts + ridge * np.eye(parts)).astype(float)
        shrunk = covariance @ contrasts.T @ gaps
        fitted = contrasts @ shrunk
        gaps = fitted + np.clip(gaps - fitted, -_OUTLIER * noise, _OUTLIER * noise)
    # Each part's own shrinkage is undone, so that a prior of any shape can be applied to it.
    known = np.maximum(1 - ridge * np.diag(covariance), 1e-6)
    variances = noise**2 * np.diag(covariance) / known
    return CostFit((shrunk / known)[:-1], variances[:-1], covariance[:-1, :-1])


def _scales(contrasts: Floats, gaps: Floats) -> tuple[float, float]:
    """The likeliest noise of a pair, and spread of the parts' effects."""
    directions, sizes, _ = np.linalg.svd(contrasts, full_matrices=False)
    along = (directions.T @ gaps) ** 2
    rest, free = max(0.0, float(gaps @ gaps - along.sum())), len(gaps) - len(sizes)
    noise, spread = np.meshgrid(_NOISES, _SPREADS)
    variance = noise[..., None] ** 2 + (spread[..., None] * sizes) ** 2
    misfit = (np.log(variance) + along / variance).sum(axis=-1)
    misfit += free * np.log(noise**2) + rest / noise**2
    misfit += np.log(noise / _LIKELY_NOISE) ** 2 + (2 * np.log(spread / _LIKELY_SPREAD)) ** 2
    best = int(misfit.argmin())
    return float(noise.flat[best]), float(spread.flat[best])
