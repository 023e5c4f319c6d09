"""Work out how strongly a few scores say that one skill is better than another on one task.

The model is a beta-binomial with a quasi-binomial dispersion. A skill has a true score p on a
task. Its prior is Jeffreys', Beta(1/2, 1/2), which expects most tasks to pass nearly always or
nearly never. One score counts as w coin flips, so n scores that add up to s are s*w wins and
(n - s)*w losses. With B for the beta function, the evidence (marginal likelihood) of a tally is

    E(tally) = B(wins + 1/2, losses + 1/2) / B(1/2, 1/2),    where B(1/2, 1/2) = pi.

The Bayes factor for "H has a higher p than L" against "they have the same p" is

    odds = E(H) * E(L) / E(H + L) * 2 * P(p_H > p_L).

The last term makes the test one-sided. It uses a normal approximation to the two posteriors.

The weight w is the inverse of the dispersion. It is estimated by the method of moments, from
each two successive scores a and b of one skill on one task:

    w = (sum of (a*(1 - b) + b*(1 - a)) / 2 + d) / (sum of (a - b)**2 / 2 + d).

The first sum estimates the variance of coin flips, and the second the variance that was seen.
Scores of 0 and 1 give w = 1. The term d = 0.25 / (1 + k)**3 holds w near 1 at first, where k
counts the repeats that had any coin-flip variance.

The 1/2 is Jeffreys', and 0.25 is the variance of a fair coin. The cube, and the constants marked
below, are judgements that were tuned in the simulated race.
"""

import math
from dataclasses import dataclass

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout

_PRIOR_WINS = 0.5  # Jeffreys' prior has as many losses.
_FAIR_COIN_VARIANCE = 0.25
_EXACT_WEIGHT = 1e5  # This stands for infinity, where scores have no noise.
_LARGEST_LOG_ODDS = 50  # This only keeps `exp` from overflowing.

# These are judgements.
_STEADY_WEIGHT = 6.0  # From this weight on, one score settles a task.
_EQUAL_REPEATS_TO_BE_STEADY = 15
_MIDDLING_TRIES = 3  # How many scores the guess at a middling true score is worth.


@dataclass(frozen=True)
class ScoreTally:
    """Holds the sum and the number of one skill's scores on one task."""

    total: float = 0.0
    tries: float = 0.0

    @classmethod
    def of(cls, score: float) -> "ScoreTally":
        """Return the tally of a single score."""
        return cls(score, 1)

    def __add__(self, other: "ScoreTally") -> "ScoreTally":
        return ScoreTally(self.total + other.total, self.tries + other.tries)

    @property
    def mean(self) -> float:
        return self.total / self.tries if self.tries else 0.0


class ScoreNoise:
    """Learns from repeats how many coin flips one score is worth, and compares tallies.

    A pass or a fail is one flip. Fractional scores that barely move between repeats are worth
    many, so that a small, real gain can be told from noise.
    """

    def __init__(self, deterministic: bool) -> None:
        self.weight = _EXACT_WEIGHT if deterministic else 1.0
        self._deterministic = deterministic
        self._last_scores: dict[tuple[str, str], float] = {}  # By skill and task.
        self._repeats = 0
        self._informative_repeats = 0  # Two passes, or two fails, say nothing about the weight.
        self._seen_variance = 0.0
        self._coin_variance = 0.0

    @property
    def steady(self) -> bool:
        """Return whether scores vary so little that one of them settles a task."""
        return self.weight >= _STEADY_WEIGHT

    def observe(self, rollout: Rollout) -> None:
        """Update the weight, if this skill has been scored on this task before."""
        if self._deterministic or rollout.score is None:
            return
        new = rollout.score
        old = self._last_scores.get((rollout.skill, rollout.task))
        self._last_scores[rollout.skill, rollout.task] = new
        if old is None:
            return

        coin_variance = (old * (1 - new) + new * (1 - old)) / 2
        self._repeats += 1
        if coin_variance > TIE:
            self._informative_repeats += 1
        self._seen_variance += (old - new) ** 2 / 2
        self._coin_variance += coin_variance

        if self._informative_repeats:
            damping = _FAIR_COIN_VARIANCE / (1 + self._informative_repeats) ** 3
            weight = (self._coin_variance + damping) / (self._seen_variance + damping)
            self.weight = min(_EXACT_WEIGHT, weight)
        elif self._repeats >= _EQUAL_REPEATS_TO_BE_STEADY:
            self.weight = _STEADY_WEIGHT

    def odds_higher(self, high: ScoreTally, low: ScoreTally) -> float:
        """Return the Bayes factor for "`high` has the higher true score" against "they tie"."""
        log_evidence_apart = self._log_evidence(high) + self._log_evidence(low)
        log_odds_of_a_gap = log_evidence_apart - self._log_evidence(high + low)
        high_mean, high_variance = self._posterior(high)
        low_mean, low_variance = self._posterior(low)
        z = (high_mean - low_mean) / math.sqrt(high_variance + low_variance)
        twice_the_chance_higher = math.erfc(-z / math.sqrt(2))
        return math.exp(min(log_odds_of_a_gap, _LARGEST_LOG_ODDS)) * twice_the_chance_higher

    def odds_again(
        self, high: ScoreTally, low: ScoreTally, was_high: ScoreTally, was_low: ScoreTally
    ) -> float:
        """Return the Bayes factor for "new scores repeat the old gap" against "the gap is gone".

        With P(new | old) = E(new + old) / E(old), and M for a middling tally, it is

                P(high | was_high) * (P(low | was_low) + P(low | M))
            -------------------------------------------------------------
            P(high + low | was_high + was_low) + P(high + low | was_high)

        Each side is an even mixture of two explanations, whose halves cancel.
        """
        if self.steady:
            # Other edits have moved the scores since, by more than the noise.
            return self.odds_higher(high, low)
        # The old low side was picked for being low, so its true score may well be middling.
        middling_total = _MIDDLING_TRIES * (was_low.mean + was_high.mean) / 2
        middling = ScoreTally(middling_total, _MIDDLING_TRIES)
        high_again = self._chance(high, given=was_high)
        low_again = self._chance(low, given=was_low) + self._chance(low, given=middling)
        gap_was_luck = self._chance(high + low, given=was_high + was_low)
        low_caught_up = self._chance(high + low, given=was_high)
        return high_again * low_again / (gap_was_luck + low_caught_up)

    def _chance(self, new: ScoreTally, given: ScoreTally) -> float:
        """Return the chance of the new scores, if they share a true score with the given ones."""
        return math.exp(self._log_evidence(new + given) - self._log_evidence(given))

    def _posterior(self, tally: ScoreTally) -> tuple[float, float]:
        """Return the mean and the variance of the true score's beta posterior."""
        flips = tally.tries * self.weight + 2 * _PRIOR_WINS
        mean = (tally.total * self.weight + _PRIOR_WINS) / flips
        variance = mean * (1 - mean) / (flips + 1)
        return mean, variance

    def _log_evidence(self, tally: ScoreTally) -> float:
        """Return the logarithm of E(tally), which the module's docstring defines."""
        wins = tally.total * self.weight
        losses = (tally.tries - tally.total) * self.weight
        log_beta = (
            math.lgamma(wins + _PRIOR_WINS)
            + math.lgamma(losses + _PRIOR_WINS)
            - math.lgamma(wins + losses + 2 * _PRIOR_WINS)
        )
        return log_beta - math.log(math.pi)
