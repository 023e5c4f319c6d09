"""What every runner is: a command builder and a pure parser."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gskill.checks.results import TestRun
from gskill.core.checks import TestSuite

# Linux allows one argument 128 KiB, and a selection may reach the runner as a single one.
MAX_SELECTION_BYTES = 60_000


@dataclass(frozen=True)
class TestSelection:
    only: tuple[str, ...] | None = None
    first: tuple[str, ...] = ()  # run before the others, as far as the runner allows
    stop: bool = False  # once `first` is done, end at the first listed test that does not pass
    guard: bool = False  # add a test that exposes a runner which was tampered with
    discover: bool = False  # also report the tests that a crash kept from starting
    key: str = field(default_factory=lambda: secrets.token_hex(16))

    def narrowed(self, only: tuple[str, ...]) -> "TestSelection":
        """The plan for one launch of several, with a key of its own."""
        return TestSelection(only, (), self.stop, self.guard)

    def in_two(self, unit: Callable[[str], str]) -> list[tuple[str, ...]]:
        """The listed tests that share a unit with one that must run first, and then the rest."""
        units = set(map(unit, self.first))
        head = tuple(test for test in self.only or () if unit(test) in units)
        rest = tuple(test for test in self.only or () if unit(test) not in units)
        return [half for half in (head, rest) if half]


@dataclass(frozen=True)
class TestScript:
    """A shell script that finds `files` in $gskill_in, and leaves its reports in $gskill_out."""

    script: str
    files: Mapping[str, str] = field(default_factory=dict)
    hooks: tuple[str, ...] = ()  # files of hooks/, which it finds beside the others


@dataclass(frozen=True)
class TestRunner:
    launch: Callable[[TestSuite, TestSelection], TestScript]
    parse: Callable[[Mapping[str, bytes], TestSelection], TestRun]
    protected: str  # its tests and their set-up, as in .gitignore and in lower case
    # For a runner that cannot order or select all its tests in one launch: the tests of each.
    batches: Callable[[TestSuite, TestSelection], list[tuple[str, ...]]] | None = None
