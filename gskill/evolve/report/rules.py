"""For each rule that the best skill gained or lost, the evidence."""

from dataclasses import dataclass
from itertools import groupby

from gskill.evolve.report.money import gate_saving
from gskill.evolve.report.summary import SearchSummary, matches_at
from gskill.experiment.stats.scores import compare
from gskill.journal import events
from gskill.report.words import amount, count, measure_of, percent, signed_percent, some
from gskill.skills.rules import line_changes


@dataclass(frozen=True)
class LearnedRule:
    path: str
    text: str
    evidence: str


@dataclass(frozen=True)
class DroppedLine:
    path: str
    text: str
    evidence: str
    share: float | None = None  # what it added to a task's cost, if it was tried on its own
    interval: list[float] | None = None


def rules_of(summary: SearchSummary) -> list[LearnedRule]:
    """The lines that the best skill has gained, grouped by the edit that brought them."""
    start, journal = summary.skill(summary.start_digest), summary.journal
    evidence: dict[tuple[str, str], str] = {}
    # Later entries win: a line's own trial says more than the gate that let it in with others.
    for gate in reversed([gate for gate in summary.gates if gate["passed"]]):
        lines = line_changes(start, summary.skill(gate["challenger"])).added
        evidence |= dict.fromkeys(lines, _from_gate(gate))
    for event in journal.of_kind(events.ConsolidatedEvent):
        lines = line_changes(summary.skill(event["parent"]), summary.skill(event["skill"])).added
        kept = count(len(event["tasks"]), "training task")
        evidence |= dict.fromkeys(
            lines, f"Merges earlier rules; the {kept} they fixed stayed fixed."
        )
    for edit in journal.of_kind(events.LessonEvent):
        if edit["fate"] != "pruned":
            evidence |= {(path, text): _from_lesson(edit) for path, text in edit["lines"]}
    evidence |= {key: on_trial(line, summary) for key, line in _trials(summary, True).items()}
    added = line_changes(start, summary.skill(summary.best_digest)).added
    return [
        LearnedRule(path, "\n".join(text for _, text in lines), why)
        for (path, why), lines in groupby(added, key=lambda line: (line[0], evidence[line]))
    ]


def dropped_lines(summary: SearchSummary) -> list[DroppedLine]:
    """The user's own lines that a search for lower cost took out or reworded."""
    if not summary.objective.counts_cost:
        return []
    trials, start = _trials(summary, False), summary.skill(summary.start_digest)
    removed = line_changes(start, summary.skill(summary.best_digest)).removed
    dropped = []
    for (path, line), keys in groupby(removed, key=lambda key: (key[0], trials.get(key))):
        text = "\n".join(text for _, text in keys)
        if line:
            evidence = on_trial(line, summary)
            dropped.append(DroppedLine(path, text, evidence, line["share"], line["interval"]))
        else:
            dropped.append(DroppedLine(path, text, "It went with other lines, and has no price."))
    return dropped


def on_trial(line: events.Json, summary: SearchSummary) -> str:
    (won, tries), (won_without, _) = line["with_it"], line["without_it"]
    if not tries:
        return "The budget ended before it was tried."
    share, effort = line["share"], summary.effort(summary.start_digest)
    usual = effort and effort.amount(summary.unit)
    price = f", about {amount(abs(share) * usual, summary.unit)}" if usual else ""
    return (
        f"{signed_percent(share)} in {measure_of(summary.unit)} a task{price} (interval "
        f"{' to '.join(map(signed_percent, line['interval']))}); solved {won:g} of {tries} with "
        f"it, {won_without:g} without."
    )


def _trials(summary: SearchSummary, kept: bool) -> dict[tuple[str, str], events.Json]:
    """By path and line of text, from the trials whose choice passed the gate."""
    winners = {gate["challenger"] for gate in summary.gates if gate["passed"]}
    return {
        (line["path"], text.rstrip()): line
        for trial in summary.journal.of_kind(events.LinesEvent)
        for line in trial["lines"]
        if trial["skill"] in winners and line["kept"] == kept
        for text in line["text"].split("\n")
    }


def _from_gate(gate: events.GateEvent) -> str:
    scores = compare(gate["pairs"])
    assert scores
    saving = gate_saving(matches_at(gate))
    return (
        f"Passed the gate: {saving and saving + ', '}"
        f"{percent(scores.after)} against {percent(scores.before)} "
        f"on {count(scores.tasks, 'held-out task')}."
    )


def _from_lesson(lesson: events.LessonEvent) -> str:
    (won, tries), (won_without, tries_without) = lesson["with_it"], lesson["without_it"]
    parts = [
        f"Fixed {lesson['task']} ({won:.3g} of {tries:g} with it, "
        f"{won_without:.3g} of {tries_without:g} without)"
    ]
    if lesson["also_fixed"]:
        parts.append(f"also fixed {some(lesson['also_fixed'])}")
    elif lesson["others_tried"]:
        parts.append(f"fixed none of {count(lesson['others_tried'], 'other failing task')}")
    if lesson["unbroken"]:
        parts.append(f"left {count(lesson['unbroken'], 'passing task')} passing")
    if lesson["broke"]:
        parts.append(f"at first broke {some(lesson['broke'])}")
    if lesson["fate"] == "audited":
        parts.append("still needed when taken out")
    return "; ".join(parts) + "."
