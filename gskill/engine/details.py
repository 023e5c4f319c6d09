"""A rollout's details, as they are kept in a blob and as a proposer gets them back."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from gskill.core.cases import SkillLoadedCheck
from gskill.core.effort import Effort
from gskill.core.evidence import Evidence
from gskill.core.rollout import Outcome, Rollout
from gskill.core.task import Task
from gskill.core.text import clip
from gskill.core.transcript import Step
from gskill.core.tree import Blobs, store_files, unified_diff

_TEXTS = ("feedback", "trace", "patch", "wanted")
_LONGEST_DETAIL = 100_000
_STEP_TEXT = (200, 2000)  # the least and the most that is kept of each


def store_details(outcome: Outcome, blobs: Blobs) -> str:
    """The blob's digest, or nothing if there is nothing to keep."""
    given = vars(outcome)
    details: dict[str, Any] = {n: clip(given[n], _LONGEST_DETAIL) for n in _TEXTS if given.get(n)}
    if steps := given.get("transcript"):
        details["transcript"] = _stored(steps)
    if record := given.get("record"):
        details["record"] = {**record, "outputs": store_files(given["outputs"] or {}, blobs)}
    return blobs.put(json.dumps(details).encode()) if details else ""


def details_of(blobs: Blobs, digest: str | None) -> dict[str, Any]:
    return dict(json.loads(blobs.get(digest))) if digest else {}


def evidence_from(rollout: Rollout, task: Task, blobs: Blobs) -> Evidence:
    details = details_of(blobs, rollout.details)
    loading = (check.expected for check in task.checks if isinstance(check, SkillLoadedCheck))
    return Evidence(
        task=task.value if task.prompt is None else task.prompt,
        score=rollout.score or 0.0,
        feedback=details.get("feedback", ""),
        verdict=rollout.verdict,
        trace=details.get("trace", ""),
        patch=details.get("patch", ""),
        fix=unified_diff(task.workspace.tree, task.fix) if task.fix else "",
        should_load=next(loading, None),
        wanted=tuple(details.get("wanted", "").splitlines()),
        cost=rollout.cost,
        steps=_loaded_steps(details),
    )


def steps_of(rollout: Rollout, blobs: Blobs) -> tuple[Step, ...]:
    """Return what the agent did in a rollout, as it was kept."""
    return _loaded_steps(details_of(blobs, rollout.details))


def _loaded_steps(details: dict[str, Any]) -> tuple[Step, ...]:
    steps = []
    for stored in details.get("transcript", ()):
        effort = Effort(**stored["effort"]) if stored["effort"] else None
        steps.append(Step(**stored | {"effort": effort}))
    return tuple(steps)


def _stored(steps: Sequence[Step]) -> list[dict[str, Any]]:
    least, most = _STEP_TEXT
    room = max(least, min(most, _LONGEST_DETAIL // (3 * len(steps))))

    def shortened(step: Step) -> Step:
        texts = (clip(text, room) for text in (step.input, step.output, step.said))
        given, shown, said = texts
        return replace(step, input=given, output=shown, said=said, length=len(step.output))

    return [asdict(shortened(step)) for step in steps]
