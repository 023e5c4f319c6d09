"""Lint the skills and instructions files at and below some paths."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gskill.core.errors import InputError
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import one_line
from gskill.lint.instructions import find_instructions, instructions_findings
from gskill.lint.rules import DEFAULT_HOST, Severity, check_host, known_rules, severity_of
from gskill.lint.skill import disabled_by, disabled_in, skill_findings, within_limits
from gskill.lint.stale.findings import evolved_skill_findings
from gskill.lint.stale.repository import Repository, git_root
from gskill.skills.discover import read_skill, skills_at
from gskill.skills.export import provenance_path
from gskill.skills.findings import Finding
from gskill.skills.frontmatter import body

if TYPE_CHECKING:
    from gskill.config.settings import Config
    from gskill.runs.plan import Plan
    from gskill.runs.session import Session

_SKILLS_PER_PROCESS = 25  # fewer do not repay starting it


@dataclass(frozen=True, order=True)
class LintMessage:
    path: str
    line: int
    rule: str
    severity: Severity
    message: str


@dataclass(frozen=True)
class Linter:
    host: str = DEFAULT_HOST
    evals: bool = False
    disabled: frozenset[str] = frozenset()

    def __call__(self, folder: Path) -> list[LintMessage]:
        try:
            skill = read_skill(folder)
        except InputError as error:
            return self.rows(
                folder, Skill(), [Finding("skill-unreadable", SKILL_MD, 1, str(error))]
            )
        findings = skill_findings(folder, skill, host=self.host, evals=self.evals)
        return self.rows(folder, skill, findings)

    def rows(self, folder: Path, skill: Skill, findings: Iterable[Finding]) -> list[LintMessage]:
        return self.rows_without(disabled_in(skill), folder, findings)

    def rows_without(
        self, rules: set[str], folder: Path, findings: Iterable[Finding]
    ) -> list[LintMessage]:
        off = self.disabled | rules
        firsts = {(f.rule, f.path, f.subject, f.message): f for f in reversed([*findings])}
        return [
            LintMessage(
                str(folder / found.path), found.line, str(found.rule), severity, found.message
            )
            for found in firsts.values()
            if found.rule not in off and (severity := severity_of(found.rule, self.host))
        ]


@dataclass(frozen=True)
class LintResult:
    skills: int
    findings: list[LintMessage]
    instructions: int = 0  # files, with those that they import
    notes: list[str] = field(default_factory=list)  # on what could not be checked

    def count(self, severity: Severity) -> int:
        return sum(row.severity == severity for row in self.findings)


def lint(
    paths: Sequence[Path],
    *,
    host: str = DEFAULT_HOST,
    evals: bool = False,
    disable: Sequence[str] = (),
    urls: bool = False,
    checklist: "Session | None" = None,
) -> LintResult:
    check_host(host)
    linter = Linter(host, evals, known_rules(disable))
    repository_at = cache(Repository)
    folders, instructions = _find(paths)
    rows = {row for found in _map(linter, folders) for row in found}
    roots, files = set(instructions), 0
    for root, named in instructions.items():
        pages, findings = instructions_findings(repository_at(root), named, host)
        files += len({*pages, *(found.path for found in findings)})
        for page in {found.path for found in findings}:
            own = [found for found in findings if found.path == page]
            rows.update(linter.rows_without(disabled_by(pages.get(page, "")), _shown(root), own))
    for folder, skill in _readable([f for f in folders if _is_evolved(f)]):
        if home := _project_of(folder):
            roots.add(home)
            findings = evolved_skill_findings(repository_at(home), folder, skill)
            rows.update(linter.rows(folder, skill, findings))
    if urls:
        rows.update(_url_rows(linter, folders))
    if checklist:
        rows.update(_checklist_rows(linter, folders, checklist))
    notes = [
        f"{_shown(root)} has no full git history, so symbols and some paths were not checked."
        for root in sorted(roots)
        if not repository_at(root).has_history
    ]
    return LintResult(len(folders), sorted(rows), files, notes)


def _find(paths: Sequence[Path]) -> tuple[list[Path], dict[Path, list[str]]]:
    """Return the skills' folders, and the instructions files of each repository."""
    skills: dict[Path, Path] = {}
    instructions: dict[Path, list[str]] = {}
    for path in paths:
        root, files = find_instructions(path)
        if files:
            instructions.setdefault(root, []).extend(files)
        folders = skills_at(path) if path.exists() else []
        for folder in folders:
            skills.setdefault(folder.resolve(), folder)
        if not (files or folders):
            problem = f"There is no {SKILL_MD} or instructions file at or below {path}."
            raise InputError(
                f"{problem if path.exists() else f'{path} does not exist.'} "
                "Name a skill, a file such as AGENTS.md, or a folder of them."
            )
    return list(skills.values()), instructions


def _shown(root: Path) -> Path:
    """Return the path to show: relative to the current folder, as CI wants, if it is near that."""
    here = Path.cwd()
    is_near = root.is_relative_to(here) or here.is_relative_to(root)
    return Path(os.path.relpath(root)) if is_near else root


def _is_evolved(folder: Path) -> bool:
    return provenance_path(folder.resolve()).is_file()


def _project_of(skill: Path) -> Path | None:
    """Return the project that a skill belongs to, if any.

    A skill in the home folder has none, because it serves every project.
    """
    folder = skill.resolve()
    exported_to = (
        folder.parents[2] if folder.parent.name == "skills" and folder.parents[2:] else None
    )
    return None if exported_to == Path.home().resolve() else git_root(folder) or exported_to


def _map(linter: Linter, folders: list[Path]) -> list[list[LintMessage]]:
    processes = min(os.cpu_count() or 1, len(folders) // _SKILLS_PER_PROCESS, 16)
    if processes < 2:
        return list(map(linter, folders))
    import signal
    from concurrent.futures import ProcessPoolExecutor

    quietly = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with ProcessPoolExecutor(processes, initializer=quietly) as pool:
        return list(pool.map(linter, folders, chunksize=8))


def _readable(folders: list[Path]) -> Iterator[tuple[Path, Skill]]:
    """Yield each skill that can be read and has a body. The others have a finding already."""
    for folder in folders:
        try:
            skill = within_limits(read_skill(folder))
        except InputError:
            continue
        if body(skill).strip():
            yield folder, skill


def _url_rows(linter: Linter, folders: list[Path]) -> Iterator[LintMessage]:
    from gskill.lint.urls import dead_urls, urls_in

    rows: list[tuple[str, LintMessage]] = []
    for folder, skill in _readable(folders):
        for path, line, url in urls_in(skill):
            found = [Finding("skill-dead-url", path, line, "")]
            rows += [(url, row) for row in linter.rows(folder, skill, found)]
    causes = dead_urls(url for url, _ in rows)
    for url, row in rows:
        if url in causes:
            message = f"{one_line(url, 200)} is dead: {causes[url]}. Correct it, or drop it."
            yield replace(row, message=message)


def checklist_plan(paths: Sequence[Path], config: "Config") -> "Plan":
    from gskill.core.model import Usage
    from gskill.lint.checklist import QUESTIONS
    from gskill.runs.plan import Plan, cost_of

    if (model := config.model) is None:
        raise InputError("--checklist needs a model. Pass --model, such as --model local.")
    sizes = [len(skill.text(SKILL_MD)) // 4 for _, skill in _readable(_find(paths)[0])]
    cost = cost_of((model, Usage(size + 200, 100), len(QUESTIONS)) for size in sizes)
    lines = [f"Checklist: {len(sizes) * len(QUESTIONS)} requests to {model.label}"]
    return Plan("lint", config, lines, [(model, f"each {SKILL_MD}")], cost)


def _checklist_rows(
    linter: Linter, folders: list[Path], session: "Session"
) -> Iterator[LintMessage]:
    from gskill.config.models import required_model
    from gskill.engine.asking import DispatchedModel
    from gskill.lint.checklist import checklist_findings

    settings = required_model(session.config)
    with session.journal("lint") as journal, session.dispatching(journal) as dispatcher:
        model = DispatchedModel(session.model(settings), dispatcher, str(settings.identity))
        for done, (folder, skill) in enumerate(_readable(folders), 1):
            findings = checklist_findings(skill, model, session.meter(journal), settings.size)
            yield from linter.rows(folder, skill, findings)
            session.progress.advance("Checklist", done, len(folders))
