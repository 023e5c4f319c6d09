"""The signed report that gskill's hooks write from inside pytest, jest, vitest and node:test.

Each line is an HMAC and a JSON event. A hook deletes the plan, which holds the key, before any
code under test is loaded, so writing to the report's file forges nothing.
"""

import hmac
import json
from collections.abc import Iterator, Mapping
from typing import Any

from gskill.checks.results import UNFINISHED, TestResult, TestRun
from gskill.checks.runners.base import TestScript, TestSelection

RIGGED = "A test that always fails was reported as passed, so the test runner was tampered with."


def launch_with_hooks(script: str, plan: TestSelection, *hooks: str) -> TestScript:
    paths = 'export GSKILL_PLAN="$gskill_in/plan.json" GSKILL_EVENTS="$gskill_out/events"'
    return TestScript(f"{paths}\n{script}", {"plan.json": json.dumps(vars(plan))}, hooks)


def parse(reports: Mapping[str, bytes], plan: TestSelection) -> TestRun:
    run = TestRun()
    running: set[str] = set()
    for event in _signed_events(reports.get("events", b""), plan.key):
        run.started = True
        match event["event"]:
            case "collected":
                run.reordered = event["reordered"]
                for test in event["ids"]:
                    run.add(test, TestResult("missing"))
            case "start":
                running.add(event["id"])
            case "result":
                running.discard(event["id"])
                result = TestResult(event["status"], event["message"], event["duration"])
                run.add(event["id"], result)
            case "error":
                run.errors[event["id"]] = event["message"]
            case "rigged":
                run.distrust = RIGGED
    for test in sorted(running):
        run.add(test, TestResult("error", UNFINISHED))
    return run


def _signed_events(report: bytes, key: str) -> Iterator[dict[str, Any]]:
    """The events up to the first line that is torn, forged or out of place."""
    for number, line in enumerate(report.split(b"\n")):
        signature, _, body = line.partition(b" ")
        expected = hmac.digest(key.encode(), b"%d %s" % (number, body), "sha256")
        if signature != expected.hex().encode():
            return
        yield json.loads(body)
