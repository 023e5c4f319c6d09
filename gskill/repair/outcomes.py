"""What one check showed, before a revision and after it."""

import re
from dataclasses import dataclass
from typing import Any

from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.repair.script_checks import ScriptCheck
from gskill.untestable import causes

# These kinds have to pass. The others may name a file that the reader is to supply.
DECISIVE = ("given", "suite")

_UNMATCHED = re.compile(
    r"""has no match for ".*?": ['"](?P<output>.*?)['"](?: It said: (?P<missing>.*))?$"""
)
_TIMED_OUT = "The command did not end within"


@dataclass(frozen=True)
class CheckOutcome:
    """The result of one check on one skill."""

    passed: bool
    evidence: str
    lack: str = ""  # what the sandbox lacked, if that is why it did not pass


def outcome_of_a_failure(
    probe: ScriptCheck, evidence: str, start: Skill, skill: Skill
) -> CheckOutcome:
    """Return the outcome of a check that did not pass on `skill`, a revision of `start`."""
    output = _output_in(evidence)
    name = causes.missing_program(output) or causes.missing_package(output)
    if name and _is_named_in(skill, name) and not _is_named_in(start, name):
        return CheckOutcome(False, evidence)  # the revision brought that need in
    lack = causes.cause_in_output(output) or causes.cause_in_imports(output)
    if not lack and probe.kind not in DECISIVE and probe.script in ("", *skill.files):
        lack = causes.cause_in_files(output)
        if evidence.startswith(_TIMED_OUT):
            lack = "runs until it is stopped, or needs more time"
    return CheckOutcome(False, evidence, lack)


def _output_in(evidence: str) -> str:
    """Return what the command printed, without what the check expected of it."""
    if printed := evidence.partition(" It printed: ")[2]:
        return printed
    # Output that did not match is quoted as a Python string, with any missing name after it.
    quoted = _UNMATCHED.search(evidence)
    if quoted is None:
        return ""
    output = quoted["output"].replace("\\n", "\n")
    return f"{output}\nsh: {quoted['missing']}" if quoted["missing"] else output


def _is_named_in(skill: Skill, name: str) -> bool:
    word = re.compile(rf"\b{re.escape(name)}\b")
    return any(word.search(file.text) for file in skill.files.values())


@dataclass(frozen=True)
class BeforeAndAfter:
    """One check on the original and on a revision."""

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
    def cannot_run(self) -> bool:
        """Tell whether the sandbox lacks what it needs. One that passed on either side can run."""
        last = self.after or self.before
        return bool(last and last.lack) and not self.worked

    @property
    def failed(self) -> bool:
        return self.before is not None and not self.worked and not self._is_excused(self.before)

    @property
    def fails(self) -> bool:
        return self.after is not None and not self.works and not self.cannot_run

    def as_json(self) -> dict[str, Any]:
        last = self.after or self.before
        return {
            "name": self.probe.name,
            "kind": self.probe.kind,
            "before": self._word_for(self.before),
            "after": self._word_for(self.after),
            "cannot_run": self.cannot_run,
            "evidence": clip(last.evidence if last else "", 2500),
            "evidence_before": self.before and clip(self.before.evidence, 2500),
        }

    def _is_excused(self, outcome: CheckOutcome) -> bool:
        return self.cannot_run and bool(outcome.lack)

    def _word_for(self, outcome: CheckOutcome | None) -> str | None:
        if outcome is None or self._is_excused(outcome):
            return None
        return "pass" if outcome.passed else "fail"
