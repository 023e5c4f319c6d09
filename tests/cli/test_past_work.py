"""`gskill tasks mine --features`, on a history that git really made."""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gskill.agents.hiding import without_answers
from gskill.agents.prompts import task_prompt
from gskill.config.file import load_config
from gskill.core.task import Splits, Task
from gskill.core.tree import File
from gskill.evolve.run import project_experiment
from gskill.project.run_tasks import kind_left_out, tasks_for_run
from gskill.tasks.file import TaskFile, TaskFileContents
from gskill.tasks.past.history import merged_changes
from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.projects import committed, git, make

CONFIG = {
    "repository": {"python": sys.executable, "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}},
    "sandbox": "process",
}
START = {
    "calc.py": "def twice(n):\n    return n * 2\n",
    "tests/test_calc.py": "from calc import *\n\ndef test_twice():\n    assert twice(2) == 4\n",
    "CHANGES.md": "# Changes\n\n",
    ".gitignore": "gskill.yaml\n",
}


def commit(message, **added):
    names = {"code": "calc.py", "test": "tests/test_calc.py", "log": "CHANGES.md"}
    for name, text in added.items():
        path = Path(names.get(name, name))
        make(Path(), {str(path): (path.read_text() if path.exists() else "") + text})
    git(".", "add", ".")
    git(".", "commit", "--no-gpg-sign", "-m", message)


def merge(branch):
    git(".", "checkout", "-")
    git(".", "merge", "--no-ff", "--no-gpg-sign", "-m", f"Merge branch '{branch}'", branch)


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(committed(tmp_path, START))
    Path("gskill.yaml").write_text(json.dumps(CONFIG))
    git(".", "checkout", "-b", "root")
    guard = "    if n < 0:\n        raise ValueError(f'No root of {n} exists')\n"
    commit("Start on roots", code=f"\ndef root(n):\n{guard}    return n ** 0.5\n")
    raises = "    import pytest\n    with pytest.raises(ValueError, match='No root of'):\n"
    commit("Add tests", test=f"\ndef test_root():\n{raises}        root(-1)\n")
    commit("Changelog", log="- `root` gives a square root, and refuses a negative number. #7\n")
    merge("root")
    commit("Add a way to halve whole numbers", code="\ndef half(number):\n    return number // 2\n")
    commit("Test it", test="\ndef test_half():\n    assert half(5) == 2\n")
    secret = "\nfrom calc import _cube\ndef test_cube():\n    assert _cube(2) == 8\n"
    commit("Add a helper for cubes", code="\ndef _cube(n):\n    return n ** 3\n", test=secret)
    idle = "\ndef test_more():\n    assert twice(0) == 0\n"
    commit("Tidy `twice` up a little bit", code="\n# Tidy.\n", test=idle)
    negated = "\ndef test_negate():\n    assert negate(1) == -1\n"
    commit("Let numbers be negated", code="\ndef negate(value):\n    return -value\n", test=negated)
    # A rewrite that would defeat undoing any of them on today's tree.
    Path("calc.py").write_text(Path("calc.py").read_text().replace("    ", "  "))
    commit("Indent by two")


def mine(*more):
    return gskill("tasks", "mine", "--features", "--json", *more).json


def test_progress_follows_a_history_that_has_fewer_tasks_than_were_asked_for(history):
    said = gskill("tasks", "mine", "--features").err.splitlines()
    shares = [line.split()[2] for line in said if line.startswith("Posing changes: ")]
    assert shares == ["20%", "40%", "60%", "80%", "100%"]


def test_merged_changes_are_posed_where_they_began_and_dealt_by_age(history):
    mined = mine()
    assert mined["dropped"] == {
        "has only tests that demand what no request could say": 1,
        "has no test that fails without it": 1,
    }
    root, half, negate = mined["tasks"]
    assert [task["split"] for task in mined["tasks"]] == ["train", "val", "test"]
    assert "refuses a negative number." in root["issue"] and "#7" not in root["issue"]
    assert all(
        it in root["issue"] for it in ("`root(n)`", "`ValueError`", "`No root of {n} exists`")
    )
    assert "halve whole numbers" in half["issue"] and "//" not in half["issue"]
    assert negate["fail_to_pass"] == ["tests/test_calc.py::test_negate"]

    task = TaskFile(Path.cwd()).read().splits.train[0]
    shown = task.workspace.tree.changed(without_answers(task))
    assert {path: file.text for path, file in shown.files.items()} == START
    assert task_prompt(task, False) == f"Make this change:\n\n{task.prompt}"
    assert gskill("tasks", "check").code == 0
    assert mine()["tasks"] == mined["tasks"]


def test_bugs_that_were_injected_first_leave_past_work_its_held_out_splits(history):
    bugs = gskill("tasks", "synth", "--count", 3, "--json").json["tasks"]
    assert "train" in {task["split"] for task in bugs}
    assert [task["split"] for task in mine()["tasks"]] == ["train", "val", "test"]

    tasks = tasks_for_run(load_config(None, {}), [])
    assert [(split, bool(task.depth)) for split, task in tasks.splits] == [
        ("train", True),
        ("val", True),
        ("test", True),
    ]
    assert "leave out 3 tasks on today's tree" in tasks.notes[0]
    assert len(gskill("tasks", "list", "--json").json["tasks"]) == 6


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(committed(tmp_path, START | {"AGENTS.md": "- Keep changes small.\n"}))
    Path("gskill.yaml").write_text(json.dumps(CONFIG))


def test_unfair_tests_are_left_out_one_by_one(project):
    code = """
def _width(n):
    return len(str(n))

def label(n):
    if n > 750:
        return "big"
    return f"{n} of {_width(n)}"
"""
    tests = """
from calc import _width, label

def test_width():
    assert _width(10) == 2

def test_label_starts_with_the_number():
    \"\"\"Zero is a number too.\"\"\"
    assert label(0).startswith("0")

def test_wording():
    assert label(7) == "7 of 1"

def test_limit():
    assert label(751) == "big"

def test_recorded():
    assert label(12) == open("tests/expected.txt").read()
"""
    more = {"tests/expected.txt": "12 of 2"}
    commit("Give each number a label", code=code, test=tests, **more)
    [task] = mine()["tasks"]
    assert task["fail_to_pass"] == [
        "tests/test_calc.py::test_twice",  # its file imports `label`
        "tests/test_calc.py::test_label_starts_with_the_number",
    ]
    assert "- Label starts with the number. Zero is a number too." in task["issue"]
    assert "_width" not in task["issue"] and "big" not in task["issue"]

    added = "@@ -2,0 +3,2 @@\n+def label(n):\n+    return str(n)\n"
    Path("other.patch").write_text(f"--- a/calc.py\n+++ b/calc.py\n{added}")
    assert gskill("tasks", "grade", task["id"], "--patch", "other.patch").code == 0


def test_a_change_is_dropped_if_its_fair_tests_miss_half_of_it(project):
    code = "\ndef half(n):\n    return n // 2\n\ndef _third(n):\n    return n // 3\n"
    tests = """
def test_half():
    assert half(4) == 2

def test_third():
    import calc
    assert calc._third(9) == 3
"""
    commit("Divide numbers by two and by three", code=code, test=tests)
    dropped = gskill("tasks", "mine", "--features", "--json").json["dropped"]
    assert dropped == {"has tests that half of its fix passes": 1}


def test_a_run_leaves_out_the_tasks_that_its_instructions_give_away(project):
    def change(name, body, rule):
        test = f"\ndef test_{name}():\n    assert {name}(-4) >= 0\n"
        code = f"\ndef {name}(n):\n    return {body}\n"
        commit(f"Add `{name}` for numbers", code=code, test=test, **{"AGENTS.md": rule})

    change("clamp", "max(n, 0) * 3", "- `clamp` uses `max(n, 0) * 3`.\n")
    change("size", "abs(n)", "- Run the tests before you finish, also for `size`.\n")
    change("square", "n * n", "")
    clamp, size, square = (task["id"] for task in mine()["tasks"])
    written = Path("AGENTS.md").read_text()

    model = ("--model", "openai/made-up", "--api-base", "http://127.0.0.1:9/v1", "--dry-run")
    audit = gskill("audit", "AGENTS.md", *model)
    plan = " ".join(audit.out.split())
    assert f"{clamp} (AGENTS.md:2)" in plan
    assert size not in plan and square not in plan
    assert Path("AGENTS.md").read_text() == written

    experiment = project_experiment(None, {"model": {"name": "openai/made-up"}})
    assert [task.id for _, task in experiment.splits] == [size, square]
    assert clamp in experiment.notes[0]


def test_a_model_writes_the_request_and_a_task_that_it_cannot_cover_is_dropped(history):
    def answer(body):
        text = json.dumps(body)
        assert "// 2" not in text and "-value" not in text
        if "Write the request" in text:
            return json.dumps({"request": "Please add it."})
        return json.dumps({"unsaid": ["Halves are rounded down."] * ("+def test_half" in text)})

    with model_server(answer) as server:
        mined = mine("--model", "openai/made-up", "--api-base", server.url, "--yes", "--count", 2)
    assert [task["issue"].partition("\n")[0] for task in mined["tasks"]] == ["Please add it."] * 2
    assert mined["dropped"]["has tests that demand what its request does not say"] == 1


def test_a_branch_that_others_were_merged_into_is_taken_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(committed(tmp_path, START))
    git(".", "branch", "-m", "trunk")
    git(".", "checkout", "-b", "stable")
    for name in "ab":
        git(".", "checkout", "-b", name)
        commit(f"Add {name}", **{f"{name}.py": "x = 1\n"})
        merge(name)
    git(".", "checkout", "trunk")
    git(".", "merge", "--no-ff", "--no-gpg-sign", "-m", "Merge stable", "stable")
    found = merged_changes(tmp_path, lambda path: True)
    assert [(set(c.paths), c.messages[1:]) for c in found] == [
        ({"b.py"}, ("Add b",)),
        ({"a.py"}, ("Add a",)),
    ]


def test_no_training_task_is_later_than_a_held_out_one_in_whatever_order_they_come():
    for seed in range(40):
        rng, contents = random.Random(seed), TaskFileContents()
        tasks = [Task(f"t{n}", f"Do {n}.", depth=rng.choice([0, n, n, n])) for n in range(1, 25)]
        rng.shuffle(tasks)
        while tasks:
            size = rng.randint(1, 12)
            contents.add(tasks[:size], seed)
            del tasks[:size]
        left_out, _ = kind_left_out(contents.splits)
        hands = vars(contents.splits).values()
        train, val, test = ([t.depth for t in hand if t not in left_out] for hand in hands)
        held_out = [depth for depth in val + test if depth]
        assert all(0 < depth < later for depth in train for later in held_out), seed
        assert all(depth < later for depth in val for later in filter(None, test)), seed


def test_a_change_that_an_older_task_holds_is_not_held_out():
    fix = {"a.py": File(b"a line of the same change\n")}
    older = Task("older", "Do it.", fix=fix, depth=1)
    contents = TaskFileContents(Splits((older,), ()))
    contents.add([replace(older, id="again", prompt="Do it again.", depth=9)], 0)
    assert len(contents.splits.train) == 2
