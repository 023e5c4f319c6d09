"""For each rule in the best skill, the evidence that kept it."""

from dataclasses import dataclass
from itertools import groupby

from gskill.core.stats import compare
from gskill.journal.journal import Event
from gskill.report.summary import Summary
from gskill.report.words import count, percent, some
from gskill.skills.rules import line_changes


@dataclass(frozen=True)
class Rule:
    path: str
    text: str
    evidence: str


def rules_of(summary: Summary) -> list[Rule]:
    """The lines that the best skill has gained, grouped by the edit that brought them."""
    start, journal = summary.skill(summary.start_digest), summary.journal
    evidence: dict[tuple[str, str], str] = {}
    # Later entries win: a line's own trial says more than the gate that let it in with others.
    for gate in reversed([gate for gate in summary.gates if gate["passed"]]):
        lines = line_changes(start, summary.skill(gate["challenger"])).added
        evidence |= dict.fromkeys(lines, _from_gate(gate))
    for event in journal.of_kind("consolidated"):
        lines = line_changes(summary.skill(event["parent"]), summary.skill(event["skill"])).added
        kept = count(len(event["tasks"]), "training task")
        evidence |= dict.fromkeys(
            lines, f"Merges earlier rules; the {kept} they fixed stayed fixed."
        )
    for event in journal.of_kind("lesson"):
        if event["fate"] != "pruned":
            evidence |= {(path, text): _from_lesson(event) for path, text in event["lines"]}
    added = line_changes(start, summary.skill(summary.best_digest)).added
    return [
        Rule(path, "\n".join(text for _, text in lines), why)
        for (path, why), lines in groupby(added, key=lambda line: (line[0], evidence[line]))
    ]


def _from_gate(gate: Event) -> str:
    scores = compare(map(tuple, gate["pairs"]))
    assert scores
    return (
        f"Passed the gate: {percent(scores.after)} against {percent(scores.before)} "
        f"on {count(scores.tasks, 'held-out task')}."
    )


def _from_lesson(lesson: Event) -> str:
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
