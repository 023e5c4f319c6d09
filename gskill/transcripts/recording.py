"""One transcript file, in a form that is the same for every program."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from gskill.core.transcript import Step

Entries = Iterable[Mapping[str, Any]]

SHELL = "bash"
_KEPT_CHARACTERS = 4_000
_CANNOT_RUN = re.compile(
    r"^\S*sh: .*not found|No module named|Missing script|No rule to make target", re.MULTILINE
)


class Gap(StrEnum):
    """Something that a file holds and its recording lacks, in words for the user."""

    BROKEN_LINES = "broken lines"
    LONG_LINES = "overlong lines"
    COMPUTED_COMMANDS = "commands that a script put together"
    NOT_A_PERSON = "the messages of a script, another agent or an unknown client"


@dataclass(frozen=True)
class ToolUse:
    """One step of the agent."""

    id: str
    step: Step
    folder: str  # where it ran
    finished: bool = False  # not if it was refused, or its end is not recorded

    def ended(self, output: str, failed: bool) -> "ToolUse":
        """Return this use with its result, of which only the end is kept."""
        # A pipe into `tail` hides the exit status, so the output counts too.
        if self.step.tool == SHELL and could_not_run(output):
            failed = True
        step = replace(self.step, output=output[-_KEPT_CHARACTERS:], failed=failed)
        return replace(self, step=step, finished=True)


@dataclass(frozen=True)
class UserMessage:
    """Something that a person typed."""

    text: str
    interrupts: bool = False  # the user stopped the agent, or refused a step, to say it


@dataclass
class Recording:
    """The steps and messages of one file, in their order."""

    session: str = ""  # a subagent's file has that of its parent
    folder: str = ""  # where it started
    remote: str = ""
    commits: dict[str, str] = field(default_factory=dict)  # hashes, with any subject
    events: list[ToolUse | UserMessage] = field(default_factory=list)
    gaps: set[Gap] = field(default_factory=set)
    _places: dict[str, int] = field(default_factory=dict)

    @property
    def uses(self) -> list[ToolUse]:
        return [event for event in self.events if isinstance(event, ToolUse)]

    def begin(self, use: ToolUse) -> None:
        self._places[use.id] = len(self.events)
        self.events.append(use)

    def has_begun(self, call: str) -> bool:
        return call in self._places

    def end(self, call: str, output: str, failed: bool) -> None:
        """Give a call its result, unless it has one."""
        if not self.has_begun(call):
            return
        use = self.events[self._places[call]]
        if isinstance(use, ToolUse) and not use.finished:
            self.events[self._places[call]] = use.ended(output, failed)


def could_not_run(output: str) -> bool:
    """Return whether the end of a command's output says that it never started its work."""
    return bool(_CANNOT_RUN.search(output[-500:]))


def text_at(entry: Mapping[str, Any], *names: str) -> str:
    """Return the first of these fields that holds text."""
    for name in names:
        value = entry.get(name)
        if isinstance(value, str):
            return value
    return ""
