"""What a search for lower cost found, in words that the terminal and the report share."""

from gskill.core.measures import ScoreComparison
from gskill.evolve.report.summary import SearchSummary
from gskill.experiment.objective import MOST_PASS_RATE_LOST, LowerCost, pass_rate_holds
from gskill.experiment.results import PairedResult
from gskill.experiment.stats.proof import ALPHA
from gskill.experiment.stats.saving import Saving
from gskill.report.words import amount, count, dollars, measure_of, percent, points, signed_percent


def saving_lines(summary: SearchSummary) -> list[str]:
    """The saving is never given without the pass rate."""
    saving, test = summary.saving, summary.test
    if not (saving and test):
        return []
    proven = saving.cheaper and saving.p_value <= ALPHA
    holds = pass_rate_holds(summary.test_matches())
    return [
        f"Saving in {measure_of(summary.unit)} per solved task: {_saving(saving)}.",
        f"Pass rate: {percent(test.before)} to {percent(test.after)}, {_change(test)}.",
        f"`improved` needs p <= {ALPHA} ({_met(proven)}), and a "
        f"pass rate at most {100 * MOST_PASS_RATE_LOST:.0f} points lower ({_met(holds)}).",
        *payback(summary),
    ]


def payback(summary: SearchSummary) -> list[str]:
    if not (tasks := summary.pays_back_after):
        return []
    saved, spent = (amount(a, summary.unit) for a in (summary.saved_per_task, summary.run_cost))
    doubt = "" if summary.verdict == "improved" else ", if the saving is real"
    return [
        f"It saves {saved} a solved task. The run took {spent}, so it pays back after "
        f"{count(tasks, 'task')}{doubt}."
    ]


def versus_lines(summary: SearchSummary) -> list[str]:
    model, scores = summary.header.get("versus"), summary.versus
    if not model:
        return []
    if scores is None:
        return [f"{model} was not scored on any test task."]
    theirs, ours = (dollars(e.dollars if e else None) for e in summary.versus_efforts())
    return [
        f"{model} with no skill passes {percent(scores.before)} of "
        f"{count(scores.tasks, 'test task')}, at {theirs} a task. The run's model with the "
        f"{'best' if summary.passed_gate else 'starting'} skill passes {percent(scores.after)}, at "
        f"{ours}: {_change(scores)}."
    ]


def gate_saving(matches: list[PairedResult]) -> str:
    """Nothing for a gate that compared only scores."""
    saving = LowerCost().saving(matches)
    if saving is None or saving.share is None:
        return ""
    return f"{percent(abs(saving.share))} {'less' if saving.cheaper else 'more'} per solved task"


def _saving(saving: Saving) -> str:
    test = f"one-sided exact paired p = {saving.p_value:.2g}"
    if saving.share is None:
        return f"no figure, as a side solved nothing or cost nothing ({test})"
    bounds = saving.interval and " to ".join(map(signed_percent, saving.interval))
    return f"{percent(saving.share)} ({f'90% interval {bounds}; ' if bounds else ''}{test})"


def _change(scores: ScoreComparison) -> str:
    bounds = " to ".join(map(points, scores.interval))
    return f"{points(scores.after - scores.before)} points (90% interval {bounds})"


def _met(condition: bool) -> str:
    return "met" if condition else "not met"
