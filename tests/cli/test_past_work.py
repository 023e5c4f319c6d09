"""`gskill tasks mine --features`, on a history that git really made."""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gskill.agents.hiding import without_answers
from gskill.agents.prompts import task_prompt
from gskill.core.checks import TestSuite
from gskill.core.task import Splits, Task
from gskill.core.tree import File, Tree
from gskill.tasks.file import TaskFile, TaskFileContents
from gskill.tasks.past.history import merged_changes
from gskill.tasks.past.interface import interface_of
from gskill.tasks.past.request import own_words
from gskill.tasks.past.sides import ChangeSides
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


def test_merged_changes_are_posed_where_they_began_and_dealt_by_age(history):
    mined = mine()
    assert mined["dropped"] == {
        "has tests that reach into private code": 1,
        "has no test that fails without it": 1,
    }
    root, half, negate = mined["tasks"]
    assert [task["split"] for task in mined["tasks"]] == ["train", "val", "test"]
    assert "refuses a negative number." in root["issue"] and "#7" not in root["issue"]
    assert all(
        it in root["issue"] for it in ("`root(n)`", "`ValueError`", "`No root of {...} exists`")
    )
    assert "halve whole numbers" in half["issue"] and "//" not in half["issue"]
    assert negate["fail_to_pass"] == ["tests/test_calc.py::test_negate"]

    task = TaskFile(Path.cwd()).read().splits.train[0]
    shown = task.workspace.tree.changed(without_answers(task))
    assert {path: file.text for path, file in shown.files.items()} == START
    assert task_prompt(task, False) == f"Make this change:\n\n{task.prompt}"
    assert gskill("tasks", "check").code == 0
    assert mine()["tasks"] == mined["tasks"]
    assert {t["split"] for t in gskill("tasks", "synth", "--count", 3, "--json").json["tasks"]} <= {
        "val",
        "test",
    }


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


def tree(files):
    return Tree({path: File(text.encode()) for path, text in files.items()})


def sides_of(before, after, runner="pytest"):
    return ChangeSides.of(tree(before), tree(before | after), TestSuite(runner))


@pytest.mark.parametrize(
    "runner, before, after, told",
    [
        (
            "go",
            {"a.go": "package a\n", "b.go": "package a\nfunc inner(n int) int { return n }\n"},
            {
                "a.go": "package a\n\n// Half rounds down.\n"
                "func Half(n int) int { return inner(n) }\n",
                "a_test.go": "package a\nfunc TestHalf(t *testing.T) { Half(3) }\n",
            },
            "`func Half(n int) int` in a.go: Half rounds down.",
        ),
        (
            "pytest",
            {"a.py": "def cut(text):\n    return text\n"},
            {
                "a.py": "def cut(text, *, at=3):\n    return text[:at]\n",
                "tests/t.py": "cut('a', at=1)",
            },
            "`cut(text, *, at=3)` in a.py",
        ),
        (
            "cargo",
            {"src/lib.rs": "pub fn a() {}\n"},
            {"src/lib.rs": "pub fn a() {}\npub fn two() -> u8 { 2 }\n#[test]\nfn t() { two(); }\n"},
            "`pub fn two() -> u8` in src/lib.rs",
        ),
    ],
)
def test_the_request_gives_the_signatures_that_tests_call(runner, before, after, told):
    sides = sides_of(before, after, runner)
    assert interface_of(sides, sides.before.files.values()).names == (told,)


def test_constants_that_outlast_a_changed_signature_are_named():
    source = "package a\nconst (\n\tMinute = 60\n\tHour = 3600\n)\nfunc Wait(n {}) {{}}\n"
    test = "package a\nfunc TestWait(t *testing.T) { Wait(Minute * time.Second) }\n"
    after = {"a.go": source.format("time.Duration"), "a_test.go": test}
    sides = sides_of({"a.go": source.format("int")}, after, "go")
    told = str(interface_of(sides, sides.before.files.values()))
    assert told.endswith("Leave these as they are:\n- `Minute`")


@pytest.mark.parametrize(
    "said",
    [
        "Changed the default of `cut` to three letters.",
        "Fix formatting of negative numbers in `cut`",
        "Merge nested lists before `cut` takes them",
    ],
)
def test_a_change_that_only_starts_like_housekeeping_is_told(said):
    sides = sides_of({"a.py": "a = 1\n"}, {"a.py": "a = 2\n"})
    assert own_words(sides, [said, "Fix formatting"], interface_of(sides, [])) == said


def test_a_message_that_tells_how_or_nothing_is_left_out():
    before = {"a.py": "def cut(text):\n    return text\n"}
    after = {"a.py": "def cut(text):\n    return text.strip() or None\n", "tests/t.py": "cut(' ')"}
    sides = sides_of(before, after)
    interface = interface_of(sides, sides.before.files.values())
    said = (
        "fix: blank text gives nothing (#3)\n\nReturn `text.strip() or None`.\n\nSigned-off-by: x"
    )
    assert own_words(sides, [said], interface) == "blank text gives nothing\n\nIt concerns `cut`."
    assert own_words(sides, ["Fix it"], interface) == ""


def test_no_training_task_is_later_than_a_held_out_one_in_whatever_order_they_come():
    for seed in range(40):
        rng, contents = random.Random(seed), TaskFileContents()
        tasks = [Task(f"t{n}", f"Do {n}.", depth=rng.choice([0, n, n, n])) for n in range(1, 25)]
        rng.shuffle(tasks)
        while tasks:
            size = rng.randint(1, 12)
            contents.add(tasks[:size], seed)
            del tasks[:size]
        train, val, test = ([t.depth for t in hand] for hand in vars(contents.splits).values())
        held_out = [depth for depth in val + test if depth]
        assert all(0 < depth < later for depth in train for later in held_out), seed
        assert all(depth < later for depth in val for later in filter(None, test)), seed


def test_a_change_that_an_older_task_holds_is_not_held_out():
    fix = {"a.py": File(b"a line of the same change\n")}
    older = Task("older", "Do it.", fix=fix, depth=1)
    contents = TaskFileContents(Splits((older,), ()))
    contents.add([replace(older, id="again", prompt="Do it again.", depth=9)], 0)
    assert len(contents.splits.train) == 2
