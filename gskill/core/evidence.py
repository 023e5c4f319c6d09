"""What a proposer is shown. All of it comes from training tasks."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from gskill.core.effort import Unit
from gskill.core.model import Meter
from gskill.core.skill import Skill
from gskill.core.transcript import Step

Goal = Literal["improve", "consolidate"]


@dataclass(frozen=True)
class Evidence:
    """One attempt at a training task, as a proposer is shown it."""

    task: Any  # the caller's own value, or a repository task's issue text
    score: float
    feedback: str
    verdict: str = ""
    trace: str = ""
    patch: str = ""
    fix: str = ""  # the reference fix, as a unified diff
    should_load: bool | None = None  # set for a trigger case, which only the description decides
    wanted: tuple[str, ...] = ()  # texts that failed checks looked for in the answer
    cost: float | None = None  # in the brief's unit
    steps: tuple[Step, ...] = ()
    lacked: tuple[str, ...] = ()  # lines of the skill that this attempt was made without


@dataclass(frozen=True)
class RejectedEdit:
    change: str
    reason: str


@dataclass(frozen=True)
class ProposalBrief:
    evidence: tuple[Evidence, ...]
    rejected: tuple[RejectedEdit, ...] = ()  # oldest first
    goal: Goal = "improve"
    seed: int = 0
    seldom_loaded: bool = False  # the host mostly did not open the skill
    note: str = ""  # more for a reflector to know
    saves: Unit | None = None  # what to spend less of, where the objective is not the score


class Proposer(Protocol):
    @property
    def goals(self) -> tuple[Goal, ...]: ...

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        """A reply that should hold EDITS. The Run parses, applies and validates it."""
