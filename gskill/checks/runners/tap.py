"""Any command that prints TAP. An id is `tap::test > subtest`, with ` #2` on a repeated one."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from textwrap import dedent

from gskill.checks.results import UNFINISHED, Status, TestResult, TestRun
from gskill.checks.runners.base import TestRunner, TestScript, TestSelection
from gskill.core.checks import TestSuite

_SCRIPT = """\
export NO_COLOR=1
(
{command}
) >"$gskill_out/tap"
case $? in 126 | 127) ;; *) : >"$gskill_out/started" ;; esac
tail -n 20 "$gskill_out/tap"
"""
_POINT = re.compile(r"([ \t]*)(not )?ok(?:[ \t]+|$)(\d+\b)?[ \t]*(?:- |-$)?(.*)")
# Many producers leave a `#` in a title unescaped, so only these end the title.
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:skip|todo\b).*", re.IGNORECASE)
_DURATION = re.compile(r"(?:^|\s)#\s*(?:time=\S+|(?:in )?[\d.]+ ?(?:m?s|sec))\s*$")
_ANY_COMMENT = re.compile(r"(?:^|\s)#.*")
_HEADING = re.compile(r"# (?!Subtest\b)(.*)")
_PLAN = re.compile(r"([ \t]*)1\.\.(\d{1,9})\s*(?:#.*)?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# `prove -v` names each file before its TAP, and says `ok` of the whole file afterwards.
_PROVE_FILE = re.compile(r"(?:\[[\d:]+\] )?\S+ \.{2,}")
_PROVE_VERDICT = re.compile(r"ok(?: +\d+ ms .*)?")
_PROTECTED = "*.t /t/ *.bats ava.config.* .taprc .proverc"


@dataclass
class _Point:
    name: str
    status: Status
    depth: int = 0
    heading: tuple[int, str] = (0, "")  # the comment above it, with its line
    notes: list[str] = field(default_factory=list)


@dataclass
class _Level:
    """The count of one level of tests. Several programs in a row may each add a plan."""

    planned: int | None = None
    reported: int = 0

    @property
    def mismatch(self) -> str:
        if self.planned in (None, self.reported):
            return ""
        return f"The plan is for {self.planned} tests, but {self.reported} were reported."


class _Stream:
    """The test points of a stream, and what kept it from being whole."""

    def __init__(self, lines: list[str], comment: re.Pattern[str]) -> None:
        self.points: list[_Point] = []
        self.has_plan = False
        self._bailed = ""
        self._comment = comment
        self._levels: dict[int, _Level] = defaultdict(_Level)
        self._heading = (0, "")
        self._block: str | None = None  # the indentation of the YAML that is being read
        self._is_from_prove = False
        for number, line in enumerate(lines):
            if not (self._bailed or self._read_yaml(line)):
                self._read(number, line)

    @property
    def fault(self) -> str:
        mismatches = [level.mismatch for _, level in sorted(self._levels.items())]
        return self._bailed or next(filter(None, mismatches), "")

    def _read_yaml(self, line: str) -> bool:
        """Take the line if it belongs to a block of YAML, which may quote anything."""
        if self._block is None:
            if self.points and line.strip() == "---" and line != "---":
                self._block = line.removesuffix("---")
            return self._block is not None
        if line == f"{self._block}...":
            self._block = None
        else:
            self.points[-1].notes.append(line)
        return True

    def _read(self, number: int, line: str) -> None:
        if _PROVE_FILE.fullmatch(line):
            self._is_from_prove = True
        elif self._is_from_prove and _PROVE_VERDICT.fullmatch(line):
            return
        elif found := _POINT.fullmatch(line):
            self._add_point(*found.groups(""))
        elif plan := _PLAN.fullmatch(line):
            level = self._levels[len(plan[1])]
            level.planned = (level.planned or 0) + int(plan[2])
            self.has_plan = self.has_plan or not plan[1]
        elif line.lstrip().lower().startswith("bail out!"):
            self._bailed = line.strip()
        elif remark := _HEADING.fullmatch(line):
            self._heading = (number, remark[1].strip())
            if self.points and self.points[-1].status == "failed":
                self.points[-1].notes.append(remark[1])

    def _add_point(self, indent: str, failed: str, count: str, title: str) -> None:
        status: Status = "failed" if failed else "passed"
        if _DIRECTIVE.search(title):
            status = "skipped"
        title = self._comment.sub("", _DIRECTIVE.sub("", title))
        name = re.sub(r"\\([\\#])", r"\1", title).strip() or count
        point = _Point(name, status, len(indent), self._heading)
        for depth in [depth for depth in self._levels if depth > point.depth]:
            mismatch = self._levels.pop(depth).mismatch
            if mismatch and point.status == "passed":
                point.status = "error"
                point.notes.append(mismatch)
        self._levels[point.depth].reported += 1
        self.points.append(point)


def launch(suite: TestSuite, plan: TestSelection) -> TestScript:
    return TestScript(_SCRIPT.format(command=suite.command))


def parse(reports: Mapping[str, bytes], plan: TestSelection) -> TestRun:
    text = _COLOUR.sub("", reports.get("tap", b"").decode("utf-8-sig", errors="replace"))
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", text)]
    run = _results(lines, _DURATION)
    run.started = run.started or "started" in reports
    # A stored task may know a test by its title up to the first `#`.
    if unknown := set(plan.only or ()) - run.results.keys():
        for test, result in _results(lines, _ANY_COMMENT).results.items():
            if test in unknown:
                run.add(test, result)
    return run


def _results(lines: list[str], comment: re.Pattern[str]) -> TestRun:
    """Read a stream. `comment` matches the end of a title that is no part of the test's id."""
    stream = _Stream(lines, comment)
    points = _with_parents(stream.points)
    if _has_headings(lines):
        points = _by_heading(points, finished=stream.has_plan)
    run = TestRun(started=bool(points), incomplete=stream.fault)
    if run.incomplete:
        run.errors["tap"] = run.incomplete
    copies: Counter[str] = Counter()
    for point in points:
        copies[point.name] += 1
        test = f"tap::{point.name}"
        if copies[point.name] > 1:
            test += f" #{copies[point.name]}"
        message = "" if point.status == "passed" else dedent("\n".join(point.notes))
        run.add(test, TestResult(point.status, message))
    return run


def _with_parents(points: list[_Point]) -> list[_Point]:
    """A test is reported after its subtests, which stand further in."""
    parents: list[_Point] = []
    for point in reversed(points):
        while parents and parents[-1].depth >= point.depth:
            parents.pop()
        if parents:
            point.name = f"{parents[-1].name} > {point.name}"
        parents.append(point)
    return points


def _has_headings(lines: list[str]) -> bool:
    """As from tape, where a comment names each test, and the points are its assertions."""
    telling = (x for x in lines if _HEADING.match(x) or _POINT.fullmatch(x) or _PLAN.fullmatch(x))
    dashed = any(re.match(r"(not )?ok \d+ - ", line) for line in lines)
    return bool(_HEADING.match(next(telling, ""))) and not dashed


def _by_heading(points: list[_Point], finished: bool) -> list[_Point]:
    """How many assertions run can depend on the code, so only whole tests keep their names."""
    tests: dict[tuple[int, str], _Point] = {}
    for point in points:
        test = tests.setdefault(point.heading, _Point(point.heading[1], "skipped"))
        if point.status != "skipped" and test.status != "failed":
            test.status, test.notes = point.status, [point.name, dedent("\n".join(point.notes))]
    for test in [*tests.values()][-1:]:
        if not finished and test.status != "failed":
            test.status, test.notes = "error", [UNFINISHED]
    return list(tests.values())


RUNNERS = {"tap": TestRunner(launch, parse, _PROTECTED)}
