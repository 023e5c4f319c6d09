"""What the reports of every kind of run share."""

import json
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.core.tree import Tree, as_patch, unified_diff
from gskill.journal import events
from gskill.journal.journal import EVENTS_FILE, Journal, is_being_written
from gskill.report.markdown import markdown
from gskill.report.page import Figure, GridCell, Page, Patch
from gskill.report.words import count, dollars, duration
from gskill.skills.frontmatter import skill_name
from gskill.skills.instructions import Instructions

SPLIT_NAMES = {"test": "Sealed test", "val": "Held out", "train": "Training"}
_LONGEST_DIFF = 200_000


class RunReport(ABC):
    """A run's folder, finished or not, in each form that gskill shows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def running(self) -> bool:
        return is_being_written(self.folder)

    def as_json(self) -> dict[str, Any]:
        return {"run_dir": str(self.folder.absolute()), "running": self.running}

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def page(self) -> Page: ...

    def markdown(self) -> str:
        return markdown(self.page())

    def state(self) -> str:
        """Say where a run that has not finished stands."""
        if not self.running:
            return "It stopped before the end."
        quiet = max(0.0, time.time() - (self.folder / EVENTS_FILE).stat().st_mtime)
        now = time.strftime("%H:%M %Z on %Y-%m-%d")
        return f"As of {now} it is running, and last wrote {duration(quiet)} earlier."


def command_line(*words: object) -> str:
    return shlex.join(["gskill", *map(str, words)])


def name_of(skill: Skill) -> str:
    if isinstance(skill, Instructions):
        return skill.root
    return skill_name(skill) or skill.folder_name or "A skill"


def patch_between(before: Tree, after: Tree, name: str, longest: int = _LONGEST_DIFF) -> Patch:
    """Return the change from one skill to another, of which `longest` characters are shown."""
    changes = before.changes_to(after)
    shown = clip(unified_diff(before, changes, context=2), longest)
    patch = Patch(shown, as_patch(before, changes), name)
    if isinstance(before, Instructions):
        return replace(patch, where="in the repository")
    return patch


def cost_figure(usage: Usage, label: str = "Cost") -> Figure:
    cost = "unknown" if usage.cost is None else dollars(usage.cost)
    tokens = count(usage.tokens, "token") if usage.tokens else ""
    return Figure(label, cost, tokens)


def spent_figures(journal: Journal) -> list[Figure]:
    return [cost_figure(journal.usage), Figure("Time", duration(journal.seconds))]


def attempts_in(journal: Journal, row_of: Callable[[str], str]) -> Iterator[GridCell]:
    for event in journal.of_kind(events.RolloutEvent):
        yield cell_of(event, row_of(event["skill"]), journal)


def cell_of(event: events.RolloutEvent, row: str, journal: Journal) -> GridCell:
    return GridCell(
        row=row,
        task=event["task"],
        score=event["score"],
        verdict=event["verdict"],
        seconds=event["seconds"],
        tokens=Usage(**event["usage"]).tokens,
        error=event.get("error", ""),
        details=event.get("details", ""),
        blobs=journal.blobs,
    )


def groups_in(journal: Journal) -> dict[str, list[str]]:
    return {name: journal.events[0]["splits"][split] for split, name in SPLIT_NAMES.items()}


def prompts_in(journal: Journal) -> dict[str, str]:
    """Return each task's prompt. Only a run that `resume` can take up holds its tasks."""
    try:
        tasks = json.loads(journal.blobs.get(journal.events[0]["tasks"]))["tasks"]
    except (KeyError, InputError):
        return {}
    return {task["id"]: task["prompt"] for task in tasks if task["prompt"]}
