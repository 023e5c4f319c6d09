import json
from dataclasses import replace

import pytest

from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment, Workspace
from gskill.core.task import Splits, Task
from gskill.core.tree import File, Tree
from gskill.journal.blobs import MemoryBlobs
from gskill.tasks.bundled import bundled_splits
from gskill.tasks.store import dump_splits, load_splits


def described(splits):
    return [(name, t.id, t.digest, dict(t.fix), t.tags, t.sites, t.checks) for name, t in splits]


def test_a_round_trip_keeps_everything():
    splits = bundled_splits(Environment(image="x", variables={"A": "é"}), seed=0)
    odd = Task(
        "odd",
        workspace=Workspace(
            Tree({"run": File(b"\0\xff", executable=True)}),
            {"run": None, "l": File(b"x", link=True)},
        ),
        checks=(TestsCheck(TestSuite(timeout=5), ("a b[é]",), ("z", "y", "z")),),
    )
    splits = replace(splits, test=(*splits.test, odd, Task("plain", value={"n": [1, None]})))
    blobs = MemoryBlobs()
    assert described(load_splits(dump_splits(splits, blobs), blobs)) == described(splits)


def test_snapshots_and_test_ids_are_stored_and_held_once():
    ids = [f"tests/test_long_name.py::test_{n}" for n in range(1000)]
    workspace = Workspace(Tree({"a.py": File(b"x = 1\n")}))
    checks = [TestsCheck(TestSuite(), (ids[n],), (*ids[:n], *ids[n + 1 :])) for n in range(100)]
    splits = Splits(tuple(Task(str(n), "", workspace, (c,)) for n, c in enumerate(checks)), ())
    blobs = MemoryBlobs()
    digest = dump_splits(splits, blobs)
    assert len(blobs.get(digest)) < 3 * len(json.dumps(ids))
    first, second, *_ = load_splits(digest, blobs).train
    assert first.workspace.snapshot is second.workspace.snapshot
    assert first.checks[0].pass_to_pass[-1] is second.checks[0].pass_to_pass[-1]


def test_a_newer_format_is_refused():
    blobs = MemoryBlobs()
    with pytest.raises(InputError, match="Upgrade gskill"):
        load_splits(blobs.put(b'{"format": 2}'), blobs)
