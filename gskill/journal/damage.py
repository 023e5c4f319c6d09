"""Finds a line that was changed, or the lack of one that a run's result rests on."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gskill.journal import events
from gskill.journal.events import Event, is_a


class DamageFinder:
    """Is shown each event in turn.

    A gap shows in the events' numbers. Where a journal has none, it shows only in what the later
    events rest on.
    """

    def __init__(self) -> None:
        self._seen = 0
        self._winners: set[str] = set()
        self._scored: set[tuple[str, str]] = set()
        self._unspent = 0  # tokens that calls used, and that no finished work accounts for

    def fault_in(self, event: Event, number: object) -> str | None:
        """Return what is wrong with the next event, which has that number in the file, if any."""
        self._seen += 1
        is_search = is_a(event, events.StartEvent) and "kind" not in event
        kind = events.SearchStartEvent if is_search else events.KINDS.get(event["event"])
        try:
            _checker(kind or Any).validate_python(event)  # a later release's kinds are passed over
        except ValidationError as error:
            first = error.errors()[0]
            fault = "missing" if first["type"] == "missing" else "wrong"
            return f"its `{first['loc'][0]}` is {fault}"
        if lacking := self._lacking(event):
            return f"a line before it is missing, that of {lacking}"
        if number not in (None, self._seen):
            return f"a line before it is missing or repeated, as it is event {number} of the run"
        return None

    def _lacking(self, event: Event) -> str | None:
        if "usage" in event and ("key" in event or is_a(event, events.SpendEvent)):
            tokens = event["usage"].get("input_tokens", 0)
            self._unspent += -tokens if "key" in event else tokens
            if self._unspent < 0:
                return "a model call"
        if is_a(event, events.RolloutEvent):
            self._scored.add((event["skill"], event["task"]))
        if is_a(event, events.GateEvent):
            sides, tasks = (event["incumbent"], event["challenger"]), [p[0] for p in event["pairs"]]
            self._winners |= {event["challenger"]} if event["passed"] else set()
            return self._unscored(sides, tasks)
        if is_a(event, events.FinishEvent):
            skills = event["skills"]
            if skills["best"] not in (*self._winners, skills["baseline"]):
                return "the gate that its best skill passed"
            return self._unscored((skills["baseline"], skills["best"]), event["tasks"])
        return None

    def _unscored(self, skills: tuple[str, str], tasks: list[str]) -> str | None:
        lost = (task for task in tasks for skill in skills if (skill, task) not in self._scored)
        return next((f"an attempt at {task}" for task in lost), None)


@cache
def _checker(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
