"""The attempts that a trial has made, and what they say of each line."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from gskill.core.rollout import Rollout
from gskill.experiment.parts import TrialLine
from gskill.experiment.stats.line_costs import CostFit, fit_costs
from gskill.experiment.stats.line_effects import TrialOutcomes, expected_effects
from gskill.experiment.stats.part_effects import FEWEST_SPARE_PAIRS, point_for_costs

# A pass rate lower by one part in a hundred is worth this many parts in cost.
_WEIGHT_OF_SOLVING = 5
# A line that is expected to move the pass rate by this share is judged by that alone.
_MOVES_SOLVING = 0.05
# A person's line may have benefits that no test sees, so it goes only for a price worth having.
_WORTH_DROPPING = 0.005
_SURE = 3
_NEGLIGIBLE = 0.003


@dataclass(frozen=True)
class TrialAttempt:
    rollout: Rollout
    lines: set[TrialLine]  # those that the agent had


@dataclass(frozen=True)
class LineEstimate:
    """Of one line. The figures are changes in logarithms."""

    line: TrialLine
    cost: float  # expected, which is nearer to nothing than what was measured
    solving: float
    doubt: float
    measured: float
    margin: float  # of an interval that holds for all the lines at once, and so for a chosen one

    @property
    def loss(self) -> float:
        return self.cost - _WEIGHT_OF_SOLVING * self.solving

    @property
    def pays(self) -> bool:
        if abs(self.solving) > _MOVES_SOLVING:
            return self.solving > 0
        return self.loss < (0 if self.line.proposed else _WORTH_DROPPING)

    @property
    def does_harm(self) -> bool:
        """So surely that more attempts with it would be money thrown away."""
        dear = self.loss > 0 and self.cost > _SURE * self.doubt and self.solving < _NEGLIGIBLE
        return dear or self.solving < -2 * _MOVES_SOLVING

    @property
    def is_needed(self) -> bool:
        return self.solving > 2 * _MOVES_SOLVING

    @property
    def is_settled(self) -> bool:
        known = self.doubt < max(_NEGLIGIBLE, abs(self.cost) / _SURE)
        return self.does_harm or self.is_needed or (known and abs(self.solving) < _NEGLIGIBLE / 10)

    @property
    def share(self) -> float:
        """What it adds to a task's cost, as measured."""
        return math.expm1(min(self.measured, 10))

    @property
    def interval(self) -> list[float]:
        return [math.expm1(min(self.measured + side * self.margin, 10)) for side in (-1, 1)]


class TrialRecords:
    def __init__(self, deterministic: bool) -> None:
        self._deterministic = deterministic
        self.attempts: list[TrialAttempt] = []
        self.pairs: list[tuple[TrialAttempt, TrialAttempt]] = []
        self._scores: dict[str, list[float]] = defaultdict(list)

    def add(self, *attempts: TrialAttempt) -> None:
        """One attempt, or the two of a pair."""
        scored = [attempt for attempt in attempts if attempt.rollout.score is not None]
        self.attempts += scored
        for attempt in scored:
            self._scores[attempt.rollout.task].append(attempt.rollout.score or 0.0)
        if len(scored) == 2 and all(attempt.rollout.cost is not None for attempt in scored):
            self.pairs.append((scored[0], scored[1]))

    def is_too_hard(self, task: str) -> bool:
        """A task that fails with any lines cannot show which of them do harm."""
        scores = self._scores[task]
        return bool(scores) and max(scores) < fmean(map(_score, self.attempts)) / 2

    def pass_rate(self, line: TrialLine, present: bool) -> list[float]:
        """Solved and tried, in the pairs where only one side had the line."""
        split = (pair for pair in self.pairs if (line in pair[0].lines) != (line in pair[1].lines))
        scores = [_score(a) for pair in split for a in pair if (line in a.lines) == present]
        return [round(sum(scores), 6), len(scores)]

    def cost_fit(self, lines: Sequence[TrialLine]) -> CostFit:
        costs = np.array([[a.rollout.cost for a in pair] for pair in self.pairs], float)
        costs = costs.reshape(-1, 2)
        # An attempt may cost nothing, which has no logarithm.
        floor = median(costs[costs > 0].tolist() or [1.0]) / 100
        logs = np.log(np.maximum(costs, floor))
        contrasts = [[(x in a.lines) - (x in b.lines) for x in lines] for a, b in self.pairs]
        shaped = np.array(contrasts, float).reshape(len(self.pairs), len(lines))
        leads = np.array([_score(a) - _score(b) for a, b in self.pairs])
        return fit_costs(shaped, logs[:, 0] - logs[:, 1], leads)

    def readings(self, lines: Sequence[TrialLine]) -> list[LineEstimate]:
        fit = self.cost_fit(lines)
        outcomes = TrialOutcomes(
            np.array([[line in attempt.lines for line in lines] for attempt in self.attempts]),
            np.unique([attempt.rollout.task for attempt in self.attempts], return_inverse=True)[1],
            np.array([_score(attempt) for attempt in self.attempts]),
            self._deterministic,
        )
        effects = expected_effects(fit, outcomes, np.array([line.proposed for line in lines]))
        freedom = max(len(self.pairs) - len(lines), FEWEST_SPARE_PAIRS)
        margins = point_for_costs(max(1, len(lines)), freedom) * fit.variances**0.5
        figures = [effects.cost, effects.solving, effects.doubt, fit.effects, margins]
        # Rounded, so that another machine's arithmetic takes a resumed run the same way.
        rows = np.round(figures, 6).T.tolist()
        return [LineEstimate(line, *row) for line, row in zip(lines, rows, strict=True)]


def _score(attempt: TrialAttempt) -> float:
    return attempt.rollout.score or 0.0
