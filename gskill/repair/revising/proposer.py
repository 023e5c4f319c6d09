"""Make one revision of a skill: judge the requirements, repair the scripts, then the pages."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gskill.core.evidence import Evidence, Goal, ProposalBrief
from gskill.core.model import Meter, Model
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.proposal import Proposal, Reason, Rejection
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.repair.revising import second_stage, syntax
from gskill.repair.revising.alignment import PageAligner
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.confirming import confirmed
from gskill.repair.revising.fixes import Breaks, with_fixes
from gskill.repair.revising.judging import judge
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.page_edits import new_mismatches
from gskill.repair.revising.requirements import (
    CHECK,
    HINT,
    REQUEST,
    Requirement,
    discover,
    stated_in,
)
from gskill.repair.revising.rewriting import rewrite
from gskill.scripts.commands.mismatches import mismatches
from gskill.scripts.index import ScriptNode
from gskill.skills.edits import format_edits, proposal_between
from gskill.skills.validate import EditPolicy

_SYNTAX_ERROR = re.compile(r"(Syntax|Indentation|Tab)Error|syntax error|unexpected EOF")


@dataclass(frozen=True)
class Revision:
    """The outcome of one attempt at a repair."""

    skill: Skill
    requirements: Sequence[Requirement] = ()
    refusal: Rejection | None = None  # why it lacks some of what the model meant to do
    notes: Sequence[str] = ()


@dataclass
class Reviser:
    """Makes revisions of one skill under one request. It discovers the requirements once."""

    asker: RepairQuestions
    original: RepairableSkill
    request: str
    # They are keyed by the scripts that did not parse, since mending one brings more code to light.
    _requirements: dict[tuple[str, ...], list[Requirement]] = field(default_factory=dict)

    def revise(self, skill: Skill, brief: ProposalBrief, breaks: Breaks | None = None) -> Revision:
        """Return a revision of `skill`, with which `brief.evidence` fails.

        Each fix that `breaks` finds fault with is left out.
        """
        package = self.original.after(skill)
        refusals = []
        on_syntax = []
        for path in syntax.to_mend(package, brief.evidence):
            try:
                skill = syntax.mended(self.asker, skill, path, self.request, brief)
            except Rejection as rejection:
                refusals.append(rejection)
            on_syntax.append(_syntax_requirement(path, package, skill))
        if on_syntax and skill == package.skill and not package.nodes:
            return Revision(skill, on_syntax, _as_one(refusals))  # there is no code to judge
        if skill != package.skill:
            package = package.after(skill)
            brief = _without_syntax_errors(brief)
        judged = [*on_syntax, *self._judged(package, brief.evidence)]
        return self._repair(package, judged, brief, breaks, refusals)

    def follow(
        self, proposal: Skill, brief: ProposalBrief, failed_before: Sequence[Evidence]
    ) -> Revision:
        """Finish another tool's revision, once `admit` has been through it."""
        original = self.original
        if syntax.to_mend(original, failed_before):
            return self.revise(proposal, brief)  # the original has no code to compare with
        before = []
        for requirement in self._judged(original, failed_before):
            before.append(replace(requirement, original=requirement.judgement))
        if _scripts_need_nothing(before, failed_before):
            alone = self._repair(original, before, replace(brief, evidence=()))
            pages_need_nothing = alone.skill == original.skill and not mismatches(original.skill)
            if pages_need_nothing:
                return replace(alone, notes=["The proposal was dropped: nothing needed it."])
        package = original.after(proposal)
        judged = [self._judge(package, requirement, brief.evidence) for requirement in before]
        skill, judged = self._without_regressions(package, judged)
        return self._repair(original.after(skill), judged, brief)

    def admit(self, proposal: Skill) -> tuple[Skill, list[str]]:
        """Return what may be kept of another tool's revision, and notes on the rest."""
        return second_stage.admitted(self.original, proposal, self.request)

    def _without_regressions(
        self, proposal: RepairableSkill, judged: list[Requirement]
    ) -> tuple[Skill, list[Requirement]]:
        """Put back the original's code wherever the proposal broke a requirement that was met."""
        regressed = []
        for requirement in judged:
            is_lost = requirement.judgement == "repair" or not proposal.node(requirement.node)
            if is_lost and requirement.original == "satisfied":
                regressed.append(requirement)
        skill = second_stage.restored(self.original, proposal, regressed)
        if skill == proposal.skill:
            return skill, judged
        undone = _differing(self.original.after(skill).nodes, proposal)
        reason = "The proposal broke it, so the original's code was put back."
        updated = []
        for requirement in judged:
            if requirement in regressed and requirement.node in undone:
                updated.append(replace(requirement, judgement="satisfied", reason=reason))
            else:
                updated.append(requirement)
        return skill, updated

    def _judged(self, package: RepairableSkill, failures: Sequence[Evidence]) -> list[Requirement]:
        failures = _of_the_scripts(package.skill, self.request, failures)
        unparsed = tuple(package.unparsed)
        if unparsed not in self._requirements:
            self._requirements[unparsed] = discover(self.asker, package, self.request, failures)
        return [self._judge(package, each, failures) for each in self._requirements[unparsed]]

    def _judge(
        self, package: RepairableSkill, requirement: Requirement, failures: Sequence[Evidence] = ()
    ) -> Requirement:
        return judge(self.asker, package, self.request, requirement, failures)

    def _repair(
        self,
        package: RepairableSkill,
        judged: list[Requirement],
        brief: ProposalBrief,
        breaks: Breaks | None = None,
        refused: Sequence[Rejection] = (),
    ) -> Revision:
        """Rewrite the code of the unmet requirements, and then edit the pages."""
        refusals = list(refused)
        revised, judged = self._with_new_code(package, judged, brief, breaks, refusals)
        unmet = [requirement for requirement in judged if requirement.is_unmet]
        concerned = _concerned(revised, judged)
        aligner = PageAligner(self.asker, revised, self.request, unmet, brief, breaks, concerned)
        skill = aligner.align()
        if revised is not package and (new := new_mismatches(package.skill, skill)):
            # The new code refuses a documented command, and the pages did not follow it.
            detail = " ".join([new[0].message, *aligner.refused])
            judged = [replace(each, edited=False) if each.node else each for each in judged]
            return Revision(package.skill, judged, Rejection(Reason.COMMAND_MISMATCH, detail))
        if not package.owners_request:
            return Revision(skill, judged, _as_one(refusals), aligner.refused)
        refusals += [Rejection(Reason.EDIT_DOES_NOT_APPLY, why) for why in aligner.refused]
        if skill != revised.skill and not aligner.refused:
            judged = [_met_by_the_pages(requirement) for requirement in judged]
        final = confirmed(self.asker, self.original.skill, package.after(skill), judged)
        refusals += self._newly_unmet(judged, final, is_changed=skill != package.skill)
        return Revision(skill, final, _as_one(refusals), aligner.unasked)

    def _with_new_code(
        self,
        package: RepairableSkill,
        judged: list[Requirement],
        brief: ProposalBrief,
        breaks: Breaks | None,
        refusals: list[Rejection],
    ) -> tuple[RepairableSkill, list[Requirement]]:
        """Return the skill with its fixes, and the requirements with those marked as edited.

        Why a fix was left out is added to `refusals`.
        """
        targets: dict[ScriptNode, list[Requirement]] = {}
        for requirement in judged:
            if requirement.is_unmet and (node := package.node(requirement.node)):
                targets.setdefault(node, []).append(requirement)
        if not targets:
            return package, judged
        preserve = [requirement for requirement in judged if requirement.judgement == "satisfied"]
        code = rewrite(self.asker, package, self.request, targets, preserve, brief)
        checked = partial(self._checked, package, preserve=preserve)
        revised = with_fixes(package, code, checked, breaks)
        refusals += code.refusals
        edited = _differing(targets, revised)
        is_whole = len(edited) == len(targets) and not refusals
        if not is_whole and not package.owners_request:
            return package, judged  # a search takes all of a repair, or none
        marked = []
        for requirement in judged:
            if requirement.is_unmet and requirement.node in edited:
                marked.append(replace(requirement, edited=True))
            else:
                marked.append(requirement)
        return revised, marked

    def _newly_unmet(
        self, judged: Sequence[Requirement], final: Sequence[Requirement], is_changed: bool
    ) -> list[Rejection]:
        """Return a refusal for each requirement that the last look found unmet after all."""
        refusals = []
        for was, now in zip(judged, final, strict=True):
            has_moved = now.node != was.node
            if has_moved:
                self._bind(now)
            # A target that the model left alone is not asked for again. What it missed is.
            is_news = is_changed or has_moved or not now.node
            if now.is_unmet and not was.is_unmet and is_news:
                detail = f"This is still not so: {now.text} {now.reason}"
                refusals.append(Rejection(Reason.NO_CHANGE, detail))
        return refusals

    def _bind(self, moved: Requirement) -> None:
        """Bind a requirement to the node where its fault was found, for the next attempt."""
        for requirements in self._requirements.values():
            for position, requirement in enumerate(requirements):
                if requirement.text == moved.text:
                    requirements[position] = replace(requirement, node=moved.node)

    def _checked(
        self, package: RepairableSkill, skill: Skill, preserve: Sequence[Requirement]
    ) -> RepairableSkill:
        """Return the revision, or raise a Rejection if it breaks a requirement that was met."""
        if skill == package.skill:
            raise Rejection(Reason.NO_CHANGE, "The code is the same as before. Change it.")
        revised = package.after(skill)
        for constraint in preserve:
            node = package.node(constraint.node)
            if node is None:
                continue
            involved = [node, *package.index.helpers(node)]
            editable = [each for each in involved if each in package.nodes]
            if not _differing(editable, revised):
                continue
            again = self._judge(revised, constraint)
            if again.judgement == "repair":
                detail = f"The new code breaks this: {constraint.text} {again.reason}"
                raise Rejection(Reason.SCRIPT_SCOPE, detail)
        return revised


@dataclass(frozen=True)
class RepairOptions:
    """How a repair is made. The first two are changed only to measure what their defaults add."""

    reviser: type[Reviser] = Reviser
    call_context: bool = True
    verifier: bool = False
    retries: int = 2
    seed: int = 0
    temperature: float | None = None


@dataclass(frozen=True)
class RepairProposer:
    """Proposes a repair to a search, and makes the Reviser for `gskill repair`."""

    model: Model
    request: str
    policy: EditPolicy
    size: ModelSize = LARGE
    method: RepairOptions = RepairOptions()
    goals: tuple[Goal, ...] = ("improve",)

    def reviser(self, skill: Skill, meter: Meter, seed: int, for_owner: bool = False) -> Reviser:
        """Return a reviser. `for_owner` means that the skill's owner asks, and reads the diff."""
        asker = RepairQuestions(self.model, meter, self.size, seed, self.method.temperature)
        request = self.request
        if len(request) > asker.room:
            request = "\n".join(stated_in(request))
        asked = self.request if for_owner else ""
        original = RepairableSkill(skill, self.policy, self.method.call_context, asked)
        return self.method.reviser(asker, original, clip(request, asker.room))

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        """Return a repair as the text of edits, which is how a search takes any proposal."""
        revision = self.reviser(skill, meter, brief.seed).revise(skill, brief)
        repaired = " ".join(each.text for each in revision.requirements if each.edited)
        edits = proposal_between(skill, revision.skill).edits
        return format_edits(Proposal(edits, str(revision.refusal or repaired)))


def _syntax_requirement(path: str, before: RepairableSkill, after: Skill) -> Requirement:
    text = f"{path} has no syntax error."
    return Requirement(
        text,
        source=CHECK,
        quote=text,
        judgement="repair",
        reason=f"It {before.index.unread[path]}.",
        edited=after.files[path] != before.skill.files[path],
    )


def _without_syntax_errors(brief: ProposalBrief) -> ProposalBrief:
    others = [failure for failure in brief.evidence if not _SYNTAX_ERROR.search(failure.feedback)]
    return replace(brief, evidence=tuple(others))


def _scripts_need_nothing(judged: Sequence[Requirement], failures: Sequence[Evidence]) -> bool:
    if any(failure.verdict != HINT for failure in failures):
        return False
    judgements = {requirement.judgement for requirement in judged if requirement.node}
    return judgements == {"satisfied"}


def _of_the_scripts(skill: Skill, request: str, failures: Sequence[Evidence]) -> list[Evidence]:
    """Return the evidence against the scripts.

    A documented command that a script refuses counts against the script only if the request takes
    the page's side. Otherwise it is the page that is wrong.
    """
    found = mismatches(skill)
    refused = {shlex.join(mismatch.command.argv) for mismatch in found if mismatch.command.argv}
    evidence = []
    for failure in failures:
        last_command = str(failure.task).split("\n")[-1]
        if failure.verdict in ("given", "suite") or last_command not in refused:
            evidence.append(failure)
    for mismatch in found:
        if mismatch.kind in ("flag", "subcommand") and mismatch.subject in request:
            evidence.append(Evidence(mismatch.command.text, 0, mismatch.message))
    return evidence


def _concerned(package: RepairableSkill, judged: Sequence[Requirement]) -> set[str] | None:
    """Return the scripts that a request bears on, with those that run them, or None for all."""
    asks_for_more_than_code = any(each.source == REQUEST and not each.node for each in judged)
    if not package.owners_request or asks_for_more_than_code:
        return None
    paths = {requirement.node.partition("::")[0] for requirement in judged}
    return {path for path in package.index.scripts if paths & package.index.reach(path)}


def _met_by_the_pages(requirement: Requirement) -> Requirement:
    """Mark a requirement as edited if it was asked for and rests on no code.

    That is taken to be what the pages were edited for.
    """
    if requirement.source != REQUEST or requirement.node or requirement.unread:
        return requirement
    return replace(requirement, judgement="repair", reason="", edited=True)


def _as_one(refusals: Sequence[Rejection]) -> Rejection | None:
    if not refusals:
        return None
    details = dict.fromkeys(refusal.detail for refusal in refusals)
    return Rejection(refusals[0].reason, "\n".join(details))


def _differing(nodes: Iterable[ScriptNode], other: RepairableSkill) -> set[str]:
    """Return the ids of the nodes that `other` lacks, or has with other code."""
    ids = set()
    for node in nodes:
        counterpart = other.node(node.id)
        if counterpart is None or counterpart.text != node.text:
            ids.add(node.id)
    return ids
