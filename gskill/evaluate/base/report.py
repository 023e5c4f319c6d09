"""The report of `eval --base`. Its Markdown is the summary for a pull request."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.text import one_line
from gskill.core.tree import load_tree
from gskill.evaluate.base.results import SubjectResults, pairs_needed
from gskill.experiment.conduct import RuleComparison
from gskill.journal import events
from gskill.journal.events import is_a
from gskill.journal.journal import Journal
from gskill.report import parts
from gskill.report.page import (
    AttemptGrid,
    Block,
    Figure,
    Headline,
    Items,
    NextCommand,
    Page,
    Section,
    Table,
    Tone,
)
from gskill.report.parts import RunReport, command_line
from gskill.report.terminal import terminal
from gskill.report.words import amount, count, measure_of, percent, points, signed_percent, some

_SIDES = {"before": "before", "after": "after", "advised": "without the new rules"}
_LONGEST_RULE = 90


class BaseReport(RunReport):
    def __init__(self, folder: Path, journal: Journal) -> None:
        super().__init__(folder)
        starts = journal.of_kind(events.BaseEvent)
        if not starts:
            raise InputError(f"The comparison in {folder} has not begun. Try again later.")
        self._journal = journal
        self._about = starts[-1]
        self.finished = is_a(journal.events[-1], events.EndEvent) and not self.running
        self.subjects = [
            SubjectResults(journal, about, self.finished) for about in self._about["subjects"]
        ]

    @property
    def verdict(self) -> str | None:
        """`worse`, `no_loss_found`, or None if there is nothing to go by."""
        if any(each.is_worse for each in self.subjects):
            return "worse"
        is_untried = any(each.is_untried for each in self.subjects)
        return "no_loss_found" if self.finished and not is_untried else None

    def as_json(self) -> dict[str, Any]:
        return {
            **super().as_json(),
            "finished": self.finished,
            "verdict": self.verdict,
            "base": self._about["revision"],
            "commit": self._about["commit"],
            "changes": [each.as_json() for each in self.subjects],
            "rollouts": len(self._journal.of_kind(events.RolloutEvent)),
            "stand_in": self._journal.events[0]["stand_in"],
            "cost": self._journal.usage.cost,
        }

    def text(self) -> str:
        return terminal(self.page())

    def page(self) -> Page:
        journal = self._journal
        rollouts = len(journal.of_kind(events.RolloutEvent))
        sections = [Section(each.name, list(_blocks(each))) for each in self.subjects]
        sections.append(Section("The change", list(self._patches()), brief=False))
        sections.append(Section("Attempts by task", [self._grid()] if rollouts else []))
        return Page(
            kind="Comparison",
            title=f"{some([each.name for each in self.subjects])} against {self._base}",
            subtitle=self._about["model"],
            verdict=self._headline(),
            figures=[
                parts.cost_figure(journal.usage, "This check cost"),
                Figure("Rollouts", f"{rollouts:,}", self._about["model"]),
            ],
            sections=sections,
            stand_in=journal.events[0]["stand_in"],
        )

    @property
    def _base(self) -> str:
        name = self._about["revision"]
        return name[:10] if self._about["commit"].startswith(name) else name

    def _headline(self) -> Headline:
        is_one = len(self.subjects) == 1
        reasons: list[str] = []
        notes: list[str] = []
        for each in self.subjects:
            prefix = "" if is_one else f"{each.name}: "
            reasons += [prefix + loss for loss in _losses(each)]
            notes += [prefix + _missed(each), *each.stale]
        notes += [f"Cut short: {e['reason']}" for e in self._journal.of_kind(events.HaltEvent)[:1]]
        word = (self.verdict or "no verdict").replace("_", " ").capitalize()
        tones: dict[str | None, Tone] = {"worse": "bad", "no_loss_found": "good"}
        command = None
        if not self.finished:
            reasons.append(self.state())
            verb = "status" if self.running else "resume"
            command = NextCommand("To go on", command_line(verb, self.folder))
        elif self.verdict is None:
            reasons.append(
                f"A loss can show only in {pairs_needed(len(self.subjects))} pairs or more, and "
                "fewer were scored on both sides. Allow more, or mend what stopped them."
            )
        reason = " ".join(reasons) or "Nothing got worse beyond chance."
        notes = list(dict.fromkeys(notes))
        return Headline(word, tones.get(self.verdict, "plain"), reason, (), notes, command)

    def _patches(self) -> Iterator[Block]:
        for each in self.subjects:
            before, after = (
                load_tree(each.about[s], self._journal.blobs) for s in list(_SIDES)[:2]
            )
            yield parts.patch_between(before, after, "change.patch")

    def _grid(self) -> AttemptGrid:
        rows: dict[str, str] = {}
        prompts: dict[str, str] = {}
        for each in self.subjects:
            prompts |= each.about["prompts"]
            for side, words in _SIDES.items():
                prefix = f"{each.name}, " if len(self.subjects) > 1 else ""
                rows.setdefault(each.about[side], prefix + words)
        cells = parts.attempts_in(
            self._journal, lambda digest: rows.get(digest, "an earlier change")
        )
        return AttemptGrid(list(cells), list(rows.values()), {"Tasks": list(prompts)}, prompts)


def _losses(results: SubjectResults) -> Iterator[str]:
    comparison = results.comparison
    if results.losses.solves_less:
        rates = [percent(results.mean(side, "score")) for side in ("before", "after")]
        yield f"The pass rate fell from {rates[0]} to {rates[1]}."
    if results.losses.costs_more:
        rise = signed_percent(comparison.whole_cost.change_in_cost or 0.0)
        yield f"A typical attempt's {measure_of(results.about['unit'])} moved by {rise}."
    for place in sorted(results.losses.rules):
        found = comparison.by_rule[place]
        rule = found.rule.rule
        yield f"The rule at {rule.place} was kept in {found.after}, and before in {found.before}."
    if broken := comparison.broken_scripts:
        yield f"These checks of its scripts now fail: {some(broken)}."


def _missed(results: SubjectResults) -> str:
    """Say how large a loss would not have shown."""
    if results.untestable and not results.about["prompts"]:
        return "The sandbox can try no part of the change, so any loss would have been missed."
    if not results.about["prompts"]:
        return "No case of its suite bears on what changed, so any loss would have been missed."
    if not results.comparison.scored:
        return "No prompt was tried, so any loss there would have been missed."
    missed = results.could_have_missed
    losses = [f"{100 * (missed['pass_rate'] or 0):.0f} points of pass rate"]
    if results.comparison.differences.cost_gaps:
        rise = "any rise" if missed["cost"] is None else f"a rise of {percent(missed['cost'])}"
        losses.append(f"{rise} in {measure_of(results.about['unit'])}")
    if missed["rule"] is not None:
        losses.append(f"{100 * missed['rule']:.0f} points in keeping a rule that applied")
    return f"It could have missed up to: {'; '.join(losses)} (each 95% sure)."


def _blocks(results: SubjectResults) -> Iterator[Block]:
    comparison = results.comparison
    if comparison.scored:
        yield Table(list(_figures(results)))
    if duties := results.about["duties"]:
        yield from _on_duties(results, duties)
    applied = [found for found in comparison.by_rule if found.before.applied or found.after.applied]
    if moved := [found for found in applied if sum(found.gains)]:
        rows = [[_named(found), str(found.before), str(found.after)] for found in moved]
        yield Table([["Rule kept", "Before", "After"], *rows])
    if comparison.by_rule:
        idle = len(comparison.by_rule) - len(applied)
        yield f"Kept as often as before: {count(len(applied) - len(moved), 'rule')}. " + (
            f"Never applied: {idle}."
        )
    if results.removed:
        yield Section("Removed, which is no failure", [Items(list(map(_removal, results.removed)))])
    if results.untestable:
        rules = [
            f"{one_line(each['rule'], _LONGEST_RULE)} ({each['reason'].removesuffix('.')})"
            for each in results.untestable
        ]
        yield Section("Untestable, so left out on both sides", [Items(rules)])
    yield results.habits.section("Before", "After")


def _figures(results: SubjectResults) -> Iterator[list[str]]:
    comparison = results.comparison
    tasks = len({each.before.task for each in comparison.scored})
    yield [
        f"{count(len(comparison.scored), 'pair')} on {count(tasks, 'task')}",
        "Before",
        "After",
        "",
    ]
    before = results.mean("before", "score") or 0.0
    after = results.mean("after", "score") or 0.0
    yield ["Pass rate", percent(before), percent(after), f"{points(after - before)} points"]
    if (change := comparison.whole_cost.change_in_cost) is not None:
        unit = results.about["unit"]
        costs = [amount(results.mean(side, "cost"), unit) for side in ("before", "after")]
        label = f"{measure_of(unit).capitalize()} an attempt"
        yield [label, *costs, f"{signed_percent(change)} on a typical task"]


def _on_duties(results: SubjectResults, duties: list[str]) -> Iterator[Block]:
    share = results.comparison.cost_of_duties
    limit = results.comparison.limit
    price = "have no price yet" if share is None else f"cost {signed_percent(share)}"
    ending = "that is no failure" if limit is None else f"the limit on any rise is {percent(limit)}"
    yield f"These new rules ask for more work. They {price}, and {ending}:"
    yield Items([one_line(duty, 2 * _LONGEST_RULE) for duty in duties])


def _named(found: RuleComparison) -> str:
    return one_line(found.rule.rule.wording, _LONGEST_RULE)


def _removal(found: RuleComparison) -> str:
    if not (found.before.applied or found.after.applied):
        return _named(found)
    return f"{_named(found)} (kept in {found.before} before, and in {found.after} now)"
