"""Run experiments on training tasks, within the share of the budget that is open to them."""

from collections.abc import Sequence
from dataclasses import dataclass

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.odds import ScoreNoise, ScoreTally
from gskill.evolve.optimizers.failures.sizing import BudgetShares
from gskill.evolve.search.run import SearchRun

_MOST_ROLLOUTS_IN_A_DUEL = 12
_FEWEST_FLIPS_TO_WIN = 2  # One lucky pass never wins a duel.
_ODDS_WORTH_PURSUING = 3


class OutOfRollouts(Exception):
    """Says that the rollouts which remain are held for pruning and the gate."""


@dataclass(frozen=True)
class DuelResult:
    """Says whether the high side was shown to be better, with both sides' scores by then."""

    won: bool
    highs: ScoreTally
    lows: ScoreTally


class TrainingExperiments:
    """Makes every attempt that the failure search pays for, apart from the gate's."""

    def __init__(self, run: SearchRun) -> None:
        self.run = run
        self.noise = ScoreNoise(run.deterministic)
        self.pruning = False  # Once set, the share that was held for pruning may be spent.
        self._spent_before = run.rollouts_spent

    @property
    def shares(self) -> BudgetShares:
        # Worked out each time, because a cap on dollars or time is only an estimate of rollouts.
        rollouts = self.run.rollouts_spent - self._spent_before + self.run.rollouts_left
        return BudgetShares(rollouts, len(self.run.train), len(self.run.val), self.noise.steady)

    @property
    def attempts_at_once(self) -> int:
        """Return the size of a step in a sequential test. With many workers, waiting costs more."""
        if self.run.scheduler.in_order or self.noise.steady:
            return 1
        return 2

    @property
    def spare_rollouts(self) -> int:
        """Return how many rollouts may be spent now. It can be negative."""
        shares = self.shares
        held = 2 * shares.gate_pairs
        if not self.pruning:
            held += shares.pruning_rollouts
        if self.run.wrapping_up:
            return 0
        return self.run.rollouts_left - held

    def attempt(self, skill: Skill, tasks: Sequence[int]) -> Job[list[Rollout]]:
        """Attempt each task once with the skill, or raise OutOfRollouts."""
        if len(tasks) > max(0, self.spare_rollouts):
            raise OutOfRollouts
        task_ids = [self.run.train[task] for task in tasks]
        rollouts = yield from self.run.evaluating(skill, task_ids)
        for rollout in rollouts:
            self.noise.observe(rollout)
        return rollouts

    def sample(self, skill: Skill, task: int, times: int = 1) -> Job[ScoreTally]:
        """Attempt one task so many times, and tally the attempts that could be scored."""
        rollouts = yield from self.attempt(skill, [task] * times)
        tally = ScoreTally()
        for rollout in rollouts:
            if rollout.score is not None:
                tally += ScoreTally.of(rollout.score)
        return tally

    def duel(
        self, task: int, high: tuple[Skill, ScoreTally], low: tuple[Skill, ScoreTally], odds: float
    ) -> Job[DuelResult]:
        """Find out whether the `high` skill is better than the `low` one on a task.

        This is a sequential Bayes factor test. Each side comes with the scores that it has
        already. The side with fewer is sampled until the factor reaches `odds`, or cannot.
        """
        high_skill, highs = high
        low_skill, lows = low
        for _ in range(_MOST_ROLLOUTS_IN_A_DUEL // self.attempts_at_once):
            if highs.tries and lows.tries:
                gain = highs.mean - lows.mean
                if self.run.deterministic or gain <= TIE:
                    return DuelResult(gain > TIE, highs, lows)
                has_enough_flips = highs.tries * self.noise.weight >= _FEWEST_FLIPS_TO_WIN
                if self.noise.odds_higher(highs, lows) >= odds and has_enough_flips:
                    return DuelResult(True, highs, lows)
                if highs.tries > 1 and self._is_too_small_to_prove(gain, lows):
                    break
            if highs.tries <= lows.tries:
                highs += yield from self.sample(high_skill, task, self.attempts_at_once)
            else:
                lows += yield from self.sample(low_skill, task, self.attempts_at_once)
        return DuelResult(False, highs, lows)

    def _is_too_small_to_prove(self, gain: float, lows: ScoreTally) -> bool:
        """Return whether the odds would stay low even if this gain held for a whole duel."""
        tries = _MOST_ROLLOUTS_IN_A_DUEL / 2
        final_highs = ScoreTally((lows.mean + gain) * tries, tries)
        final_lows = ScoreTally(lows.mean * tries, tries)
        return self.noise.odds_higher(final_highs, final_lows) < _ODDS_WORTH_PURSUING
