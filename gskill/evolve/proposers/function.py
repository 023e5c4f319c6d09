"""Let a caller's own function serve as a Proposer."""

from collections.abc import Callable
from dataclasses import dataclass

from gskill.core.errors import InputError
from gskill.core.evidence import Evidence, Goal, ProposalBrief, RejectedEdit
from gskill.core.model import Meter
from gskill.core.skill import Skill


class EvidenceList(list[Evidence]):
    """Lists the attempts to learn from. `rejected` has the latest edits that were turned down."""

    rejected: tuple[RejectedEdit, ...] = ()


@dataclass(frozen=True)
class FunctionProposer:
    """Calls a function with the skill and the evidence, and checks that it returns text."""

    function: Callable[[Skill, EvidenceList], str]
    goals: tuple[Goal, ...] = ("improve",)

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        evidence = EvidenceList(brief.evidence)
        evidence.rejected = brief.rejected
        reply = self.function(skill, evidence)
        if not isinstance(reply, str):
            raise InputError(
                f"propose must return text, such as json.dumps(edits), and not {reply!r:.60}."
            )
        return reply
