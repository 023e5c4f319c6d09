"""A case, taken apart into the tasks that are run for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from gskill.checks.grader import is_script
from gskill.checks.scripted import about
from gskill.core.cases import SkillLoadedCheck
from gskill.core.checks import Check
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.skills.loading import manual_only
from gskill.suites.suite import Case

Layer = Literal["script", "prompt", "trigger"]


@dataclass(frozen=True)
class CaseLayer:
    """One layer of one case."""

    case: Case
    layer: Layer
    task: Task
    obstacle: str = ""  # why it cannot be run


def units_of(case: Case, skill: Skill) -> Iterator[CaseLayer]:
    checks = [about(c, skill) if isinstance(c, SkillLoadedCheck) else c for c in case.task.checks]
    for layer, task in layers_of(replace(case.task, checks=tuple(checks))).items():
        missing = case.missing_files if layer != "trigger" else ()
        obstacle = (
            f"Its input file {missing[0]} is not there, so it was not run." if missing else ""
        )
        is_called = (task.prompt or "").lstrip().startswith(("/", "$"))
        if layer == "trigger" and not is_called and (setting := manual_only(skill)):
            obstacle = f"With `{setting}`, its host never loads the skill by itself."
        yield CaseLayer(case, layer, task, obstacle)


def layers_of(task: Task) -> dict[Layer, Task]:
    """A case as separate tasks.

    Only a prompt can be tried with no skill. Were the skill's scripts, or its loading, checked in
    that arm too, they would fail there and count as the skill's merit.
    """

    def layer(check: Check) -> Layer:
        if is_script(check) or task.prompt is None:
            return "script"
        return "trigger" if isinstance(check, SkillLoadedCheck) else "prompt"

    checks: dict[Layer, list[Check]] = {}
    for check in task.checks:
        checks.setdefault(layer(check), []).append(check)
    if not checks and task.prompt is not None:
        checks["prompt"] = []  # there is nothing to grade, but a person can read the answers
    return {
        name: replace(task, checks=tuple(own), prompt=None if name == "script" else task.prompt)
        for name, own in checks.items()
    }
