"""Put a search's questions to its proposer, or take the replies that the journal already has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gskill.core.digest import digest_json
from gskill.core.evidence import ProposalBrief, Proposer, RejectedEdit
from gskill.core.model import Meter
from gskill.core.proposal import Rejection
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.engine.asking import asking
from gskill.engine.candidates import Candidates
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job
from gskill.engine.meter import UsageMeter

Question = Callable[[Mapping[str, str], Meter], list[Any]]

_TRIES_AT_A_PROPOSAL = 2
_CHARACTERS_OF_A_REJECTED_REPLY = 600
_HEX_DIGITS_OF_A_SEED = 7


class Proposals:
    """Spends a search's proposals. Asking the same again gives a new key, and so a new reply."""

    def __init__(
        self, proposer: Proposer, dispatcher: Dispatcher, candidates: Candidates, seed: int
    ) -> None:
        self._proposer = proposer
        self._dispatcher = dispatcher
        self._candidates = candidates
        self._seed = seed
        self._times_asked: Counter[str] = Counter()  # This is by the digest of a question.

    @property
    def left(self) -> int:
        dispatcher = self._dispatcher
        if dispatcher.wrapping_up:
            return 0
        return max(0, dispatcher.allowance.proposals - dispatcher.spent("proposal"))

    def edit(
        self, parent: Skill, rollouts: Sequence[Rollout], brief: ProposalBrief
    ) -> Job[Skill | None]:
        """Ask for an edit. One that is unfit is sent back once, with the reason."""
        tasks = [rollout.task for rollout in rollouts]
        may_decline = bool(brief.saves)
        for _ in range(_TRIES_AT_A_PROPOSAL):
            key = self._next_key(parent, rollouts, brief)
            brief = replace(brief, seed=int(key[:_HEX_DIGITS_OF_A_SEED], 16))
            reply = yield from self._reply(key, parent, brief, tasks)
            if reply is None:
                break
            result = self._candidates.from_reply(parent, reply, brief.goal, may_decline=may_decline)
            if not isinstance(result, Rejection):
                return result
            if not self.left:
                break
            unfit = RejectedEdit(clip(reply, _CHARACTERS_OF_A_REJECTED_REPLY), str(result))
            brief = replace(brief, rejected=(*brief.rejected, unfit))
        return None

    def ask(self, question: Question, inputs: Mapping[str, str]) -> Job[list[Any]]:
        """Put a question of the search's own to a model."""
        asked = digest_json([question.__name__, dict(inputs)])
        self._times_asked[asked] += 1
        key = [asked, self._times_asked[asked], self._seed]
        answer = yield from asking(self._dispatcher, key, partial(question, inputs))
        return answer or []

    def _next_key(self, parent: Skill, rollouts: Sequence[Rollout], brief: ProposalBrief) -> str:
        """Return the key under which the journal keeps the reply."""
        shown = [[rollout.skill, rollout.task, rollout.repeat] for rollout in rollouts]
        rejected = [vars(edit) for edit in brief.rejected]
        question = digest_json([parent.digest, shown, rejected, brief.goal])
        self._times_asked[question] += 1
        return digest_json([question, self._times_asked[question], self._seed])

    def _reply(
        self, key: str, parent: Skill, brief: ProposalBrief, tasks: list[str]
    ) -> Job[str | None]:
        """Return the proposer's reply, from the journal if it is there, or None if it failed."""
        blobs = self._dispatcher.journal.blobs

        def work(used: UsageMeter) -> dict[str, Any]:
            reply = self._proposer.propose(parent, brief, used)
            return {"reply": blobs.put(reply.encode(errors="replace"))}

        fields = {"parent": parent.digest, "tasks": tasks, "goal": brief.goal}
        ticket = self._dispatcher.request("proposal", key, fields, work)
        yield [ticket]
        event = self._dispatcher.answer(ticket)
        return blobs.get(event["reply"]).decode() if "reply" in event else None
