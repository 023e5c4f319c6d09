"""An evaluation's results, for the terminal. The Markdown report shares these words."""

from collections import Counter
from collections.abc import Callable, Iterator

from gskill.checks.evidence import missing_program
from gskill.core.text import one_line
from gskill.evaluate.evaluation import NO_MODEL, OLD_SKILL, WITH_SKILL, WITHOUT_SKILL
from gskill.evaluate.report import scores as figures
from gskill.evaluate.report.results import EvalResults, LayerResult
from gskill.evaluate.report.scores import ArmScores, EvalScores, Spread
from gskill.evaluate.report.verdict import (
    model_suggestions,
    price,
    suggestions,
    unmet_requirement,
    verdict_for,
)
from gskill.report.words import count, dollars, duration, percent, points, some, table

ARM_NAMES = {WITH_SKILL: "with the skill", WITHOUT_SKILL: "without it", OLD_SKILL: "before"}
_MOST_CASES_SHOWN = 10
_TRIAGE = {
    "skill_adds_value": "better with the skill",
    "skill_hurts": "worse with the skill",
    "always_passes": "passed in every run",
    "always_fails": "failed in every run",
    "flaky": "passed only at times",
}


def describe(results: EvalResults) -> str:
    sections = [[headline(results), *_troubles(results)]]
    for model in results.models or [NO_MODEL]:
        rows = score_rows(results, model)
        title = [f"Model: {model}"] if model else []
        sections += [[*title, *(table(rows) if rows else [])], findings(results, model)]
    for heading, items in advice(results).items():
        sections.append([f"{heading}:", *(f"- {one_line(item, 400)}" for item in items)])
    sections.append(footnotes(results))
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def headline(results: EvalResults) -> str:
    words = {"pass": "passed", "fail": "failed", "ungraded": "ungraded", "skipped": "skipped"}
    tally = ", ".join(f"{n} {words[status]}" for status, n in results.counts.items() if n)
    name = one_line(results.plan["skill"]["name"], 80)
    return f"{name}, {count(len(results.cases), 'case')}: {tally}."


def problems(part: LayerResult) -> Iterator[tuple[str, str, str]]:
    """The status, the wording and the evidence of each check that did not pass."""
    if not part.checks:
        yield "ungraded", "The case has no check", "Add an assertion."
    for index, check in enumerate(part.checks):
        if (status := part.check_status(index)) in ("fail", "ungraded"):
            yield status, check["wording"], part.evidence(index)


def _troubles(results: EvalResults) -> list[str]:
    """The first problem of each case. The report has the rest."""
    parts = [part for part in results.parts() if part.status in ("fail", "ungraded")]
    parts.sort(key=lambda part: part.status != "fail")
    lines = []
    for part in parts[:_MOST_CASES_SHOWN]:
        (status, wording, evidence), *others = sorted(problems(part), key=lambda p: p[0] != "fail")
        place = one_line(part.id, 60) + (
            f" ({part.model})" if part.model and results.models[1:] else ""
        )
        more = f" (and {len(others)} more)" if others else ""
        lines.append(f"  {status} {place}: {one_line(wording, 100)}{more}")
        evidence = missing_program(evidence) or evidence
        misrouted = part.layer == "trigger" and status == "fail"
        lines.append(f"      {one_line(part.case['prompt'] if misrouted else evidence, 160)}")
    if unlisted := parts[_MOST_CASES_SHOWN:]:
        lines.append(f"  and {len(unlisted)} more")
    if empty := [case["id"] for case in results.cases if not case["layers"]]:
        lines.append(f"  ungraded, with no prompt and no command: {one_line(some(empty))}")
    return lines


def score_rows(results: EvalResults, model: str) -> list[list[str]]:
    scores = EvalScores(results.parts("prompt", model), results.baseline)
    arms = list(scores.arms.values())
    runs = max((len(part.arm(WITH_SKILL)) for part in scores.parts), default=0)
    measures: dict[str, Callable[[ArmScores], str]] = {
        "checks passed": lambda arm: _rate(arm.pass_rate)
    }
    if any(arm.instruction is not None for arm in arms):
        measures["  on the result"] = lambda arm: percent(arm.goal)
        measures["  on the method"] = lambda arm: percent(arm.instruction)
    if runs > 1:
        measures["cases passed in some run"] = lambda arm: percent(arm.pass_at_k)
    every = "cases passed in every run" if runs > 1 else "cases passed"
    measures[every] = lambda arm: percent(arm.all_of_k)
    measures["tokens a run"] = lambda arm: f"{arm.tokens.mean:,.0f}" if arm.tokens else "-"
    measures["seconds a run"] = lambda arm: f"{t.mean:.1f}" if (t := arm.time_seconds) else "-"
    if any(arm.cost != 0 for arm in arms):
        measures["cost a run"] = lambda arm: "unknown" if arm.cost is None else dollars(arm.cost)
    title = f"{count(len(scores.parts), 'prompt')}, {count(runs, 'run')} each"
    rows = [[name, *map(measure, arms)] for name, measure in measures.items()]
    return [[title, *(ARM_NAMES[name] for name in scores.arms)], *rows] if arms else []


def _rate(spread: Spread | None) -> str:
    return f"{percent(spread.mean)} ± {100 * spread.stddev:.0f}" if spread else "-"


def triage_words(part: LayerResult, index: int, baseline: str | None) -> str:
    kind = figures.triage(part, index, baseline)
    return _TRIAGE.get(kind, kind.replace("_", " "))


def findings(results: EvalResults, model: str) -> list[str]:
    scores = EvalScores(results.parts("prompt", model), results.baseline)
    lines = []
    if comparison := scores.comparison:
        gain, (low, high) = points(comparison.after - comparison.before), comparison.interval
        lines.append(
            f"Difference on {count(comparison.tasks, 'case')}: {gain} percentage points (90% "
            f"interval {points(low)} to {points(high)}; p = {comparison.p_value:.2g})."
        )
        better, worse = (some(ids) or "none" for ids in (comparison.fixed, comparison.broken))
        lines.append(f"Better: {better}. Worse: {worse}.")
    kinds = Counter(
        triage_words(part, index, results.baseline)
        for part in scores.parts
        for index in range(len(part.checks))
    )
    if kinds:
        lines.append(f"Checks: {'; '.join(f'{n} {kind}' for kind, n in kinds.most_common())}.")
    if blind := figures.preferences(results, model):
        tally = ", ".join(f"{word} {n}" for word, n in blind.items() if n or word != "ungraded")
        lines.append(f"Which answers the judge preferred, by case: {tally}.")
    if found := figures.triggers_of(results.parts("trigger", model)):
        lines.append(
            f"The skill was loaded for {found.caught} of {found.caught + found.missed} prompts "
            f"that need it, and for {found.false_alarms} of {found.left_alone + found.false_alarms}"
            f" that do not{f' ({found.ungraded} more are ungraded)' * bool(found.ungraded)}. "
            f"It was chosen by {results.plan['chooser']}."
        )
    verdict = verdict_for(results, model)
    return [*lines, f"Verdict: {verdict.word or 'none'}. {verdict.reason} {price(scores)}".strip()]


def advice(results: EvalResults) -> dict[str, list[str]]:
    lists = {
        "Suggestions": suggestions(results),
        "The judge model suggests (not tested)": model_suggestions(results),
    }
    return {title: items for title, items in lists.items() if items}


def footnotes(results: EvalResults) -> list[str]:
    plan, usage = results.plan, results.journal.usage
    lines = [f"Warning: {warning}" for warning in plan["warnings"]]
    if plan["against"]:
        lines.append(f"Compared with {plan['against']}.")
    if carried := {part.id for part in results.parts() if part.carried}:
        lines.append(f"Carried over from {plan['rerun']}: {count(len(carried), 'case')}.")
    if looks := plan["earlier_looks"]:
        lines.append(f"{count(looks, 'earlier run')} scored this test split, so it is less sealed.")
    lines += filter(None, [unmet_requirement(results)])
    if results.cut_short:
        lines.append(f"Cut short: {results.cut_short}")
    if plan["agent"]:
        lines.append(f"Agent: {plan['agent']}." + (f" Judge: {j}." if (j := plan["judge"]) else ""))
    spent = [count(usage.tokens, "token")] if usage.tokens else []
    spent += [dollars(usage.cost)] if usage.tokens or usage.cost != 0 else []
    return [*lines, f"Spent: {', '.join([*spent, duration(results.journal.seconds)])}."]
