"""Every skill that a search made: where it came from, what it changed, and what became of it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial

from gskill.core.text import one_line
from gskill.core.tree import load_tree
from gskill.evolve.report.live import line_for
from gskill.evolve.report.summary import SearchSummary
from gskill.experiment.arm import NOTHING
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.report.page import Block, Fold, Items, Tone
from gskill.report.parts import diff_between
from gskill.report.words import count

_LONGEST_DIFF = 8_000
_STEPS_SHOWN = 12
_TREES_KEPT = 32
_FATES: dict[str, Tone] = {"new best": "good", "dropped": "bad", "failed the gate": "bad"}


class CandidateHistory:
    def __init__(self, summary: SearchSummary, prefix: str = "") -> None:
        self._prefix = prefix
        self._summary = summary
        self._tree = lru_cache(_TREES_KEPT)(partial(load_tree, blobs=summary.journal.blobs))
        self._births = {e["skill"]: e for e in summary.journal.of_kind(events.CandidateEvent)}
        self._numbers = {digest: number for number, digest in enumerate(self._births, 1)}
        self._history: dict[str, list[Event]] = defaultdict(list)
        for event in summary.journal.events:
            if event["event"] in ("lesson", "dropped", "gate"):
                self._history[event.get("challenger") or event["skill"]].append(event)
        sealed = summary.journal.of_kind(events.UnsealEvent)
        self.control: str | None = sealed[-1]["skills"].get("control") if sealed else None

    def name(self, digest: str) -> str:
        return self._prefix + self._own_name(digest)

    def _own_name(self, digest: str) -> str:
        if digest == self._summary.start_digest:
            return "start"
        if digest in self._numbers:
            return f"#{self._numbers[digest]}" + " best" * (digest == self._summary.best_digest)
        if digest == NOTHING.digest:
            return f"{self._summary.header.get('versus')}, no skill"
        if digest == self.control:
            return "generic advice"
        return "lines on trial" if self._summary.objective.counts_cost else digest[:8]

    def blocks(self) -> Iterator[Block]:
        trunk = self._trunk()
        others = sorted(self._births.keys() - trunk, key=self._numbers.__getitem__)
        if trunk:
            yield (
                f"From the starting skill to the best one in {count(len(trunk), 'step')}, "
                "each a diff against the one before."
            )
        if early := trunk[:-_STEPS_SHOWN]:
            yield Fold(f"The first {count(len(early), 'step')}", [*map(self._fold, early)])
        yield from map(self._fold, trunk[-_STEPS_SHOWN:])
        if others:
            title = count(len(others), "other candidate" if trunk else "candidate")
            few = not trunk and len(others) <= _STEPS_SHOWN
            yield Fold(title, [*map(self._fold, others)], open=few)

    def _trunk(self) -> list[str]:
        """By first parents, so that the steps' diffs add up to the whole change."""
        steps: dict[str, None] = {}
        digest = self._summary.best_digest
        while digest in self._births and digest not in steps:
            steps[digest] = None
            digest = self._births[digest]["parents"][0]
        return list(reversed(steps))

    def _fold(self, digest: str) -> Fold:
        birth, history = self._births[digest], self._history[digest]
        parent, *merged = birth["parents"]
        diff = diff_between(self._tree(parent), self._tree(digest), _LONGEST_DIFF)
        facts = [
            f"From {self.name(parent)}" + "".join(f", merged with {self.name(m)}" for m in merged)
        ]
        facts += [f"Rationale: {birth['rationale']}"] if birth["rationale"] else []
        facts += filter(None, map(line_for, history))
        fate = _fate(history) or {"merge": "merged", "prune": "pruning"}.get(birth["origin"], "")
        return Fold(
            _gist(diff.text),
            [Items(facts), diff],
            label=f"#{self._numbers[digest]}",
            badge=fate,
            tone=_FATES.get(fate, "plain"),
        )


def _fate(history: list[Event]) -> str:
    if gates := [event["passed"] for event in history if is_a(event, events.GateEvent)]:
        return "new best" if any(gates) else "failed the gate"
    fate: str = history[-1].get("fate", "dropped") if history else ""
    return "kept" if fate == "audited" else fate


def _gist(diff: str) -> str:
    lines = [line for line in diff.split("\n") if not line.startswith(("+++ ", "--- "))]
    for sign, verb in (("+", ""), ("-", "Removes: ")):
        if changed := [line[1:] for line in lines if line.startswith(sign) and line[1:].strip()]:
            return verb + one_line(" ".join(changed).removeprefix("- "), 140)
    return "Changes no words"
