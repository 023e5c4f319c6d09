"""How much a few scores say."""

import math
from dataclasses import dataclass

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout

_EXACT = 1e5
# This many repeats, all equal, and one score is trusted as several.
_STEADY_AFTER = 15
_STEADY = 6.0


@dataclass(frozen=True)
class ScoreTally:
    total: float = 0.0
    tries: float = 0.0

    @classmethod
    def of(cls, score: float) -> "ScoreTally":
        return cls(score, 1)

    def __add__(self, other: "ScoreTally") -> "ScoreTally":
        return ScoreTally(self.total + other.total, self.tries + other.tries)

    @property
    def mean(self) -> float:
        return self.total / self.tries if self.tries else 0.0


class ScoreNoise:
    """Learns from repeats how many coin flips one score is worth.

    A pass or a fail is one. Fractional scores that barely move between repeats are worth many, so
    that a small, real gain can be told from noise. This is the quasi-binomial dispersion.
    """

    def __init__(self, deterministic: bool) -> None:
        self.weight = _EXACT if deterministic else 1.0
        self._deterministic = deterministic
        self._last: dict[tuple[str, str], float] = {}
        self._repeats = self._telling = 0
        self._seen = self._binomial = 0.0

    @property
    def steady(self) -> bool:
        return self.weight >= _STEADY

    def observe(self, rollout: Rollout) -> None:
        if self._deterministic or rollout.score is None:
            return
        new, old = rollout.score, self._last.get((rollout.skill, rollout.task))
        self._last[rollout.skill, rollout.task] = new
        if old is None:
            return
        binomial = (old * (1 - new) + new * (1 - old)) / 2
        self._repeats += 1
        self._telling += binomial > TIE
        self._seen += (old - new) ** 2 / 2
        self._binomial += binomial
        if self._telling:
            doubt = 0.25 / (1 + self._telling) ** 3
            self.weight = min(_EXACT, (self._binomial + doubt) / (self._seen + doubt))
        elif self._repeats >= _STEADY_AFTER:
            self.weight = _STEADY

    def odds_higher(self, high: ScoreTally, low: ScoreTally) -> float:
        """The Bayes factor for "`high` comes from a higher true score" against "both are alike"."""
        apart = self._log_evidence(high) + self._log_evidence(low) - self._log_evidence(high + low)
        (high_mean, high_variance), (low_mean, low_variance) = self._belief(high), self._belief(low)
        z = (high_mean - low_mean) / math.sqrt(high_variance + low_variance)
        return math.exp(min(apart, 50)) * math.erfc(-z / math.sqrt(2))

    def odds_again(
        self, high: ScoreTally, low: ScoreTally, was_high: ScoreTally, was_low: ScoreTally
    ) -> float:
        """The Bayes factor for "new scores repeat the old gap" against "there is no gap now".

        There may be none because it was luck, or because the low side has since caught up.
        """
        if self.steady:  # other edits have moved the scores since, by more than the noise
            return self.odds_higher(high, low)
        # The old low side was picked for being low, so its true score may well be middling.
        middling = ScoreTally(3 * (was_low.mean + was_high.mean) / 2, 3)
        low_again = self._chance(low, was_low) + self._chance(low, middling)
        gone = self._chance(high + low, was_high + was_low) + self._chance(high + low, was_high)
        return self._chance(high, was_high) * low_again / gone

    def _chance(self, new: ScoreTally, given: ScoreTally) -> float:
        return math.exp(self._log_evidence(new + given) - self._log_evidence(given))

    def _belief(self, tally: ScoreTally) -> tuple[float, float]:
        flips = tally.tries * self.weight + 1
        mean = (tally.total * self.weight + 0.5) / flips
        return mean, mean * (1 - mean) / (flips + 1)

    def _log_evidence(self, tally: ScoreTally) -> float:
        """Under Jeffreys' prior, which expects most tasks to pass nearly always or nearly never."""
        wins, losses = tally.total * self.weight, (tally.tries - tally.total) * self.weight
        log_beta = (
            math.lgamma(wins + 0.5) + math.lgamma(losses + 0.5) - math.lgamma(wins + losses + 1)
        )
        return log_beta - math.log(math.pi)
