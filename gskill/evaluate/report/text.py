"""Write the sentences and tables of an evaluation's results. page.py puts them on its page."""

from collections import Counter
from collections.abc import Callable, Iterator

from gskill.evaluate.evaluation import OLD_SKILL, WITH_SKILL, WITHOUT_SKILL
from gskill.evaluate.report import scores as figures
from gskill.evaluate.report.results import EvalResults, LayerResult
from gskill.evaluate.report.scores import ArmScores, EvalScores, Spread, TriggerCounts
from gskill.evaluate.report.verdict import price, verdict_for
from gskill.report.page import Lift
from gskill.report.words import count, dollars, percent, some

ARM_NAMES = {WITH_SKILL: "with the skill", WITHOUT_SKILL: "without it", OLD_SKILL: "before"}
_BASELINES = {WITHOUT_SKILL: "no skill", OLD_SKILL: "the earlier skill"}
_STATUSES = {"pass": "passed", "fail": "failed", "ungraded": "ungraded", "skipped": "skipped"}
_TRIAGE = {
    "skill_adds_value": "better with the skill",
    "skill_hurts": "worse with the skill",
    "always_passes": "passed in every run",
    "always_fails": "failed in every run",
    "flaky": "passed only at times",
    "ungraded": "ungraded",
}


def naming(results: EvalResults, model: str, words: str) -> str:
    """Put the model's name before the words, where there are several models to tell apart."""
    if model and len(results.models) > 1:
        return f"{model}: {words}"
    return words


def tally(results: EvalResults) -> str:
    """Say how many cases have each status."""
    counts = [f"{n} {_STATUSES[status]}" for status, n in results.counts.items() if n]
    return f"{count(len(results.cases), 'case')}: {', '.join(counts)}."


def cases_passed(results: EvalResults) -> tuple[str, str]:
    """Return how many of the graded cases passed, and a note on those that were not graded.

    No rate counts a case without a grade, and so neither does this.
    """
    counts = results.counts
    graded = counts["pass"] + counts["fail"]
    share = f"{counts['pass']:,} of {graded:,}" if graded else "-"
    others = [f"{counts[s]:,} {_STATUSES[s]}" for s in ("ungraded", "skipped") if counts[s]]
    note = f"leaving out {' and '.join(others)}" if others else ""
    return share, note


def problems(part: LayerResult) -> Iterator[tuple[str, str, str]]:
    """Yield the status, the wording and the evidence of each check that did not pass."""
    if not part.checks:
        yield "ungraded", "The case has no check", "Add an assertion."
    for index, check in enumerate(part.checks):
        status = part.check_status(index)
        if status in ("fail", "ungraded"):
            yield status, check["wording"], part.evidence(index)


def triage_words(part: LayerResult, index: int, baseline: str | None) -> str:
    return _TRIAGE[figures.triage(part, index, baseline)]


def prompt_scores(results: EvalResults, model: str) -> EvalScores:
    return EvalScores(results.parts("prompt", model), results.baseline)


def lift(results: EvalResults, model: str) -> Lift | None:
    """Return what the skill adds to the pass rate, if any prompt was graded in both arms."""
    scores = prompt_scores(results, model)
    comparison = scores.comparison
    if not (comparison and scores.baseline):
        return None
    label = naming(results, model, f"Against {_BASELINES[scores.baseline]}")
    plain = Lift.of(label, comparison, "case")
    note = f"{plain.note}, p = {comparison.p_value:.2g}"
    return Lift(label, note, plain.difference, plain.interval)


def score_rows(results: EvalResults, model: str) -> list[list[str]]:
    """Return a table with a column for each arm, or no rows if no prompt was run."""
    scores = prompt_scores(results, model)
    arms = list(scores.arms.values())
    if not arms:
        return []
    runs = max(len(part.arm(WITH_SKILL)) for part in scores.parts)
    measures: dict[str, Callable[[ArmScores], str]] = {}
    measures["checks passed"] = lambda arm: _rate(arm.pass_rate)
    if any(arm.instruction is not None for arm in arms):
        measures["  on the result"] = lambda arm: percent(arm.goal)
        measures["  on the method"] = lambda arm: percent(arm.instruction)
    if runs > 1:
        measures["prompts passed in some run"] = lambda arm: percent(arm.pass_at_k)
        measures["prompts passed in every run"] = lambda arm: percent(arm.all_of_k)
    else:
        measures["prompts passed"] = lambda arm: percent(arm.all_of_k)
    measures["tokens a run"] = lambda arm: _mean(arm.tokens, decimals=0)
    measures["seconds a run"] = lambda arm: _mean(arm.time_seconds, decimals=1)
    if any(arm.cost != 0 for arm in arms):
        measures["cost a run"] = lambda arm: "unknown" if arm.cost is None else dollars(arm.cost)

    title = f"{count(len(scores.parts), 'prompt')}, {count(runs, 'run')} each"
    rows = [[naming(results, model, title), *(ARM_NAMES[name] for name in scores.arms)]]
    for name, measure in measures.items():
        rows.append([name, *(measure(arm) for arm in arms)])
    return rows


def _rate(spread: Spread | None) -> str:
    return f"{percent(spread.mean)} ± {100 * spread.stddev:.0f}" if spread else "-"


def _mean(spread: Spread | None, decimals: int) -> str:
    return f"{spread.mean:,.{decimals}f}" if spread else "-"


def observations(results: EvalResults, model: str) -> list[str]:
    """Say what the cases, the checks, the blind comparison and the trigger tests showed."""
    scores = prompt_scores(results, model)
    lines = []
    if comparison := scores.comparison:
        better = some(comparison.fixed) or "none"
        worse = some(comparison.broken) or "none"
        lines.append(f"Better: {better}. Worse: {worse}.")
    kinds = Counter[str]()
    for part in scores.parts:
        for index in range(len(part.checks)):
            kinds[triage_words(part, index, results.baseline)] += 1
    if kinds:
        counts = [f"{number} {kind}" for kind, number in kinds.most_common()]
        lines.append(f"Checks: {'; '.join(counts)}.")
    if blind := figures.preferences(results, model):
        counts = [f"{word} {n}" for word, n in blind.items() if n or word != "ungraded"]
        lines.append(f"Which answers the judge preferred, by case: {', '.join(counts)}.")
    if triggers := figures.triggers_of(results.parts("trigger", model)):
        lines.append(f"{_loads(triggers)} It was chosen by {results.plan['chooser']}.")
    return lines


def _loads(triggers: TriggerCounts) -> str:
    needing = triggers.caught + triggers.missed
    others = triggers.false_alarms + triggers.left_alone
    sentence = (
        f"The skill was loaded for {triggers.caught} of {needing} prompts that need it, "
        f"and for {triggers.false_alarms} of {others} that do not"
    )
    if triggers.ungraded:
        sentence += f" ({triggers.ungraded} more are ungraded)"
    return f"{sentence}."


def findings(results: EvalResults, model: str) -> list[str]:
    """Return one model's result as a list of sentences, for the notes of benchmark.json."""
    lines = observations(results, model)
    if gain := lift(results, model):
        lines.insert(0, gain.sentence)
    verdict = verdict_for(results, model)
    extra_cost = price(prompt_scores(results, model))
    return [*lines, f"Verdict: {verdict.word or 'none'}. {verdict.reason} {extra_cost}".strip()]


def footnotes(results: EvalResults) -> list[str]:
    """Say how the run was set up, and what to bear in mind when reading it."""
    plan = results.plan
    lines = [f"Warning: {warning}" for warning in plan["warnings"]]
    if plan["against"]:
        lines.append(f"Compared with {plan['against']}.")
    if carried := {part.id for part in results.parts() if part.carried}:
        lines.append(f"Carried over from {plan['rerun']}: {count(len(carried), 'case')}.")
    if looks := plan["earlier_looks"]:
        lines.append(f"{count(looks, 'earlier run')} scored this test split, so it is less sealed.")
    if plan["agent"]:
        judge = f" Judge: {plan['judge']}." if plan["judge"] else ""
        lines.append(f"Agent: {plan['agent']}.{judge}")
    return lines
