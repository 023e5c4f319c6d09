"""Divide the budget between learning, pruning and the gate.

Everything follows from the budget and the sizes of the splits. A larger budget buys more checks
and asks for more proof. All the numbers are judgements, tuned in the simulated race.
"""

import math
from dataclasses import dataclass

from gskill.engine.budget import gate_pairs

# These are shares of the search's rollouts.
_CHECKPOINT_SHARE = 0.05  # The most that a gate may cost, if there is to be one at each pruning.
_PRUNING_SHARE = 0.1
_SWEEP_SHARE = 0.4  # The most that a sweep may cost.
_SHARE_BETWEEN_PRUNINGS = 0.3

# From about this many rollouts, checking what was learned pays better than learning more.
_AMPLE_ROLLOUTS = 500

# A rule that none of this many other tasks needs is taken to be of no general use.
FEWEST_TO_SWEEP = 120
MOST_TO_SWEEP = 200
ROLLOUTS_PER_SWEPT_TASK = 2

_FEWEST_TO_SURVEY = 20
_ROLLOUTS_PER_SURVEYED_TASK = 15

_MOST_CONFIRMATIONS = 4
_FEWEST_STEADY_REGRESSION_CHECKS = 3
_MOST_REGRESSION_CHECKS = 6
_ROLLOUTS_PER_EXTRA_CHECK = 800

_LEAST_ODDS_TO_STAY = 2
_MOST_ODDS_TO_STAY = 12
_ROLLOUTS_PER_ODDS_TO_STAY = 300

_LEAST_POSTERIOR_ODDS = 5
_ROLLOUTS_PER_POSTERIOR_ODDS = 80
_MOST_ODDS_TO_KEEP = 300
_LOWEST_HIT_RATE = 0.01
_HIGHEST_HIT_RATE = 0.4


@dataclass(frozen=True)
class BudgetShares:
    """Says how much of each kind of work a budget pays for, and how much proof it asks for."""

    rollouts: int  # All that the search has, spent or not.
    train: int
    val: int
    steady: bool  # Whether one score settles a task.

    @property
    def gate_pairs(self) -> int:
        return gate_pairs(self.rollouts, self.val, self.steady)

    @property
    def tasks_to_survey(self) -> int:
        """Return how many tasks to try before believing that nearly all of them pass."""
        affordable = self.rollouts // _ROLLOUTS_PER_SURVEYED_TASK
        return min(self.train, max(_FEWEST_TO_SURVEY, affordable))

    @property
    def rollouts_between_prunings(self) -> float:
        """Return how long to learn before pruning. A small budget prunes only at its end."""
        if self.rollouts < _AMPLE_ROLLOUTS:
            return math.inf
        return self.rollouts * _SHARE_BETWEEN_PRUNINGS

    @property
    def has_checkpoints(self) -> bool:
        """Return whether gates are cheap enough to follow every pruning, and not only the last."""
        return 2 * self.gate_pairs <= _CHECKPOINT_SHARE * self.rollouts

    @property
    def sweep_rollouts(self) -> int:
        """Return what a sweep costs, or zero if there are too few tasks or rollouts for one."""
        cost = ROLLOUTS_PER_SWEPT_TASK * min(self.train, MOST_TO_SWEEP)
        if self.train >= FEWEST_TO_SWEEP and cost <= _SWEEP_SHARE * self.rollouts:
            return cost
        return 0

    @property
    def pruning_rollouts(self) -> int:
        """Return how many rollouts are held back for the last pruning, or for the sweep."""
        share = _PRUNING_SHARE * min(1, self.rollouts / _AMPLE_ROLLOUTS)
        return self.sweep_rollouts or int(share * self.rollouts)

    @property
    def confirmations(self) -> int:
        """Return on how many other failing tasks an edit is tried, when none is like its own."""
        return min(_MOST_CONFIRMATIONS, 1 + self._extra_checks)

    @property
    def regression_checks(self) -> int:
        """Return on how many passing tasks an edit is tried. Without noise, each settles more."""
        fewest = _FEWEST_STEADY_REGRESSION_CHECKS if self.steady else 1
        return min(_MOST_REGRESSION_CHECKS, fewest + self._extra_checks)

    @property
    def odds_to_stay(self) -> float:
        """Return the Bayes factor at which pruning stops testing a kept edit, and leaves it in."""
        odds = _LEAST_ODDS_TO_STAY + self.rollouts / _ROLLOUTS_PER_ODDS_TO_STAY
        return min(_MOST_ODDS_TO_STAY, odds)

    def odds_to_keep(self, hit_rate: float) -> float:
        """Return the Bayes factor that a new edit must reach, if `hit_rate` of edits work.

        By Bayes' rule it is the posterior odds wanted, divided by the prior odds that an edit
        works. So more proof is needed when few do, since more of those that seem to are luck.
        """
        hit_rate = min(max(hit_rate, _LOWEST_HIT_RATE), _HIGHEST_HIT_RATE)
        posterior_odds = _LEAST_POSTERIOR_ODDS + self.rollouts / _ROLLOUTS_PER_POSTERIOR_ODDS
        return min(_MOST_ODDS_TO_KEEP, posterior_odds * (1 - hit_rate) / hit_rate)

    @property
    def _extra_checks(self) -> int:
        return self.rollouts // _ROLLOUTS_PER_EXTRA_CHECK
