"""What an audit's journal shows, whether or not it has finished."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from gskill.agents.target import Target
from gskill.audit.effects import Effect, Pair, Verdict, effects_beside, effects_of
from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.core.tree import Tree, as_patch, load_tree
from gskill.engine.attempts import effort_in
from gskill.evolve.optimizers.lines.draft import SkillDraft, TrialLine
from gskill.journal import events
from gskill.journal.events import is_a
from gskill.journal.journal import Journal
from gskill.skills.instructions import Instructions
from gskill.untestable.ledger import why_untestable

TRIMMED_PATCH = "trimmed.patch"


@dataclass(frozen=True)
class Finding:
    """On one part, or on the whole. Attempts are places in `AuditResults.attempts`."""

    part: TrialLine | None
    effect: Effect | None
    having: list[int]
    lacking: list[int]
    rollouts_needed: int | None  # by an audit that would settle it
    untestable: str | None = None  # why the sandbox cannot try it

    @property
    def verdict(self) -> Verdict:
        return self.effect.verdict if self.effect else "unclear"

    def as_json(self) -> dict[str, Any]:
        effect, part = self.effect, self.part
        rate = effect and {
            "difference": effect.pass_rate.value,
            "interval": effect.pass_rate.interval,
        }
        about: dict[str, Any] = {}
        if part:
            about = {"path": part.path, "line": part.parts[0].line, "text": part.text}
            about["untestable"] = self.untestable
        return {
            **about,
            "verdict": self.verdict,
            "saving": effect and effect.saving,
            "interval": effect and effect.interval,
            "pass_rate": rate,
            "rollouts_needed": self.rollouts_needed,
        }


class AuditResults:
    def __init__(self, journal: Journal) -> None:
        starts = [n for n, event in enumerate(journal.events) if is_a(event, events.AuditEvent)]
        if not starts:
            raise InputError("That audit has not begun. Try again later.")
        self.journal, self.about = journal, journal.of_kind(events.AuditEvent)[-1]
        self.target = Target.load(self.about["target"], journal.blobs)
        files, paths = load_tree(self.about["skill"], journal.blobs).files, self.target.paths
        self.subject = Instructions(files, root=paths[0]) if paths else Skill(files)
        self._causes = dict(self.about.get("untestable", {}))
        why = partial(why_untestable, causes=dict(self._causes))
        self.draft = SkillDraft(self.subject, lambda path: True, self.about["most_parts"], why)
        # The first pair in which the side with "none" had every untestable part.
        self._first_fair_whole = 0
        for event in journal.of_kind(events.UntestableEvent):
            self._causes |= event["commands"]
            self._first_fair_whole = event["from_pair"]
        self.pairs = [e for e in journal.events[starts[-1] :] if is_a(e, events.PairEvent)]
        made = {
            (e["task"], e["skill"], e["repeat"]): e for e in journal.of_kind(events.RolloutEvent)
        }
        # Two for each pair, in its order.
        self.attempts = [
            made[pair["task"], *side] for pair in self.pairs for side in pair["attempts"]
        ]

    @cached_property
    def usable(self) -> dict[int, Pair]:
        """By their number, the pairs in which both attempts have a score and a cost."""
        found = {}
        for number, pair in enumerate(self.pairs):
            both = self.attempts[2 * number : 2 * number + 2]
            scores = [e["score"] for e in both if e["score"] is not None]
            costs = [cost for e in both if (cost := effort_in(e).amount(self.about["unit"]))]
            if len(scores) == len(costs) == 2:
                found[number] = Pair(pair["contrast"] or [1], scores, costs)
        return found

    @cached_property
    def whole(self) -> Finding:
        pairs = {}
        for place, pair in self.usable.items():
            event = self.pairs[place]
            if not event["contrast"] and event.get("number", 0) >= self._first_fair_whole:
                pairs[place] = pair
        effects = effects_of(list(pairs.values()), 1)
        return self._finding(None, effects[0] if effects else None, pairs, 0)

    @cached_property
    def parts(self) -> list[Finding]:
        """The findings on every part, in the order of the pages."""
        lines = self.draft.lines
        pairs = {n: pair for n, pair in self.usable.items() if self.pairs[n]["contrast"]}
        aside = [n for n, line in enumerate(lines) if why_untestable(line.text, self._causes)]
        effects = effects_beside(list(pairs.values()), len(lines), aside)
        findings = [
            self._finding(line, effects.get(index), pairs, index)
            for index, line in enumerate(lines)
            if index not in aside
        ]
        for line in (*self.draft.untestable, *(lines[index] for index in aside)):
            findings.append(
                Finding(line, None, [], [], None, why_untestable(line.text, self._causes))
            )
        return sorted(findings, key=_place)

    @cached_property
    def patch(self) -> bytes:
        """It takes out the parts that hurt."""
        kept = {found.part for found in self.parts if found.part and found.verdict != "hurts"}
        before, after = (
            Tree({self.target.folder + path: file for path, file in tree.files.items()})
            for side in (self.subject, self.draft.with_only(kept)[0])
            for tree in [self.target.with_unsent(self.subject, side)]
        )
        return as_patch(before, before.changes_to(after))

    def _finding(
        self, part: TrialLine | None, effect: Effect | None, pairs: dict[int, Pair], index: int
    ) -> Finding:
        having = []
        lacking = []
        for place, pair in pairs.items():
            first_had_it = pair.contrast[index] > 0
            having.append(2 * place if first_had_it else 2 * place + 1)
            lacking.append(2 * place + 1 if first_had_it else 2 * place)
        times = effect.times_the_pairs() if effect else None
        needed = _rounded_up(times * len(self.attempts)) if times else None
        return Finding(part, effect, having, lacking, needed)


def _place(finding: Finding) -> tuple[str, int]:
    assert finding.part
    return finding.part.path, finding.part.parts[0].line


def _rounded_up(number: float) -> int:
    """To two figures, since it is only an estimate."""
    step: int = 10 ** max(1, len(str(int(number))) - 2)
    return math.ceil(number / step) * step
