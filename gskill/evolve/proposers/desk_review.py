"""Take the lines that would be false on a developer's machine out of a reflector's proposal."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from gskill.core.evidence import Goal, ProposalBrief, Proposer
from gskill.core.model import Meter, Model
from gskill.core.proposal import Edit, Rejection
from gskill.core.skill import Skill
from gskill.core.text import one_line, text_or_nothing
from gskill.skills.edits import apply_edits, format_edits, parse_edits
from gskill.skills.parts import PagePart, parts_of
from gskill.untestable.harness import HARNESS_FACTS, HarnessLines, new_rules


@dataclass(frozen=True)
class DeskReview:
    """A proposer whose new lines a model reads again, with none of the attempts before its eyes.

    The validator knows only the usual wordings, and it would reject the good lines with the bad.
    """

    proposer: Proposer
    model: Model
    harness: HarnessLines

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self.proposer.goals

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        reply = self.proposer.propose(skill, brief, meter)
        try:
            proposal = parse_edits(reply)
            edited = apply_edits(skill, proposal)
        except Rejection:
            return reply  # The run tells the proposer what is wrong with it.
        rules = new_rules(skill, edited)
        unfit = [rule for rule in rules if self.harness.fault_in(rule)]
        if len(unfit) == len(rules):
            return reply
        others = [rule for rule in rules if rule not in unfit]
        unfit += self._unfit_by_the_model(others, brief.seed, meter)
        if not unfit:
            return reply
        left_out = " ".join(one_line(rule, 120) for rule in unfit)
        rationale = f"Left out, as they rest on the sandbox: {left_out} {proposal.rationale}"
        edits = (*proposal.edits, *_edits_without(skill, edited, unfit))
        return format_edits(replace(proposal, edits=edits, rationale=rationale))

    def _unfit_by_the_model(self, rules: Sequence[str], seed: int, meter: Meter) -> list[str]:
        from gskill.evolve.proposers.signatures import FindHarnessLines
        from gskill.llm.programs import outputs_of, request_for

        listed = "\n".join(f"{n}. {one_line(rule, 2000)}" for n, rule in enumerate(rules, 1))
        inputs = {"harness": HARNESS_FACTS, "lines": listed}
        reply = self.model.ask(request_for(FindHarnessLines, inputs, seed=seed), meter)
        numbers = (outputs_of(FindHarnessLines, reply) or {}).get("numbers", ())
        return [rule for number, rule in enumerate(rules, 1) if number in numbers]


def _edits_without(skill: Skill, edited: Skill, unfit: Collection[str]) -> list[Edit]:
    """Return the edits that take the unfit rules out of `edited` again."""
    edits = []
    for path, file in skill.changes_to(edited).items():
        after = text_or_nothing(file.data) if file else ""
        if any(rule.strip() in after for rule in unfit):
            before = skill.text(path) if path in skill.files else ""
            edits.append(Edit(path, "write", _page_without(before, after, unfit)))
    return edits


def _page_without(before: str, after: str, unfit: Collection[str]) -> str:
    """Return the page less its unfit rules. What one of them was to replace comes back."""
    old = parts_of(before)
    new = parts_of(after)
    matcher = SequenceMatcher(None, [p.text for p in old], [p.text for p in new], autojunk=False)
    kept: list[PagePart] = []
    for change, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        written = new[new_start:new_stop]
        if change == "replace" and any(part.text in unfit for part in written):
            kept += old[old_start:old_stop]
            continue
        for part in written:
            if part.text not in unfit:
                kept.append(part)
            elif kept and not kept[-1].gap:
                kept[-1] = replace(kept[-1], gap=part.gap)
    return "".join(part.text + part.gap for part in kept)
