"""Test runners with structured, per-test results. Each module here may list some in RUNNERS."""

from importlib import import_module
from pkgutil import iter_modules

from gskill.checks.runners.base import TestRunner
from gskill.core.errors import InputError

RUNNERS: dict[str, TestRunner] = {
    name: runner
    for module in iter_modules(__path__, f"{__name__}.")
    for name, runner in getattr(import_module(module.name), "RUNNERS", {}).items()
}


def runner_named(name: str) -> TestRunner:
    if name not in RUNNERS:
        raise InputError(f"There is no test runner {name!r}. Use one of: {', '.join(RUNNERS)}.")
    return RUNNERS[name]
