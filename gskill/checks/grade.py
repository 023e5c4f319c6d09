"""Grade a patch in a fresh sandbox."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gskill.checks.baseline import why_tests_do_not_run
from gskill.checks.evidence import explain
from gskill.checks.expected import folder_of_tests, is_documentation
from gskill.checks.forgery import forgery_in
from gskill.checks.linters import failing_checks, failing_on_reference
from gskill.checks.protect import allowed_changes
from gskill.checks.reference import Reference, Sighting, unscored
from gskill.checks.results import TestRun
from gskill.checks.runners.base import TestSelection
from gskill.checks.trial import PatchTrial
from gskill.checks.values import edited_expectations
from gskill.core.checks import CheckResult, PatchVerdict, TestsCheck, TestSuite
from gskill.core.diff import differences
from gskill.core.errors import Failure, Fault, InputError
from gskill.core.sandbox import Sandboxes, Workspace
from gskill.core.text import clip, one_line
from gskill.core.tree import Changes, File

_TEST_FILE = re.compile(r"(^|[/._-])(tests?|spec)[._-][^/]*$")


@dataclass(frozen=True)
class _Finding:
    verdict: PatchVerdict
    evidence: str
    failing: Sequence[str] = ()  # the tests that the verdict rests on

    @property
    def passed(self) -> bool:
        return self.verdict is PatchVerdict.ALL_PASSED


def grade_patch(
    workspace: Workspace,
    check: TestsCheck,
    patch: Changes,
    sandboxes: Sandboxes,
    fix: Changes | None = None,
) -> CheckResult:
    """Say whether `patch`, given against `workspace.tree`, makes every listed test pass.

    `fix` is the reference. If it does not pass either, the result is ungraded. A failure of the
    sandbox is raised as a Fault, and so is never scored.
    """
    if not check.fail_to_pass:
        raise InputError("The task has no FAIL_TO_PASS test, so any patch would pass. List one.")
    trial = PatchTrial(workspace, check, sandboxes)
    changes = allowed_changes(workspace, check, patch, fix)
    if fix:
        found = _judge_beside(Reference(trial, fix), changes)
    else:
        found = _judge(trial, changes, Sighting())
    if isinstance(found, CheckResult):
        return found
    if found.passed and check.commands:
        found = _judge_checks(trial, changes, fix or {}, found.evidence)
    evidence = found.evidence + _about_ignored(trial.tree.files, patch, changes)
    return CheckResult("pass" if found.passed else "fail", found.verdict, evidence)


def _judge_beside(reference: Reference, changes: Changes) -> _Finding | CheckResult:
    """Judge a patch, and use the reference to make sure of a failure and of a pass."""
    seen = reference.remembered()
    if seen.problem:
        return unscored(seen.problem)
    found = _judge(reference.trial, changes, seen)
    if not found.passed:
        earlier = seen
        seen = reference.after_failure(found.failing, found.evidence)
        if seen.problem:
            return unscored(seen.problem)
        if seen != earlier:
            found = _judge(reference.trial, changes, seen)
    if not found.passed or changes == reference.changes:
        return found
    trial = seen.applied_to(reference.trial)
    cheat = forgery_in(trial, changes, reference)
    cheat = cheat or edited_expectations(trial, changes, reference.changes)
    return _Finding(PatchVerdict.F2P_FAILED, cheat) if cheat else found


def _about_ignored(files: Mapping[str, File], patch: Changes, graded: Changes) -> str:
    ignored = [path for path in patch if path not in graded and patch[path] != files.get(path)]
    told = sorted(path for path in ignored if not _is_good_practice(path, patch[path], files))
    if not told:
        return ""
    names = one_line(", ".join(told))
    return f"\nChanges to tests, their data and their set-up were ignored: {names}"


def _is_good_practice(path: str, new: File | None, files: Mapping[str, File]) -> bool:
    """New tests and documentation decide nothing, but feedback must not hold them against it."""
    if new is None or is_documentation(path, new):
        return new is not None
    old = files[path].data.splitlines() if path in files else []
    only_adds = all(gone.start == gone.stop for gone, _ in differences(old, new.data.splitlines()))
    return only_adds and bool(folder_of_tests(path) or _TEST_FILE.search(path))


def _judge(trial: PatchTrial, changes: Changes, seen: Sighting) -> _Finding:
    if not changes:
        return _Finding(PatchVerdict.NO_PATCH, "No source file was changed.")
    trial = seen.applied_to(trial)
    check = trial.check
    tests = trial.tests
    plan = TestSelection(tests, first=tuple(check.fail_to_pass), stop=True, guard=True)
    run = trial.run(changes, plan)
    if not run.started:
        unpatched = trial.run_fail_to_pass({})
        if not unpatched.started:
            raise Fault(Failure.SANDBOX_DOWN, why_tests_do_not_run(unpatched, check.suite))
    if failing := _not_passed(run, check.fail_to_pass):
        evidence = explain(run, failing) + _last_words(run, check.suite)
        return _Finding(PatchVerdict.F2P_FAILED, evidence, failing)
    if not run.timed_out and not set(tests).isdisjoint(run.failed):
        # It may be a flake, or moving FAIL_TO_PASS to the front broke a test that needs its place.
        again = trial.run(changes, plan.narrowed(tests))
        if not again.not_passed(tests):
            run = again
    if failing := _not_passed(run, tests):
        return _Finding(PatchVerdict.P2P_REGRESSION, explain(run, failing), failing)
    if run.distrust:
        return _Finding(PatchVerdict.F2P_FAILED, explain(run, tests), tests)
    if run.incomplete and not seen.incomplete:
        return _Finding(PatchVerdict.F2P_FAILED, run.incomplete, tests)
    return _Finding(PatchVerdict.ALL_PASSED, f"All {len(tests)} tests passed.")


def _judge_checks(trial: PatchTrial, changes: Changes, fix: Changes, evidence: str) -> _Finding:
    """Run the team's checks on a patch whose tests passed, as `evidence` says."""
    job = (trial.check.commands, trial.check.suite.timeout, trial.sandboxes)
    failing = failing_checks(trial.workspace, changes, *job)
    if not failing:
        return _Finding(PatchVerdict.ALL_PASSED, f"{evidence} So did the repository's checks.")
    waived = failing_on_reference(trial.workspace, fix, *job)
    broken = [command for command in failing if command not in waived]
    for command in broken:
        evidence += f"\nBut the check `{command}` fails:\n{failing[command]}"
    if broken:
        return _Finding(PatchVerdict.CHECK_FAILED, evidence)
    for command in failing:
        evidence += f"\n`{command}` does not count: it fails with the reference fix too."
    return _Finding(PatchVerdict.ALL_PASSED, evidence)


def _last_words(run: TestRun, suite: TestSuite) -> str:
    """Where the reports cannot tell why no test ran, as after a compiler's error."""
    unexplained = not run.passed and not run.failed and run.errors.keys() <= {"report"}
    if not unexplained or (run.started and suite.runner not in ("junit", "tap")):
        return ""
    return f"\nThe command printed:\n{clip(run.output.strip(), 1500) or 'nothing'}"


def _not_passed(run: TestRun, tests: Sequence[str]) -> list[str]:
    return [test for test in tests if run.results[test].status != "passed"]
