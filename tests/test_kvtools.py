"""The bundled fixture is what the demo says it is."""

import json
from collections import Counter

import pytest

from gskill.checks.run import run_tests
from gskill.core.checks import TestSuite
from gskill.core.sandbox import Workspace
from gskill.core.tree import File, Tree
from gskill.disk.files import bundled

ROOT = bundled("fixtures/kvtools")
BUGS = json.loads((ROOT / "bugs.json").read_text())
PATHS = [ROOT / "pyproject.toml", *ROOT.rglob("*.py")]
CLEAN = Tree({path.relative_to(ROOT).as_posix(): File(path.read_bytes()) for path in PATHS})


def run(sandboxes, changes):
    with sandboxes.open(Workspace(CLEAN, changes)) as sandbox:
        return run_tests(sandbox, TestSuite())


def test_there_are_seven_bugs_for_each_of_four_conventions():
    assert list(Counter(bug["convention"] for bug in BUGS).values()) == [7, 7, 7, 7]
    assert len({bug["id"] for bug in BUGS}) == 28


def test_the_clean_tree_passes(process_sandboxes):
    result = run(process_sandboxes, {})
    assert len(result.passed) == len(result.results) > len(BUGS)
    assert not result.errors


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug["id"])
def test_a_bug_breaks_exactly_its_tests(process_sandboxes, bug):
    source = CLEAN.files[bug["file"]].data.decode()
    assert source.count(bug["old"]) == 1
    result = run(
        process_sandboxes, {bug["file"]: File(source.replace(bug["old"], bug["new"]).encode())}
    )
    assert sorted(result.results.keys() - result.passed) == sorted(bug["fail_to_pass"])
    assert not result.errors
