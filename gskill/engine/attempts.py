"""Rollouts, keyed by the content of skill, task and settings, and by their repeat number."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gskill.core.digest import digest_bytes
from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.rollout import UNGRADED, Evaluator, Outcome, Rollout
from gskill.core.sandbox import Sandboxes
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import clip, one_line
from gskill.core.tree import store_files
from gskill.engine.dispatch import Dispatcher, Ticket
from gskill.engine.jobs import Job
from gskill.engine.wallet import Tab
from gskill.journal.journal import Event

_LONGEST_DETAIL = 100_000
_MEASURES = ("steps", "skill_loaded")


@dataclass(frozen=True)
class Scoring:
    """How attempts are made and graded."""

    evaluate: Evaluator
    settings: str = ""  # a digest of whatever else changes an attempt
    deterministic: bool = False  # a repeat could only be a copy, so none is paid for
    sandboxes: Sandboxes | None = None  # like the agent's, for trying a changed script


def rollout_from(event: Event) -> Rollout:
    return Rollout(
        skill=event["skill"],
        task=event["task"],
        repeat=event["repeat"],
        score=event["score"],
        verdict=event["verdict"],
        usage=Usage(**event["usage"]),
        seconds=event["seconds"],
        details=event.get("details", ""),
        steps=event.get("steps", 0),
        skill_loaded=event.get("skill_loaded"),
    )


class Attempts:
    def __init__(self, dispatcher: Dispatcher, scoring: Scoring) -> None:
        self.deterministic = scoring.deterministic
        self._dispatcher = dispatcher
        self._scoring = scoring
        self._tickets: dict[tuple[str, str], list[Ticket]] = defaultdict(list)
        self._leg = 0

    def price(self, skill: Skill, task: Task, reuse: bool = False) -> int:
        """The rollouts that one more score costs: none if an earlier one stands in for it."""
        return int(not ((reuse or self.deterministic) and self._earlier(skill, task)))

    def make(self, wanted: Sequence[tuple[Skill, Task]], reuse: bool = False) -> Job[list[Rollout]]:
        tickets = [
            self._request(skill, task)
            if self.price(skill, task, reuse)
            else self._earlier(skill, task)[-1]
            for skill, task in wanted
        ]
        yield tickets
        return [rollout_from(self._dispatcher.answer(ticket)) for ticket in tickets]

    def _earlier(self, skill: Skill, task: Task) -> list[Ticket]:
        if self._leg != self._dispatcher.leg:
            # What the last budget cut short may now be tried again.
            self._leg, events = self._dispatcher.leg, self._dispatcher.journal.events
            for tickets in self._tickets.values():
                while tickets and events[tickets[-1].position or 0]["event"] == "halt":
                    tickets.pop()
        return self._tickets[skill.digest, task.digest]

    def _request(self, skill: Skill, task: Task) -> Ticket:
        earlier = self._earlier(skill, task)
        repeat = len(earlier)
        key = digest_bytes(f"{skill.digest}{task.digest}{self._scoring.settings}{repeat}".encode())
        fields = {"skill": skill.digest, "task": task.id, "repeat": repeat}
        ticket = self._dispatcher.request(
            "rollout", key, fields, lambda tab: self._attempt(skill, task, repeat, tab)
        )
        earlier.append(ticket)
        return ticket

    def _attempt(self, skill: Skill, task: Task, repeat: int, tab: Tab) -> dict[str, Any]:
        outcome = self._scoring.evaluate(skill, task, repeat, tab)
        if not isinstance(outcome, Outcome):
            raise InputError(f"evaluate must return a gskill.Outcome, not {outcome!r:.60}.")
        fields = dict(vars(outcome))
        score, verdict = fields.pop("score"), fields.pop("verdict", "")
        measures: dict[str, Any] = {n: fields.pop(n) for n in _MEASURES if n in fields}
        record, outputs = fields.pop("record", None), fields.pop("outputs", None)
        details: dict[str, Any] = {n: clip(str(t), _LONGEST_DETAIL) for n, t in fields.items() if t}
        if record:
            files = store_files(outputs or {}, self._dispatcher.journal.blobs)
            details["record"] = {**record, "outputs": files}
        blob = self._dispatcher.journal.blobs.put(json.dumps(details).encode()) if details else ""
        if verdict == UNGRADED:
            why = one_line(outcome.feedback)
            return {"score": None, "verdict": verdict, "details": blob, "error": why}
        return {"score": score, "verdict": verdict, "details": blob, **measures}
