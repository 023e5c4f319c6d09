"""Test runners with structured, per-test results."""

from gskill.checks.runners.base import TestRunner
from gskill.checks.runners.go import GO
from gskill.checks.runners.javascript import JEST, NODE, VITEST
from gskill.checks.runners.junit import JUNIT
from gskill.checks.runners.python import PYTEST
from gskill.core.errors import InputError

_RUNNERS = {
    "pytest": PYTEST,
    "go": GO,
    "node": NODE,
    "jest": JEST,
    "vitest": VITEST,
    "junit": JUNIT,
}


def runner_named(name: str) -> TestRunner:
    if name not in _RUNNERS:
        raise InputError(f"There is no test runner {name!r}. Use one of: {', '.join(_RUNNERS)}.")
    return _RUNNERS[name]
