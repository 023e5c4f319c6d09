"""Fast trials for pytest: only the tests that reach the bug, in forks of one warm process."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

from gskill.checks.evidence import scrub, summarize
from gskill.checks.run import run_tests
from gskill.core.tree import File
from gskill.tasks.candidate import BugCandidate, LineSpan
from gskill.tasks.sites import function_at
from gskill.tasks.trials.plain import BugTestResult, CodeUnderTest, judge

_PLUGIN = Path(__file__).with_name("gskill_forks.py")
_SPARE_MEMORY = 200_000_000

# By path and line, a bit for each test.
_Masks = dict[str, dict[int, int]]


class ForkedTestRuns:
    """Knows which tests reach each line, from tracing them in their order and each alone.

    The two traces differ where tests share state, as when the first to need a cache fills it
    for the rest. A bug on such a line gets the whole suite.
    """

    def __init__(self, subject: CodeUnderTest, in_order: Any, alone: Sequence[Any]) -> None:
        self._subject = subject
        self._files = subject.workspace.tree.files
        self._everything = (1 << len(subject.passing)) - 1
        self._imported = {path: set(lines) for path, lines in in_order["imported"].items()}
        self._in_order, self._alone = _masks([in_order]), _masks(alone)
        results = [r for trace in (in_order, *alone) for r in trace["tests"].values()]
        # A child process is not traced, so it may reach any line.
        self._spawning = self._bits(result["id"] for result in results if result["spawned"])
        self._memory = max(result["memory"] for result in results) + _SPARE_MEMORY
        self._patience: dict[str, float] = {}
        for result in sorted(results, key=lambda result: result["seconds"]):
            self._patience[result["id"]] = 1 + 2 * result["seconds"]

    @classmethod
    def traced(
        cls, subject: CodeUnderTest, seconds: float, pool: Executor, shares: int
    ) -> "ForkedTestRuns | None":
        """None if the tests do not finish in a fork, or reach no source file."""
        job = {"seconds": seconds, "memory": 2**62}
        parts = [None, *([share, shares] for share in range(shares))]
        traces = list(pool.map(lambda p: _ask(subject, job | {"share": p}, {}, seconds), parts))
        if not all(traces):
            return None
        in_order, *alone = (answers[0] for answers in traces)
        finished = len(in_order["tests"]) == len(subject.passing) and in_order["lines"]
        return cls(subject, in_order, alone) if finished else None

    def reached_lines(self) -> dict[str, set[int]]:
        """By path, the lines that run in any trace, or on import."""
        traces = (self._imported, self._in_order, self._alone)
        paths = {path for trace in traces for path in trace}
        return {path: {line for trace in traces for line in trace.get(path, ())} for path in paths}

    def tests_for(self, spans: Sequence[LineSpan]) -> int:
        """A bit for each test that a change of these lines can affect; 0 if forks cannot tell."""
        if not spans or any(map(self._runs_on_import, spans)):
            return 0
        masks = [(_union(self._in_order, span), _union(self._alone, span)) for span in spans]
        if any(in_order != alone for in_order, alone in masks):
            return self._everything
        return reduce(or_, (mask for mask, _ in masks), self._spawning)

    def try_all(
        self, candidates: Sequence[BugCandidate], seconds: float
    ) -> list[BugTestResult | None]:
        """None for a candidate that has to be tried plainly after all."""
        files: dict[str, File] = {}
        mutants = []
        for number, candidate in enumerate(candidates):
            names = {path: f"{number}/{path}" for path in candidate.changes}
            files |= {names[path]: file for path, file in candidate.changes.items() if file}
            bits = reversed(bin(self.tests_for(candidate.spans)))
            mutants.append({"files": names, "tests": [n for n, b in enumerate(bits) if b == "1"]})
        job = {"mutants": mutants, "patience": self._patience, "memory": self._memory}
        answers = _ask(self._subject, job, files, seconds * len(candidates))
        answers += [None] * (len(candidates) - len(answers))
        # Tests that fail even without the bug may only be failing because this is a fork.
        return [
            judge(runs, len(self._subject.passing)) if runs and runs[2:] in ([], [{}]) else None
            for runs in answers
        ]

    def _runs_on_import(self, span: LineSpan) -> bool:
        """Then what the function left behind was made by its clean code, before any fork."""
        function = function_at(span.path, self._files[span.path].data, span.first_line)
        lines = range(function.first_line, function.last_line + 1) if function else ()
        return not function or not self._imported.get(span.path, set()).isdisjoint(lines)

    def _bits(self, tests: Iterable[str]) -> int:
        chosen = set(tests)
        return sum(1 << n for n, test in enumerate(self._subject.passing) if test in chosen)


def _union(masks: _Masks, span: LineSpan) -> int:
    of_file = masks.get(span.path, {})
    return reduce(or_, (of_file.get(line, 0) for line in span.lines), 0)


def _masks(traces: Iterable[Any]) -> _Masks:
    masks: _Masks = {}
    for trace in traces:
        for path, lines in trace["lines"].items():
            of_file = masks.setdefault(path, {})
            for line, mask in lines.items():
                of_file[int(line)] = of_file.get(int(line), 0) | int(mask, 16)
    return masks


def _ask(
    subject: CodeUnderTest, job: Mapping[str, Any], files: Mapping[str, File], seconds: float
) -> list[Any]:
    """The plugin's answers, as far as it got. It joins the launch that grading uses."""
    with subject.sandboxes.open(subject.workspace) as sandbox:
        folder = f"{sandbox.scratch}/forks"
        setting = {"workdir": sandbox.workdir, "paths": list(subject.source_files)}
        whole_job = File(json.dumps({**job, **setting, "tests": subject.passing}).encode())
        plugin = File(_PLUGIN.read_bytes())
        sandbox.write({**files, "job.json": whole_job, _PLUGIN.name: plugin}, folder)
        command = (
            f"export GSKILL_FORKS={shlex.quote(folder)}\n"
            'export PYTEST_ADDOPTS="-p gskill_forks $PYTEST_ADDOPTS"\n'
            f'cp "$GSKILL_FORKS/{_PLUGIN.name}" "$gskill_in"\n{subject.suite.command}'
        )
        suite = replace(subject.suite, command=command, timeout=subject.suite.timeout + seconds)
        run_tests(sandbox, suite, subject.passing)
        written = sandbox.read(f"{folder}/out").files.get("answers.jsonl", File(b"")).data
        answers = [json.loads(line) for line in written.split(b"\n")[:-1]]
        for runs in answers if "mutants" in job else ():
            for failures in filter(None, (runs or ())[1:2]):
                for test, message in failures.items():
                    failures[test] = summarize(scrub(message, sandbox.workdir, sandbox.scratch))
    return answers
