"""What an audit's journal shows, whether or not it has finished."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from gskill.agents.target import Target
from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.core.tree import Tree, as_patch, load_tree
from gskill.engine.attempts import rollout_from
from gskill.experiment.parts import SkillDraft, TrialLine
from gskill.experiment.results import PairedResult, Row, paired
from gskill.experiment.stats.part_effects import (
    SMALLEST_THAT_MATTERS,
    Effect,
    PartVerdict,
    SplitPair,
    effects_beside,
)
from gskill.experiment.stats.proof import Interval
from gskill.experiment.whole import WholeComparison
from gskill.journal import events
from gskill.journal.journal import Journal
from gskill.skills.instructions import Instructions
from gskill.skills.shadowing import side_effects
from gskill.untestable.ledger import why_untestable

TRIMMED_PATCH = "trimmed.patch"
# An effect is found four times in five once it is about this many times an interval's margin.
_MARGINS_TO_FIND = 1.5


@dataclass(frozen=True)
class Figures:
    """What having a part, or the whole, does. A figure that cannot be worked out is None."""

    saving: float | None
    interval: Interval | None
    pass_rate: float
    pass_rate_interval: Interval
    is_slight: bool = False  # It is shown to move cost too little to matter.
    is_traded: bool = False  # What it does to cost may be the price of what it does to solving.


@dataclass(frozen=True)
class Finding:
    """The result for one part, or for the whole. Attempts are places in `AuditResults.attempts`."""

    part: TrialLine | None
    verdict: PartVerdict
    figures: Figures | None
    having: list[int]
    lacking: list[int]
    rollouts_needed: int | None = None  # By an audit that would settle it.
    untestable: str | None = None  # Why the sandbox cannot try it.

    def as_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {}
        if part := self.part:
            document = {"path": part.path, "line": part.parts[0].line, "text": part.text}
            document["untestable"] = self.untestable
        document |= {"verdict": self.verdict, "saving": None, "interval": None, "pass_rate": None}
        if figures := self.figures:
            rate = {"difference": figures.pass_rate, "interval": figures.pass_rate_interval}
            document |= {"saving": figures.saving, "interval": figures.interval, "pass_rate": rate}
        return document | {"rollouts_needed": self.rollouts_needed}


class AuditResults:
    """The pairs of an audit, and what they show of the whole and of each part."""

    def __init__(self, journal: Journal) -> None:
        starts = journal.of_kind(events.AuditEvent)
        if not starts:
            raise InputError("That audit has not begun. Try again later.")
        self.journal = journal
        self.about = starts[-1]
        stored = self.about["target"]
        self.target = Target.load(stored, journal.blobs) if stored else Target()
        files = load_tree(self.about["skill"], journal.blobs).files
        paths = self.target.paths
        self.subject = Instructions(files, root=paths[0]) if paths else Skill(files)
        self._causes = dict(self.about.get("untestable", {}))
        why = partial(why_untestable, causes=dict(self._causes))
        self.draft = SkillDraft(self.subject, lambda path: True, self.about["most_parts"], why)
        # From this pair on, the side that goes without had every untestable part.
        self._first_fair_whole = 0
        for event in journal.of_kind(events.UntestableEvent):
            self._causes |= event["commands"]
            self._first_fair_whole = event["from_pair"]
        self.pairs = _distinct(journal.of_kind(events.PairEvent))
        rollouts = journal.of_kind(events.RolloutEvent)
        made = {(event["task"], event["skill"], event["repeat"]): event for event in rollouts}
        # There are two for each pair, in the pair's own order.
        self.attempts = [
            made[pair["task"], *side] for pair in self.pairs for side in pair["attempts"]
        ]

    @cached_property
    def usable(self) -> dict[int, PairedResult]:
        """The pairs in which both attempts have a score and a cost, by their places.

        The side called `after` is the pair's first, which for the whole is the one that has it.
        """
        found = {}
        for place in range(len(self.pairs)):
            first, second = (
                Row.of(rollout_from(event, self.about["unit"]))
                for event in self.attempts[2 * place : 2 * place + 2]
            )
            pair = paired(second, first, with_cost=True)
            if pair and pair.cost_before and pair.cost_after:
                found[place] = pair
        return found

    @cached_property
    def whole(self) -> Finding:
        places = []
        for place in self.usable:
            event = self.pairs[place]
            if not event["contrast"] and event.get("number", 0) >= self._first_fair_whole:
                places.append(place)
        comparison = WholeComparison([self.usable[place] for place in places])
        having = [2 * place for place in places]
        lacking = [2 * place + 1 for place in places]
        scores = comparison.scores
        saving = comparison.saving
        if not scores or not saving:
            return Finding(None, "unclear", None, having, lacking)
        gain = scores.after - scores.before
        figures = Figures(
            saving.share, saving.interval, gain, scores.interval, comparison.is_slight
        )
        needed = None
        if comparison.verdict == "unclear" and not figures.is_slight and saving.interval:
            margin = (saving.interval[1] - saving.interval[0]) / 2
            size = max(abs(saving.share or 0), SMALLEST_THAT_MATTERS)
            needed = self._rollouts(max(2, (_MARGINS_TO_FIND * margin / size) ** 2))
        return Finding(None, comparison.verdict, figures, having, lacking, needed)

    @cached_property
    def parts(self) -> list[Finding]:
        """The findings on every part, in the order of the pages."""
        lines = self.draft.lines
        splits = {}
        for place, pair in self.usable.items():
            if contrast := self.pairs[place]["contrast"]:
                costs = (pair.cost_after, pair.cost_before)
                splits[place] = SplitPair(contrast, (pair.after, pair.before), costs)
        aside = [n for n, line in enumerate(lines) if why_untestable(line.text, self._causes)]
        effects = effects_beside(list(splits.values()), len(lines), aside)
        findings = [
            self._on_a_part(number, effects.get(number), splits)
            for number in range(len(lines))
            if number not in aside
        ]
        for line in (*self.draft.untestable, *(lines[number] for number in aside)):
            why = why_untestable(line.text, self._causes)
            findings.append(Finding(line, "unclear", None, [], [], untestable=why))
        return sorted(findings, key=_place_on_its_page)

    @cached_property
    def patch(self) -> bytes:
        """A patch that takes out the parts that hurt."""
        kept = {found.part for found in self.parts if found.part and found.verdict != "hurts"}
        before = self._in_the_repository(self.subject)
        after = self._in_the_repository(self.draft.with_only(kept)[0])
        changes = dict(before.changes_to(after))
        # An emptied CLAUDE.md would switch on the AGENTS.md beside it, which nobody measured.
        if self.target.paths and any(side_effects(self.target.as_today(Tree()), changes)):
            return b""
        return as_patch(before, changes)

    def _in_the_repository(self, side: Skill) -> Tree:
        whole = self.target.with_unsent(self.subject, side)
        return Tree({self.target.folder + path: file for path, file in whole.files.items()})

    def _on_a_part(
        self, number: int, effect: Effect | None, splits: dict[int, SplitPair]
    ) -> Finding:
        having = []
        lacking = []
        for place, pair in splits.items():
            first_had_it = pair.contrast[number] > 0
            having.append(2 * place if first_had_it else 2 * place + 1)
            lacking.append(2 * place + 1 if first_had_it else 2 * place)
        part = self.draft.lines[number]
        if effect is None:
            return Finding(part, "unclear", None, having, lacking)
        figures = Figures(
            effect.saving,
            effect.interval,
            effect.pass_rate.value,
            effect.pass_rate.interval,
            effect.is_slight,
            effect.is_traded,
        )
        times = effect.times_the_pairs()
        needed = self._rollouts(times) if times else None
        return Finding(part, effect.verdict, figures, having, lacking, needed)

    def _rollouts(self, times: float) -> int:
        """Return so many times the audit's rollouts, rounded up to two figures."""
        rollouts = times * len(self.attempts)
        step: int = 10 ** max(1, len(str(int(rollouts))) - 2)
        return math.ceil(rollouts / step) * step


def _distinct(pairs: list[events.PairEvent]) -> list[events.PairEvent]:
    """Return each pair once. A journal may list a pair again for each sitting."""
    by_attempts = {(pair["task"], *map(tuple, pair["attempts"])): pair for pair in pairs}
    return list(by_attempts.values())


def _place_on_its_page(finding: Finding) -> tuple[str, int]:
    assert finding.part
    return finding.part.path, finding.part.parts[0].line
