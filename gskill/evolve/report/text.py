"""Describe a search's result for the terminal."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from gskill.evolve.report.conduct import SearchConduct
from gskill.evolve.report.money import gate_saving, saving_lines, versus_lines, what_repeats_cover
from gskill.evolve.report.rules import (
    DroppedLine,
    LearnedRule,
    dropped_lines,
    protected_lines,
    rules_of,
)
from gskill.evolve.report.summary import SearchSummary
from gskill.experiment.parts import UNSEEN_BENEFITS
from gskill.experiment.stats.proof import ALPHA, FEWEST_FOR_A_VERDICT
from gskill.journal import events
from gskill.report.words import (
    amount,
    count,
    difference,
    dollars,
    duration,
    measure_of,
    percent,
    some,
    table,
)

# A cap buys a little less than its pace suggests, since each call's worst case is held back.
_MARGIN = 1.25


def describe(summary: SearchSummary) -> str:
    """Return the whole text, with a blank line between sections."""
    sections = [
        _skill(summary),
        _dropped(summary),
        _protected(summary),
        untestable_lines(summary),
        *([paragraph] for paragraph in SearchConduct(summary).text()),
        _scores(summary),
        _verdict(summary),
        spending(summary),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _skill(summary: SearchSummary) -> list[str]:
    if not summary.passed_gate:
        passed = "passed" if summary.finish else "has yet passed"
        return [why_nothing(summary) or f"No candidate {passed} the held-out gate."]
    if rules := rules_of(summary):
        return ["What the skill learned:", *_with_evidence(rules, "Evidence")]
    return ["The best skill only takes lines out of the starting one."]


def _dropped(summary: SearchSummary) -> list[str]:
    lines = _with_evidence(dropped_lines(summary), "Price")
    return ["Lines of yours that were dropped:", *lines, UNSEEN_BENEFITS] if lines else []


def _protected(summary: SearchSummary) -> list[str]:
    lines = _with_evidence(protected_lines(summary), "Price")
    return ["Rules of yours that stay, whatever they cost:", *lines] if lines else []


def untestable_lines(summary: SearchSummary) -> list[str]:
    """Say which of the owner's commands could not work in the sandbox."""
    if not summary.untestable:
        return []
    causes = [f"  `{command}` {cause}." for command, cause in summary.untestable.items()]
    return ["Lines with these commands are untestable, so they stay as they are:", *causes]


def _with_evidence(rules: Sequence[LearnedRule | DroppedLine], label: str) -> list[str]:
    lines = []
    for rule in rules:
        where = "" if rule.path.lower() == "skill.md" else f"{rule.path}: "
        lines.append(textwrap.indent(where + rule.text, "  "))
        lines.append(f"      {label}: {rule.evidence}")
    return lines


def why_nothing(summary: SearchSummary, flags: bool = True) -> str:
    """Say why a finished search found nothing. `flags` is false for a Python caller."""
    journal = summary.journal
    finish = summary.finish
    if finish is None or summary.passed_gate:
        return ""
    causes = {
        event["event"]: event for event in journal.events if event.get("leg") == finish["leg"]
    }
    if cause := causes.get("saturated"):
        option = "--objective cost" if flags else 'objective="cost"'
        return (
            f"The search stopped early: the starting skill passed {percent(cause['score'])} of "
            f"{count(cause['attempts'], 'attempt')}, so there is little to learn from failures. "
            f"To make the agent cheaper instead, start a run with {option}."
        )
    loads = Counter(event.get("skill_loaded") for event in summary.rollouts)
    if loads[True] < loads[False] and "suite" not in summary.header:  # whose cases may forbid it
        return (
            f"The agent opened the skill in {loads[True]} of {loads[True] + loads[False]} "
            "attempts, so its lines could do little. Start from a description that fits the tasks."
        )
    if cause := causes.get("short_budget"):
        return _short_budget(summary, cause["allowed"], cause["needed"], flags)
    if summary.gates:
        objection = summary.gates[-1].get("objection")
        return f"The challenger did less than you ask. {objection}" if objection else ""
    if summary.objective.name == "rules":
        if journal.of_kind(events.WordingEvent) or summary.structural_rejections:
            return "No wording was found that asks for the same and is kept more often."
        return "The opening attempts broke no rule often enough to reword it."
    if not journal.of_kind(events.ProposalEvent):
        return "No edit was tried, since the search asked for none."
    if journal.of_kind(events.LinesEvent):
        return "No line that was tried paid, and none of the starting skill's was worth dropping."
    return "No edit was fit to take to the held-out gate."


def _short_budget(summary: SearchSummary, allowed: int, needed: int, flags: bool) -> str:
    """Say that the budget was too small, and which caps to raise to what."""
    caps = summary.allowance["budget"] if summary.allowance else {}
    done = len(summary.rollouts)
    options = []
    max_rollouts = caps.get("max_rollouts")
    if max_rollouts and max_rollouts < needed:
        options.append(f"--max-rollouts {needed}" if flags else f"max_rollouts={needed}")
    for name, spent, form in (
        ("max_cost", summary.journal.dollars, "--max-cost {:.2f}"),
        ("max_time", summary.journal.seconds, "--max-time {:.0f}s"),
    ):
        cap = caps.get(name)
        if not cap:
            continue
        enough = _MARGIN * needed * spent / done if done else 2 * cap
        if enough > cap:
            options.append(form.format(enough))
    edits = "too few edits" if summary.journal.of_kind(events.ProposalEvent) else "no edit"
    advice = f": start a run with {' '.join(options)}" if options else ""
    return (
        f"The budget paid for {edits}: it bought about {count(allowed, 'rollout')}, and the "
        "opening, the gate and the verdict need most of those. "
        f"A few edits take about {needed}{advice}."
    )


def _scores(summary: SearchSummary) -> list[str]:
    """Return the table that sets the starting skill beside the best one."""
    by_author = summary.by_author
    comparisons = {
        "held out": summary.val,
        "sealed test": summary.test,
        "  your own": by_author.get("own"),
        "  model-written": by_author.get("model_written"),
    }
    rows = []
    for name, scores in comparisons.items():
        if scores:
            label = f"{name}, {count(scores.tasks, 'task')}"
            rows.append([label, percent(scores.before), percent(scores.after)])
    rows += _effort_rows(summary)
    if not rows:
        return []
    rows.insert(0, ["", "starting skill", "best skill"])
    if not summary.passed_gate:
        rows = [row[:2] for row in rows]  # The best skill is the starting one.
    return table(rows)


def _effort_rows(summary: SearchSummary) -> list[list[str]]:
    rows = []
    before = summary.effort(summary.start_digest)
    after = summary.effort(summary.best_digest)
    if before and after:
        if before.dollars and after.dollars:
            rows.append(["cost a test task", dollars(before.dollars), dollars(after.dollars)])
        if before.tokens and after.tokens:
            rows.append(["tokens a test task", f"{before.tokens:,.0f}", f"{after.tokens:,.0f}"])
        rows.append(["seconds a test task", f"{before.seconds:.1f}", f"{after.seconds:.1f}"])
    if saving := summary.saving:
        unit = summary.unit
        label = f"{measure_of(unit)} per solved task"
        rows.append([label, amount(saving.before, unit), amount(saving.after, unit)])
    return rows


def _verdict(summary: SearchSummary) -> list[str]:
    test = summary.test
    if summary.finish is None:
        return ["The run has not finished, so it has no verdict yet."]
    lines = [f"Verdict: {summary.verdict}" + (" (a second look)" if summary.looks > 1 else "")]
    if summary.passed_gate and test:
        lines += SearchConduct(summary).verdict_lines()
        lines += saving_lines(summary) or [f"On the sealed test tasks: {difference(test)}."]
        lines.append(f"Fixed: {some(test.fixed) or 'none'}. Broken: {some(test.broken) or 'none'}.")
    elif summary.passed_gate:
        lines.append("No test task was scored, so the gain is not confirmed.")
    if summary.passed_gate and (control := summary.control):
        lines.append(f"Against generic advice ({percent(control.before)}): {difference(control)}.")
        if saved := gate_saving(summary.paired_results("control")):
            lines.append(f"The best skill spends {saved} than generic advice does.")
    return lines + versus_lines(summary) + caveats(summary)


def caveats(summary: SearchSummary) -> list[str]:
    """Return the reasons to trust the verdict less."""
    lines = what_repeats_cover(summary)
    test = summary.test
    if summary.passed_gate and test and len(summary.test_pairs()) < FEWEST_FOR_A_VERDICT:
        lines.append(
            f"{count(test.tasks, 'test task')} cannot prove much: even a gain on all would "
            f"not reach p <= {ALPHA}."
        )
    if test and summary.finish and (lost := len(summary.finish["tasks"]) - test.tasks):
        lines.append(f"Left out, for lack of a score or a cost: {count(lost, 'test task')}.")
    passed = [gate for gate in summary.gates if gate["passed"]]
    if passed and (unchecked := passed[-1].get("unchecked")):
        lines.append(f"Not shown to pass still, for lack of a score: {some(unchecked)}.")
    if looks := summary.header.get("earlier_looks"):
        lines.append(f"{count(looks, 'earlier run')} scored this test split, so it is less sealed.")
    return lines


def spending(summary: SearchSummary) -> list[str]:
    """Say what the run spent, and what it lost to rejections, errors and caps."""
    totals = summary.as_json()
    journal = summary.journal
    spent = [count(totals["rollouts"], "rollout"), count(totals["proposals"], "proposal")]
    if totals["tokens"]:
        spent.append(count(totals["tokens"], "token"))
    lines = [
        f"Spent: {', '.join(spent)}, {dollars(totals['cost'])}, {duration(totals['seconds'])}."
    ]
    if growth := summary.header.get("suite", {}).get("growth"):
        lines.append(
            f"Growing the suite took {count(growth['rollouts'], 'rollout')}, "
            f"{dollars(growth['dollars'])} and {duration(growth['seconds'])} more."
        )
    if rejections := summary.structural_rejections:
        reasons = ", ".join(f"{reason} {number}" for reason, number in rejections.items())
        lines.append(f"Rejected before any rollout: {reasons}.")
        details = [event["detail"] for event in journal.of_kind(events.RejectionEvent)]
        lines += [detail for detail in details if "`skill.editable`" in detail][:1]
    if unscored := [event for event in summary.rollouts if event["score"] is None]:
        lines.append(f"Not scored: {count(len(unscored), 'rollout')}, e.g. {unscored[-1]['error']}")
    if halts := journal.of_kind(events.HaltEvent):
        lines.append(f"Cut short: {halts[0]['reason']}")
    if model := summary.model:
        lines.append(f"Model: {model}")
    return lines
