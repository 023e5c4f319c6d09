"""What "better" means. The search, the gate and the verdict ask an Objective."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple, Protocol

from gskill.core.rollout import Rollout
from gskill.core.saving import Saving, compare_costs
from gskill.core.stats import (
    ALPHA,
    FEWEST_FOR_A_VERDICT,
    TIE,
    ScoreComparison,
    Verdict,
    compare,
    sign_flip_p_value,
)

ObjectiveName = Literal["score", "cost", "time", "auto"]

# `auto` takes cost from this pass rate up.
MOSTLY_PASSES = 0.75
# `improved` allows the sealed pass rate to be this much lower, since some attempts slip by chance.
MOST_PASS_RATE_LOST = 0.05
# A gate this small is never passed early, so that the rates it reports are of the whole split.
_SMALL_GATE = 12
# A challenger this many standard errors behind is not worth the rest of its gate.
_HOPELESS = 2.5
# At the gate, "clearly solves fewer" is a loss this unlikely by chance, or of this share.
_UNLIKELY_LOSS, _LARGE_LOSS = 0.1, 0.25
# How much one attempt's cost is taken to vary, before any has been made.
ASSUMED_NOISE = 0.3
_ONE_SIDED_Z = 1.645


class PairedResult(NamedTuple):
    """Two skills' attempts at one task."""

    task: str
    before: float
    after: float
    cost_before: float = 0.0
    cost_after: float = 0.0


def compare_scores(matches: Sequence[PairedResult]) -> ScoreComparison | None:
    return compare(match[:3] for match in matches)


class Objective(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def counts_cost(self) -> bool:
        """If so, the two sides of a comparison must run together, and neither always first."""

    def match(self, before: Rollout, after: Rollout) -> PairedResult | None:
        """None if either attempt lacks a measure, which takes the task out of both sides."""

    def wins(self, matches: Sequence[PairedResult]) -> bool:
        """Whether the challenger passes the gate."""

    def hopeless(self, matches: Sequence[PairedResult]) -> bool: ...

    def settled(self, matches: Sequence[PairedResult], planned: int, to_come: int) -> bool:
        """Whether the gate can stop. It never stops for a win that the rest could undo."""

    def verdict(self, matches: Sequence[PairedResult]) -> Verdict: ...

    def saving(self, matches: Sequence[PairedResult]) -> Saving | None: ...

    def worth_studying(self, rollouts: Sequence[Rollout]) -> list[Rollout]:
        """The attempts that a reflector could learn from."""

    def merit(self, rollout: Rollout, usual_cost: float) -> float:
        """One number from 0 to 1, for an optimizer that takes no more."""

    def smallest_gain(self, tasks: int) -> float:
        """That a verdict on so many tasks could prove: in pass rate, or as a share of cost."""


@dataclass(frozen=True)
class HigherScore:
    name: str = "score"
    counts_cost: bool = False

    def match(self, before: Rollout, after: Rollout) -> PairedResult | None:
        if before.score is None or after.score is None:
            return None
        return PairedResult(before.task, before.score, after.score)

    def wins(self, matches: Sequence[PairedResult]) -> bool:
        scores = compare_scores(matches)
        return bool(scores and scores.higher and sum(_gains(matches)) > TIE)

    def hopeless(self, matches: Sequence[PairedResult]) -> bool:
        return _far_behind(_gains(matches))

    def settled(self, matches: Sequence[PairedResult], planned: int, to_come: int) -> bool:
        lead = sum(_gains(matches))
        if lead > to_come + TIE:
            return planned > _SMALL_GATE
        return lead + to_come <= TIE or self.hopeless(matches)

    def verdict(self, matches: Sequence[PairedResult]) -> Verdict:
        scores = compare_scores(matches)
        return scores.verdict if scores else "inconclusive"

    def saving(self, matches: Sequence[PairedResult]) -> None:
        return None

    def worth_studying(self, rollouts: Sequence[Rollout]) -> list[Rollout]:
        return [r for r in rollouts if r.score is not None and r.score < 1]

    def merit(self, rollout: Rollout, usual_cost: float) -> float:
        return rollout.score or 0.0

    def smallest_gain(self, tasks: int) -> float:
        return FEWEST_FOR_A_VERDICT / tasks


@dataclass(frozen=True)
class LowerCost:
    """Less spent for each solved task, without solving less. `time` is this, in seconds."""

    name: str = "cost"
    counts_cost: bool = True

    def match(self, before: Rollout, after: Rollout) -> PairedResult | None:
        if before.score is None or after.score is None or before.cost is None or after.cost is None:
            return None
        return PairedResult(before.task, before.score, after.score, before.cost, after.cost)

    def wins(self, matches: Sequence[PairedResult]) -> bool:
        saving = self.saving(matches)
        return bool(saving and saving.cheaper) and not solves_fewer(matches)

    def hopeless(self, matches: Sequence[PairedResult]) -> bool:
        gains = _gains(matches)
        cheaper = [(m.cost_before - m.cost_after) / (sum(m[3:]) or 1) for m in matches]
        return _far_behind(gains) or (sum(gains) <= 0 and _far_behind(cheaper))

    def settled(self, matches: Sequence[PairedResult], planned: int, to_come: int) -> bool:
        return self.hopeless(matches)  # one dear attempt could undo any lead

    def verdict(self, matches: Sequence[PairedResult]) -> Verdict:
        saving = self.saving(matches)
        if saving is None:
            return "inconclusive"
        if not saving.cheaper or _p_of_a_loss(matches) <= ALPHA:
            return "no_improvement"
        proven = saving.p_value <= ALPHA and pass_rate_holds(matches)
        return "improved" if proven else "inconclusive"

    def saving(self, matches: Sequence[PairedResult]) -> Saving | None:
        return compare_costs(matches)

    def worth_studying(self, rollouts: Sequence[Rollout]) -> list[Rollout]:
        measured = (r for r in rollouts if r.score is not None and r.cost is not None)
        return sorted(measured, key=lambda r: -(r.cost or 0.0))

    def merit(self, rollout: Rollout, usual_cost: float) -> float:
        return (rollout.score or 0.0) / (1 + (rollout.cost or 0.0) / (usual_cost or 1))

    def smallest_gain(self, tasks: int) -> float:
        return 1 - math.exp(-_ONE_SIDED_Z * ASSUMED_NOISE * math.sqrt(2 / tasks))


def objective_for(name: str, opening: Sequence[Rollout] = ()) -> Objective:
    """`auto` goes by the starting skill's opening attempts."""
    if name == "auto":
        scored = [rollout for rollout in opening if rollout.score is not None]
        passes = scored and fmean(r.score or 0.0 for r in scored) >= MOSTLY_PASSES
        name = "cost" if passes and any(r.cost for r in scored) else "score"
    return HigherScore() if name == "score" else LowerCost(name)


def solves_fewer(matches: Sequence[PairedResult]) -> bool:
    """The gate's guard against a skill that saves by giving up."""
    lost = -sum(_gains(matches))
    large = lost > max(TIE, _LARGE_LOSS * sum(match.before for match in matches) - TIE)
    return large or _p_of_a_loss(matches) <= _UNLIKELY_LOSS


def pass_rate_holds(matches: Sequence[PairedResult]) -> bool:
    """The verdict's guard."""
    scores = compare_scores(matches)
    return bool(scores and scores.before - scores.after <= MOST_PASS_RATE_LOST + TIE)


def _gains(matches: Sequence[PairedResult]) -> list[float]:
    return [match.after - match.before for match in matches]


def _p_of_a_loss(matches: Sequence[PairedResult]) -> float:
    return sign_flip_p_value([-gain for gain in _gains(matches)])


def _far_behind(gains: Sequence[float]) -> bool:
    return sum(gains) < -_HOPELESS * math.sqrt(sum(gain**2 for gain in gains))
