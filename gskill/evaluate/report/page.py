"""The report of `gskill eval`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from gskill.core.text import one_line
from gskill.evaluate.evaluation import NO_MODEL, OLD_SKILL, WITHOUT_SKILL
from gskill.evaluate.report import document, text
from gskill.evaluate.report.markdown import check_rows, markdown
from gskill.evaluate.report.results import CaseRun, EvalResults, LayerResult
from gskill.evaluate.report.scores import EvalScores
from gskill.evaluate.report.verdict import overall, price, verdict_for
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
    Lift,
    NextCommand,
    Page,
    Section,
    Table,
    Tone,
)
from gskill.report.parts import RunReport, command_line

_TONES: dict[str | None, Tone] = {
    "ship": "good",
    "pass": "good",
    "iterate": "unsure",
    "ungraded": "unsure",
    "delete": "bad",
    "fail": "bad",
}
_BASELINES = {WITHOUT_SKILL: "no skill", OLD_SKILL: "the earlier skill"}
_LAYERS = {"prompt": "Prompts", "script": "Scripts", "trigger": "Triggers"}


class EvaluationReport(RunReport):
    def __init__(self, folder: Path, results: EvalResults) -> None:
        super().__init__(folder)
        self._results = results
        self._models = results.models or [NO_MODEL]

    @property
    def _finished(self) -> bool:
        lacking = any(part.missing_runs for part in self._results.parts())
        return not self.running and not lacking

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "finished": self._finished, **document.as_json(self._results)}

    def text(self) -> str:
        return ("" if self._finished else f"{self.state()}\n\n") + text.describe(self._results)

    def markdown(self) -> str:
        whole = markdown(self._results, self._results.plan["request"].get("detail", False))
        return whole if self._finished else whole.replace("\n\n", f"\n\n{self.state()}\n\n", 1)

    def page(self) -> Page:
        results = self._results
        cases = sorted(results.cases, key=lambda case: results.status(case) != "fail")
        attempts = self._attempts()
        advice = [Section(title, [Items(items)]) for title, items in text.advice(results).items()]
        return Page(
            kind="Evaluation",
            title=results.plan["skill"]["name"],
            subtitle=", ".join(results.models),
            verdict=self._verdict(),
            figures=[
                *parts.spent_figures(results.journal),
                Figure("Rollouts", f"{len(attempts.attempts):,}"),
                Figure("Cases passed", f"{results.counts['pass']:,}", f"of {len(cases):,}"),
            ],
            sections=[
                Section("Scores", list(self._scores())),
                *advice,
                Section("Cases", [self._case(case) for case in cases]),
                Section("Arms by case", [attempts] if attempts.attempts else []),
                Section("About this run", [Items(text.footnotes(results))]),
            ],
            stand_in=results.plan["stand_in"],
        )

    def _verdict(self) -> Headline:
        results = self._results
        verdicts = {model: verdict_for(results, model) for model in self._models}
        lifts, notes = [], [text.headline(results)]
        for model in results.models:
            scores = EvalScores(results.parts("prompt", model), results.baseline)
            if scores.comparison and scores.baseline:
                label = model if results.models[1:] else f"Against {_BASELINES[scores.baseline]}"
                lifts.append(Lift.of(label, scores.comparison, "case"))
                notes.append(self._naming(model, price(scores)))
        skill = results.plan["skill"]["path"]
        if not self._finished:
            word = "Running" if self.running else "Stopped"
            again = ["To go on, repeat the command with this folder as --run-dir."]
            return Headline(word, "plain", self.state(), lifts, notes + again * (not self.running))
        word = overall(list(verdicts.values())) or "no verdict"
        reason = " ".join(self._naming(model, v.reason) for model, v in verdicts.items())
        command = NextCommand(
            "To check a later version", command_line("eval", skill, "--against", self.folder)
        )
        if results.counts["fail"] or results.counts["ungraded"]:
            line = command_line("eval", skill, "--rerun", self.folder)
            command = NextCommand("To run again what did not pass", line)
        return Headline(word.capitalize(), _TONES.get(word, "plain"), reason, lifts, notes, command)

    def _naming(self, model: str, words: str) -> str:
        return f"{model}: {words}" if model and self._results.models[1:] else words

    def _scores(self) -> Iterator[Block]:
        for model in self._models:
            if rows := text.score_rows(self._results, model):
                yield Table([[self._naming(model, rows[0][0]), *rows[0][1:]], *rows[1:]])
            if findings := text.findings(self._results, model)[:-1]:  # the last is the verdict
                yield Items(findings)

    def _case(self, case: Mapping[str, Any]) -> Fold:
        results = self._results
        blocks: list[Block] = [Code(case["prompt"])] if case["prompt"] else []
        for part in results.parts_of(case):
            blocks += [part.model] if part.model and results.models[1:] else []
            blocks += ["Carried over from the earlier run."] * part.carried
            rows = check_rows(part, results.baseline)
            blocks.append(Table(rows, figures=False) if part.checks else "The case has no check.")
        status = results.status(case)
        named = case["name"] not in ("", case["id"])
        title = one_line(case["name"] if named else case["prompt"] or "", 140)
        return Fold(title, blocks, case["id"], status, _TONES.get(status, "plain"))

    def _attempts(self) -> AttemptGrid:
        results = self._results
        attempts = [self._attempt(p, trial) for p in results.parts() for trial in p.trials]
        groups = {
            name: [_column(part) for part in results.parts(layer)]
            for layer, name in _LAYERS.items()
        }
        rows = [self._naming(m, arm) for m in self._models for arm in text.ARM_NAMES.values()]
        prompts = {_column(part): part.case["prompt"] or "" for part in results.parts()}
        return AttemptGrid(attempts, rows, groups, prompts)

    def _attempt(self, part: LayerResult, trial: CaseRun) -> GridCell:
        graded = [check.status == "pass" for check in trial.checks if check.status != "ungraded"]
        return GridCell(
            row=self._naming(part.model, text.ARM_NAMES[trial.arm]),
            task=_column(part),
            score=fmean(graded) if graded and trial.status != "ungraded" else None,
            verdict=f"run {trial.run}",
            seconds=trial.seconds,
            tokens=trial.usage.tokens,
            error=trial.event["failure"],
            details=trial.event["details"],
            blobs=self._results.journal.blobs,
        )


def _column(part: LayerResult) -> str:
    return f"{part.id} ({part.layer})" if len(part.case["layers"]) > 1 else part.id
