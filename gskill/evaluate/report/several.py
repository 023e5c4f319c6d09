"""Build the report of `gskill eval` on several skills. Each has its own run below the folder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gskill.core.model import Usage
from gskill.core.text import one_line
from gskill.evaluate.evaluation import WITH_SKILL, current_sitting
from gskill.evaluate.report import document, junit, text
from gskill.evaluate.report.cases import CaseBlocks
from gskill.evaluate.report.page import EvaluationReport
from gskill.evaluate.report.results import EvalResults
from gskill.evaluate.report.scores import EvalScores
from gskill.evaluate.report.verdict import exit_code, verdict_of
from gskill.journal import events
from gskill.journal.events import Event
from gskill.journal.journal import is_run_folder, read_journal
from gskill.report.markdown import markdown
from gskill.report.page import (
    AttemptGrid,
    Block,
    GridCell,
    Headline,
    Items,
    NextCommand,
    Page,
    Section,
    Table,
)
from gskill.report.parts import RunReport, command_line, cost_figure
from gskill.report.terminal import terminal
from gskill.report.words import count, percent, some

SKILLS = "skills"
NO_CASE_CHOSEN = "None of its cases matches --case."
_FAILURES = {1: "failed", 2: "could not be graded", 3: "did not finish"}  # by exit code


def listed_in(folder: Path) -> Event | None:
    """Return what a run of several skills says of them, or None for any other folder."""
    if not is_run_folder(folder):
        return None
    found = read_journal(folder).of_kind(events.SkillsEvent)
    return found[-1] if found else None


@dataclass(frozen=True)
class _Outcome:
    """Holds what became of one of the skills."""

    listing: Event
    folder: Path
    results: EvalResults | None
    is_required: bool  # to ship

    @property
    def name(self) -> str:
        return str(self.listing["name"])

    @property
    def why_not_run(self) -> str:
        return str(self.listing["problem"] or self.listing["skipped"] or "It was not reached.")

    @property
    def code(self) -> int:
        if self.results:
            return exit_code(self.results)
        if skipped := self.listing["skipped"]:
            return int(self.is_required and skipped != NO_CASE_CHOSEN)
        return 2 if self.listing["problem"] else 3

    @property
    def word(self) -> str:
        if self.code:
            return _FAILURES[self.code]
        if self.results and self.results.counts["skipped"] < len(self.results.cases):
            return "passed"
        return "skipped"

    @property
    def lacks_results(self) -> bool:
        """Return whether running the same command again could supply a result that is missing."""
        if self.results:
            return EvaluationReport(self.folder, self.results).lacks_results
        return self.code == 3

    def as_json(self) -> dict[str, Any]:
        found = {
            "name": self.name,
            "path": self.listing["path"],
            "run_dir": None,
            "exit_code": self.code,
            "skipped": self.listing["skipped"] or None,
            "problem": self.listing["problem"] or None,
            "verdict": None,
        }
        if self.results:
            found["run_dir"] = str(self.folder.absolute())
            found |= document.as_json(self.results)
        return found

    def row(self) -> list[str]:
        """Return its line in the table of all skills."""
        name = one_line(self.name, 60)
        results = self.results
        if results is None:
            return [name, "-", "-", "-", "not run"]
        passed, left_out = text.cases_passed(results)
        if left_out:
            passed += f", {left_out}"
        scores = EvalScores(results.parts("prompt"), results.baseline)
        ours = _pass_rate(scores, WITH_SKILL)
        theirs = _pass_rate(scores, results.baseline)
        return [name, passed, ours, theirs, verdict_of(results) or "none"]


class SkillsReport(RunReport):
    def __init__(self, folder: Path, listed: Event) -> None:
        super().__init__(folder)
        is_required = bool(listed["request"].get("require"))
        self._skills = []
        for listing in listed["skills"]:
            run = folder / SKILLS / listing["name"]
            self._skills.append(_Outcome(listing, run, _results_in(run, listing), is_required))
        self._results = [skill.results for skill in self._skills if skill.results]

    @property
    def exit_code(self) -> int:
        """Return the exit code for all the skills together.

        A failure outranks a fault in a suite, which outranks results that are lacking.
        """
        return min((skill.code for skill in self._skills if skill.code), default=0)

    def as_json(self) -> dict[str, Any]:
        finished = not self.running and all(skill.code != 3 for skill in self._skills)
        skills = [skill.as_json() for skill in self._skills]
        return {**super().as_json(), "finished": finished, "skills": skills}

    def text(self) -> str:
        page = self.page()
        # In a terminal the table of all skills comes last, so that it has not scrolled away.
        summary, *sections = page.sections
        return terminal(replace(page, sections=[*sections, summary]))

    def markdown(self) -> str:
        return markdown(self.page(), whole=True)

    def junit(self) -> str:
        tags = {0: "skipped", 1: "failure"}
        suites = []
        for skill in self._skills:
            if skill.results:
                suites.append(junit.suite_of(skill.results, skill.name))
            else:
                tag = tags.get(skill.code, "error")
                suites.append(junit.not_run(skill.name, tag, skill.why_not_run))
        return junit.document(suites)

    def page(self) -> Page:
        sections = [Section("Skills", [self._table()])]
        grids: dict[str, AttemptGrid] = {}
        for skill in self._skills:
            if skill.results is None:
                sections.append(Section(skill.name, [skill.why_not_run]))
                continue
            earlier_attempts = sum(len(grid.attempts) for grid in grids.values())
            cases = CaseBlocks(skill.results, first_attempt=earlier_attempts)
            grids[skill.name] = cases.grid()
            report = EvaluationReport(skill.folder, skill.results)
            blocks: list[Block] = [_in_brief(report.headline()), *report.sections(cases)]
            sections.append(Section(skill.name, blocks))
        grid = _joined(grids)
        sections.append(Section("Arms by case", [grid] if grid.attempts else []))
        usage = sum((results.journal.usage for results in self._results), Usage())
        return Page(
            kind="Evaluation",
            title=count(len(self._skills), "skill"),
            subtitle="",
            verdict=self._headline(),
            figures=[cost_figure(usage, "Spent")],
            sections=sections,
            stand_in=any(results.plan["stand_in"] for results in self._results),
        )

    def _headline(self) -> Headline:
        reason = self._tally()
        if self.running:
            return Headline("Running", "plain", reason)
        command = None
        if any(skill.lacks_results for skill in self._skills):
            command = NextCommand("To finish it", command_line("resume", self.folder))
        if self.exit_code:
            return Headline("Not passed", "bad", reason, command=command)
        return Headline("Passed", "good", reason, command=command)

    def _tally(self) -> str:
        names_by_word: dict[str, list[str]] = {}
        for skill in self._skills:
            names_by_word.setdefault(skill.word, []).append(skill.name)
        phrases = []
        for word, names in names_by_word.items():
            phrase = f"{len(names)} {word}"
            if word in _FAILURES.values():
                phrase += f" ({some(names)})"
            phrases.append(phrase)
        return f"{count(len(self._skills), 'skill')}: {', '.join(phrases)}."

    def _table(self) -> Table:
        is_against = any(results.plan["against"] for results in self._results)
        baseline = "before" if is_against else "without it"
        heading = ["skill", "cases passed", "checks passed", baseline, "verdict"]
        return Table([heading, *(skill.row() for skill in self._skills)])


def _results_in(run: Path, listing: Event) -> EvalResults | None:
    if listing["skipped"] or listing["problem"] or not is_run_folder(run):
        return None
    journal = read_journal(run)
    return EvalResults(journal) if current_sitting(journal) else None


def _pass_rate(scores: EvalScores, arm: str | None) -> str:
    if arm not in scores.arms:
        return percent(None)
    spread = scores.arms[arm].pass_rate
    return percent(spread.mean if spread else None)


def _in_brief(headline: Headline) -> Items:
    """Return what heads a skill's own page, as a list to open its section."""
    lifts = [lift.sentence for lift in headline.lifts]
    return Items([headline.sentence, *lifts, *headline.notes])


def _joined(grids: Mapping[str, AttemptGrid]) -> AttemptGrid:
    """Return one grid with a group for each skill. The attempts keep their order."""
    attempts: list[GridCell] = []
    leading: list[str] = []
    groups: dict[str, list[str]] = {}
    prompts = {}
    for name, grid in grids.items():
        # Two skills may well have cases with the same id.
        own = [replace(attempt, task=f"{name}: {attempt.task}") for attempt in grid.attempts]
        attempts += own
        leading += grid.leading
        groups[name] = [attempt.task for attempt in own]
        for task, prompt in grid.prompts.items():
            prompts[f"{name}: {task}"] = prompt
    return AttemptGrid(attempts, leading, groups, prompts)
