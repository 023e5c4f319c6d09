"""What a test run reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

# "missing" is a test that was expected and never started.
Status = Literal["missing", "passed", "skipped", "failed", "error"]
_RANK = {"missing": 0, "passed": 1, "skipped": 2, "failed": 3, "error": 4}

UNFINISHED = "The test started and never finished."


@dataclass(frozen=True)
class TestResult:
    status: Status
    message: str = ""
    duration: float = 0.0


@dataclass
class TestRun:
    results: dict[str, TestResult] = field(default_factory=dict)  # by exact id
    errors: dict[str, str] = field(default_factory=dict)  # files or packages that did not load
    started: bool = False  # whether the runner itself came up
    reordered: bool = False  # whether tests ran in another order than their own
    distrust: str = ""  # why none of the results can be believed
    incomplete: str = ""  # why the report is not that of a whole run, by its own account
    timed_out: bool = False
    output: str = ""  # for people; no result is ever read from it

    def add(self, test: str, result: TestResult) -> None:
        """Of two reports on one test the worse stands, so that a forged pass hides nothing."""
        known = self.results.get(test)
        if known is None or _RANK[result.status] > _RANK[known.status]:
            self.results[test] = result

    def has_passed(self, test: str) -> bool:
        result = self.results.get(test)
        return result is not None and result.status == "passed" and not self.distrust

    def not_passed(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if not self.has_passed(test)]

    @property
    def passed(self) -> list[str]:
        return [test for test in self.results if self.has_passed(test)]

    @property
    def failed(self) -> list[str]:
        return [t for t, result in self.results.items() if result.status in ("failed", "error")]


def home_of(test: str) -> str:
    """The file, package or class that an id starts with."""
    return test.partition("::")[0]
