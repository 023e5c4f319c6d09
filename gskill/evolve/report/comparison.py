"""Set optimizers side by side, each with a row and a curve of score against rollouts."""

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
    """Holds the result of one optimizer on one seed."""

    pairs: list[PairedResult]  # on the test split; in a simulation, one of true scores and costs
    steps: list[tuple[int, float]]  # the best skill's score, from each number of rollouts on
    rollouts: int
    improved: bool


@dataclass(frozen=True)
class OptimizerRow:
    """Holds one optimizer's results over all seeds. A lift is the best score less the first."""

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
    """Sum up a real search. Its curve is of held-out scores, as the test comes only at the end."""
    steps = [(0, summary.val.before)] if summary.val else []
    for gate in summary.gates:
        if gate["passed"] and (scores := compare(gate["pairs"])):
            steps.append((gate["rollouts"], scores.after))
    improved = summary.verdict == "improved"
    return OptimizerRun(summary.paired_results(), steps, len(summary.rollouts), improved)


def simulated_trial(
    summary: SearchSummary, truth: Callable[[Skill], tuple[float, float]], world: str
) -> OptimizerRun:
    """Sum up a simulated search. `truth` gives a skill's mean score and mean cost."""
    before, cost_before = truth(summary.skill(summary.start_digest))
    after, cost_after = truth(summary.skill(summary.best_digest))
    steps = [(0, before)]
    for gate in summary.gates:
        if gate["passed"]:
            score, _ = truth(summary.skill(gate["challenger"]))
            steps.append((gate["rollouts"], score))
    pair = PairedResult(world, before, after, cost_before, cost_after)
    return OptimizerRun([pair], steps, len(summary.rollouts), False)


def row_for(
    optimizer: str, runs: Sequence[OptimizerRun], budget: int, simulated: bool
) -> OptimizerRow:
    """Sum up one optimizer's runs.

    Real seeds share their tasks, so the task is the unit. Simulated ones are separate worlds.
    """
    pairs = averaged_by_task(pair for run in runs for pair in run.pairs)
    overall = compare_scores(pairs)
    saving = compare_costs(pairs)
    lifts = []
    for run in runs:
        scores = compare_scores(run.pairs)
        lifts.append(scores.after - scores.before if scores else None)
    over_worlds = mean_interval([lift for lift in lifts if lift is not None])
    return OptimizerRow(
        optimizer=optimizer,
        seeds=len(runs),
        baseline=overall.before if overall else None,
        best=overall.after if overall else None,
        lift=overall.after - overall.before if overall else None,
        interval=over_worlds if simulated or not overall else overall.interval,
        lift_by_seed=lifts,
        improved=sum(run.improved for run in runs),
        rollouts=fmean(run.rollouts for run in runs),
        curve=_mean_curve(runs, budget),
        saving=saving.share if saving else None,
        saving_interval=saving.interval if saving else None,
    )


def _mean_curve(runs: Sequence[OptimizerRun], budget: int) -> list[dict[str, float]]:
    """Return the runs' mean score at evenly spaced numbers of rollouts."""
    curves = [run.steps for run in runs if run.steps]
    if not curves:
        return []
    mean_curve = []
    for point in range(_CURVE_POINTS + 1):
        rollouts = budget * point // _CURVE_POINTS
        score = fmean(_score_at(steps, rollouts) for steps in curves)
        mean_curve.append({"rollouts": rollouts, "score": score})
    return mean_curve


def _score_at(steps: Sequence[tuple[int, float]], rollouts: int) -> float:
    """Return the score of the last step that was reached, or else of the first."""
    _, reached = steps[0]
    for since, score in steps:
        if since <= rollouts:
            reached = score
    return reached


def row_cells(rows: Sequence[OptimizerRow]) -> list[list[str]]:
    """Return the table's header and rows. If any row has a saving, the savings come first."""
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
    """Describe a race for the terminal: its table, and its curves unless it was for cost."""
    cells = row_cells(rows)
    seeds = rows[0].seeds
    if simulated:
        cells = [row[:-1] for row in cells]  # A simulation has no verdict, so no `improved`.
        heading = f"True pass rates in {seeds} simulated worlds (the interval is over worlds)"
        caption = "True pass rate of the best skill so far"
    else:
        heading = f"Sealed-test pass rates, mean of {count(seeds, 'seed')} (interval over tasks)"
        caption = "Held-out pass rate of the best skill so far (flattered by having been selected)"
    if any(row.saving is not None for row in rows):
        return "\n".join([f"{heading}, beside the saving per solved task:", *table(cells)])
    return "\n".join([f"{heading}:", *table(cells), "", f"{caption}:", *table(_curve_cells(rows))])


def _curve_cells(rows: Sequence[OptimizerRow]) -> list[list[str]]:
    """Return a table of a few points from each optimizer's curve."""
    cells: list[list[str]] = []
    for row in rows:
        shown = row.curve[:: _CURVE_POINTS // _SHOWN_POINTS]
        if not shown:
            continue
        if not cells:
            cells.append(["rollouts", *(str(point["rollouts"]) for point in shown)])
        cells.append([row.optimizer, *(percent(point["score"]) for point in shown)])
    return cells
