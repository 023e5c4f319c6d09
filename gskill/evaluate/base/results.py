"""What the journal of `eval --base` shows of each thing that differs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gskill.engine.attempts import rollout_from
from gskill.evaluate.base.comparison import SCRIPT, WORK, Comparison, Sides
from gskill.experiment.conduct import RuleComparison
from gskill.experiment.looks import distinct_pairs, looks_in, share_of_look
from gskill.experiment.stats.losses import (
    SHARE_AT_THE_END,
    SHARE_WHILE_RUNNING,
    Losses,
    fewest_pairs,
    largest_fall,
)
from gskill.experiment.stats.proof import ALPHA
from gskill.journal import events
from gskill.journal.journal import Journal
from gskill.report.habits import HabitComparison
from gskill.rules.book import RuleBook


def pairs_needed(subjects: int) -> int:
    """Return the fewest pairs in which a loss can show, where so many things differ."""
    return fewest_pairs(SHARE_AT_THE_END * share_of_look(0) * ALPHA / subjects)


class SubjectResults:
    """The results for one subject. Until the run has ended, only a sure loss is one."""

    def __init__(self, journal: Journal, about: Mapping[str, Any], has_ended: bool) -> None:
        self.about = about
        self.name: str = about["name"]
        self._journal = journal
        self._has_ended = has_ended
        self._run = journal.of_kind(events.BaseEvent)[-1]
        self._book = RuleBook.load(about["rules"], journal.blobs)
        rollouts = journal.of_kind(events.RolloutEvent)
        made = {(event["task"], event["skill"], event["repeat"]): event for event in rollouts}
        # For each of its pairs, by its place among the run's: the purpose, and each side's event.
        self.attempts: dict[int, tuple[str, dict[str, events.RolloutEvent]]] = {}
        for place, pair in enumerate(distinct_pairs(journal)):
            sides = {side[0]: made[pair["task"], *side] for side in pair["attempts"]}
            if about["before"] in sides and about["after"] in sides:
                self.attempts[place] = (pair["purpose"], sides)

    @cached_property
    def comparison(self) -> Comparison:
        return self._up_to(max(self.attempts, default=0) + 1)

    @cached_property
    def losses(self) -> Losses:
        level = ALPHA / len(self._run["subjects"])
        while_running = SHARE_WHILE_RUNNING * level
        losses = self.comparison.losses(while_running)
        looks = looks_in(self._journal)
        for earlier, pairs in enumerate(looks if self._has_ended else looks[:-1]):
            at_the_end = SHARE_AT_THE_END * share_of_look(earlier) * level
            losses |= self._up_to(pairs).losses(while_running, at_the_end)
        return losses

    @property
    def is_worse(self) -> bool:
        return bool(self.losses or self.comparison.broken_scripts)

    @property
    def is_untried(self) -> bool:
        """Whether it had tasks, and too few were scored on both sides for any loss to show."""
        sides = self.comparison.sides
        scored = [each for each in sides if None not in (each.before.score, each.after.score)]
        if not scored:
            return bool(self.about["prompts"])
        is_attempted = any(each.purpose != SCRIPT for each in sides)
        needed = pairs_needed(len(self._run["subjects"]))
        return is_attempted and len(self.comparison.scored) < needed

    @property
    def stale(self) -> tuple[str, ...]:
        return self._book.stale

    @property
    def untestable(self) -> list[dict[str, str]]:
        """The changed rules that both sides went without, each with the reason."""
        return list(self.about.get("untestable", ()))

    @cached_property
    def removed(self) -> list[RuleComparison]:
        book = RuleBook.load(self.about["removed"], self._journal.blobs)
        return [RuleComparison.of(rule, self.comparison.work) for rule in book.rules]

    @cached_property
    def habits(self) -> HabitComparison:
        before = self.about["before"]
        after = self.about["after"]
        work = [sides for purpose, sides in self.attempts.values() if purpose == WORK]
        return HabitComparison.of([(each[before], each[after]) for each in work], self._journal)

    @cached_property
    def could_have_missed(self) -> dict[str, float | None]:
        """The largest loss of each kind that the attempts do not rule out."""
        differences = self.comparison.differences
        applied = [gains for gains in differences.rule_gains if gains]
        return {
            "pass_rate": largest_fall(differences.score_gains),
            "cost": differences.largest_rise_in_cost,
            "rule": max(map(largest_fall, applied), default=None),
        }

    def mean(self, side: str, measure: str) -> float | None:
        """Return the mean score or cost of one side's attempts."""
        comparison = self.comparison
        wanted = [each for each in comparison.scored if measure == "score" or each.purpose == WORK]
        values = [getattr(getattr(each, side), measure) for each in wanted]
        known = [value for value in values if value is not None]
        return sum(known) / len(known) if known else None

    def as_json(self) -> dict[str, Any]:
        comparison = self.comparison
        rules = [
            found.as_json() | {"worse": place in self.losses.rules}
            for place, found in enumerate(comparison.by_rule)
        ]
        return {
            "name": self.name,
            "worse": self.is_worse,
            "pairs": len(comparison.scored),
            "pass_rate": self._of_both("score") | {"worse": self.losses.solves_less},
            "cost": {
                **self._of_both("cost"),
                "unit": self.about["unit"],
                "change": comparison.whole_cost.change_in_cost,
                "of_new_rules": comparison.cost_of_duties,
                "worse": self.losses.costs_more,
            },
            "rules": rules,
            "removed": [found.as_json() for found in self.removed],
            "untestable": self.untestable,
            "broken_scripts": comparison.broken_scripts,
            "what_else_changed": self.habits.as_json(),
            "could_have_missed": self.could_have_missed,
        }

    def _of_both(self, measure: str) -> dict[str, Any]:
        return {side: self.mean(side, measure) for side in ("before", "after")}

    def _up_to(self, pairs: int) -> Comparison:
        """Return the comparison as it stood when the run had so many pairs."""
        about = self.about
        sides = []
        for place, (purpose, made) in self.attempts.items():
            if place < pairs:
                by_side = {side: rollout_from(event, about["unit"]) for side, event in made.items()}
                after = by_side[about["after"]]
                advised = by_side.get(about["advised"], after)
                sides.append(Sides(purpose, by_side[about["before"]], after, advised))
        return Comparison(sides, self._book.watched, self._run["limit"])
