"""Proof that a task can teach something: its fix scores 1, and doing nothing scores 0."""

from dataclasses import dataclass, replace

from gskill.checks.grade import grade_patch
from gskill.checks.run import run_tests
from gskill.core.checks import TestsCheck
from gskill.core.errors import InputError
from gskill.core.sandbox import Sandboxes
from gskill.core.task import Task
from gskill.core.text import one_line


@dataclass(frozen=True)
class TaskVerification:
    problem: str = ""
    # Tests that act otherwise with the bug than their list says. They change no score.
    mislisted: tuple[str, ...] = ()


def tests_check(task: Task) -> TestsCheck:
    if task.tests:
        return task.tests
    raise InputError(f"The task {task.id} is not graded by tests.")


def verify(task: Task, sandboxes: Sandboxes) -> TaskVerification:
    """By two runs of every listed test, with none of the shortcuts that found the task."""
    check = tests_check(task)
    if not (task.prompt or "").strip():
        return TaskVerification("It has no issue text.")
    # The team's checks count only where the fix passes them, so they could prove nothing here.
    fixed = grade_patch(task.workspace, replace(check, commands=()), task.fix, sandboxes, task.fix)
    if fixed.status == "ungraded":
        return TaskVerification(fixed.evidence)
    if fixed.status != "pass":
        return TaskVerification(
            f"The reference fix gets {fixed.verdict}: {one_line(fixed.evidence)}"
        )
    # Grading an empty patch would run nothing, and so prove nothing.
    tests = (*check.fail_to_pass, *check.pass_to_pass)
    with sandboxes.open(task.workspace) as sandbox:
        run = run_tests(sandbox, check.suite, tests, first=check.fail_to_pass)
    if all(map(run.has_passed, check.fail_to_pass)):
        return TaskVerification("Its FAIL_TO_PASS tests pass with no patch.")
    expected = set(check.fail_to_pass)
    passed = [test for test in check.fail_to_pass if run.has_passed(test)]
    return TaskVerification(
        mislisted=(*passed, *(test for test in run.failed if test not in expected))
    )
