"""What to expect of each part of a skill, from its effects on cost and on solving together.

A part may leave solving alone, lower it a little everywhere, or decide a few tasks outright; and
so may its absence. Failures are few, so cost is evidence too: a part that skips work saves money.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gskill.evolve.optimizers.lines.costs import CostFit, Floats

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# What is left of one task's chance to be solved: with the part, and without it.
_LEFT = (0.9, 0.7, 0.05)
_WITH = np.array([1, *_LEFT, 1, 1, 1])
_WITHOUT = np.array([1, 1, 1, 1, *_LEFT])
# A kind of part is a share of the tasks at one of those levels. The first kind changes nothing.
_SHAPES = ((1, 1.0), (2, 1.0), (3, 0.15), (3, 0.6))
# A harmful line tends to weaken all work, and a needed one to hold a fact that some tasks need.
_HARM_ODDS, _NEED_ODDS = np.array([0.6, 0.15, 0.2, 0.05]), np.array([0.1, 0.05, 0.7, 0.15])
_KINDS = np.array(
    [np.eye(7)[0]]
    + [
        share * np.eye(7)[level + side] + (1 - share) * np.eye(7)[0]
        for side in (0, len(_LEFT))
        for level, share in _SHAPES
    ]
)
_ON_SOLVING = np.log(_KINDS @ _WITH) - np.log(_KINDS @ _WITHOUT)
# Effects on log cost: most are next to nothing, and each doubling of size is rarer.
_SIZES = np.array([0.04, 0.08, 0.16, 0.32, 0.64])
_SIZE_ODDS = np.array([0.5, 0.35, 0.1, 0.035, 0.015])
_CENTRES = np.array([0, *-_SIZES, *_SIZES])
_WIDTHS = np.array([0.01, *_SIZES / 3, *_SIZES / 3])
_WIDTH_OF_SKIPPED_WORK = 0.05
# Of the parts that move solving on every task, most do so by changing how much work is done.
_SKIPS = 0.7 * (_KINDS[:, 0] == 0)
# The priors count as this many parts, and the run's own parts outweigh them from there on.
_PRIOR_WEIGHT = 10
_RATES = 1 - ((np.arange(24) + 0.5) / 24) ** 3
_RATE_EDGES = 1 - (np.arange(25) / 24) ** 3
# From tasks that are nearly all easy to tasks that are mostly hard.
_RATE_PRIORS = np.array([-np.diff(1 - (1 - _RATE_EDGES**2) ** b) for b in 0.05 * 2 ** np.arange(8)])
# A deterministic agent solves a task or does not, so a change of outcome is some part's doing.
_CERTAIN_RATES, _CERTAIN_PRIORS = np.array([1 - 1e-6, 1e-9]), np.array([[0.9, 0.1]])
_ROUNDS = 3


@dataclass(frozen=True)
class LinePrior:
    """The chances, before any attempt, that a part does each of these."""

    saves: float
    wastes: float
    lowers_solving: float
    raises_solving: float


# The reflector wrote its lines to save money. A person wrote theirs to get the work done right.
PROPOSED = LinePrior(saves=0.7, wastes=0.1, lowers_solving=0.1, raises_solving=0.01)
INHERITED = LinePrior(saves=0.2, wastes=0.3, lowers_solving=0.02, raises_solving=0.1)


@dataclass(frozen=True)
class TrialOutcomes:
    """Every scored attempt, a row each."""

    present: Flags  # a column for each part
    tasks: Indices
    scores: Floats
    deterministic: bool


@dataclass(frozen=True)
class LineEffects:
    """Expected changes in the logarithms, from having each part."""

    cost: Floats
    solving: Floats
    doubt: Floats  # the standard deviation of `cost`


def expected_effects(fit: CostFit, outcomes: TrialOutcomes, proposed: Flags) -> LineEffects:
    origins = [PROPOSED if flag else INHERITED for flag in proposed]
    sizes, size_mean, size_square = _weigh(fit, _CENTRES, _WIDTHS)
    size_odds = _adapted(np.array([_size_prior(origin) for origin in origins]), sizes, proposed)
    weights = sizes * size_odds
    any_cost = weights.sum(axis=1, keepdims=True)
    skipped, skip_mean, skip_square = _weigh(fit, _ON_SOLVING, _WIDTH_OF_SKIPPED_WORK)
    skipped *= _SKIPS
    by_cost = skipped + any_cost * (1 - _SKIPS)
    kinds = _kinds(outcomes, np.array([_kind_prior(origin) for origin in origins]) * by_cost)
    by_skipping = kinds * skipped / by_cost

    def mean(of_sizes: Floats, of_skipping: Floats) -> Floats:
        otherwise = (weights * of_sizes).sum(axis=1) / any_cost[:, 0]
        mixed = (by_skipping * of_skipping).sum(axis=1) + (1 - by_skipping.sum(axis=1)) * otherwise
        return np.asarray(mixed)

    cost = mean(size_mean, skip_mean)
    doubt = np.sqrt(np.maximum(mean(size_square, skip_square) - cost**2, 0))
    return LineEffects(cost, kinds @ _ON_SOLVING, doubt)


def _size_prior(origin: LinePrior) -> Floats:
    idle = 1 - origin.saves - origin.wastes
    return np.array([idle, *origin.saves * _SIZE_ODDS, *origin.wastes * _SIZE_ODDS])


def _kind_prior(origin: LinePrior) -> Floats:
    lowers, raises = origin.lowers_solving, origin.raises_solving
    return np.array([1 - lowers - raises, *lowers * _HARM_ODDS, *raises * _NEED_ODDS])


def _weigh(fit: CostFit, centres: Floats, widths: Floats | float) -> tuple[Floats, Floats, Floats]:
    """For each part and normal prior: the likelihood, and the effect's mean and mean square."""
    effects, variances = fit.effects[:, None], fit.variances[:, None]
    total = variances + widths**2
    likelihood = np.exp(-np.minimum((effects - centres) ** 2 / total / 2, 300)) / np.sqrt(total)
    mean = centres + (effects - centres) * widths**2 / total
    return likelihood, mean, mean**2 + variances * widths**2 / total


def _adapted(priors: Floats, likelihoods: Floats, proposed: Flags) -> Floats:
    """Where most of one author's lines turn out to waste money, the rest are doubted too."""
    odds = priors.copy()
    for _ in range(_ROUNDS):
        shares = _normalized(odds * likelihoods)
        for group in (proposed, ~proposed):
            others = shares[group].sum(axis=0) - shares[group]
            odds[group] = _normalized(_PRIOR_WEIGHT * priors[group] + others)
    return odds


def _kinds(outcomes: TrialOutcomes, priors: Floats) -> Floats:
    """The chance of each kind, for each part in turn, given what is believed of the others."""
    _, tasks = np.unique(outcomes.tasks, return_inverse=True)
    of_task = np.eye(tasks.max() + 1)[tasks].T
    scores, failed = outcomes.scores, outcomes.scores < 1
    wins = of_task @ scores
    losses = of_task[:, failed] * (1 - scores[failed])
    kinds = _normalized(priors)
    grid, rate_priors = _RATES, _RATE_PRIORS
    if outcomes.deterministic:
        grid, rate_priors = _CERTAIN_RATES, _CERTAIN_PRIORS
    levels = np.where(outcomes.present.T[..., None], _WITH, _WITHOUT)  # part, attempt, level
    left = (levels * (kinds @ _KINDS)[:, None]).sum(axis=2)

    def by_rate(chances: Floats) -> Floats:
        """The likelihood of each task's attempts, for each column of chances and each rate."""
        misses = np.log1p(-chances[failed, :, None] * grid)
        logs = np.tensordot(losses, misses, 1) + wins[:, None, None] * np.log(grid)
        logs += (of_task @ (scores[:, None] * np.log(chances)))[..., None]
        return np.asarray(np.exp(logs - logs.max(axis=(1, 2), keepdims=True)))

    for _ in range(_ROUNDS):
        fits = by_rate(left.prod(axis=0)[:, None])[:, 0] @ rate_priors.T
        rates = rate_priors[np.log(fits).sum(axis=0).argmax()]
        for part, own in enumerate(levels):
            others = left.prod(axis=0) / left[part]
            by_level = by_rate(others[:, None] * own) @ rates + 1e-200
            by_kind = by_level @ _KINDS.T
            logs = np.log(by_kind).sum(axis=0) + np.log(priors[part])
            kinds[part] = _normalized(np.exp(logs - logs.max()))
            # Without the task's own attempts a failure would never be explained by one part.
            on_tasks = by_level * ((kinds[part] / by_kind) @ _KINDS)
            left[part] = (own * on_tasks[tasks]).sum(axis=1)
    return kinds


def _normalized(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
