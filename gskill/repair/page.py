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
    GridCell,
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
        if attempts := _checks_that_ran(journal, named, result):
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


def _checks_that_ran(
    journal: Journal, named: dict[str, str], result: Event | None
) -> list[GridCell]:
    """Return the checks of each revision, less those that cannot run and those on tripwires."""
    revisions = {*named, *(event["skill"] for event in journal.of_kind(events.CandidateEvent))}
    checks = result["checks"] if result else []
    unrunnable = {check["name"] for check in checks if check.get("cannot_run")}
    cells = []
    for event in journal.of_kind(events.RolloutEvent):
        skill = event["skill"]
        if (skill in revisions or not result) and event["task"] not in unrunnable:
            cells.append(parts.cell_of(event, named.get(skill, skill[:8]), journal))
    return cells


def _result_of(check: dict[str, Any], side: str) -> str:
    if check.get("cannot_run"):
        return "cannot run"
    return check[side] or "-"


def _tally(checks: list[dict[str, Any]]) -> Iterator[Figure]:
    """Count the checks that ran. Hints are left out, since they may be wrong."""
    counted = [c for c in checks if c["kind"] != "hint" and not c.get("cannot_run")]
    before = [check["before"] == "pass" for check in counted if check["before"]]
    after = [check["after"] == "pass" for check in counted if check["after"]]
    if after:
        note = f"{sum(before)} of {len(before)} before"
        yield Figure("Checks passed", f"{sum(after)} of {len(after)}", note)


def _sections(result: Event, patch: Patch | None) -> Iterator[Section]:
    yield Section("The request", [Code(result["request"])] if result["request"] else [])
    yield Section("The change", [patch] if patch else [])
    yield Section("Requirements", [_requirement(each) for each in result["requirements"]])
    rows = []
    for check in result["checks"]:
        results = [_result_of(check, "before"), _result_of(check, "after")]
        rows.append([check["name"], check["kind"], *results, one_line(check["evidence"], 400)])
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
