"""A pytest plugin that selects, orders and reports tests. events.py reads what it writes.

It runs in the repository's interpreter, so it keeps to what Python 3.6 and pytest 4 have.
"""

import hmac
import inspect
import json
import os
import unittest
from pathlib import Path, PurePosixPath
from typing import Any

import pytest

# Options that would drop, shuffle or slow tests, or move them to other processes.
OVERRIDES = {
    "cov_fail_under": 0,
    "continue_on_collection_errors": True,
    "dist": "no",
    "distload": False,
    "failedfirst": False,
    "lf": False,
    "looponfail": False,
    "maxfail": 0,
    "newfirst": False,
    "no_cov": True,
    "numprocesses": 0,
    "random_order_bucket": "none",
    "random_order_enabled": False,
    "randomly_reorganize": False,
    "randomly_seed": 0,
    "stepwise": False,
    "usepdb": False,
    # And those that shape a failure's message.
    "color": "no",
    "fulltrace": False,
    "showlocals": False,
    "tbstyle": "short",
}
RANK = ["missing", "passed", "skipped", "failed", "error"]


def override(options: Any) -> None:
    for name, value in OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)


def always_fails() -> None:
    unittest.TestCase().assertEqual(0, 1)


def describe(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])
    text = str(report.longrepr or "")
    return text if len(text) < 8000 else text[:4000] + "\n" + text[-4000:]


class Reporter:
    def __init__(self, plan: Any, events: str) -> None:
        self.plan = plan
        self.only = None if plan["only"] is None else set(plan["only"])
        files = {PurePosixPath(test.partition("::")[0]) for test in self.only or ()}
        self.needed = {str(path) for file in files for path in (file, *file.parents)}
        self.names = "\n".join({test.partition("[")[0] for test in self.only or ()})
        self.events = os.open(events, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.count = 0
        self.canary = None
        self.lost = False
        self.emit(event="hello")

    def emit(self, **event: Any) -> None:
        body = json.dumps(event)
        signed = hmac.new(self.plan["key"].encode(), f"{self.count} {body}".encode(), "sha256")
        os.write(self.events, f"{signed.hexdigest()} {body}\n".encode())
        self.count += 1

    def ignores(self, path: Any, config: Any) -> Any:
        name = os.path.relpath(str(path), str(config.rootdir))
        if self.only is None or name.startswith("..") or name.endswith("__init__.py"):
            return None
        return None if name in self.needed else True

    if int(pytest.__version__.split(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: Any, config: Any) -> Any:
            return self.ignores(collection_path, config)

    else:

        def pytest_ignore_collect(self, path: Any, config: Any) -> Any:  # type: ignore[misc]
            return self.ignores(path, config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: Any) -> Any:
        """A test that is left out may have thousands of cases, which are slow to collect."""
        is_test = inspect.isfunction(obj) and collector.funcnamefilter(name)
        if self.only is not None and is_test and hasattr(obj, "pytestmark"):
            return None if name in self.names else []
        return None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Any:
        override(early_config.known_args_namespace)
        outcome = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            self.emit(event="error", id="conftest.py", message=str(error))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        override(config.option)
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.emit(event="error", id=report.nodeid, message=describe(report))
        if report.skipped and self.only is None:  # a whole file, as for an optional import
            self.emit(event="result", id=report.nodeid, status="skipped", message="", duration=0)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, session: Any, items: Any) -> Any:
        yield
        chosen = [item for item in items if self.only is None or item.nodeid in self.only]
        places = {test: place for place, test in enumerate(self.plan["first"])}
        items[:] = sorted(chosen, key=lambda item: places.get(item.nodeid, len(places)))
        ids = [item.nodeid for item in items]
        self.emit(event="collected", ids=ids, reordered=items != chosen)
        self.session = session
        self.waiting = set(places).intersection(ids)
        self.lost = len(self.waiting) < len(places)
        if self.plan["guard"]:
            self.add_canary(items)

    def add_canary(self, items: Any) -> None:
        functions = [item for item in items if isinstance(item, pytest.Function)]
        module = functions and functions[-1].getparent(pytest.Module)
        if module:
            make: Any = getattr(pytest.Function, "from_parent", pytest.Function)
            item = make(parent=module, name=f"test_{os.urandom(4).hex()}", callobj=always_fails)
            self.canary = item.nodeid
            items.append(item)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.status, self.message, self.duration = "missing", "", 0.0
        if nodeid != self.canary:
            self.emit(event="start", id=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test is as bad as the worst of its setup, call, subtests and teardown."""
        status = report.outcome
        if not hasattr(report, "context"):  # a subtest's time is part of its test's
            self.duration += report.duration
        if report.when != "call":
            status = {"passed": "missing", "failed": "error"}.get(status, status)
        if status in RANK and RANK.index(status) > RANK.index(self.status):
            self.status, self.message = status, describe(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid == self.canary:
            if self.status == "passed":
                self.emit(event="rigged")
            return
        result = {"status": self.status, "message": self.message, "duration": self.duration}
        self.emit(event="result", id=nodeid, **result)
        self.waiting.discard(nodeid)
        self.lost = self.lost or self.status != "passed"
        if self.plan["stop"] and self.lost and not self.waiting:
            self.session.shouldfail = "the verdict is settled"


def pytest_plugin_registered(plugin: Any, manager: Any) -> None:
    """The earliest hook: the plan is gone before a conftest or another plugin is loaded."""
    if "GSKILL_PLAN" not in os.environ:
        return
    path = Path(os.environ.pop("GSKILL_PLAN"))
    plan = json.loads(path.read_text())
    path.unlink()
    # A pytest that the tests themselves start must not load this plugin.
    options = os.environ.get("PYTEST_ADDOPTS", "")
    os.environ["PYTEST_ADDOPTS"] = options.replace("-p gskill_pytest ", "")
    manager.register(Reporter(plan, os.environ.pop("GSKILL_EVENTS")))
