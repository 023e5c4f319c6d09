"""The benchmark's tasks: each package in four states, or SkillScriptBench's task folders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from gskill.core.errors import InputError
from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.disk.files import read_document
from gskill.skills.edits import apply_edits

PACKAGES = Path(__file__).with_name("packages")
STATES = {
    "clean": (),
    "doc": ("doc_fault",),
    "script": ("script_fault",),
    "both": ("doc_fault", "script_fault"),
}
MAX_REQUEST_BYTES = 1_000_000


@dataclass(frozen=True)
class Checks:
    """No arm is given these."""

    behaviour: Mapping[str, str]  # a shell command, and what it prints
    documentation: Sequence[str]  # what the commands of SKILL.md print between them


@dataclass(frozen=True)
class Task:
    package: str
    state: str | None  # unknown for a task folder
    request: str
    skill: Skill
    checks: Checks | None = None

    @property
    def name(self) -> str:
        return f"{self.package}.{self.state}" if self.state else self.package


def package_names() -> list[str]:
    return sorted(path.stem for path in PACKAGES.glob("*.yaml"))


def read_package(name: str) -> dict:
    return yaml.safe_load((PACKAGES / f"{name}.yaml").read_text(encoding="utf-8"))


def own_task(name: str, state: str) -> Task:
    package = read_package(name)
    edits = tuple(
        Edit(edit["path"], "replace", edit["new"], edit["old"])
        for fault in STATES[state]
        for edit in package[fault]["edits"]
    )
    skill = apply_edits(Skill.from_files(package["files"]), Proposal(edits))
    checks = Checks(package["behaviour"], package["documentation"])
    return Task(name, state, package["request"].strip(), skill, checks)


def folder_tasks(path: Path) -> list[Task]:
    """From a folder with REQUEST.md and package/, or from a folder of such folders."""
    requests = sorted(path.glob("REQUEST.md")) or sorted(path.glob("*/REQUEST.md"))
    if not requests:
        raise InputError(f"There is no REQUEST.md in {path} or just below it. Name a task folder.")
    return [
        Task(
            request.resolve().parent.name,
            None,
            read_document(request, MAX_REQUEST_BYTES),
            Skill.load(request.with_name("package")),
        )
        for request in requests
    ]
