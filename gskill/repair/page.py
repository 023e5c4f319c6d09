"""The report of `gskill repair`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gskill.core.text import one_line
from gskill.core.tree import load_tree
from gskill.journal import events
from gskill.journal.events import Event
from gskill.journal.journal import Journal
from gskill.repair.text import place_of
from gskill.report import parts
from gskill.report.page import (
    AttemptGrid,
    Block,
    Code,
    Figure,
    Fold,
    Headline,
    Items,
    Page,
    Patch,
    Section,
    Table,
    Tone,
)
from gskill.report.parts import RunReport
from gskill.report.words import some

_TONES: dict[str, Tone] = {
    "repaired": "good",
    "satisfied": "good",
    "unverified": "unsure",
    "uncertain": "unsure",
    "repair": "bad",
    "failed": "bad",
}


class RepairReport(RunReport):
    def __init__(self, folder: Path, journal: Journal) -> None:
        super().__init__(folder)
        self._journal = journal
        results = journal.of_kind(events.RepairEvent)
        # A folder can be used again, and then an older result is not this sitting's.
        self._result = results[-1] if results and not self.running else None

    def as_json(self) -> dict[str, Any]:
        result: Event = self._result or {"status": None, "changed": []}
        fields = {name: value for name, value in result.items() if name not in ("event", "at")}
        return {**super().as_json(), "finished": self._result is not None, **fields}

    def text(self) -> str:
        verdict = self._verdict()
        return "\n".join([f"{verdict.word}. {verdict.reason}", *verdict.notes])

    def page(self) -> Page:
        journal, result, header = self._journal, self._result, self._journal.events[0]
        figures = parts.spent_figures(journal)
        sections = list(_sections(result, self._patch())) if result else []
        if result:
            figures.append(Figure("Files changed", f"{len(result['changed'])}"))
            figures += _tally(result["checks"])
        named = {result["skill"]: "after", result["start"]: "before"} if result else {}
        if attempts := list(parts.attempts_in(journal, lambda skill: named.get(skill, skill[:8]))):
            grid = AttemptGrid(
                attempts, ["before", "after"], {"Checks": [a.task for a in attempts]}
            )
            sections.append(Section("Revisions by check", [grid]))
        return Page(
            kind="Repair",
            title=result["name"] if result else self.folder.absolute().name,
            subtitle=header.get("model") or "",
            verdict=self._verdict(),
            figures=figures,
            sections=sections,
            stand_in=header.get("stand_in", False),
        )

    def _verdict(self) -> Headline:
        if self._result is None:
            return Headline("Running" if self.running else "Stopped", "plain", self.state())
        status, changed = self._result["status"], self._result["changed"]
        notes = list(self._result["notes"])
        if changed:
            again = shlex.join(["--in-place", "--run-dir", str(self.folder)])
            notes.append(f"Changed: {some(changed)}.")
            result: Event = self._result  # an older one has no `review`
            if review := result.get("review"):
                notes.append(f"Read with care, since a host may run it unasked: {some(review)}.")
            notes.append(f"To apply it, if that was not done, repeat the command with {again}")
        tone = _TONES.get(status, "plain")
        reason = self._result["reason"]
        return Headline(status.capitalize(), tone, reason, notes=notes, patch=self._patch())

    def _patch(self) -> Patch | None:
        """Return the repair's change, from the stored files, so that it keeps their bytes."""
        if not (self._result and self._result["changed"]):
            return None
        before = load_tree(self._result["start"], self._journal.blobs)
        after = load_tree(self._result["skill"], self._journal.blobs)
        return parts.patch_between(before, after, "repair.patch")


def _tally(checks: list[dict[str, Any]]) -> Iterator[Figure]:
    """Hints are left out, since a model wrote them and they may be wrong."""
    before, after = (
        [check[side] == "pass" for check in checks if check[side] and check["kind"] != "hint"]
        for side in ("before", "after")
    )
    if after:
        note = f"{sum(before)} of {len(before)} before"
        yield Figure("Checks passed", f"{sum(after)} of {len(after)}", note)


def _sections(result: Event, patch: Patch | None) -> Iterator[Section]:
    yield Section("The request", [Code(result["request"])] if result["request"] else [])
    yield Section("The change", [patch] if patch else [])
    yield Section("Requirements", [_requirement(each) for each in result["requirements"]])
    rows = [
        [c["name"], c["kind"], c["before"] or "-", c["after"] or "-", one_line(c["evidence"], 400)]
        for c in result["checks"]
    ]
    heading = ["Check", "Kind", "Before", "After", "Evidence"]
    yield Section("Checks", [Table([heading, *rows], figures=False)] if rows else [])
    yield Section("Revisions tried", list(_revisions(result["attempts"])), brief=False)
    left = [f"{m['page']}:{m['line']}: {m['message']}" for m in result["mismatches"]]
    left += [script["reason"] for script in result["left_alone"]]
    yield Section("Left for you", [Items(left)] if left else [])


def _requirement(requirement: dict[str, Any]) -> Fold:
    judgement = requirement["judgement"]
    facts = [requirement["reason"], requirement["source"] and f"Source: {requirement['source']}"]
    facts += (
        [f"Decided by {some([*map(place_of, requirement['nodes'])])}"]
        if requirement["nodes"]
        else []
    )
    facts += [f"In the original: {requirement['original']}"] if requirement["original"] else []
    badge = "edited" if requirement["edited"] else {"repair": "to repair"}.get(judgement, judgement)
    tone = "good" if requirement["edited"] else _TONES.get(judgement, "plain")
    return Fold(requirement["text"], [Items([*filter(None, facts)])], badge=badge, tone=tone)


def _revisions(attempts: list[dict[str, Any]]) -> Iterator[Block]:
    for number, attempt in enumerate(attempts, 1):
        diff: Block = "It changed nothing."
        if text := attempt["diff"]:
            diff = Patch(text, text.encode(errors="replace"), f"revision-{number}.patch")
        kept = attempt["kept"]
        badge = "kept" if kept else "not kept"
        yield Fold(attempt["reason"], [diff], f"#{number}", badge, "good" if kept else "bad")
