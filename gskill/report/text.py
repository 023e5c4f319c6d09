"""A search's result, for the terminal."""

import textwrap

from gskill.core.stats import ALPHA, FEWEST_FOR_A_VERDICT, Comparison
from gskill.report.rules import rules_of
from gskill.report.summary import Summary
from gskill.report.words import count, dollars, duration, percent, points, some, table


def describe(summary: Summary) -> str:
    sections = [_skill(summary), _scores(summary), _verdict(summary), spending(summary)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _skill(summary: Summary) -> list[str]:
    if not summary.passed_gate:
        return [
            f"No candidate {'passed' if summary.finish else 'has yet passed'} the held-out gate."
        ]
    lines = ["What the skill learned:"]
    for rule in rules_of(summary):
        where = "" if rule.path.lower() == "skill.md" else f"{rule.path}: "
        lines += [textwrap.indent(where + rule.text, "  "), f"      Evidence: {rule.evidence}"]
    return lines if lines[1:] else ["The best skill only takes lines out of the starting one."]


def _scores(summary: Summary) -> list[str]:
    rows = [["", "starting skill", "best skill"]]
    authors = zip(("  your own", "  model-written"), summary.by_author.values(), strict=False)
    for name, scores in (("held out", summary.val), ("sealed test", summary.test), *authors):
        if scores:
            label = f"{name}, {count(scores.tasks, 'task')}"
            rows.append([label, percent(scores.before), percent(scores.after)])
    before, after = summary.effort(summary.start_digest), summary.effort(summary.best_digest)
    if before and after:
        if before[0] or after[0]:
            rows.append(["tokens a test task", f"{before[0]:,.0f}", f"{after[0]:,.0f}"])
        rows.append(["seconds a test task", f"{before[1]:.1f}", f"{after[1]:.1f}"])
    if not summary.passed_gate:
        rows = [row[:2] for row in rows]
    return table(rows) if rows[1:] else []


def _verdict(summary: Summary) -> list[str]:
    test = summary.test
    if summary.finish is None:
        return ["The run has not finished, so the test split is still sealed."]
    lines = [f"Verdict: {summary.verdict}" + (" (a second look)" if summary.looks > 1 else "")]
    if summary.passed_gate and test:
        lines.append(f"On the sealed test tasks: {difference(test)}.")
        lines.append(f"Fixed: {some(test.fixed) or 'none'}. Broken: {some(test.broken) or 'none'}.")
    elif summary.passed_gate:
        lines.append("No test task was scored, so the gain is not confirmed.")
    if summary.passed_gate and (control := summary.control):
        lines.append(f"Against generic advice ({percent(control.before)}): {difference(control)}.")
    return lines + caveats(summary)


def caveats(summary: Summary) -> list[str]:
    lines, test = [], summary.test
    if summary.passed_gate and test and test.tasks < FEWEST_FOR_A_VERDICT:
        lines.append(
            f"{count(test.tasks, 'test task')} cannot prove much: even fixing them all would "
            f"not reach p <= {ALPHA}."
        )
    passed = [gate for gate in summary.gates if gate["passed"]]
    if passed and (unchecked := passed[-1].get("unchecked")):
        lines.append(f"Not shown to pass still, for lack of a score: {some(unchecked)}.")
    if looks := summary.header.get("earlier_looks"):
        lines.append(f"{count(looks, 'earlier run')} scored this test split, so it is less sealed.")
    return lines


def difference(scores: Comparison) -> str:
    low, high = scores.interval
    return (
        f"{points(scores.after - scores.before)} points (95% interval {points(low)} to "
        f"{points(high)}; exact paired p = {scores.p_value:.2g})"
    )


def spending(summary: Summary) -> list[str]:
    totals, journal = summary.as_json(), summary.journal
    spent = [count(totals["rollouts"], "rollout"), count(totals["proposals"], "proposal")]
    spent += [count(totals["tokens"], "token")] if totals["tokens"] else []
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
    if unscored := [event for event in summary.rollouts if event["score"] is None]:
        lines.append(f"Not scored: {count(len(unscored), 'rollout')}, e.g. {unscored[-1]['error']}")
    if halts := journal.of_kind("halt"):
        lines.append(f"Cut short: {halts[0]['reason']}")
    if model := summary.header.get("model"):
        lines.append(f"Model: {model}")
    return lines
