"""Experiments on training tasks, within the share of the budget that is open to them."""

from collections.abc import Sequence

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.odds import ScoreNoise, ScoreTally
from gskill.evolve.optimizers.failures.sizing import BudgetShares
from gskill.evolve.search.run import SearchRun

_LONGEST_DUEL = 12
_WORTH_PURSUING = 3


class OutOfRollouts(Exception):
    """The rest is held for the audit and the gate."""


class TrainingExperiments:
    def __init__(self, run: SearchRun) -> None:
        self.run = run
        self.noise = ScoreNoise(run.deterministic)
        self.auditing = False
        self._spent_before = run.rollouts_spent

    @property
    def sizing(self) -> BudgetShares:
        # Worked out each time, because a cap on dollars or time is only an estimate of rollouts.
        rollouts = self.run.rollouts_spent - self._spent_before + self.run.rollouts_left
        return BudgetShares(rollouts, len(self.run.train), len(self.run.val), self.noise.steady)

    @property
    def burst(self) -> int:
        """Attempts to make at once in a sequential test. With many workers, waiting costs more."""
        return 1 if self.run.scheduler.in_order or self.noise.steady else 2

    @property
    def spare(self) -> int:
        sizing = self.sizing
        held = 2 * sizing.gate_pairs + (0 if self.auditing else sizing.audit_rollouts)
        return 0 if self.run.wrapping_up else self.run.rollouts_left - held

    def attempt(self, skill: Skill, tasks: Sequence[int]) -> Job[list[Rollout]]:
        if len(tasks) > max(0, self.spare):
            raise OutOfRollouts
        rollouts = yield from self.run.evaluating(skill, [self.run.train[task] for task in tasks])
        for rollout in rollouts:
            self.noise.observe(rollout)
        return rollouts

    def sample(self, skill: Skill, task: int, times: int = 1) -> Job[ScoreTally]:
        rollouts = yield from self.attempt(skill, [task] * times)
        return sum((ScoreTally.of(r.score) for r in rollouts if r.score is not None), ScoreTally())

    def duel(
        self, task: int, high: tuple[Skill, ScoreTally], low: tuple[Skill, ScoreTally], odds: float
    ) -> Job[tuple[bool, ScoreTally, ScoreTally]]:
        """Whether the first skill is better on `task`, sampling until the odds say yes or no."""
        (high_skill, highs), (low_skill, lows) = high, low
        for _ in range(_LONGEST_DUEL // self.burst):
            if highs.tries and lows.tries:
                gain = highs.mean - lows.mean
                if self.run.deterministic or gain <= TIE:
                    return gain > TIE, highs, lows
                so_far = self.noise.odds_higher(highs, lows)
                if so_far >= odds and highs.tries * self.noise.weight >= 2:
                    return True, highs, lows
                if self._fading(gain, lows, highs.tries):
                    break
            if highs.tries <= lows.tries:
                highs += yield from self.sample(high_skill, task, self.burst)
            else:
                lows += yield from self.sample(low_skill, task, self.burst)
        return False, highs, lows

    def _fading(self, gain: float, lows: ScoreTally, tries: float) -> bool:
        """Whether the gain is too small to prove with the rollouts that one duel may take."""
        most = _LONGEST_DUEL / 2
        hoped_for = ScoreTally((lows.mean + gain) * most, most), ScoreTally(lows.mean * most, most)
        return tries > 1 and self.noise.odds_higher(*hoped_for) < _WORTH_PURSUING
