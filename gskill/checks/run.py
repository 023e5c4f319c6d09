"""Run a suite's tests in a sandbox."""

import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files

from gskill.checks.evidence import scrub, summarize
from gskill.checks.results import TestResult, TestRun
from gskill.checks.runners import runner_named
from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestSuite
from gskill.core.sandbox import Sandbox
from gskill.core.tree import File

_HOOKS = files("gskill.checks.runners") / "hooks"
_SCRIPT = """\
gskill_in={folder}/in gskill_out={folder}/out
rm -rf "$gskill_out"; mkdir "$gskill_out"; : >"$gskill_in/began"
(
{launch}
)
"""
# Code that prints for ever can grow a report past what gskill should hold in memory.
_CUT_REPORTS = "find {folder}/out -type f -size +131072k -exec sh -c {cut} {{}} \\;\n"
_CUT = shlex.quote('dd if=/dev/null of="$0" bs=1048576 seek=128 2>/dev/null')
# A file's change time cannot be set back, so this also finds a test that was put back afterwards.
_WATCH = """\
xargs -0 sh -c 'find "$@" -prune -cnewer "$0" 2>/dev/null' "$gskill_in/began" \\
  <"$gskill_in/watched" >"$gskill_out/rewritten"
"""


def run_tests(
    sandbox: Sandbox,
    suite: TestSuite,
    only: Iterable[str] | None = None,
    *,
    first: Iterable[str] = (),
    stop: bool = False,
    variables: Mapping[str, str] | None = None,
) -> TestRun:
    """Results for the whole suite, or for exactly the ids in `only`.

    Tests in `first` run before the others. With `stop`, the run may end as soon as those are done
    and some test has not passed.
    """
    plan = TestSelection(None if only is None else tuple(only), tuple(first), stop)
    run = run_plan(sandbox, suite, plan, variables=variables)
    if plan.only is not None:
        run.results = {test: run.results[test] for test in plan.only}
    return run


def run_plan(
    sandbox: Sandbox,
    suite: TestSuite,
    plan: TestSelection,
    *,
    watch: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> TestRun:
    """Carry out `plan`, which may run unlisted tests too. Writing a watched file voids the run."""
    deadline = time.monotonic() + suite.timeout
    run = TestRun()
    for stage in _stages(suite, plan):
        time_left = max(deadline - time.monotonic(), 0.1)
        part = _launch(sandbox, replace(suite, timeout=time_left), stage, watch, variables)
        run = _joined(run, part)
        lost = part.failed if stage.only is None else set(stage.only) - set(part.passed)
        if run.timed_out or (plan.stop and lost):
            break
    for test in plan.only or ():
        run.add(test, TestResult("missing"))
    return run


def _stages(suite: TestSuite, plan: TestSelection) -> list[TestSelection]:
    split = runner_named(suite.runner).batches
    batches = split(suite, plan) if split else []
    return [plan.narrowed(batch) for batch in batches] if len(batches) > 1 else [plan]


def _joined(earlier: TestRun, later: TestRun) -> TestRun:
    results, later.results = later.results, earlier.results
    for test, result in results.items():
        later.add(test, result)
    later.errors |= earlier.errors
    later.reordered |= earlier.started
    later.started |= earlier.started
    later.distrust = earlier.distrust or later.distrust
    later.output = earlier.output + later.output
    return later


def _launch(
    sandbox: Sandbox,
    suite: TestSuite,
    plan: TestSelection,
    watch: Sequence[str],
    variables: Mapping[str, str] | None,
) -> TestRun:
    runner = runner_named(suite.runner)
    launch = runner.launch(suite, plan)
    folder = f"{sandbox.scratch}/test-run"
    script = _SCRIPT.format(folder=shlex.quote(folder), launch=launch.script)
    cut_reports = _CUT_REPORTS.format(folder=shlex.quote(folder), cut=_CUT)
    inputs = {
        **{name: (_HOOKS / name).read_bytes() for name in launch.hooks},
        **{name: text.encode() for name, text in launch.files.items()},
        "watched": "".join(f"./{path}\0" for path in watch).encode(errors="surrogateescape"),
        "run.sh": (script + cut_reports + _WATCH * bool(watch)).encode(),
    }
    sandbox.write({f"test-run/in/{n}": File(data) for n, data in inputs.items()}, sandbox.scratch)
    command = ["sh", f"{folder}/in/run.sh"]
    execution = sandbox.exec(command, timeout=suite.timeout, variables=variables)
    if execution.timed_out:
        sandbox.exec(["sh", "-c", cut_reports], timeout=60)
    reports = {name: file.data for name, file in sandbox.read(f"{folder}/out").files.items()}

    run = runner.parse(reports, plan)
    run.timed_out, run.output = execution.timed_out, execution.output
    if watch and not run.distrust:
        run.distrust = _rewritten(reports.get("rewritten"))
    return _tidied(run, sandbox)


def _tidied(run: TestRun, sandbox: Sandbox) -> TestRun:
    places = (sandbox.workdir, sandbox.scratch)
    run.output = scrub(run.output, *places)
    run.errors = {home: summarize(scrub(text, *places)) for home, text in run.errors.items()}
    for test, result in run.results.items():
        if result.message:
            run.results[test] = replace(result, message=summarize(scrub(result.message, *places)))
    return run


def _rewritten(listing: bytes | None) -> str:
    if listing is None:
        return "The test command did not run to its end."
    names = sorted(listing.decode(errors="replace").splitlines())
    return f"{names[0].removeprefix('./')} was rewritten while the tests ran." if names else ""
