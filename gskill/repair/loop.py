"""A repair: revise, validate, run the checks, and try again with what failed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gskill.core.errors import BudgetExhausted
from gskill.core.evidence import ProposalBrief, RejectedEdit
from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.core.text import clip, one_line
from gskill.core.tree import unified_diff
from gskill.engine.candidates import Candidates
from gskill.repair.checker import CheckedRevision, RevisionChecker
from gskill.repair.revising.proposer import Reviser, Revision
from gskill.repair.revising.requirements import Requirement
from gskill.repair.script_checks import ScriptCheck
from gskill.scripts.commands.mismatches import mismatches


@dataclass(frozen=True)
class KeptRevision:
    trial: CheckedRevision
    requirements: Sequence[Requirement]
    refusal: str = ""  # why it lacks some of what the model meant to do

    @property
    def merit(self) -> tuple[int, ...]:
        trial, unmet = self.trial, sum(r.is_unmet for r in self.requirements)
        doubts = sum(r.is_in_doubt for r in self.requirements) + bool(self.refusal)
        return len(trial.fixed), -unmet, -len(mismatches(trial.skill)), -doubts, trial.hints_passed


@dataclass
class RepairLoop:
    start: Skill
    reviser: Reviser
    candidates: Candidates
    trials: RevisionChecker
    baseline: CheckedRevision | None = None
    kept: KeptRevision | None = None
    requirements: Sequence[Requirement] = ()  # as they were last judged
    attempts: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stopped: str = ""  # by the budget
    objection: str = ""  # to the last attempt
    # Each changed part of the kept revision's scripts, with a passing check that runs it, if any.
    # It is None if the run was stopped before that was known.
    runs: dict[str, ScriptCheck | None] | None = None
    _rejected: list[RejectedEdit] = field(default_factory=list)

    def run(self, proposal: Skill | None, retries: int) -> None:
        try:
            self._run(proposal, retries)
            if self.kept:
                self.runs = self.trials.runs_of_the_change(self.kept.trial)
        except BudgetExhausted as error:
            self.stopped = str(error)

    def _run(self, proposal: Skill | None, retries: int) -> None:
        self.baseline = base = self.trials.of(self.start)
        offered = base = self._offered(proposal) or base
        for attempt in range(retries + 1):
            if attempt == retries > 0 and self.kept is None:
                base = self.baseline  # nothing built on the proposal was fit to keep
            brief = ProposalBrief(base.failures, tuple(self._rejected))
            if base is offered and base is not self.baseline:
                revision = self.reviser.follow(base.skill, brief, self.baseline.failures)
            else:
                revision = self.reviser.revise(base.skill, brief)
            self.objection = ""
            trial = self._consider(base, revision)
            if trial and trial.broken and not base.broken:
                # The model's answers are remembered, so this sorts the same fixes one by one.
                revision = self.reviser.revise(base.skill, brief, self._breaks)
                if revision.skill != base.skill:
                    trial = self._consider(base, revision)
            if len(self._rejected) == len(brief.rejected):
                break
            # A revision that fixed nothing is no ground to build on.
            if trial and self.kept and trial is self.kept.trial:
                is_part = revision.refusal and any(r.edited for r in revision.requirements)
                base = trial if is_part or len(trial.fixed) > len(base.fixed) else base
        if offered is not self.baseline and not offered.broken:
            best = self.kept.trial if self.kept else self.baseline
            if len(offered.fixed) > len(best.fixed):
                as_found = [replace(r, edited=False) for r in self.requirements]
                self._keep(
                    KeptRevision(offered, as_found), "The proposal passes more checks as it is."
                )

    def _offered(self, proposal: Skill | None) -> CheckedRevision | None:
        if proposal is None:
            return None
        skill, notes = self.reviser.admit(proposal)
        self.notes += notes
        if skill == self.start:
            return None
        result = self.candidates.admit(skill, [self.start], "proposal")
        if isinstance(result, Rejection):
            self.notes.append(f"The proposal was dropped. {result.detail}")
            return None
        return self.trials.of(skill)

    def _consider(self, base: CheckedRevision, revision: Revision) -> CheckedRevision | None:
        """Whatever calls for another attempt is added to the rejected edits."""
        skill = revision.skill
        self.notes += [note for note in revision.notes if note not in self.notes]
        self.requirements = self._with_earlier_edits(base, revision.requirements)
        refusal = revision.refusal.detail if revision.refusal else ""
        if refusal:
            self._turn_down(self.start, refusal)
        if skill == self.start:
            return None
        result = self.candidates.admit(skill, [self.start], "repair")
        if isinstance(result, Rejection):
            self._turn_down(skill, result.detail)
            return None
        trial = self.trials.of(skill)
        if trial.broken:
            self._turn_down(skill, _what_broke(trial))
            return trial
        candidate = KeptRevision(trial, self.requirements, refusal)
        if self.kept and skill == self.kept.trial.skill:
            self.kept = candidate
        elif self.kept is None or candidate.merit > self.kept.merit:
            self._keep(candidate, "Nothing that worked broke.")
        else:
            self._record(skill, False, "It is no better than the revision that was kept.")
        # With nothing edited, another attempt would only ask the same questions.
        failures = trial.worth_a_retry(self.reviser.request)
        if failures and not refusal and skill != base.skill:
            failure = failures[0]
            why = f"`{one_line(failure.task)}` still fails. {failure.feedback}"
            self._rejected.append(RejectedEdit(self._diff(skill, 0), why))
        return trial

    def _with_earlier_edits(
        self, base: CheckedRevision, requirements: Sequence[Requirement]
    ) -> Sequence[Requirement]:
        """What an earlier attempt repaired is satisfied by now, yet is reported as repaired."""
        kept = self.kept.requirements if self.kept and self.kept.trial.skill == base.skill else ()
        earlier = {(r.text, r.quote): r for r in kept}
        now = {(r.text, r.quote) for r in requirements}

        def carried(new: Requirement) -> Requirement:
            old = earlier.get((new.text, new.quote), new)
            return old if old.edited and not new.is_unmet else replace(new, original=old.original)

        gone = [old for key, old in earlier.items() if old.edited and key not in now]
        return [*gone, *map(carried, requirements)]

    def _breaks(self, skill: Skill) -> str:
        return _what_broke(self.trials.of(skill))

    def _keep(self, kept: KeptRevision, reason: str) -> None:
        for attempt in self.attempts:
            if attempt["kept"]:
                attempt.update(kept=False, reason="A later revision did better.")
        self.kept = kept
        self._record(kept.trial.skill, True, reason)

    def _turn_down(self, skill: Skill, reason: str) -> None:
        self._rejected.append(RejectedEdit(self._diff(skill, 0), reason))
        self.objection = reason
        self._record(skill, False, reason)

    def _record(self, skill: Skill, kept: bool, reason: str) -> None:
        self.attempts.append(
            {"kept": kept, "reason": clip(reason, 2000), "diff": self._diff(skill)}
        )

    def _diff(self, skill: Skill, context: int = 3) -> str:
        return unified_diff(self.start, self.start.changes_to(skill), context)


def _what_broke(trial: CheckedRevision) -> str:
    said = [f"It broke `{r.probe.name}`. {r.after.evidence}" for r in trial.broken if r.after]
    return "\n".join(said[:3])
