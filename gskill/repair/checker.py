"""A skill's checks before and after a revision: what broke, what was fixed, what still fails."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gskill.core.evidence import Evidence
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.engine.attempts import RolloutRunner
from gskill.engine.details import details_of
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import JobScheduler
from gskill.experiment.workspaces import placed
from gskill.repair.revising.package import TEST_FILE
from gskill.repair.script_checks import (
    MOST_DOCUMENTED,
    ScriptCheck,
    documented_probes,
    probe_of,
    start_check,
)
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.commands.mismatches import mismatches
from gskill.scripts.index import index_of

# An example often names a file that the reader is to supply, or needs what no sandbox has.
_LACKS_SOMETHING = re.compile(
    r"no such file|ENOENT|not found|does not exist|No module named|Cannot find (module|package)"
    r"|name resolution|network is unreachable|connection refused|EAI_AGAIN|did not end within",
    re.IGNORECASE,
)
_CRASH = re.compile(r"Traceback \(most recent|\n    at |(Syntax|Indentation)Error|syntax error")
_DECISIVE = ("given", "suite")  # the kinds that have to pass


@dataclass(frozen=True)
class CheckOutcome:
    passed: bool
    evidence: str

    @property
    def lacks_something(self) -> bool:
        """It fails for want of a file, a module or the network, and so says nothing."""
        return not self.passed and bool(_LACKS_SOMETHING.search(self.evidence))


@dataclass(frozen=True)
class BeforeAndAfter:
    probe: ScriptCheck
    before: CheckOutcome | None  # None: it is not one of that side's checks
    after: CheckOutcome | None
    is_new: bool = False  # a command that only the revision documents

    @property
    def worked(self) -> bool:
        return bool(self.before and self.before.passed)

    @property
    def works(self) -> bool:
        return bool(self.after and self.after.passed)

    @property
    def lacks_something(self) -> bool:
        return bool(self.after and self.after.lacks_something)

    def as_json(self) -> dict[str, Any]:
        sides = {"before": self.before, "after": self.after}
        last = self.after or self.before
        return {
            "name": self.probe.name,
            "kind": self.probe.kind,
            **{side: ran and ("pass" if ran.passed else "fail") for side, ran in sides.items()},
            "cannot_run": self.probe.kind in ("documented", "load")
            and all(ran.lacks_something for ran in sides.values() if ran),
            "evidence": clip(last.evidence if last else "", 2500),
            "evidence_before": self.before and clip(self.before.evidence, 2500),
        }


@dataclass(frozen=True)
class CheckedRevision:
    start: Skill
    skill: Skill
    rows: Sequence[BeforeAndAfter] = ()

    @property
    def broken(self) -> list[BeforeAndAfter]:
        """A hint may be wrong, so it cannot turn a revision down."""
        failing = [r for r in self.rows if r.after and not r.works and r.probe.kind != "hint"]
        return [row for row in failing if self._had_to_work(row)]

    @property
    def fixed(self) -> list[BeforeAndAfter]:
        telling = [
            row for row in self._of(*_DECISIVE, "documented") if row.works and not row.worked
        ]
        return [row for row in telling if row.before or any(not r.worked for r in self._was(row))]

    def still_failing(self, request: str) -> list[BeforeAndAfter]:
        """Checks that have to pass, and examples that crash in a script named or changed."""
        index, changed = index_of(self.skill), self.start.changes_to(self.skill).keys()
        crashed = [
            row
            for row in self._of("documented")
            if row.after and not row.works and not row.lacks_something
            if _CRASH.search(row.after.evidence)
            for reached in [index.reach(row.probe.script)]
            if changed & reached or any(posixpath.basename(path) in request for path in reached)
        ]
        return [row for row in self._of(*_DECISIVE) if not row.works] + crashed

    @property
    def exercising(self) -> list[BeforeAndAfter]:
        """The checks that pass, and that may have run what was changed."""
        index = index_of(self.skill)
        changed = self.start.changes_to(self.skill).keys() & index.scripts.keys()
        return [
            row
            for row in self._of(*_DECISIVE, "documented")
            if row.works
            if not (changed and row.probe.script) or changed & index.reach(row.probe.script)
        ]

    @property
    def hints_passed(self) -> int:
        return sum(row.works for row in self._of("hint"))

    @property
    def failures(self) -> tuple[Evidence, ...]:
        """For the model, the surest first."""
        return tuple(
            Evidence(_told(row.probe), 0, row.after.evidence, row.probe.kind)
            for row in self._of(*_DECISIVE, "documented", "hint")
            if row.after and not row.works
            if row.probe.kind in _DECISIVE or not row.lacks_something
        )

    def worth_a_retry(self, request: str) -> list[Evidence]:
        """An example that merely turns down its input, as it did before, is no reason for one."""
        telling = {row.probe.command for row in self.still_failing(request)}
        telling |= {row.probe.command for row in self.rows if row.is_new}
        return [f for f in self.failures if f.verdict != "documented" or f.task in telling]

    def _of(self, *kinds: str) -> list[BeforeAndAfter]:
        return [row for kind in kinds for row in self.rows if row.probe.kind == kind]

    def _had_to_work(self, row: BeforeAndAfter) -> bool:
        if row.before and (row.worked or not row.is_new):
            return row.worked
        return row.probe.kind == "load" or any(old.worked for old in self._was(row))

    def _was(self, row: BeforeAndAfter) -> list[BeforeAndAfter]:
        """The commands that a newly documented one has taken the place of."""
        kept = {probe.command for probe in documented_probes(self.skill)}
        return [
            old
            for old in self._of("documented")
            if old.probe.command not in kept
            if old.probe.script == row.probe.script or old.probe.script not in self.start.files
        ]


@dataclass(frozen=True)
class RevisionChecker:
    """Each check is a rollout, made once for each skill. With no `attempts`, nothing is run."""

    start: Skill
    probes: Sequence[ScriptCheck]
    environment: Environment
    dispatcher: Dispatcher
    attempts: RolloutRunner | None
    request: str = ""

    def of(self, skill: Skill) -> CheckedRevision:
        start = self.start
        if self.attempts is None:
            return CheckedRevision(start, skill)
        rows = [BeforeAndAfter(p, self._run(start, p), self._run(skill, p)) for p in self.probes]
        index, changed = index_of(skill), start.changes_to(skill).keys()
        old = {p.command: p for p in documented_probes(start)[:MOST_DOCUMENTED]}
        unrun = {p.command for p in documented_probes(start)[MOST_DOCUMENTED:]}
        new = {p.command: p for p in documented_probes(skill) if p.command not in unrun}
        for command, probe in (old | new).items():
            is_new = command not in old
            differs = probe.script in start.files and changed & index.reach(probe.script)
            before = self._run(start, probe) if differs or not is_new else None
            # One that worked must go on working, even if the page no longer shows it.
            wanted = command in new or (before and before.passed)
            after = (
                self._run(skill, probe) if wanted and not self._is_given_up(skill, probe) else None
            )
            rows.append(BeforeAndAfter(probe, before, after, is_new))
        for path in index.scripts:
            if changed & index.reach(path) and not TEST_FILE.search(path):
                rows += self._loading(skill, path)
        return CheckedRevision(start, skill, rows)

    def _is_given_up(self, skill: Skill, probe: ScriptCheck) -> bool:
        """It used a flag or a subcommand that is gone, and that the request names."""
        line, start = probe.command.rpartition("\n")[2], self.start
        own = [c for c in documented_commands(start) if c.argv and shlex.join(c.argv) == line]
        if skill == start or not own or mismatches(start, own):
            return False
        return any(
            m.kind != "argument" and m.subject in self.request for m in mismatches(skill, own)
        )

    def _loading(self, skill: Skill, path: str) -> list[BeforeAndAfter]:
        rows = []
        for has_help in (True, False):
            if check := start_check(skill, path, has_help):
                probe = probe_of("load", check, path)
                before = self._run(self.start, probe) if path in self.start.files else None
                rows = [BeforeAndAfter(probe, before, self._run(skill, probe))]
                if not before or before.passed:
                    break
        return rows

    def _run(self, skill: Skill, probe: ScriptCheck) -> CheckOutcome:
        assert self.attempts
        job = self.attempts.make([(skill, placed(probe.task, self.environment))], reuse=True)
        (rollout,) = JobScheduler(self.dispatcher, 1).finish(job)
        if not rollout.details:
            return CheckOutcome(False, "It could not be run.")
        checks = details_of(self.dispatcher.journal.blobs, rollout.details)["record"]["checks"]
        return CheckOutcome(rollout.score == 1, "\n".join(check["evidence"] for check in checks))


def _told(probe: ScriptCheck) -> str:
    fallible = "A guess at a check, which may itself be wrong: " if probe.kind == "hint" else ""
    return fallible + probe.command
