"""Success rates. The package is the unit of every interval, since its tasks share their code."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

RESAMPLES = 10_000


@dataclass(frozen=True)
class Result:
    package: str
    state: str | None
    arm: str
    run: int
    passed: bool | None  # None if it has no score
    unchanged: bool
    note: str = ""


def interval(by_package: Sequence[Sequence[float]]) -> tuple[float, float] | None:
    """The 95% percentile bootstrap of the mean over tasks, drawing whole packages."""
    if len(by_package) < 2:
        return None
    sums, counts = np.array([(sum(values), len(values)) for values in by_package]).T
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.percentile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [2.5, 97.5])
    return float(low), float(high)


def table(results: Sequence[Result], arms: Sequence[str], runs: int) -> str:
    """In Markdown. Only tasks with a score in every arm and run count, so that arms compare."""
    tasks: dict[tuple[str, str | None], dict[str, list[Result]]] = {}
    for result in results:
        arms_of_task = tasks.setdefault((result.package, result.state), defaultdict(list))
        if result.passed is not None:
            arms_of_task[result.arm].append(result)
    whole = {task: by for task, by in tasks.items() if all(len(by[arm]) == runs for arm in arms)}
    if not whole:
        return "No task has a score in every arm and run."
    faulty = ("doc", "script", "both")

    def cell(states: Sequence[str], score: Callable[[dict], float], bounds: bool = True) -> str:
        by_package = defaultdict(list)
        for (package, state), by_arm in whole.items():
            if state in states:
                by_package[package].append(score(by_arm))
        if not by_package:
            return ""
        mean = fmean(value for values in by_package.values() for value in values)
        ends = interval(list(by_package.values())) if bounds else None
        return f"{100 * mean:.0f}" + (
            f" ({100 * ends[0]:.0f} to {100 * ends[1]:.0f})" if ends else ""
        )

    def row(arm: str) -> list[str]:
        def over_runs(combine: Callable, of: str = arm) -> Callable[[dict], float]:
            return lambda by_arm: float(combine([result.passed for result in by_arm[of]]))

        mean, base = over_runs(fmean), arm.partition("+")[0]
        staged = base != arm and base in arms
        return [
            f"`{arm}`",
            *(cell(faulty, over_runs(combine)) for combine in (fmean, any, all)),
            cell(faulty, lambda by: mean(by) - over_runs(fmean, base)(by)) if staged else "",
            *(cell([state], mean, bounds=False) for state in faulty),
            cell(["clean"], mean),
            cell(["clean"], lambda by: fmean(r.unchanged for r in by[arm]), bounds=False),
        ]

    head = ["Arm", "Mean success", f"pass@{runs}", f"All of {runs}", "Gain of the stage"]
    head += ["Doc", "Script", "Both", "Clean preserved", "Clean untouched"]
    lines = [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *map(row, arms))]
    clean = sum(state == "clean" for _, state in whole)
    return "\n".join(
        [
            *lines,
            f"\nPercentages, with 95% intervals. Packages: {len({name for name, _ in whole})}. "
            f"Faulty tasks: {len(whole) - clean}. Clean tasks: {clean}. Runs of each: {runs}. "
            f"Tasks begun but left out for want of a score: {len(tasks) - len(whole)}.",
        ]
    )
