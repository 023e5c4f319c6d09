"""What an eval file holds once it is read."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from gskill.core.cases import CaseCheck
from gskill.core.task import Task

Format = Literal["evals", "triggers", "test_md", "task_suite"]
MODEL_WRITTEN = "model-written"  # the value of a case's `origin`


@dataclass(frozen=True)
class Case:
    task: Task
    line: int = 1
    name: str = ""
    expected: str = ""  # the author's description of a good result
    missing_files: tuple[str, ...] = ()  # input files that the case names and the folder lacks
    source: str = ""  # the part of the skill that it was drawn from
    model_written: bool = False
    variant_of: str = ""  # the id of a case that it rewords
    page: str = ""  # while it is forged: the linked page that it was drawn from

    @property
    def checks(self) -> tuple[CaseCheck, ...]:
        return tuple(check for check in self.task.checks if isinstance(check, CaseCheck))

    @property
    def is_trigger(self) -> bool:
        return self.task.is_trigger


@dataclass(frozen=True)
class SuiteNote:
    """Something that was not read the way its author may have meant."""

    rule: str
    line: int
    message: str


@dataclass(frozen=True)
class Suite:
    path: Path
    format: Format
    cases: tuple[Case, ...]
    notes: tuple[SuiteNote, ...] = ()
    trigger_threshold: float | None = None  # the share of runs that must load the skill
    doubts: tuple[SuiteNote, ...] = ()  # the notes on which grades would rest

    @property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(case.task for case in self.cases)

    def warnings(self, rule: str | None = None) -> list[str]:
        notes = (note for note in self.notes if rule in (None, note.rule))
        return [f"{self.path.name}:{note.line}: {note.message}" for note in notes]

    def listing(self) -> dict[str, object]:
        """The suite as JSON values."""
        return {
            "path": str(self.path),
            "format": self.format,
            "cases": [_listed(case) for case in self.cases],
            "notes": [asdict(note) for note in self.notes],
        }


def _listed(case: Case) -> dict[str, object]:
    return {
        "id": case.task.id,
        "name": case.name,
        "prompt": case.task.prompt,
        "files": [*case.task.workspace.tree.files, *case.missing_files],
        "checks": [asdict(check) for check in case.task.checks],
    }
