"""A project's runs: where they are kept, and which test tasks they have scored."""

import json
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gskill.core.digest import digest_json
from gskill.core.task import Task
from gskill.core.tree import manifest
from gskill.disk.files import state_folder, write_atomically

_FORMAT = 1


def new_run_folder(project: Path) -> Path:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    return state_folder(project) / "runs" / name


def record_look(project: Path, run_id: str, tasks: Sequence[Task]) -> None:
    """Kept apart from the run's folder, because deleting a run does not make its tasks unseen."""
    record = {"format": _FORMAT, "tasks": sorted(_identities(tasks))}
    path = state_folder(project) / "looks" / f"{run_id}.json"
    write_atomically(path, json.dumps(record).encode())


def earlier_looks(project: Path, tasks: Sequence[Task]) -> int:
    """How many runs have scored any of these tasks."""
    wanted, looks = _identities(tasks), 0
    for path in (project / ".gskill" / "looks").glob("*.json"):
        with suppress(ValueError, KeyError, TypeError):
            looks += not wanted.isdisjoint(json.loads(path.read_bytes())["tasks"])
    return looks


def _identities(tasks: Sequence[Task]) -> set[str]:
    # Not Task.digest, which changes when the environment is rebuilt.
    return {
        digest_json([task.id, manifest(task.workspace.changes) or task.prompt])[:16]
        for task in tasks
    }
