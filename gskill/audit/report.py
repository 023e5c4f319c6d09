"""The report of `gskill audit`."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from gskill.audit.results import TRIMMED_PATCH, AuditResults, Finding
from gskill.core.text import one_line
from gskill.experiment.parts import UNSEEN_BENEFITS
from gskill.experiment.stats.part_effects import SMALLEST_THAT_MATTERS
from gskill.journal import events
from gskill.journal.events import is_a
from gskill.journal.journal import Journal
from gskill.report import parts
from gskill.report.page import (
    AttemptGrid,
    Block,
    Figure,
    GridCell,
    Headline,
    Lift,
    MarkedFile,
    MarkedPassage,
    NextCommand,
    Page,
    Patch,
    Section,
    Tone,
)
from gskill.report.parts import RunReport, command_line
from gskill.report.words import count, dollars, measure_of, percent, points, signed_percent

_TALLIES = {"helps": "Parts that help", "hurts": "Parts that hurt", "unclear": "Unclear parts"}
_TONES: dict[str, Tone] = {"helps": "good", "hurts": "bad", "unclear": "unsure"}
_ROWS = ("whole", "none", "some parts")
_METHOD = (
    "Each figure is for having the part, on these tasks and with this agent. The parts' intervals "
    "allow for testing all at once: in 19 audits of 20, no idle part is said to help or hurt."
)


class AuditReport(RunReport):
    def __init__(self, folder: Path, journal: Journal) -> None:
        super().__init__(folder)
        results = AuditResults(journal)
        self._results, self._measure = results, measure_of(results.about["unit"])
        self._finished = is_a(results.journal.events[-1], events.EndEvent) and not self.running
        self._patch = folder / TRIMMED_PATCH if results.patch and self._finished else None
        inside = results.target.paths or results.target.folder
        self._where = "in the repository" if inside else "in the skill's folder"

    def as_json(self) -> dict[str, Any]:
        results, journal = self._results, self._results.journal
        return {
            **super().as_json(),
            "finished": self._finished,
            **results.whole.as_json(),
            "parts": [found.as_json() for found in results.parts],
            "patch": self._patch and str(self._patch.absolute()),
            "unit": results.about["unit"],
            "rollouts": len(results.attempts),
            "stand_in": journal.events[0]["stand_in"],
            "cost": journal.usage.cost,
        }

    def text(self) -> str:
        results = self._results
        lines = [] if self._finished else [self.state(), ""]
        lines += [f"Verdict on the whole: {results.whole.verdict}. {self._told(results.whole)}"]
        for found in results.parts:
            assert found.part
            place = f"{found.part.path}:{found.part.parts[0].line}"
            lines += ["", f"{found.verdict:8} {place}  {one_line(found.part.text, 100)}"]
            lines.append(f"{'':8} {self._told(found)}")
        lines += ["", _METHOD, *self._notes()]
        if command := self._command():
            lines.append(f"{command.purpose}: {command.line}")
        lines.append(f"To read more: {command_line('report', self.folder)}")
        return "\n".join(lines)

    def page(self) -> Page:
        results, whole = self._results, self._results.whole
        tally = [
            Figure(label, str(sum(f.verdict == verdict for f in results.parts)))
            for verdict, label in _TALLIES.items()
        ]
        diff = Patch(
            results.patch.decode(errors="replace"), results.patch, TRIMMED_PATCH, self._where
        )
        tasks = {"Tasks": list(results.about["prompts"])}
        grid = AttemptGrid(list(self._cells()), _ROWS, tasks, results.about["prompts"])
        reason = f"The whole, against having none: {self._told(whole)}"
        return Page(
            kind="Audit",
            title=results.about["name"],
            subtitle=results.about["model"],
            verdict=Headline(
                whole.verdict.capitalize(),
                _TONES[whole.verdict],
                reason if self._finished else f"{self.state()} {reason}",
                list(self._lifts()),
                list(self._notes()),
                self._command(),
                diff if self._patch else None,
            ),
            figures=[*tally, *parts.spent_figures(results.journal)],
            sections=[
                Section("Part by part", [_METHOD, *self._files()]),
                Section("Without the parts that hurt", [diff] if results.patch else []),
                Section("Attempts by task", [grid] if results.attempts else []),
            ],
            stand_in=results.journal.events[0]["stand_in"],
        )

    def _told(self, found: Finding) -> str:
        if found.untestable:
            return f"Untestable, so it stays: {found.untestable}"
        figures = found.figures
        if figures is None:
            return "Too few attempts have a score and a cost to say anything."
        rates = " to ".join(points(max(-1, min(1, bound))) for bound in figures.pass_rate_interval)
        said = f"{self._cost_in(found)}, pass rate {points(figures.pass_rate)} points ({rates})."
        if found.verdict != "unclear":
            return said
        if figures.is_slight:
            return f"{said} Under {percent(SMALLEST_THAT_MATTERS)} is too little to matter."
        if figures.is_traded:
            said += " The one may be the price of the other."
        if found.rollouts_needed:
            said += f" About {found.rollouts_needed:,} rollouts would settle it."
        return said

    def _cost_in(self, found: Finding) -> str:
        figures = found.figures
        measure = self._measure.capitalize() + ("" if found.part else " per solved task")
        if figures is None or figures.saving is None:
            return f"{measure} unknown"
        said = f"{measure} {signed_percent(-figures.saving)}"
        if figures.interval:
            low, high = (signed_percent(-share) for share in reversed(figures.interval))
            said += f" ({low} to {high})"
        return said

    def _notes(self) -> Iterator[str]:
        results = self._results
        if any(found.verdict == "hurts" for found in (results.whole, *results.parts)):
            yield UNSEEN_BENEFITS
        if not results.patch and any(found.verdict == "hurts" for found in results.parts):
            yield "There is no patch, since taking those parts out would switch other lines on."
        if untestable := sum(bool(found.untestable) for found in results.parts):
            yield (
                f"The sandbox cannot try {count(untestable, 'part')}. Those were on both sides, so "
                "the verdict on the whole is on the rest."
            )
        loads = [e["skill_loaded"] for e in results.attempts if e.get("skill_loaded") is not None]
        if 2 * sum(map(bool, loads)) < len(loads):
            opened = f"{sum(map(bool, loads))} of {len(loads)} attempts"
            yield f"The agent opened the skill in only {opened}, so its lines could do little."
        if lost := len(results.pairs) - len(results.usable):
            yield f"Left out, for lack of a score or a cost: {count(lost, 'pair')} of attempts."

    def _command(self) -> NextCommand | None:
        if not self._finished:
            word = "status" if self.running else "resume"
            return NextCommand("To go on", command_line(word, self.folder))
        if self._patch:
            line = shlex.join(["git", "apply", str(self._patch.absolute())])
            return NextCommand(f"To take out the parts that hurt, {self._where}", line)
        return None

    def _lifts(self) -> Iterator[Lift]:
        whole = self._results.whole
        figures = whole.figures
        if figures is None:
            return
        note = f"on {count(len(whole.having), 'pair')} of attempts"
        if figures.saving is not None and figures.interval:
            label = f"Saving in {self._measure} per solved task"
            yield Lift(label, note, figures.saving, figures.interval, "%")
        yield Lift("Pass rate", note, figures.pass_rate, figures.pass_rate_interval)

    def _files(self) -> Iterator[Block]:
        draft = self._results.draft
        found = {finding.part: finding for finding in self._results.parts}
        untestable = {(line.path, line.parts[0]): line for line in draft.untestable}
        for path, page in draft.pages():
            passages = []
            page = [(part, line or untestable.get((path, part))) for part, line in page]
            for line, run in groupby(page, key=lambda placed: placed[1]):
                own = [part for part, _ in run]
                passage = MarkedPassage(own[0].line, "".join(p.text + p.gap for p in own).rstrip())
                if line:
                    finding = found[line]
                    links = {"With it": finding.having, "Without it": finding.lacking}
                    if finding.untestable:
                        links = {}
                    marks = finding.verdict, _TONES[finding.verdict], self._told(finding), links
                    passage = MarkedPassage(passage.line, passage.text, *marks)
                elif any(part.is_rule for part in own):
                    passage = replace(
                        passage, note="Not tried: it is marked keep, or imports a file."
                    )
                passages.append(passage)
            yield MarkedFile(path, passages)

    def _cells(self) -> Iterator[GridCell]:
        results = self._results
        places = [f"{line.path}:{line.parts[0].line}" for line in results.draft.lines]
        for number, event in enumerate(results.attempts):
            contrast, side = results.pairs[number // 2]["contrast"], (1, -1)[number % 2]
            had = [place for place, at in zip(places, contrast or (), strict=False) if at != -side]
            cost = event.get("effort", {}).get("dollars")
            note = [f"It had: {', '.join(had) or 'no part'}."] * bool(contrast)
            note += [f"It cost {dollars(cost)}."] * bool(cost)
            row = _ROWS[2 if contrast else number % 2]
            yield replace(parts.cell_of(event, row, results.journal), note=" ".join(note))
