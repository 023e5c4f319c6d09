"""Find the skill, the suites and the cases that a command names."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.skill import is_main_name
from gskill.report.words import some
from gskill.skills.folder import skill_around
from gskill.suites.load import find_suites, load_suite
from gskill.suites.suite import Case, Suite

_FOLDERS_ABOVE_A_SUITE = 3  # How far above a suite's file its skill is looked for.


class NoSuite(InputError):
    """Says that a skill has no suite. `eval` answers this by offering to forge one."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder} has no evals/evals.json, TEST.md or task_suite.yaml. Name a file with "
            f"--suite, or have one written: gskill forge --from-skill {shlex.quote(str(folder))}"
        )
        self.folder = folder


class NoMatch(InputError):
    """Says that no case fits any --case pattern."""

    def __init__(self, patterns: Sequence[str], cases: Sequence[Case]) -> None:
        ids = some([case.task.id for case in cases], 10)
        super().__init__(f"No case matches --case {' or '.join(patterns)}. The ids are {ids}.")


def chosen(patterns: Sequence[str], cases: Sequence[Case]) -> list[Case]:
    """Return the cases whose id or name fits a pattern. With no patterns, return them all."""
    if not patterns:
        return list(cases)
    return [case for case in cases if any(_fits(case, pattern) for pattern in patterns)]


def _fits(case: Case, pattern: str) -> bool:
    """Return whether the case's id or name fits the pattern, with * and ? as in a shell."""
    for text in (case.task.id, case.name):
        if text and (text == pattern or fnmatchcase(text.casefold(), pattern.casefold())):
            return True
    return False


def unmatched_patterns(patterns: Sequence[str], cases: Sequence[Case]) -> list[str]:
    """Return a warning for each pattern that no case fits."""
    unmatched = [pattern for pattern in patterns if not chosen([pattern], cases)]
    return [f"No case matches --case {pattern}." for pattern in unmatched]


def skill_folder(named: Path | None, suites: Sequence[Path], default: Path | None = None) -> Path:
    """Return the named skill's folder, or else the one around the first suite or around here."""
    if named:
        return named.parent if is_main_name(named.name) and named.is_file() else named
    nearby = suites[0].absolute().parents[:_FOLDERS_ABOVE_A_SUITE] if suites else ()
    if folder := skill_around((*nearby, Path.cwd())):
        return folder
    if default is None:
        raise InputError("There is no SKILL.md here. Name the skill: gskill eval FOLDER.")
    return default


def suites_to_list(skill: Path | None, paths: Sequence[Path]) -> list[Suite]:
    """Load the named suites, or else those that the skill has."""
    if not paths:
        folder = skill_folder(skill, ())
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder. Name a skill's folder, or use --suite FILE."
            )
        paths = find_suites(folder)
        if not paths:
            raise NoSuite(folder)
    return with_distinct_ids([load_suite(path) for path in paths])


def listing_of(suites: Sequence[Suite]) -> dict[str, Any]:
    """Return the suites and all their cases as JSON."""
    listed_suites = []
    listed_cases = []
    for suite in suites:
        listing: dict[str, Any] = suite.listing()
        listed_suites.append({key: listing[key] for key in ("path", "format", "notes")})
        for case in listing["cases"]:
            listed_cases.append(case | {"suite": listing["path"]})
    return {"suites": listed_suites, "cases": listed_cases}


def with_distinct_ids(suites: Sequence[Suite]) -> list[Suite]:
    """Return each suite once, and make the ids of their cases distinct.

    Where a file repeats an id of an earlier one, all its ids get the file's name in front.
    """
    by_file = {suite.path.resolve(): suite for suite in suites}
    taken: set[str] = set()
    distinct = []
    for suite in by_file.values():
        cases = suite.cases
        while not taken.isdisjoint(case.task.id for case in cases):
            cases = tuple(
                replace(case, task=replace(case.task, id=f"{suite.path.stem}-{case.task.id}"))
                for case in cases
            )
        taken.update(case.task.id for case in cases)
        distinct.append(replace(suite, cases=cases))
    return distinct
