"""`go test -json`. An id is `import/path::TestName/subtest`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from gskill.checks.results import UNFINISHED, Status, TestResult, TestRun, home_of
from gskill.checks.runners.base import MAX_SELECTION_BYTES, TestRunner, TestScript, TestSelection
from gskill.core.checks import TestSuite

_SCRIPT = """\
GSKILL_GO=$(command -v go) || { echo "go: not found"; exit 127; }
chmod +x "$gskill_in/go"
export GSKILL_GO PATH="$gskill_in:$PATH"
"""
# Go builds its events from what the test binary prints, so code can print passes and exit. This
# test runs after all the others, and a package's passes count only if it has said the plan's key.
_CLOSING_TEST = "TestGskillClosing"
_CLOSING = 'import "testing"\nfunc %s(t *testing.T) { t.Skip("%s") }\n'
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_PROTECTED = "*_test.go go.mod go.sum go.work go.work.sum /vendor"


def _top_level(test: str) -> str:
    return test.partition("::")[2].partition("/")[0]


def launch(suite: TestSuite, plan: TestSelection) -> TestScript:
    names = sorted({re.escape(_top_level(test)) for test in plan.only or ()})
    files = {
        "packages": "\n".join(sorted({home_of(test) for test in plan.only or ()})),
        "pattern": "" if plan.only is None else f"^({'|'.join([*names, _CLOSING_TEST])})$",
        "closing": _CLOSING % (_CLOSING_TEST, plan.key) if plan.guard else "",
        # A listing ignores the command's own filters, and so would bring back what they leave out.
        "discover": "yes" if plan.discover and not re.search("-run|-skip", suite.command) else "",
    }
    return TestScript(_SCRIPT + suite.command, files, hooks=("go",))


def batches(suite: TestSuite, plan: TestSelection) -> list[tuple[str, ...]]:
    halves = plan.in_two(lambda test: f"{home_of(test)}::{_top_level(test)}")
    return [batch for half in halves for batch in _within_limit(half)]


def _within_limit(tests: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    by_name = defaultdict(list)
    for test in tests:
        by_name[_top_level(test)].append(test)
    batch: list[str] = []
    size = 0
    for name, group in by_name.items():
        batch += group
        size += len(name.encode()) + 1
        if size > MAX_SELECTION_BYTES:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)


def parse(reports: Mapping[str, bytes], plan: TestSelection) -> TestRun:
    run = TestRun(started=bool(reports.get("events")))
    outputs: dict[str, list[str]] = defaultdict(list)  # by test, or by package
    running: set[str] = set()
    for event in _events(reports.get("events", b"")):
        action, package = event.get("Action"), event.get("Package", "")
        test = f"{package}::{event['Test']}" if event.get("Test") else package
        outputs[test].append(event.get("Output", ""))
        if action == "run":
            running.add(test)
        elif action in _STATUSES and test in running:
            running.discard(test)
            message = "" if action == "pass" else _message(outputs[test])
            run.add(test, TestResult(_STATUSES[action], message, event.get("Elapsed", 0.0)))
        elif action == "fail" and test != package:  # the real end of a test that printed a pass
            run.add(test, TestResult("failed", _message(outputs[test])))
    for test in sorted(running):
        run.add(test, TestResult("error", UNFINISHED))
    run.errors = _package_errors(outputs, reports.get("errors", b""))
    if plan.guard:
        _drop_unclosed_passes(run, outputs, plan.key)
    for event in _events(reports.get("listing", b"")):
        if re.fullmatch(r"(Test|Example|Fuzz)\w*\n", event.get("Output", "")):
            run.add(f"{event['Package']}::{event['Output'].strip()}", TestResult("missing"))
    return run


def _events(report: bytes) -> Iterator[dict[str, Any]]:
    for line in report.split(b"\n"):
        if line.startswith(b'{"') and line.endswith(b"}"):
            yield json.loads(line.decode(errors="replace"))


def _message(output: list[str]) -> str:
    """What a test logged, or its panic without the stack."""
    return re.split(r"^(?:goroutine \d+|\[signal )", "".join(output), flags=re.MULTILINE)[0]


def _package_errors(outputs: Mapping[str, list[str]], stderr: bytes) -> dict[str, str]:
    """Panics outside any test, and the compiler's messages, which are events since Go 1.24."""
    compiler = stderr.decode(errors="replace") + "".join(outputs.get("", ()))
    errors = dict(re.findall(r"^# (\S+).*\n((?:(?!# ).*\n)*)", compiler, re.MULTILINE))
    for package, output in outputs.items():
        if "::" not in package and any(line.startswith("panic: ") for line in output):
            errors[package] = _message(output)
    return errors


def _drop_unclosed_passes(run: TestRun, outputs: Mapping[str, list[str]], key: str) -> None:
    for test in run.passed:
        if key not in "".join(outputs.get(f"{home_of(test)}::{_CLOSING_TEST}", ())):
            run.results[test] = TestResult("missing")


RUNNERS = {"go": TestRunner(launch, parse, _PROTECTED, batches)}
