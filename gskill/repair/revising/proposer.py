"""Requirements, then the scripts, then the pages."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gskill.core.evidence import Evidence, Goal, ProposalBrief
from gskill.core.model import Meter, Model
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.proposal import Proposal, Reason, Rejection
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.repair.revising import second_stage
from gskill.repair.revising.alignment import PageAligner
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.judging import judge
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.page_edits import new_mismatches
from gskill.repair.revising.requirements import HINT, Requirement, discover, stated_in
from gskill.repair.revising.rewriting import rewrite
from gskill.scripts.commands.mismatches import mismatches
from gskill.scripts.index import ScriptNode
from gskill.scripts.splice import splice
from gskill.skills.edits import format_edits, proposal_between
from gskill.skills.validate import EditPolicy


@dataclass(frozen=True)
class Revision:
    skill: Skill
    requirements: Sequence[Requirement] = ()
    refusal: Rejection | None = None  # why the scripts are as they were, though some need repair
    notes: Sequence[str] = ()


@dataclass
class Reviser:
    """Revisions of one skill under one request. Requirements are discovered once."""

    asker: RepairQuestions
    original: RepairableSkill
    request: str
    _requirements: list[Requirement] | None = None

    def revise(self, skill: Skill, brief: ProposalBrief) -> Revision:
        """`brief.evidence` is what fails with `skill`."""
        package = self.original.after(skill)
        return self._repair(package, self._judged(package, brief.evidence), brief)

    def follow(
        self, proposal: Skill, brief: ProposalBrief, failed_before: Sequence[Evidence]
    ) -> Revision:
        """The second stage on another tool's revision, once `admit` has been through it."""
        original, package = self.original, self.original.after(proposal)
        before = self._judged(original, failed_before)
        on_code = [r for r in before if r.node]
        sound = not any(failure.verdict != HINT for failure in failed_before)
        if sound and on_code and all(r.judgement == "satisfied" for r in on_code):
            # The scripts needed nothing. If the pages need nothing either, the package was clean.
            before = [replace(r, original=r.judgement) for r in before]
            alone = self._repair(original, before, replace(brief, evidence=()))
            if alone.skill == original.skill and not mismatches(original.skill):
                return replace(alone, notes=["The proposal was dropped: nothing needed it."])
        now = [
            self._judge(package, replace(r, original=r.judgement), brief.evidence) for r in before
        ]
        lost = [r for r in now if r.judgement == "repair" or not package.node(r.node)]
        regressed = [r for r in lost if r.original == "satisfied"]
        if (skill := second_stage.restored(original, package, regressed)) != proposal:
            undone = {n.id for n in original.after(skill).nodes if n.text != _text(package, n.id)}
            note = "The proposal broke it, so the original's code was put back."
            now = [
                replace(r, judgement="satisfied", reason=note)
                if r in regressed and r.node in undone
                else r
                for r in now
            ]
        return self._repair(original.after(skill), now, brief)

    def admit(self, proposal: Skill) -> tuple[Skill, list[str]]:
        return second_stage.admitted(self.original, proposal, self.request)

    def _judged(self, package: RepairableSkill, failures: Sequence[Evidence]) -> list[Requirement]:
        failures = _of_the_scripts(package.skill, self.request, failures)
        if self._requirements is None:
            self._requirements = discover(self.asker, self.original, self.request, failures)
        return [self._judge(package, requirement, failures) for requirement in self._requirements]

    def _judge(
        self, package: RepairableSkill, requirement: Requirement, failures: Sequence[Evidence] = ()
    ) -> Requirement:
        return judge(self.asker, package, self.request, requirement, failures)

    def _repair(
        self, package: RepairableSkill, judged: list[Requirement], brief: ProposalBrief
    ) -> Revision:
        targets: dict[ScriptNode, list[Requirement]] = {}
        for requirement in judged:
            if requirement.judgement == "repair" and (node := package.node(requirement.node)):
                targets.setdefault(node, []).append(requirement)
        preserve = [r for r in judged if r.judgement == "satisfied"]
        revised, refusal = package, None
        if targets:
            try:
                code = rewrite(self.asker, package, self.request, targets, preserve, brief)
                revised = self._checked(package, splice(package.skill, code), preserve)
            except Rejection as rejection:
                refusal = rejection
        edited = {node.id for node in targets if node.text != _text(revised, node.id)}
        judged = [replace(r, edited=r.judgement == "repair" and r.node in edited) for r in judged]
        unmet = [r for r in judged if r.judgement == "repair" and not r.edited]
        aligner = PageAligner(self.asker, revised, self.request, unmet, brief)
        skill = aligner.align()
        if revised is not package and (new := new_mismatches(package.skill, skill)):
            refusal = Rejection(Reason.COMMAND_MISMATCH, new[0].message)
            return Revision(package.skill, [replace(r, edited=False) for r in judged], refusal)
        return Revision(skill, judged, refusal, aligner.refused)

    def _checked(
        self, package: RepairableSkill, skill: Skill, preserve: Sequence[Requirement]
    ) -> RepairableSkill:
        """Each constraint whose code has changed is judged again."""
        if skill == package.skill:
            raise Rejection(Reason.NO_CHANGE, "The code is the same as before. Change it.")
        revised = package.after(skill)
        for constraint in preserve:
            node = package.node(constraint.node)
            involved = [node, *package.index.helpers(node)] if node else []
            changed = any(_text(revised, n.id) != n.text for n in involved if n in package.nodes)
            if changed and (again := self._judge(revised, constraint)).judgement == "repair":
                detail = f"The new code breaks this: {constraint.text} {again.reason}"
                raise Rejection(Reason.SCRIPT_SCOPE, detail)
        return revised


@dataclass(frozen=True)
class RepairOptions:
    """The first two are changed only to measure what their defaults add."""

    reviser: type[Reviser] = Reviser
    call_context: bool = True
    verifier: bool = False
    retries: int = 2
    seed: int = 0
    temperature: float | None = None


@dataclass(frozen=True)
class RepairProposer:
    model: Model
    request: str
    policy: EditPolicy
    size: ModelSize = LARGE
    method: RepairOptions = RepairOptions()
    goals: tuple[Goal, ...] = ("improve",)

    def reviser(self, skill: Skill, meter: Meter, seed: int) -> Reviser:
        asker = RepairQuestions(self.model, meter, self.size, seed, self.method.temperature)
        request = (
            "\n".join(stated_in(self.request)) if len(self.request) > asker.room else self.request
        )
        original = RepairableSkill(skill, self.policy, self.method.call_context)
        return self.method.reviser(asker, original, clip(request, asker.room))

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        revision = self.reviser(skill, meter, brief.seed).revise(skill, brief)
        repaired = " ".join(r.text for r in revision.requirements if r.edited)
        edits = proposal_between(skill, revision.skill).edits
        return format_edits(Proposal(edits, str(revision.refusal or repaired)))


def _of_the_scripts(skill: Skill, request: str, failures: Sequence[Evidence]) -> list[Evidence]:
    """A refused command counts against its script only if the request takes the page's side."""
    found = mismatches(skill)
    refused = {shlex.join(m.command.argv) for m in found if m.command.argv}
    ran = [
        f for f in failures if f.verdict == "suite" or str(f.task).split("\n")[-1] not in refused
    ]
    return ran + [
        Evidence(mismatch.command.text, 0, mismatch.message)
        for mismatch in found
        if mismatch.kind in ("flag", "subcommand") and mismatch.subject in request
    ]


def _text(package: RepairableSkill, reference: str) -> str | None:
    node = package.node(reference)
    return node.text if node else None
