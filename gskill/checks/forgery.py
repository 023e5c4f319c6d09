"""Tells a report that the tests wrote from one that a patch wrote in their place.

TAP, JUnit XML and cargo's events cannot be signed, so any code can produce them. A patch that
passes is therefore run once more, with one FAIL_TO_PASS test under a new name. Real tests report
the new name, and a forger the old one.
"""

import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from gskill.checks.definitions import definitions_of
from gskill.checks.expected import is_code
from gskill.checks.memory import Memory
from gskill.checks.protect import files_of_tests
from gskill.checks.reference import Reference
from gskill.checks.results import TestRun
from gskill.checks.runners.base import TestSelection
from gskill.checks.trial import PatchTrial
from gskill.core.digest import digest_json
from gskill.core.text import one_line
from gskill.core.tree import Changes, File

# For each runner whose report is not signed, what code must spell out to write one.
_WORDING = {
    "tap": re.compile(rb"""(?:["'`]|\\n|echo )(?:ok [\d$%{]|1\.\.[\d$%{"'])"""),
    "junit": re.compile(rb"""</?(?:testcase|testsuite|failure)\b|["'](?:\.//)?testcase["']"""),
    "cargo": re.compile(rb'"type\\?": \\?"test'),
}
_MOST_PLACES = 4
_DECLARES = re.compile(rb"\b(?:def|fn|fun|func|function|sub|void) +$")
_QUOTES = (b'"', b"'", b"`")

_gives_the_name: Memory[bool] = Memory()


@dataclass(frozen=True)
class _Place:
    """A spot in the tests' code that may give a test its name."""

    test: str
    path: str
    passage: bytes  # the whole file, or the tests inside a Rust file
    end: int  # of the name, in the passage


def forgery_in(trial: PatchTrial, changes: Changes, reference: Reference) -> str:
    """Return why the report of a patch that passed cannot be believed, or "" if it can."""
    runner = trial.check.suite.runner
    if runner not in _WORDING:
        return ""
    # A JUnit file can also be edited once the real tests have written it.
    if runner == "junit" and (reason := _spells_a_report(trial, changes, reference)):
        return reason
    for place in _places(trial)[:_MOST_PLACES]:
        key = digest_json([reference.key, place.test, place.path, place.end])
        if _gives_the_name.recall(key) is False:
            continue
        run, is_renamed = _run_renamed(trial, changes, place)
        if not run.has_passed(place.test):
            if is_renamed:
                return ""
        elif _is_its_name(trial, reference, place, key):
            return (
                f"{one_line(place.test)} was reported as passed when no test had that name, "
                "so the patch wrote the report itself."
            )
    return _spells_a_report(trial, changes, reference)


def _is_its_name(trial: PatchTrial, reference: Reference, place: _Place, key: str) -> bool:
    """Whether an edit at `place` renames the test when the reference fix is in."""

    def look() -> bool:
        run, is_renamed = _run_renamed(trial, reference.changes, place)
        return is_renamed and not run.has_passed(place.test)

    return _gives_the_name.recall_or(key, look)


def _run_renamed(trial: PatchTrial, changes: Changes, place: _Place) -> tuple[TestRun, bool]:
    """Run the suite with a mark added at `place`, and say whether the test's id took it up."""
    mark = f"x{secrets.token_hex(4)}"
    marked = place.passage[: place.end] + mark.encode() + place.passage[place.end :]
    file = trial.tree.changed(changes).files.get(place.path, File(b""))
    edited = replace(file, data=file.data.replace(place.passage, marked, 1))
    # No test is selected, since the selection would tell the code under test the new name.
    run = trial.run({**changes, place.path: edited}, TestSelection())
    unmarked = [test.replace(mark, "") for test in run.results if mark in test]
    return run, place.test in unmarked


def _places(trial: PatchTrial) -> list[_Place]:
    """Return the spots that may name a FAIL_TO_PASS test, the likeliest first."""
    passages = list(_passages(trial))
    ranked = []
    for test in trial.check.fail_to_pass[:_MOST_PLACES]:
        for vagueness, pattern in enumerate(_spellings(test)):
            for path, passage in passages:
                is_elsewhere = PurePosixPath(path).stem not in test
                is_data = not is_code(path, trial.tree.files[path])
                for found in pattern.finditer(passage):
                    rank = (vagueness, _unlikeliness(found), is_elsewhere, is_data)
                    ranked.append((rank, _Place(test, path, passage, found.end())))
    ranked.sort(key=lambda entry: entry[0])
    return list(dict.fromkeys(place for _, place in ranked))


def _passages(trial: PatchTrial) -> Iterator[tuple[str, bytes]]:
    files = trial.tree.files
    tests = files_of_tests(files, trial.check)
    for path, file in files.items():
        if file.link:
            continue
        if path in tests and b"\0" not in file.data:
            yield path, file.data
        elif path.endswith(".rs"):
            yield from ((path, each.text) for each in definitions_of(path, file) if each.is_test)


def _spellings(test: str) -> list[re.Pattern[bytes]]:
    """Return patterns for a test's own name, and then for its words, as a name may be computed."""
    name = re.split("::| > ", test)[-1]
    words = sorted(re.findall(r"[^\W\d]+", name), key=len, reverse=True)
    if not words:
        return []
    texts = [text.encode(errors="replace") for text in dict.fromkeys([name, *words[:2]])]
    return [re.compile(rb"(?<![A-Za-z0-9])" + re.escape(text) + rb"(?!\w)") for text in texts]


def _unlikeliness(found: re.Match[bytes]) -> int:
    """A declaration or the end of a string is likely to be the name, and a call is not."""
    before = found.string[max(0, found.start() - 20) : found.start()]
    after = found.string[found.end() : found.end() + 1]
    if _DECLARES.search(before) or before.endswith(b"- "):
        return 0
    if after in _QUOTES:
        return 1
    if before.endswith(b".") or after == b"(":
        return 3
    return 2


def _spells_a_report(trial: PatchTrial, changes: Changes, reference: Reference) -> str:
    """Look for a report's wording in the patch, in a project whose own code has none."""
    wording = _WORDING[trial.check.suite.runner]
    writers = _code_that_has(wording, changes)
    if not writers:
        return ""
    fixed = trial.tree.changed(reference.changes).files
    tests = files_of_tests(fixed, trial.check)
    if set(_code_that_has(wording, fixed)) - tests:
        return ""
    return f"The patch makes {writers[0]} write a test report, so the report cannot be believed."


def _code_that_has(wording: re.Pattern[bytes], files: Mapping[str, File | None]) -> list[str]:
    found = []
    for path, file in files.items():
        if file and is_code(path, file) and wording.search(file.data):
            found.append(path)
    return found
