"""Optimizers side by side: a row each, and a curve of score against rollouts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from gskill.core.skill import Skill
from gskill.evolve.report.summary import SearchSummary
from gskill.experiment.results import PairedResult, averaged_by_task, compare_scores
from gskill.experiment.stats.proof import mean_interval
from gskill.experiment.stats.saving import compare_costs
from gskill.experiment.stats.scores import compare
from gskill.report.words import count, percent, points, signed_percent, table

_CURVE_POINTS = 20
_SHOWN_POINTS = 5


@dataclass(frozen=True)
class OptimizerRun:
    """One optimizer on one seed."""

    matches: list[PairedResult]  # on the test split; in a simulation, one of true scores and costs
    steps: list[tuple[int, float]]  # the best skill's score, from each number of rollouts on
    rollouts: int
    improved: bool


@dataclass(frozen=True)
class OptimizerRow:
    optimizer: str
    seeds: int
    baseline: float | None
    best: float | None
    lift: float | None
    interval: tuple[float, float] | None
    lift_by_seed: list[float | None]
    improved: int
    rollouts: float
    curve: list[dict[str, float]]
    saving: float | None  # of the cost of a solved task, where that is the objective
    saving_interval: tuple[float, float] | None


def measured_trial(summary: SearchSummary) -> OptimizerRun:
    """Its curve is of held-out scores, because the test split is scored only at the end."""
    steps = [(0, summary.val.before)] if summary.val else []
    for gate in summary.gates:
        if gate["passed"] and (scores := compare(gate["pairs"])):
            steps.append((gate["rollouts"], scores.after))
    improved = summary.verdict == "improved"
    return OptimizerRun(summary.test_matches(), steps, len(summary.rollouts), improved)


def simulated_trial(
    summary: SearchSummary, truth: Callable[[Skill], tuple[float, float]], world: str
) -> OptimizerRun:
    """`truth` gives a skill's mean score and mean cost."""
    bests = [(0, summary.start_digest)]
    bests += [(gate["rollouts"], gate["challenger"]) for gate in summary.gates if gate["passed"]]
    steps = [(rollouts, truth(summary.skill(digest))[0]) for rollouts, digest in bests]
    (before, cost_before), (after, cost_after) = (
        truth(summary.skill(bests[n][1])) for n in (0, -1)
    )
    match = PairedResult(world, before, after, cost_before, cost_after)
    return OptimizerRun([match], steps, len(summary.rollouts), False)


def row_for(
    optimizer: str, trials: Sequence[OptimizerRun], budget: int, simulated: bool
) -> OptimizerRow:
    """Sum up one optimizer's runs.

    Real seeds share their tasks, so the task is the unit. Simulated ones are separate worlds.
    """
    matches = averaged_by_task(match for trial in trials for match in trial.matches)
    overall = compare_scores(matches)
    saving = compare_costs(matches)
    lifts = [
        scores.after - scores.before if scores else None
        for scores in (compare_scores(t.matches) for t in trials)
    ]
    over_worlds = mean_interval([lift for lift in lifts if lift is not None])
    marks = [budget * point // _CURVE_POINTS for point in range(_CURVE_POINTS + 1)]
    curves = [trial.steps for trial in trials if trial.steps]
    return OptimizerRow(
        optimizer=optimizer,
        seeds=len(trials),
        baseline=overall.before if overall else None,
        best=overall.after if overall else None,
        lift=overall.after - overall.before if overall else None,
        interval=over_worlds if simulated or not overall else overall.interval,
        lift_by_seed=lifts,
        improved=sum(trial.improved for trial in trials),
        rollouts=fmean(trial.rollouts for trial in trials),
        curve=[
            {"rollouts": mark, "score": fmean(_score_at(steps, mark) for steps in curves)}
            for mark in (marks if curves else ())
        ],
        saving=saving.share if saving else None,
        saving_interval=saving.interval if saving else None,
    )


def _score_at(steps: Sequence[tuple[int, float]], rollouts: int) -> float:
    return ([steps[0][1]] + [score for since, score in steps if since <= rollouts])[-1]


def row_cells(rows: Sequence[OptimizerRow]) -> list[list[str]]:
    cells = [["optimizer", "start", "best", "lift", "90% interval", "rollouts", "improved"]]
    for row in rows:
        lift = "-" if row.lift is None else points(row.lift)
        interval = " to ".join(map(points, row.interval)) if row.interval else "-"
        scores = [percent(row.baseline), percent(row.best), lift, interval]
        cells.append(
            [row.optimizer, *scores, f"{row.rollouts:.0f}", f"{row.improved} of {row.seeds}"]
        )
    if any(row.saving is not None for row in rows):
        cells[0][1:1] = ["saving", "90% interval"]
        for row, line in zip(rows, cells[1:], strict=True):
            bounds = " to ".join(map(signed_percent, row.saving_interval or ()))
            line[1:1] = [percent(row.saving), bounds or "-"]
    return cells


def describe_rows(rows: Sequence[OptimizerRow], simulated: bool) -> str:
    cells = row_cells(rows)
    every = _CURVE_POINTS // _SHOWN_POINTS
    curves = [(row.optimizer, row.curve[::every]) for row in rows if row.curve]
    grid = [["rollouts", *(str(point["rollouts"]) for point in curve)] for _, curve in curves[:1]]
    grid += [[name, *(percent(point["score"]) for point in curve)] for name, curve in curves]
    if simulated:
        heading = (
            f"True pass rates in {rows[0].seeds} simulated worlds (the interval is over worlds)"
        )
        cells, curve = [row[:-1] for row in cells], "True pass rate of the best skill so far"
    else:
        heading = (
            f"Sealed-test pass rates, mean of {count(rows[0].seeds, 'seed')} (interval over tasks)"
        )
        curve = "Held-out pass rate of the best skill so far (flattered by having been selected)"
    if any(row.saving is not None for row in rows):
        return "\n".join([f"{heading}, beside the saving per solved task:", *table(cells)])
    return "\n".join([f"{heading}:", *table(cells), "", f"{curve}:", *table(grid)])
