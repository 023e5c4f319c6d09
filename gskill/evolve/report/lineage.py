"""Every skill that a search made: where it came from, what it changed, and what became of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from gskill.core.text import one_line
from gskill.evolve.report.live import line_for
from gskill.evolve.report.summary import SearchSummary
from gskill.experiment.arm import NOTHING
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.report.page import Block, Fold, GridCell, Items, Tone
from gskill.report.parts import cell_of, patch_between
from gskill.report.words import count
from gskill.skills.rules import line_changes

_ON_TRIAL = "lines on trial"
_LONGEST_DIFF = 8_000
_STEPS_SHOWN = 12
_SKILLS_KEPT = 32
_FATES: dict[str, Tone] = {"new best": "good", "dropped": "bad", "failed the gate": "bad"}


class CandidateHistory:
    """Names a search's skills, and shows their lineage and their attempts."""

    def __init__(self, summary: SearchSummary, prefix: str = "") -> None:
        journal = summary.journal
        self._prefix = prefix
        self._summary = summary
        self._skill = lru_cache(_SKILLS_KEPT)(summary.skill)
        self._births = {event["skill"]: event for event in journal.of_kind(events.CandidateEvent)}
        self._numbers = {digest: number for number, digest in enumerate(self._births, 1)}
        self._history: dict[str, list[Event]] = defaultdict(list)
        for event in journal.events:
            if event["event"] in ("lesson", "dropped", "gate"):
                self._history[event.get("challenger") or event["skill"]].append(event)
        sealed = journal.of_kind(events.UnsealEvent)
        self.control: str | None = sealed[-1]["skills"].get("control") if sealed else None

    def name(self, digest: str) -> str:
        return self._prefix + self._own_name(digest)

    def _own_name(self, digest: str) -> str:
        summary = self._summary
        if digest == summary.start_digest:
            return "start"
        if digest in self._numbers:
            number = f"#{self._numbers[digest]}"
            return f"{number} best" if digest == summary.best_digest else number
        if digest == NOTHING.digest:
            return f"{summary.header.get('versus')}, no skill"
        if digest == self.control:
            return "generic advice"
        if summary.objective.counts_cost:
            return _ON_TRIAL
        return digest[:8]

    def attempts(self) -> list[GridCell]:
        """Return every rollout. One that had some of the lines on trial says which."""
        journal = self._summary.journal
        rollouts = journal.of_kind(events.RolloutEvent)
        skills = dict.fromkeys(event["skill"] for event in rollouts)
        variants = [digest for digest in skills if self._own_name(digest) == _ON_TRIAL]
        notes = self._lines_had(variants)
        cells = []
        for event in rollouts:
            cell = cell_of(event, self.name(event["skill"]), journal)
            cells.append(replace(cell, note=notes.get(event["skill"], "")))
        return cells

    def _lines_had(self, variants: Sequence[str]) -> dict[str, str]:
        """Say, for each variant, which of the lines on trial it had and which it lacked.

        A line is on trial if some variant adds it to the starting skill, or takes it out. So this
        needs nothing that a search records only at its end.
        """
        start = self._skill(self._summary.start_digest)
        changes = {digest: line_changes(start, self._skill(digest)) for digest in variants}
        own: dict[tuple[str, str], None] = {}
        drafted: dict[tuple[str, str], None] = {}
        for change in changes.values():
            own |= dict.fromkeys(change.removed)
            drafted |= dict.fromkeys(change.added)
        notes = {}
        for digest, change in changes.items():
            present = (own.keys() - set(change.removed)) | set(change.added)
            had = [text for path, text in own | drafted if (path, text) in present]
            lacked = [text for path, text in own | drafted if (path, text) not in present]
            notes[digest] = f"{_listed('It had', had)}\n\n{_listed('It lacked', lacked)}"
        return notes

    def blocks(self) -> Iterator[Block]:
        """Yield the steps from the starting skill to the best, then the other candidates."""
        trunk = self._trunk()
        others = [digest for digest in self._births if digest not in trunk]
        if trunk:
            yield (
                f"From the starting skill to the best one in {count(len(trunk), 'step')}, "
                "each a diff against the one before."
            )
        if early := trunk[:-_STEPS_SHOWN]:
            title = f"The first {count(len(early), 'step')}"
            yield Fold(title, [self._fold(digest) for digest in early])
        for digest in trunk[-_STEPS_SHOWN:]:
            yield self._fold(digest)
        if others:
            title = count(len(others), "other candidate" if trunk else "candidate")
            few = not trunk and len(others) <= _STEPS_SHOWN
            yield Fold(title, [self._fold(digest) for digest in others], open=few)

    def _trunk(self) -> list[str]:
        """Return the steps to the best skill, by first parents, so that their diffs add up."""
        steps: dict[str, None] = {}
        digest = self._summary.best_digest
        while digest in self._births and digest not in steps:
            steps[digest] = None
            digest = self._births[digest]["parents"][0]
        return list(reversed(steps))

    def _fold(self, digest: str) -> Fold:
        birth = self._births[digest]
        history = self._history[digest]
        number = self._numbers[digest]
        parent, *merged = birth["parents"]
        name = f"candidate-{number}.patch"
        patch = patch_between(self._skill(parent), self._skill(digest), name, _LONGEST_DIFF)
        patch = replace(patch, where=f"{patch.where}, on top of {self.name(parent)}")
        origin = f"From {self.name(parent)}"
        for other in merged:
            origin += f", merged with {self.name(other)}"
        facts = [origin]
        if birth["rationale"]:
            facts.append(f"Rationale: {birth['rationale']}")
        for event in history:
            if line := line_for(event):
                facts.append(line)
        fate = _fate(history) or {"merge": "merged", "prune": "pruning"}.get(birth["origin"], "")
        return Fold(
            _gist(patch.text),
            [Items(facts), patch],
            label=f"#{number}",
            badge=fate,
            tone=_FATES.get(fate, "plain"),
        )


def _listed(verb: str, lines: Sequence[str]) -> str:
    if not lines:
        return f"{verb} none of the lines on trial."
    return "\n".join([f"{verb}:", *lines])


def _fate(history: list[Event]) -> str:
    """Say what became of a candidate. The gate's word outranks any other."""
    gates = [event["passed"] for event in history if is_a(event, events.GateEvent)]
    if gates:
        return "new best" if any(gates) else "failed the gate"
    if not history:
        return ""
    fate: str = history[-1].get("fate", "dropped")
    return "kept" if fate == "audited" else fate


def _gist(diff: str) -> str:
    """Return one line of what a diff adds, or else of what it removes."""
    lines = [line for line in diff.split("\n") if not line.startswith(("+++ ", "--- "))]
    for sign, verb in (("+", ""), ("-", "Removes: ")):
        changed = [line[1:] for line in lines if line.startswith(sign) and line[1:].strip()]
        if changed:
            return verb + one_line(" ".join(changed).removeprefix("- "), 140)
    return "Changes no words"
