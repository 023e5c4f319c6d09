"""Finds out whether the reference fix still passes, so that a broken task is blamed on nobody.

A task pins its files and its environment, but not the date, the machine or a folder that is
mounted. The reference is run only after an attempt has failed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from gskill.checks.evidence import explain
from gskill.checks.memory import Memory
from gskill.checks.protect import allowed_changes
from gskill.checks.results import TestRun
from gskill.checks.runners.base import TestSelection
from gskill.checks.trial import PatchTrial
from gskill.core.checks import CheckResult
from gskill.core.digest import digest_json
from gskill.core.sandbox import Sandboxes
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.core.tree import Changes

REFERENCE_FAILED = "reference_failed"  # the verdict of a patch that is given no score
CURE = (
    "Mend what the test depends on, or leave it out of `repository.test` and make the tasks anew. "
    "`gskill tasks check --drop` removes such tasks."
)

_CALENDAR_WORD = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|mon(?:day)?|tue(?:sday)?"
    r"|wed(?:nesday)?|thu(?:rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?)(?![a-z])"
)
_HAS_A_DATE = re.compile(rf"\d{{4}}|\d[-/.]\d|{_CALENDAR_WORD}", re.IGNORECASE)
_PART_OF_A_DATE = re.compile(rf"\d+|{_CALENDAR_WORD}", re.IGNORECASE)


@dataclass(frozen=True)
class Sighting:
    """What the listed tests did with the reference fix."""

    problem: str = ""  # why it does not pass
    renamed: Mapping[str, str] = field(default_factory=dict)  # today's ids of dated tests
    incomplete: bool = False  # whether its own report breaks off, as after `Bail out!`
    # The evidence of failures that the reference was seen not to share.
    blamed: set[str] = field(default_factory=set, compare=False)

    def applied_to(self, trial: PatchTrial) -> PatchTrial:
        """Return the trial with today's test ids."""
        if not self.renamed:
            return trial
        check = replace(
            trial.check,
            fail_to_pass=self._todays_ids(trial.check.fail_to_pass),
            pass_to_pass=self._todays_ids(trial.check.pass_to_pass),
        )
        return replace(trial, check=check)

    def _todays_ids(self, tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.renamed.get(test, test) for test in tests)


_sightings: Memory[Sighting] = Memory()
_passes_unpatched: Memory[bool] = Memory()


def unscored(problem: str) -> CheckResult:
    cause = problem.rstrip(".")
    evidence = f"The reference fix no longer passes, so the task has no score: {cause}."
    return CheckResult("ungraded", REFERENCE_FAILED, evidence)


@dataclass(frozen=True)
class Reference:
    """A task's reference fix, and what is remembered of it."""

    trial: PatchTrial
    fix: Changes

    @cached_property
    def changes(self) -> Changes:
        """The part of the fix that is graded."""
        return allowed_changes(self.trial.workspace, self.trial.check, self.fix, self.fix)

    @cached_property
    def key(self) -> str:
        """What a sighting depends on. Bugs that were put into one tree have the same key."""
        trial = self.trial
        return digest_json(
            [
                trial.tree.changed(self.changes).digest,
                asdict(trial.workspace.environment),
                asdict(trial.check.suite),
                sorted(trial.tests),
                trial.sandboxes.name,
            ]
        )

    def remembered(self) -> Sighting:
        """Return the last sighting, or a blank one if there is no recent one."""
        return self._for_this_bug(_sightings.recall(self.key) or Sighting())

    def after_failure(self, failing: Sequence[str] = (), evidence: str = "") -> Sighting:
        """Return how the reference does, now that an attempt has not passed the tests `failing`.

        A remembered pass may be older than whatever broke the task. So the first time that a
        failure is seen, the reference runs those tests again.
        """
        with _sightings.lock(self.key):
            seen = _sightings.recall(self.key)
            if seen is None or self._is_outdated(seen, failing, evidence):
                seen = _sightings.renew(self.key, self._look)
            seen.blamed.add(evidence)
        return self._for_this_bug(seen)

    def _is_outdated(self, seen: Sighting, failing: Sequence[str], evidence: str) -> bool:
        if seen.problem or not failing or evidence in seen.blamed:
            return False
        run = self.trial.run(self.changes, TestSelection(tuple(failing)))
        return bool(run.not_passed(failing)) or bool(run.incomplete) != seen.incomplete

    def _look(self) -> Sighting:
        tests = self.trial.tests
        first = self.trial.run(self.changes, TestSelection(tests))
        if not first.not_passed(tests):
            return Sighting(incomplete=bool(first.incomplete))
        # The second run rules out a flake. To find new ids, it must not select by the old ones.
        vanished = [test for test in tests if _is_dated_and_missing(test, first)]
        second = self.trial.run(self.changes, TestSelection(None if vanished else tests))
        renamed = _successors(tests, second)
        failing = [
            test for test in second.not_passed(first.not_passed(tests)) if test not in renamed
        ]
        if failing:
            return Sighting(problem=one_line(explain(first, failing), 400))
        return Sighting(renamed=renamed, incomplete=bool(second.incomplete))

    def _for_this_bug(self, seen: Sighting) -> Sighting:
        """A FAIL_TO_PASS test with another date may no longer show the bug."""
        trial = self.trial
        if seen.renamed.keys().isdisjoint(trial.check.fail_to_pass):
            return seen
        today = seen.applied_to(trial)
        key = digest_json([self.key, trial.tree.digest, list(today.check.fail_to_pass)])
        if _passes_unpatched.recall_or(key, lambda: today.mends_the_bug({})):
            test = one_line(today.check.fail_to_pass[0])
            return Sighting(problem=f"its test is now {test}, which passes with the bug too.")
        return seen


def reference_of(task: Task, sandboxes: Sandboxes) -> Reference | None:
    """Return the task's reference, if it is graded by tests and has one."""
    if not (task.tests and task.fix):
        return None
    return Reference(PatchTrial(task.workspace, task.tests, sandboxes), task.fix)


def _is_dated_and_missing(test: str, run: TestRun) -> bool:
    result = run.results.get(test)
    is_missing = result is None or result.status == "missing"
    return is_missing and bool(_HAS_A_DATE.search(test))


def _successors(listed: Sequence[str], run: TestRun) -> dict[str, str]:
    """Pair each dated test that is gone with a new one whose id differs only in the date."""
    gone = _without_dates(test for test in listed if _is_dated_and_missing(test, run))
    known = set(listed)
    new = _without_dates(test for test in run.passed if test not in known)
    renamed: dict[str, str] = {}
    for shape, tests in gone.items():
        if len(tests) == len(new[shape]):
            renamed.update(zip(tests, new[shape], strict=True))
    return renamed


def _without_dates(tests: Iterable[str]) -> defaultdict[str, list[str]]:
    """Group ids by what is left of them once their dates are taken out."""
    groups = defaultdict(list)
    for test in sorted(tests):
        groups[_PART_OF_A_DATE.sub("0", test)].append(test)
    return groups
