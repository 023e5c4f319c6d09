import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.core.tree import File
from gskill.disk.trees import read_tree
from gskill.skills.export import check_destination, export_skill, provenance_path
from tests.support.skills import edited, make_skill

START = make_skill(files={"evals/evals.json": "[]", "old.md": "x"}).changed(
    {"scripts/run.sh": File(b"true\r\n", executable=True), "run": File(b"scripts", link=True)}
)
BEST = edited(START, {"append": "- A rule."}, {"path": "old.md", "delete": True})


def export(root, skill=BEST, start=START, **options):
    return export_skill(skill, start=start, root=root, provenance={"run": "r1"}, **options)


@pytest.mark.parametrize(
    ("host", "project", "user"),
    [
        ("claude", ".claude", ".claude"),
        ("codex", ".agents", ".agents"),
        ("gemini", ".gemini", ".gemini"),
        ("cursor", ".cursor", ".cursor"),
        ("copilot", ".github", ".copilot"),
        ("opencode", ".opencode", ".config/opencode"),
    ],
)
def test_every_host(tmp_path, host, project, user):
    assert export(tmp_path, host=host) == tmp_path / project / "skills/demo"
    assert export(tmp_path, host=host, user=True) == tmp_path / user / "skills/demo"


def test_a_hosts_variable_moves_the_users_own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    assert export(tmp_path, host="opencode", user=True) == tmp_path / "xdg/opencode/skills/demo"


def test_the_tree_is_unchanged_with_evals_back_and_provenance_beside(tmp_path):
    folder = export(tmp_path, Skill(BEST.files))  # as it comes back from a journal
    assert read_tree(folder).files == {**BEST.files, **START.set_aside.files}
    record = json.loads((folder.parent / "demo.gskill.json").read_text())
    assert (record["format"], record["provenance"]) == (1, {"run": "r1"})
    assert [path.name for path in (tmp_path / ".claude").iterdir()] == ["skills"]


def test_exporting_again_writes_nothing_and_a_newer_skill_replaces(tmp_path):
    folder = export(tmp_path, START)
    (folder / "__pycache__").mkdir()
    (folder / "__pycache__/x.pyc").touch()
    inodes = folder.stat().st_ino, provenance_path(folder).stat().st_ino
    export(tmp_path, START)
    assert inodes == (folder.stat().st_ino, provenance_path(folder).stat().st_ino)
    assert Skill.load(export(tmp_path)) == BEST


@pytest.mark.parametrize(
    ("meddle", "message"),
    [
        (lambda folder: (folder / "SKILL.md").write_text("mine"), "edited"),
        (lambda folder: (folder / ".env").write_text("mine"), "edited"),
        (lambda folder: (folder / "old.md").chmod(0o755), "edited"),
        (lambda folder: folder.symlink_to(folder.rename(folder.with_name("x"))), "edited"),
        (lambda folder: provenance_path(folder).unlink(), "not written by gskill"),
        (lambda folder: provenance_path(folder).write_text("<<<"), "not written by gskill"),
        (lambda folder: provenance_path(folder).write_text('{"format": 2}'), "newer gskill"),
    ],
)
def test_only_force_replaces_someones_work_and_a_copy_is_kept(tmp_path, meddle, message):
    folder = export(tmp_path, START)
    meddle(folder)
    everything, theirs = read_tree(tmp_path), read_tree(folder)
    with pytest.raises(InputError, match=message):
        check_destination(START, root=tmp_path)
    with pytest.raises(InputError, match=message):
        export(tmp_path)
    assert read_tree(tmp_path) == everything
    assert check_destination(START, root=tmp_path, force=True) == folder
    assert Skill.load(export(tmp_path, force=True)) == BEST
    copy = json.loads(provenance_path(folder).read_text())["replaced"]
    assert read_tree(folder.parent / copy) == theirs


def test_bad_requests_write_nothing(tmp_path):
    with pytest.raises(InputError, match="Choose one of: claude"):
        export(tmp_path, host="claud")
    with pytest.raises(InputError, match="cannot be exported"):
        export(tmp_path, edited(START, {"append": "!`date`"}))
    check_destination(START, root=tmp_path / "new")
    assert not list(tmp_path.iterdir())
    (tmp_path / ".claude").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_destination(START, root=tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        export(tmp_path)


@pytest.mark.parametrize(
    ("line", "name"),
    [("name: my_skill", "my_skill"), ("name: ../../My Skill", "my-skill"), ("a: b", "folder")],
)
def test_the_folders_name_is_always_safe(tmp_path, line, name):
    skill = replace(Skill.from_files({"SKILL.md": f"---\n{line}\n---\n"}), folder_name="folder")
    assert export(tmp_path, skill, skill) == tmp_path / ".claude/skills" / name


def test_exports_at_the_same_time(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda skill: export(tmp_path, skill), [START, BEST] * 4))
    assert Skill.load(folder) in (START, BEST)
    assert check_destination(START, root=tmp_path) == folder


def kill_at_every_step(base, can_exchange):
    """Runs in a process of its own, since it forks and adds audit hooks."""
    if not can_exchange:
        sys.modules["gskill.skills.swap"]._exchange = lambda *paths: False
    for step in count():
        root = base / str(step)
        folder = export(root, START)
        if not (child := os.fork()):
            steps = count()
            sys.addaudithook(
                lambda event, _, steps=steps, step=step: (
                    (event == "open" or event.startswith("os."))
                    and next(steps) == step
                    and os.kill(os.getpid(), signal.SIGKILL)
                )
            )
            export(root)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != -signal.SIGKILL:
            assert status == 0 and step > 20
            return
        if can_exchange or folder.exists():
            assert Skill.load(folder) in (START, BEST)
        assert len(list(folder.parent.rglob("SKILL.md"))) <= 1
        third = edited(BEST, {"append": "- Another."})
        assert Skill.load(export(root, third)) == third
        assert sorted(path.name for path in folder.parent.iterdir()) == ["demo", "demo.gskill.json"]
        assert len(list(root.rglob("SKILL.md"))) == 1


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_kill_at_any_step_leaves_a_whole_skill_and_the_next_export_works(tmp_path, can_exchange):
    program = (
        "import sys; from tests.skills.test_export import *;"
        f"kill_at_every_step(Path(sys.argv[1]), {can_exchange})"
    )
    subprocess.run(
        [sys.executable, "-c", program, tmp_path], cwd=Path(__file__).parents[2], check=True
    )
