"""A task whose reference fix stops passing is not scored, and a dated test keeps counting."""

import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gskill.checks import memory
from gskill.checks.grade import grade_patch
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import Failure, GskillError
from gskill.core.rollout import Attempt
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.rollout import AgentEvaluator
from tests.support.agents import Script, tab
from tests.support.cli import gskill
from tests.support.projects import make
from tests.support.repositories import Counted, changes_of, grader, workspace_of

BUGGED = "def add(a, b):\n    return a - b\n\ndef one():\n    return 1\n"
FIXED = BUGGED.replace("-", "+")
TESTS = """\
import calc
today = open({clock!r}).read()
def say(holds, name): print("ok" if holds else "not ok", "-", name)
say(calc.add(1, 2) == 3 and today < "2040", "adds")
say(calc.one() == 1, "reads " + today)
say(calc.add(1, 2) == 3 or today > "2035", "sums on " + today)
say(today < "2039", "is in date")
"""
SUITE = TestSuite("tap", "python -B -S -m tests.run")
OTHERS = ("tap::reads 2031-03-01", "tap::is in date")


@pytest.fixture(autouse=True)
def period(monkeypatch):
    now = SimpleNamespace(number=0)
    monkeypatch.setattr(memory, "period", lambda: now.number)
    return now


@pytest.fixture
def clock(tmp_path):
    """The date that the tests see, which is outside their task."""
    (tmp_path / "clock").write_text("2031-03-01")
    return tmp_path / "clock"


@pytest.fixture
def task(clock):
    workspace = workspace_of({"calc.py": BUGGED, "tests/run.py": TESTS.format(clock=str(clock))})
    check = TestsCheck(SUITE, ("tap::adds",), OTHERS)
    return Task("bug", "Mend it.", workspace, (check,), changes_of({"calc.py": FIXED}))


def graded(task, source, sandboxes):
    patch = changes_of({"calc.py": source})
    return grade_patch(task.workspace, task.tests, patch, sandboxes, task.fix)


def test_a_dated_test_counts_under_its_new_id(task, clock, process_sandboxes):
    assert graded(task, BUGGED + "\n", process_sandboxes).verdict == "f2p_failed"
    clock.write_text("2031-03-02")
    assert graded(task, FIXED, process_sandboxes).verdict == "all_passed"
    broken = graded(task, FIXED.replace("return 1", "return 2"), process_sandboxes)
    assert (broken.verdict, broken.evidence) == ("p2p_regression", "tap::reads 2031-03-02 failed.")


def test_a_dated_test_of_the_bug_must_still_show_it(task, clock, process_sandboxes, period):
    task = replace(task, checks=(TestsCheck(SUITE, ("tap::sums on 2031-03-01",), ()),))
    clock.write_text("2031-03-02")
    assert graded(task, FIXED, process_sandboxes).verdict == "all_passed"
    assert graded(task, BUGGED + "\n", process_sandboxes).verdict == "f2p_failed"
    clock.write_text("2036-01-01")
    period.number += 1
    assert graded(task, BUGGED + "\n", process_sandboxes).status == "ungraded"


def test_a_dated_parameter_in_pytest(clock, process_sandboxes):
    tests = f"""
        import calc, pytest
        def test_add(): assert calc.add(1, 2) == 3
        @pytest.mark.parametrize("day", [open({str(clock)!r}).read()])
        def test_day(day): pass
    """
    workspace = workspace_of({"calc.py": BUGGED, "test_a.py": tests})
    listed = (["test_a.py::test_add"], ["test_a.py::test_day[2031-02-28]"])
    grade = grader(process_sandboxes, workspace, TestSuite(), *listed, fix={"calc.py": FIXED})
    assert grade({"calc.py": FIXED}).verdict == "all_passed"


@pytest.mark.parametrize("source", [FIXED, BUGGED + "\n", BUGGED], ids=["right", "wrong", "none"])
def test_no_patch_is_scored_while_the_reference_fails(task, clock, process_sandboxes, source):
    clock.write_text("2039-06-01")
    result = graded(task, source, process_sandboxes)
    assert (result.status, result.verdict) == ("ungraded", "reference_failed")
    assert "tap::is in date failed" in result.evidence


def test_a_remembered_pass_does_not_answer_for_a_new_failure(task, clock, process_sandboxes):
    assert graded(task, BUGGED, process_sandboxes).verdict == "no_patch"
    clock.write_text("2040-06-01")
    assert graded(task, FIXED, process_sandboxes).status == "ungraded"


def test_the_reference_is_run_only_after_a_failure_and_then_remembered(
    task, process_sandboxes, period
):
    def runs_for(source):
        sandboxes = Counted(process_sandboxes)
        graded(task, source, sandboxes)
        return sandboxes.opened

    assert runs_for(FIXED) == 1
    assert runs_for(BUGGED + "\n") == 2
    assert runs_for(BUGGED + "\n\n") == 1
    assert runs_for(BUGGED) == 0
    period.number += 1
    assert runs_for(BUGGED + "\n") == 2


def test_a_flake_is_neither_a_regression_nor_a_broken_task(tmp_path, process_sandboxes):
    flag = tmp_path / "flake"
    tests = f"""
        import calc, os
        print("ok" if calc.add(1, 2) == 3 else "not ok", "- adds")
        print("not ok" if os.path.exists({str(flag)!r}) else "ok", "- steady", flush=True)
        os.remove({str(flag)!r})
    """
    workspace = workspace_of({"calc.py": BUGGED, "tests/run.py": tests})
    fix = {"calc.py": FIXED}
    grade = grader(process_sandboxes, workspace, SUITE, ["tap::adds"], ["tap::steady"], fix)
    flag.touch()
    assert grade(fix).verdict == "all_passed"
    flag.touch()
    assert grade({}).verdict == "no_patch"


@pytest.mark.parametrize("stopped", [None, Failure.AGENT_TIMEOUT])
def test_a_run_pays_for_no_broken_task_twice_and_stops_at_the_fifth(
    task, clock, process_sandboxes, stopped
):
    attempts = []

    def attempt(skill, task, bench):
        attempts.append(task.id)
        return Attempt(task.fix, "", stopped=stopped)

    evaluate = AgentEvaluator(SimpleNamespace(attempt=attempt), Script([]), process_sandboxes)
    clock.write_text("2039-06-01")
    for name in "aaabcd":
        assert evaluate(Skill(), replace(task, id=name), 0, tab()).verdict == "ungraded"
    with pytest.raises(GskillError, match=r"tap::is in date failed.*tasks check --drop"):
        evaluate(Skill(), replace(task, id="e"), 0, tab())
    assert attempts == ["a"]


def test_tasks_grade_gives_no_score_and_names_the_test(tmp_path, clock, monkeypatch):
    settings = {"language": "other", "sources": ["calc.py"], "python": sys.executable}
    settings |= {"test": SUITE.command, "runner": "tap"}
    bug = {"id": "a", "file": "calc.py", "old": "+", "new": "-", "issue": "Mend it."}
    files = {
        "calc.py": FIXED,
        "tests/run.py": TESTS.format(clock=str(clock)),
        "gskill.yaml": json.dumps({"sandbox": "process", "repository": settings}),
        "bugs.json": json.dumps([bug | {"fail_to_pass": "tap::adds"}]),
        "patch": "--- a/calc.py\n+++ b/calc.py\n@@ -2 +2 @@\n-    return a - b\n+    return b+a\n",
    }
    monkeypatch.chdir(make(tmp_path / "project", files))
    assert gskill("tasks", "import", "bugs.json").code == 0
    clock.write_text("2039-06-01")
    done = gskill("tasks", "grade", "a", "--patch", "patch")
    assert done.code == 3
    assert "tap::is in date" in " ".join(done.err.split())
