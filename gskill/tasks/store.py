"""Splits as blobs. What tasks share is written once, and is shared again when it is read."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any

from pydantic import Discriminator, TypeAdapter

from gskill.core.checks import Check
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment, Workspace
from gskill.core.task import Splits, Task
from gskill.core.tree import Blobs, Changes, File, Tree, manifest, store_files

FORMAT = 1

_Json = dict[str, Any]
_Tagged = Annotated[Check, Discriminator("kind")]


def dump_splits(splits: Splits, blobs: Blobs) -> str:
    """Keep the tasks and all their files in `blobs`, and return the digest that loads them."""
    return blobs.put(json.dumps(encode_splits(splits, blobs), separators=(",", ":")).encode())


def load_splits(digest: str, blobs: Blobs) -> Splits:
    return decode_splits(json.loads(blobs.get(digest)), blobs)


def encode_splits(splits: Splits, blobs: Blobs) -> _Json:
    """A JSON object that names the tasks' files, which go into `blobs`."""
    writer = _TaskWriter(blobs)
    tasks = [writer.task(task) | {"split": split} for split, task in splits]
    return {"format": FORMAT, "tasks": tasks, "test_ids": list(writer.test_ids)}


def decode_splits(document: _Json, blobs: Blobs) -> Splits:
    if document["format"] > FORMAT:
        raise InputError(
            f"These tasks were written by a newer gskill (format {document['format']}; this one "
            f"reads up to {FORMAT}). Upgrade gskill."
        )
    reader = _TaskReader(blobs, document["test_ids"])
    splits: dict[str, list[Task]] = {"train": [], "val": [], "test": []}
    for row in document["tasks"]:
        splits[row["split"]].append(reader.task(row))
    return Splits(**{split: tuple(tasks) for split, tasks in splits.items()})


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _runs(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Half-open runs of consecutive numbers, in the order given."""
    start = stop = 0
    for number in numbers:
        if number != stop:
            if stop > start:
                yield start, stop
            start = number
        stop = number + 1
    if stop > start:
        yield start, stop


class _TaskWriter:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._snapshots: set[str] = set()
        self.test_ids: dict[str, int] = {}

    def task(self, task: Task) -> _Json:
        workspace = task.workspace
        if workspace.snapshot.digest not in self._snapshots:
            self._snapshots.add(store_files(workspace.snapshot.files, self._blobs))
        return {
            "id": task.id,
            "prompt": task.prompt,
            "snapshot": workspace.snapshot.digest,
            "changes": self._changes(workspace.changes),
            "environment": _adapter(Environment).dump_python(workspace.environment, mode="json"),
            "checks": [self._check(check) for check in task.checks],
            "fix": self._changes(task.fix),
            "tags": task.tags,
            "value": task.value,
            "sites": task.sites,
        } | ({"timeout": task.timeout} if task.timeout else {})

    def _changes(self, changes: Changes) -> _Json:
        for file in changes.values():
            if file:
                self._blobs.put(file.data)
        return manifest(changes)

    def _check(self, check: Check) -> _Json:
        row: _Json = _adapter(_Tagged).dump_python(check, mode="json")
        if "pass_to_pass" in row:
            # Each list is nearly the whole suite, so it is a few runs of one shared table.
            table = self.test_ids
            numbers = (table.setdefault(test, len(table)) for test in row["pass_to_pass"])
            row["pass_to_pass"] = list(_runs(numbers))
        return row


class _TaskReader:
    def __init__(self, blobs: Blobs, test_ids: list[str]) -> None:
        self._blobs = blobs
        self._test_ids = test_ids
        self._file = cache(self._read_file)
        self._snapshot = cache(self._read_snapshot)

    def task(self, row: _Json) -> Task:
        workspace = Workspace(
            self._snapshot(row["snapshot"]),
            self._changes(row["changes"]),
            _adapter(Environment).validate_python(row["environment"]),
        )
        return Task(
            id=row["id"],
            prompt=row["prompt"],
            workspace=workspace,
            checks=tuple(self._check(check) for check in row["checks"]),
            fix=self._changes(row["fix"]),
            tags=tuple(row["tags"]),
            value=row["value"],
            sites=tuple(row["sites"]),
            timeout=row.get("timeout"),
        )

    def _read_file(self, digest: str, mode: str) -> File:
        return File(self._blobs.get(digest), mode == "executable", mode == "link")

    def _read_snapshot(self, digest: str) -> Tree:
        return Tree().changed(self._changes(json.loads(self._blobs.get(digest))))

    def _changes(self, entries: _Json) -> Changes:
        return {path: self._file(*entry) if entry else None for path, entry in entries.items()}

    def _check(self, row: _Json) -> Check:
        if "pass_to_pass" in row:
            runs = (self._test_ids[start:stop] for start, stop in row["pass_to_pass"])
            row = row | {"pass_to_pass": [test for run in runs for test in run]}
        check: Check = _adapter(_Tagged).validate_python(row)
        return check
