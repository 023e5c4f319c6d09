"""How the budget is divided. Everything follows from the budget and the splits."""

from dataclasses import dataclass

from gskill.engine.budget import gate_pairs

_CHECKPOINT_SHARE = 0.05
_AUDIT_SHARE = 0.1
_SWEEP_SHARE = 0.4
# From about this many rollouts, checking what was learned pays better than learning more.
_AMPLE = 500
_STRETCH = 0.3
# A rule that none of this many other tasks needs is taken to be of no general use.
FEWEST_TO_SWEEP, MOST_TO_SWEEP = 120, 200
_FEWEST_TO_SURVEY, _SURVEY_SHARE = 20, 15


@dataclass(frozen=True)
class BudgetShares:
    rollouts: int  # all that the search has, spent or not
    train: int
    val: int
    steady: bool  # whether one score settles a task

    @property
    def gate_pairs(self) -> int:
        return gate_pairs(self.rollouts, self.val, self.steady)

    @property
    def survey(self) -> int:
        """The tasks to try before believing that nearly all of them pass."""
        return min(self.train, max(_FEWEST_TO_SURVEY, self.rollouts // _SURVEY_SHARE))

    @property
    def stretch(self) -> float:
        """How long to learn between audits."""
        return self.rollouts * _STRETCH if self.rollouts >= _AMPLE else float("inf")

    @property
    def checkpoints(self) -> bool:
        """Whether gates are cheap enough to follow every audit, and not only the last."""
        return 2 * self.gate_pairs <= _CHECKPOINT_SHARE * self.rollouts

    @property
    def sweep_rollouts(self) -> int:
        """Zero where there are too few tasks for a sweep, or it would take too much."""
        cost = 2 * min(self.train, MOST_TO_SWEEP)
        return cost if self.train >= FEWEST_TO_SWEEP and cost <= _SWEEP_SHARE * self.rollouts else 0

    @property
    def audit_rollouts(self) -> int:
        share = _AUDIT_SHARE * min(1, self.rollouts / _AMPLE)
        return self.sweep_rollouts or int(share * self.rollouts)

    @property
    def confirmations(self) -> int:
        """Other failing tasks that an edit is tried on, when none is like its own."""
        return min(4, 1 + self.rollouts // 800)

    @property
    def regression_checks(self) -> int:
        """Passing tasks that an edit must not break. Without noise, each one settles more."""
        return min(6, (3 if self.steady else 1) + self.rollouts // 800)

    @property
    def odds_to_stay(self) -> float:
        """What a rule must show afresh in an audit."""
        return min(12, 2 + self.rollouts / 300)

    def odds_to_keep(self, hit_rate: float) -> float:
        """More proof when few edits work, since more of those that seem to are then luck."""
        hit_rate = min(max(hit_rate, 0.01), 0.4)
        return min(300, (5 + self.rollouts / 80) * (1 - hit_rate) / hit_rate)
