"""The report of `gskill compare`, whose folder holds a run for each optimizer and seed."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from gskill.core.measures import ScoreComparison
from gskill.core.model import Usage
from gskill.evolve.report.comparison import (
    OptimizerRow,
    describe_rows,
    measured_trial,
    row_cells,
    row_for,
)
from gskill.evolve.report.lineage import CandidateHistory
from gskill.evolve.report.listing import skill_blocks
from gskill.evolve.report.page import TONES
from gskill.evolve.report.summary import SearchSummary
from gskill.experiment.stats.proof import ALPHA
from gskill.experiment.stats.scores import compare
from gskill.journal.journal import is_being_written
from gskill.report import parts
from gskill.report.page import (
    AttemptGrid,
    Curve,
    Figure,
    Fold,
    GridCell,
    Headline,
    Lift,
    NextCommand,
    Page,
    Section,
    Table,
)
from gskill.report.parts import RunReport, command_line
from gskill.report.words import count, duration, percent


class ComparisonReport(RunReport):
    def __init__(self, folder: Path, runs: Mapping[str, SearchSummary]) -> None:
        super().__init__(folder)
        self._runs = runs
        self._headers = [summary.header for summary in runs.values()]
        # A later sitting may have added optimizers or seeds, so each gets its largest count.
        seeds: dict[str, int] = {}
        for header in self._headers:
            for name in header["race"]["optimizers"]:
                seeds[name] = max(seeds.get(name, 0), header["race"]["seeds"])
        self._names = list(seeds)
        self._planned = sum(seeds.values())
        self._finished = sum(bool(summary.finish) for summary in runs.values())

    @cached_property
    def running(self) -> bool:
        return any(is_being_written(self.folder / name) for name in self._runs)

    def _of(self, optimizer: str) -> dict[str, SearchSummary]:
        """Return the optimizer's finished runs, so that every figure is of a whole budget."""
        return {
            name: summary
            for name, summary in self._runs.items()
            if summary.finish and summary.header["call"]["optimizer"] == optimizer
        }

    @cached_property
    def _rows(self) -> list[OptimizerRow]:
        budget = max(_budget_of(summary) for summary in self._runs.values())
        rows = []
        for name in self._names:
            if trials := [measured_trial(summary) for summary in self._of(name).values()]:
                rows.append(row_for(name, trials, budget, False))
        return rows

    def as_json(self) -> dict[str, Any]:
        return {
            **super().as_json(),
            "finished": self._finished >= self._planned,
            "rows": [asdict(row) for row in self._rows],
            "simulated": False,
            "model": self._headers[0]["model"],
        }

    def text(self) -> str:
        figures = [describe_rows(self._rows, False)] if self._rows else []
        return "\n\n".join(
            [self._verdict().reason, *figures, f"Model: {self._headers[0]['model']}"]
        )

    def page(self) -> Page:
        rows = self._rows
        runs = self._runs.values()
        series = {}
        for row in rows:
            if row.curve:
                series[row.optimizer] = [(point["rollouts"], point["score"]) for point in row.curve]
        end = max((steps[-1][0] for steps in series.values()), default=0)
        flattered = (
            "Each line is the mean over seeds of the best held-out score, which flatters it."
        )
        about = "Sealed-test pass rates, averaged over seeds. The interval is over tasks."
        return Page(
            kind="Comparison",
            title=" against ".join(self._names),
            subtitle=self._headers[0]["model"],
            verdict=self._verdict(),
            figures=[
                parts.cost_figure(sum((summary.usage for summary in runs), Usage())),
                Figure("Time", duration(sum(summary.journal.seconds for summary in runs))),
                Figure("Rollouts", f"{sum(len(summary.rollouts) for summary in runs):,}"),
                Figure("Runs", f"{self._finished}", f"of {self._planned}"),
            ],
            sections=[
                Section("Optimizers", [Table(row_cells(rows)), about] if rows else []),
                Section(
                    "Score against rollouts",
                    [Curve(series, end), flattered] if series else [],
                    brief=False,
                ),
                Section("Each run's skill", list(self._folds()), brief=False),
                Section("Candidates by task", [self._attempts()]),
            ],
            stand_in=self._headers[0]["stand_in"],
        )

    def _verdict(self) -> Headline:
        scored = [row for row in self._rows if row.lift is not None and row.interval]
        lifts = []
        for row in scored:
            if row.interval:
                rates = f"{percent(row.baseline)} to {percent(row.best)}"
                lifts.append(Lift(row.optimizer, rates, row.lift or 0, row.interval))
        notes = ["A rollout that runs shared is charged to each, so less was paid than is shown."]
        if self._finished < self._planned:
            reason = f"{self._finished} of {count(self._planned, 'run')} have finished."
            if not self.running:
                reason += " To go on, repeat the command with this folder as --run-dir."
            return Headline("Running" if self.running else "Stopped", "plain", reason, lifts, notes)
        if not scored:
            return Headline("No result", "bad", "No test task was scored.")
        if savers := [row for row in scored if row.saving is not None and row.saving_interval]:
            return _verdict_on_saving(savers, lifts, notes)
        ranked = sorted(scored, key=lambda row: -(row.best or 0))
        leader, *rivals = [row.optimizer for row in ranked]
        gaps = [self._gap(rival, leader) for rival in rivals]
        # Any optimizer could have come first, so the test must hold for every ordered pair.
        level = ALPHA / max(1, len(scored) * len(rivals))
        command = self._command(leader)
        if not gaps:
            return Headline(
                "No rival", "plain", f"Only {leader} was scored.", lifts, notes, command
            )
        if all(gap and gap.higher and gap.p_value <= level for gap in gaps):
            reason = f"On the sealed test tasks {leader} beats each rival by more than chance."
            return Headline(f"{leader} wins", "good", reason, lifts, notes, command)
        reason = f"{leader} and {rivals[0]} tie on the sealed test tasks."
        if gaps[0] and gaps[0].higher:
            gap = Lift.of("", gaps[0])
            reason = (
                f"{leader} scores highest on the sealed test tasks, {gap.size} over {rivals[0]} "
                f"(90% interval {gap.bounds}), but its lead could be chance."
            )
        return Headline("No clear winner", "unsure", reason, lifts, notes, command)

    def _gap(self, rival: str, leader: str) -> ScoreComparison | None:
        theirs = self._test_scores(rival)
        ours = self._test_scores(leader)
        return compare((task, theirs[task], ours[task]) for task in ours if task in theirs)

    def _test_scores(self, optimizer: str) -> dict[str, float]:
        scores: dict[str, list[float]] = {}
        for summary in self._of(optimizer).values():
            for task, _, score in summary.test_pairs():
                scores.setdefault(task, []).append(score)
        return {task: sum(each) / len(each) for task, each in scores.items()}

    def _command(self, leader: str) -> NextCommand | None:
        """Offer the leader's best seed on held-out tasks, so that its test score stays honest."""
        held_out = {}
        for name, summary in self._of(leader).items():
            if summary.passed_gate and summary.val:
                held_out[name] = summary.val.after
        if not held_out:
            return None
        line = command_line("export", self.folder / max(held_out, key=held_out.__getitem__))
        return NextCommand(f"To deploy the skill of {leader} that did best on held-out tasks", line)

    def _folds(self) -> Iterator[Fold]:
        for name, summary in self._runs.items():
            test = summary.test
            verdict = summary.verdict or "not finished"
            title = f"{percent(test.before)} to {percent(test.after)}" if test else "No test score"
            more = f"Its lineage is in its own report: {command_line('report', self.folder / name)}"
            blocks = [*skill_blocks(summary), more]
            yield Fold(title, blocks, name, verdict.replace("_", " "), TONES.get(verdict, "plain"))

    def _attempts(self) -> AttemptGrid:
        attempts: list[GridCell] = []
        leading = []
        for name, summary in self._runs.items():
            history = CandidateHistory(summary, prefix=f"{name} ")
            attempts += history.attempts()
            leading.append(history.name(summary.best_digest))
        first = next(iter(self._runs.values()))
        return AttemptGrid(attempts, leading, parts.groups_in(first.journal))


def _budget_of(summary: SearchSummary) -> int:
    """Return the run's cap on rollouts, or how many it made if it had none."""
    cap = summary.allowance["budget"]["max_rollouts"] if summary.allowance else None
    return cap or len(summary.rollouts)


def _verdict_on_saving(rows: list[OptimizerRow], rates: list[Lift], notes: list[str]) -> Headline:
    """Rank by saving. Rivals ran at different times, so each is set against its own start."""
    lifts = []
    for row in sorted(rows, key=lambda row: -(row.saving or 0)):
        if interval := row.saving_interval:
            saving = row.saving or 0
            lifts.append(Lift(row.optimizer, "saved per solved task", saving, interval, "%"))
    leader, *rivals = lifts
    reason = f"{leader.label} saves most on the sealed test tasks"
    if rivals and all(leader.interval[0] > rival.interval[1] for rival in rivals):
        reason += ", and its interval lies above each rival's."
        return Headline(f"{leader.label} wins", "good", reason, lifts + rates, notes)
    reason += ", but its lead could be chance." if rivals else ", and has no rival."
    return Headline("No clear winner", "unsure", reason, lifts + rates, notes)
