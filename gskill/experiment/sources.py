"""Where an evaluation's cases come from: a skill's eval files, or a project's test split."""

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


class NoSuite(InputError):
    """`eval` answers this by offering to forge one."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder} has no evals/evals.json, TEST.md or task_suite.yaml. Name a file with "
            f"--suite, or have one written: gskill forge --from-skill {shlex.quote(str(folder))}"
        )
        self.folder = folder


class NoMatch(InputError):
    def __init__(self, patterns: Sequence[str], cases: Sequence[Case]) -> None:
        ids = some([case.task.id for case in cases], 10)
        super().__init__(f"No case matches --case {' or '.join(patterns)}. The ids are {ids}.")


def chosen(patterns: Sequence[str], cases: Sequence[Case]) -> list[Case]:
    """Those whose id or name fits a pattern, with * and ? as in a shell. With none, all."""

    def fits(text: str, pattern: str) -> bool:
        return text == pattern or fnmatchcase(text.casefold(), pattern.casefold())

    return [
        case
        for case in cases
        if not patterns
        or any(fits(text, p) for text in (case.task.id, case.name) if text for p in patterns)
    ]


def unmatched_patterns(patterns: Sequence[str], cases: Sequence[Case]) -> list[str]:
    return [f"No case matches --case {p}." for p in patterns if not chosen([p], cases)]


def skill_folder(named: Path | None, suites: Sequence[Path], default: Path | None = None) -> Path:
    if named:
        return named.parent if is_main_name(named.name) and named.is_file() else named
    nearby = [folder for path in suites[:1] for folder in path.absolute().parents[:3]]
    if folder := skill_around((*nearby, Path.cwd())):
        return folder
    if default is None:
        raise InputError("There is no SKILL.md here. Name the skill: gskill eval FOLDER.")
    return default


def suites_to_list(skill: Path | None, paths: Sequence[Path]) -> list[Suite]:
    if not paths:
        folder = skill_folder(skill, ())
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder. Name a skill's folder, or use --suite FILE."
            )
        if not (paths := find_suites(folder)):
            raise NoSuite(folder)
    return with_distinct_ids([load_suite(path) for path in paths])


def listing_of(suites: Sequence[Suite]) -> dict[str, Any]:
    listings: list[dict[str, Any]] = [suite.listing() for suite in suites]
    return {
        "suites": [{key: each[key] for key in ("path", "format", "notes")} for each in listings],
        "cases": [case | {"suite": each["path"]} for each in listings for case in each["cases"]],
    }


def with_distinct_ids(suites: Sequence[Suite]) -> list[Suite]:
    """Where a file repeats an id of an earlier one, all its ids get the file's name in front."""
    taken: set[str] = set()
    distinct = []
    for suite in {suite.path.resolve(): suite for suite in suites}.values():
        cases = suite.cases
        while not taken.isdisjoint(case.task.id for case in cases):
            cases = tuple(
                replace(case, task=replace(case.task, id=f"{suite.path.stem}-{case.task.id}"))
                for case in cases
            )
        taken.update(case.task.id for case in cases)
        distinct.append(replace(suite, cases=cases))
    return distinct
