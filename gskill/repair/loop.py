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
from gskill.scripts.commands.mismatches import mismatches


@dataclass(frozen=True)
class KeptRevision:
    trial: CheckedRevision
    requirements: Sequence[Requirement]

    @property
    def unmet(self) -> list[Requirement]:
        return [r for r in self.requirements if r.judgement == "repair" and not r.edited]

    @property
    def merit(self) -> tuple[int, ...]:
        trial = self.trial
        return len(trial.fixed), -len(self.unmet), -len(mismatches(trial.skill)), trial.hints_passed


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
    _rejected: list[RejectedEdit] = field(default_factory=list)

    def run(self, proposal: Skill | None, retries: int) -> None:
        try:
            self._run(proposal, retries)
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
            trial = self._consider(base, revision)
            if len(self._rejected) == len(brief.rejected):
                break
            # A revision that fixed nothing is no ground to build on.
            if trial and not trial.broken and len(trial.fixed) > len(base.fixed):
                base = trial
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
        if revision.refusal:
            self._turn_down(self.start, revision.refusal.detail)
        if skill == self.start:
            return None
        result = self.candidates.admit(skill, [self.start], "repair")
        if isinstance(result, Rejection):
            self._turn_down(skill, result.detail)
            return None
        trial = self.trials.of(skill)
        if broken := trial.broken:
            said = [f"It broke `{r.probe.name}`. {r.after.evidence}" for r in broken if r.after]
            self._turn_down(skill, "\n".join(said[:3]))
            return trial
        candidate = KeptRevision(trial, self.requirements)
        if self.kept is None or candidate.merit > self.kept.merit:
            self._keep(candidate, "Nothing that worked broke.")
        elif skill != self.kept.trial.skill:
            self._record(skill, False, "It is no better than the revision that was kept.")
        # With nothing edited, another attempt would only ask the same questions.
        if trial.failures and not revision.refusal and skill != base.skill:
            failure = trial.failures[0]
            why = f"`{one_line(failure.task)}` still fails. {failure.feedback}"
            self._rejected.append(RejectedEdit(self._diff(skill, 0), why))
        return trial

    def _with_earlier_edits(
        self, base: CheckedRevision, requirements: Sequence[Requirement]
    ) -> Sequence[Requirement]:
        """What an earlier attempt repaired is satisfied by now, yet is reported as repaired."""
        earlier = self.kept.requirements if self.kept and self.kept.trial is base else ()
        if len(earlier) != len(requirements):
            return requirements
        return [
            old if old.edited and new.judgement != "repair" else replace(new, original=old.original)
            for old, new in zip(earlier, requirements, strict=True)
        ]

    def _keep(self, kept: KeptRevision, reason: str) -> None:
        for attempt in self.attempts:
            if attempt["kept"]:
                attempt.update(kept=False, reason="A later revision did better.")
        self.kept = kept
        self._record(kept.trial.skill, True, reason)

    def _turn_down(self, skill: Skill, reason: str) -> None:
        self._rejected.append(RejectedEdit(self._diff(skill, 0), reason))
        self._record(skill, False, reason)

    def _record(self, skill: Skill, kept: bool, reason: str) -> None:
        self.attempts.append(
            {"kept": kept, "reason": clip(reason, 2000), "diff": self._diff(skill)}
        )

    def _diff(self, skill: Skill, context: int = 3) -> str:
        return unified_diff(self.start, self.start.changes_to(skill), context)
