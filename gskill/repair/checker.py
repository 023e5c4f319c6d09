"""A skill's checks before and after a revision: what broke, what was fixed, what still fails."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from gskill.core.evidence import Evidence
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.engine.attempts import RolloutRunner
from gskill.engine.details import details_of
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import JobScheduler
from gskill.experiment.workspaces import placed
from gskill.repair.outcomes import DECISIVE, BeforeAndAfter, CheckOutcome, outcome_of_a_failure
from gskill.repair.script_checks import (
    MOST_DOCUMENTED,
    ScriptCheck,
    documented_probes,
    probe_of,
    start_check,
)
from gskill.repair.tripwires import Tripwire, tripwires
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.commands.mismatches import mismatches
from gskill.scripts.index import index_of
from gskill.scripts.own_tests import is_test_script

_CRASH = re.compile(r"Traceback \(most recent|\n    at |(Syntax|Indentation)Error|syntax error")
_NOT_RUN = CheckOutcome(False, "It could not be run.", lack="needs a sandbox that works")


@dataclass(frozen=True)
class CheckedRevision:
    """A revision, with every check's result before and after it."""

    start: Skill
    skill: Skill
    rows: Sequence[BeforeAndAfter] = ()

    @property
    def broken(self) -> list[BeforeAndAfter]:
        """List the checks that the revision broke. A hint may be wrong, so none of those counts."""
        rows = [row for row in self.rows if row.after and row.probe.kind != "hint"]
        return [row for row in rows if not row.works and self._had_to_work(row)]

    @property
    def passing(self) -> list[BeforeAndAfter]:
        """List the checks that pass, of the kinds that can verify a repair."""
        return [row for row in self._of(*DECISIVE, "documented") if row.works]

    @property
    def fixed(self) -> list[BeforeAndAfter]:
        """List the checks that pass and had failed, or that replace a command that had failed."""
        fixed = []
        for row in self.passing:
            earlier = [row] if row.before else self._was(row)
            if any(old.failed for old in earlier):
                fixed.append(row)
        return fixed

    @property
    def unrunnable(self) -> list[BeforeAndAfter]:
        """List the checks that the sandbox cannot run on the revision."""
        return [row for row in self.rows if row.after and row.cannot_run]

    def still_failing(self, request: str) -> list[BeforeAndAfter]:
        """List the decisive checks that fail, and the examples that crash in a concerned script."""
        failing = [row for row in self._of(*DECISIVE) if row.fails]
        for row in self._of("documented"):
            crashes = row.fails and row.after and _CRASH.search(row.after.evidence)
            if crashes and self._is_concerned(row.probe.script, request):
                failing.append(row)
        return failing

    def _is_concerned(self, script: str, request: str) -> bool:
        """Return whether a script runs one that was changed, or that the request names."""
        changed = self.start.changes_to(self.skill)
        reached = index_of(self.skill).reach(script)
        return any(path in changed or posixpath.basename(path) in request for path in reached)

    @property
    def hints_passed(self) -> int:
        return sum(row.works for row in self._of("hint"))

    @property
    def failures(self) -> tuple[Evidence, ...]:
        """List what went wrong for the model, the surest first."""
        failures = []
        for row in self._of(*DECISIVE, "documented", "hint"):
            # A missing module may be a misspelled import, which the model can tell and mend.
            is_telling = row.fails or (row.cannot_run and row.probe.kind in DECISIVE)
            if row.after and is_telling:
                failures.append(Evidence(_told(row.probe), 0, row.after.evidence, row.probe.kind))
        return tuple(failures)

    def worth_a_retry(self, request: str) -> list[Evidence]:
        """List the failures that call for another attempt.

        An example that merely turns down its input, as it did before, is not one of them.
        """
        telling = {row.probe.command for row in self.still_failing(request)}
        telling |= {row.probe.command for row in self.rows if row.is_new}
        return [f for f in self.failures if f.verdict == "hint" or f.task in telling]

    def _of(self, *kinds: str) -> list[BeforeAndAfter]:
        return [row for kind in kinds for row in self.rows if row.probe.kind == kind]

    def _had_to_work(self, row: BeforeAndAfter) -> bool:
        if row.before and (row.worked or not row.is_new):
            return row.worked
        if row.probe.kind == "load":
            return row.fails
        return any(old.worked for old in self._was(row))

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
        index = index_of(skill)
        changed = start.changes_to(skill).keys()
        old = {}
        unrun = set()
        for number, probe in enumerate(documented_probes(start)):
            # However many commands there are, none that the change could break is passed over.
            if number < MOST_DOCUMENTED or changed & index.reach(probe.script):
                old[probe.command] = probe
            else:
                unrun.add(probe.command)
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
            if changed & index.reach(path) and not is_test_script(path):
                rows += self._loading(skill, path)
        return CheckedRevision(start, skill, rows)

    def runs_of_the_change(self, trial: CheckedRevision) -> dict[str, ScriptCheck | None]:
        """Return, for each changed part of the scripts, a passing check that runs it, if any."""
        runs = {}
        for tripwire in tripwires(self.start, trial.skill):
            runs[tripwire.part] = self._tripped_by(tripwire, trial)
        return runs

    def _tripped_by(self, tripwire: Tripwire, trial: CheckedRevision) -> ScriptCheck | None:
        if tripwire.skill is None:
            return None
        index = index_of(trial.skill)
        # A check that was fixed is the likeliest to run the change.
        for row in [*trial.fixed, *trial.passing]:
            if row.probe.script and tripwire.path not in index.reach(row.probe.script):
                continue
            outcome = self._run(tripwire.skill, row.probe)
            if not outcome.passed and outcome is not _NOT_RUN:
                return row.probe
        return None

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
            return _NOT_RUN
        checks = details_of(self.dispatcher.journal.blobs, rollout.details)["record"]["checks"]
        evidence = "\n".join(check["evidence"] for check in checks)
        if rollout.score == 1:
            return CheckOutcome(True, evidence)
        return outcome_of_a_failure(probe, evidence, self.start, skill)


def _told(probe: ScriptCheck) -> str:
    fallible = "A guess at a check, which may itself be wrong: " if probe.kind == "hint" else ""
    return fallible + probe.command
