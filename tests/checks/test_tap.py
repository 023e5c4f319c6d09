"""Any command that prints TAP, and what the agent is told of its tests."""

import shutil
from textwrap import dedent

import pytest

from gskill.agents.hiding import without_answers
from gskill.agents.prompts import suite_command, task_prompt
from gskill.checks.baseline import measure_baseline
from gskill.checks.runners import tap
from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import InputError
from gskill.core.task import Task
from tests.support.repositories import grader, run_in, statuses, workspace_of

NESTED = """\
    > npm says this first
    TAP version 14
    # Subtest: sums
        ok 1 - größe \\# 1 in C#
        not ok 2 - adds
          ---
          output: |
            ok 3 - quoted
          ...
        1..2
    not ok 1 - sums # time=3ms
    ok 2 - twice
    ok 3 - twice
    ok 4 - later # SKIP no disk
    not ok 5 - some day # todo
    ok 6
    okay then
    1..6
    """
TAPE = """\
    TAP version 13
    # adds
    ok 1 should be equal
    not ok 2 should be equal
      ---
        expected: 3
      ...
    ok 3 should be equal
    # one
    ok 4 should be equal
    """


def parsed(text):
    return tap.parse({"tap": dedent(text).encode()}, TestSelection())


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_subtests_directives_and_quoted_results(line_end):
    run = tap.parse({"tap": dedent(NESTED).replace("\n", line_end).encode()}, TestSelection())
    assert {test.removeprefix("tap::"): status for test, status in statuses(run).items()} == {
        "sums > größe # 1 in C#": "passed",
        "sums > adds": "failed",
        "sums": "failed",
        "twice": "passed",
        "twice #2": "passed",
        "later": "skipped",
        "some day": "skipped",
        "6": "passed",
    }


def test_tape_has_a_test_for_each_heading_and_the_last_needs_the_plan():
    assert statuses(parsed(TAPE)) == {"tap::adds": "failed", "tap::one": "error"}
    run = parsed(TAPE + "1..4\n    # tests 4\n")
    assert statuses(run) == {"tap::adds": "failed", "tap::one": "passed"}
    assert run.results["tap::adds"].message == "should be equal\nexpected: 3"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("1..3\nok 1\nok 2\n", "The plan is for 3 tests, but 2 were reported."),
        ("ok 1\nok 2\n1..1\n", "The plan is for 1 tests, but 2 were reported."),
        ("ok 1\n    ok 1\n    Bail out! no disk\nok 2\n", "Bail out! no disk"),
        ("1..1\nok 1\nok, connecting\nok: done\n", ""),
        ("t/a.t .. \n1..1\nok 1\nok\nt/b.t .. \nok 1\n1..1\nok\nResult: PASS\n", ""),
        ("1..1\nnot ok 1\n  ---\n  said: |\n    Bail out!\n    1..9\n  ...\n", ""),
        ("\ufeff1..1\r\n\x1b[32mok\x1b[0m 1 \r\n", ""),
    ],
)
def test_a_stream_that_is_not_whole_says_so(text, fault):
    run = tap.parse({"tap": text.encode()}, TestSelection())
    assert run.incomplete == run.errors.get("tap", "") == fault
    assert "tap::1" in run.results


def test_nothing_passes_after_a_bail_out_or_with_subtests_missing():
    assert statuses(parsed("ok 1 - a\n  Bail out!\nok 2 - b")) == {"tap::a": "passed"}
    run = parsed("# Subtest: a\n    1..2\n    ok 1 - b\nok 1 - a\n1..1")
    assert statuses(run) == {"tap::a > b": "passed", "tap::a": "error"}


def test_only_a_directive_or_a_time_ends_a_title():
    text = """\
        ok 1 - closes #12
        not ok 2 - closes #13
        ok 3 - reads # comments # time=3ms
        ok 4 - closes #14 # SKIP later
        """
    assert statuses(parsed(text)) == {
        "tap::closes #12": "passed",
        "tap::closes #13": "failed",
        "tap::reads # comments": "passed",
        "tap::closes #14": "skipped",
    }
    stored = TestSelection(("tap::closes", "tap::closes #2", "tap::reads"))
    run = tap.parse({"tap": dedent(text).encode()}, stored)
    assert run.not_passed(stored.only) == ["tap::closes #2"]


SCRIPT = """
    const test = (name, body) => console.log(body() ? "ok" : "not ok", "-", name);
    const { add } = require("./index.js");
    test("adds", () => add(2, 1) === 3 && "SECRET");
    for (const n of [1, 2]) test(`adds ${n} to nothing`, () => add(0, n) === n && "SECRET")
    test("loads", () => add);
"""
FILES = {"index.js": "exports.add = (a, b) => a - b;", "test.js": SCRIPT}
SUITE = TestSuite("tap", "node test.js")


def task_of(files, suite, failing, passing=()):
    return Task("bug", "", workspace_of(files), (TestsCheck(suite, failing, passing),))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_grading_and_hiding(process_sandboxes):
    grade = grader(process_sandboxes, workspace_of(FILES), SUITE, ["tap::adds"], ["tap::loads"])
    assert grade({"index.js": "exports.add = (a, b) => a + b;"}).verdict == "all_passed"
    assert "SyntaxError" in grade({"index.js": "exports.add = (;"}).evidence
    task = task_of(FILES, SUITE, ("tap::adds", "tap::adds 1 to nothing"))
    shown = task.workspace.tree.changed(without_answers(task)).files
    assert b"SECRET" not in shown["test.js"].data
    assert statuses(run_in(process_sandboxes, workspace_of(shown), SUITE)) == {
        "tap::loads": "passed"
    }


@pytest.mark.parametrize(
    ("failing", "claim"),
    [
        (("Default::adds",), " Those that fail now were taken out"),
        (("Default::adds", "Default::unknown"), " Some that fail now were taken out"),
        (("Default::unknown",), " Changes to tests"),
    ],
)
def test_the_prompt_claims_no_more_than_was_hidden(failing, claim):
    task = task_of(FILES, TestSuite("junit", "node test.js >r.xml", report="r.xml"), failing)
    assert f"judge your change.{claim}" in task_prompt(task, show_failing_tests=False)
    assert "taken out" not in task_prompt(task, show_failing_tests=True)


@pytest.mark.parametrize("command", ["python -m pytest", "python -m pytest | cat"])
def test_the_agents_command_runs_past_a_file_that_does_not_load(process_sandboxes, command):
    files = {"test_a.py": "def test_a(): pass", "test_b.py": "import absent"}
    task = task_of(files, TestSuite(command=command), ("test_a.py::test_a",))
    with process_sandboxes.open(task.workspace) as sandbox:
        told = sandbox.exec(["sh", "-c", suite_command(task, task.tests)], timeout=60)
    assert "1 passed" in told.output


@pytest.mark.parametrize(
    "suite",
    [
        TestSuite("junit", "sh -c 'echo no such $0 >&2' converter >r.xml", report="r.xml"),
        TestSuite("tap", "sh -c 'echo no such $0 >&2' converter"),
    ],
)
def test_a_failing_command_is_quoted(process_sandboxes, suite):
    with pytest.raises(InputError, match="printed: no such converter"):
        measure_baseline(workspace_of({}), suite, process_sandboxes)
