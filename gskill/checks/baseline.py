"""Which tests can be relied on: those that pass every time on the clean tree."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from gskill.checks.results import UNFINISHED, TestRun
from gskill.checks.run import run_plan
from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Sandboxes, Workspace
from gskill.core.text import clip, one_line

_MAX_RESTARTS = 5
_SHOWN = 600
_START = "Check that the command starts the {} runner."
_FORMATS = {"tap": "Name a command that prints TAP, or one with its JUnit .xml file in it."}

_INSTALL = "Add it to the repository's test dependencies or install command, and run `gskill init`."
_KNOWN_CAUSES = (
    (r"No module named.*|Cannot find (?:module|package).*", _INSTALL),
    (
        r"\S+: (?:command )?not found",
        "Install that program in the environment or the image. Without Docker, one in your home "
        "folder is seen only if `test`, `setup` or `checks` starts it by name.",
    ),
    (r"unrecognized arguments.*|Missing required plugins.*", f"A plugin is missing. {_INSTALL}"),
    (
        r".*(?:no required module provides|missing go\.sum entry|module lookup disabled).*",
        "Download the Go modules in the install command, and run `gskill init`.",
    ),
    (
        r".*(?:Connection refused|ECONNREFUSED|unreachable|name resolution|dial tcp).*",
        "Sandboxes have no network. Start what the tests need in the config's `setup` command.",
    ),
)


class NoTestPasses(InputError):
    """Other dependencies, or another runner, may help."""


@dataclass(frozen=True)
class TestBaseline:
    passing: tuple[str, ...]
    failing: Mapping[str, str]  # never passed, or a file that does not load; with the message
    flaky: tuple[str, ...]  # passed in some runs only, or only in some order
    skipped: tuple[str, ...]


def measure_baseline(
    workspace: Workspace, suite: TestSuite, sandboxes: Sandboxes, runs: int = 3
) -> TestBaseline:
    """Run the suite `runs` times, each in a fresh sandbox. Raises InputError if nothing passes."""
    first = _run_past_crashes(workspace, suite, sandboxes, TestSelection(discover=True))
    if not first.passed:
        raise NoTestPasses(why_tests_do_not_run(first, suite))
    results = first.results
    # A test that failed gets more tries, to tell a flaky one from a broken one.
    tried = tuple(t for t, result in results.items() if result.status in ("passed", "failed"))
    passes = Counter(first.passed)
    for number in range(1, runs):
        # Grading moves tests to the front, so a test has to pass in reverse order too.
        plan = TestSelection(tried, first=tried[::-1] if number % 2 else ())
        passes.update(_run_past_crashes(workspace, suite, sandboxes, plan).passed)
    passing = tuple(test for test in tried if passes[test] >= runs)
    if not passing:
        raise InputError("No test passed in every run. Make the tests repeatable, and try again.")
    failing = {t: r.message for t, r in results.items() if r.status != "skipped" and not passes[t]}
    skipped = tuple(test for test, result in results.items() if result.status == "skipped")
    broken_files = {path: said for path, said in first.errors.items() if path not in skipped}
    return TestBaseline(
        passing=passing,
        failing=broken_files | failing,
        flaky=tuple(test for test in tried if 0 < passes[test] < runs),
        skipped=skipped,
    )


def _run_past_crashes(
    workspace: Workspace, suite: TestSuite, sandboxes: Sandboxes, plan: TestSelection
) -> TestRun:
    """One test that hangs or kills the process must not cost all the tests after it."""
    with sandboxes.open(workspace) as sandbox:
        run = latest = run_plan(sandbox, suite, plan)
        for _ in range(_MAX_RESTARTS):
            if latest.timed_out and not _one_test_hung(latest, suite):
                raise InputError(_too_slow(suite))
            left = tuple(t for t, result in run.results.items() if result.status == "missing")
            if not left or not latest.failed:
                break
            latest = run_plan(sandbox, suite, plan.narrowed(left))
            for test, result in latest.results.items():
                run.add(test, result)
    return run


def _one_test_hung(run: TestRun, suite: TestSuite) -> bool:
    results = run.results.values()
    unfinished = any(result.message == UNFINISHED for result in results)
    return unfinished and sum(result.duration for result in results) < suite.timeout / 4


def why_tests_do_not_run(run: TestRun, suite: TestSuite) -> str:
    """One line with the cause and the next step."""
    if run.timed_out:
        return _too_slow(suite)
    lead = f"No test passes with `{one_line(suite.command, 80)}`"
    messages = [*run.errors.values(), *(run.results[test].message for test in run.failed)]
    for pattern, advice in _KNOWN_CAUSES:
        if found := re.search(pattern, "\n".join([*messages[:20], run.output[-4000:]])):
            return f"{lead}: {one_line(found[0], 200).rstrip('.')}. {advice}"
    last_words = one_line(run.output[-_SHOWN:], _SHOWN) or "nothing"
    if messages:
        cause = one_line(clip(messages[0], _SHOWN), _SHOWN)
        # A report that is empty or torn says nothing of why.
        cause += f" The command printed: {last_words}." * ("report" in run.errors)
        return f"{lead}: {cause} Fix that, or choose other tests with the command."
    if not run.started or (suite.runner == "tap" and not run.results):
        cause = f"it gave no {suite.runner} report, and printed: {last_words}"
        return f"{lead}: {cause}. {_FORMATS.get(suite.runner, _START.format(suite.runner))}"
    cause = "every test was skipped" if run.results else f"no test was found ({last_words})"
    return f"{lead}: {cause}. Name a command that runs some with `gskill init --test COMMAND`."


def _too_slow(suite: TestSuite) -> str:
    return (
        f"The tests did not finish in {suite.timeout:g} s. Raise the tests' timeout in the config, "
        "or leave the slow tests out of the test command."
    )
