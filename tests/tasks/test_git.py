import random

import pytest

from gskill.core.errors import InputError
from gskill.core.tree import File, Tree, unified_diff
from gskill.tasks.git import apply_diff

TREE = Tree({"a.py": File(b"one\ntwo\nthree\n"), "run": File(b"x\n", executable=True)})
CHANGE = {"a.py": File(b"one\n2\nthree\n")}
DIFF = unified_diff(TREE, CHANGE)


def test_any_diff_that_gskill_prints_applies():
    rng = random.Random(0)

    def tree():
        pieces = [b"a\n", b"b\r\n", b"\n", "é\x0c\n".encode(), b"-- x\n", b"end"]
        paths = rng.sample(["a.py", "d/b.py", "d/é f.txt"], 2)
        return Tree({p: File(b"".join(rng.choices(pieces, k=rng.randint(1, 8)))) for p in paths})

    for _ in range(25):
        old, new = tree(), tree()
        diff = unified_diff(old, old.changes_to(new)).encode()
        assert old.changed(apply_diff(old, diff)) == new


@pytest.mark.parametrize(
    "saved",
    [
        DIFF.replace("\n", "\r\n").encode(),
        DIFF.replace("\n", "\r\n").encode("utf-16"),
        DIFF.encode("utf-8-sig"),
        DIFF.rstrip().encode(),
        DIFF.replace("a/", "").replace("b/", "").encode(),
        DIFF.replace("-1,3 +1,3", "-7,9 +7,9").encode(),
        f"Here is the fix:\n```diff\n{DIFF}```\n".encode(),
    ],
)
def test_a_diff_as_people_save_it(saved):
    assert apply_diff(TREE, saved) == CHANGE


def test_a_rename_keeps_the_mode():
    diff = b"diff --git a/run b/go\nsimilarity index 100%\nrename from run\nrename to go\n"
    assert apply_diff(TREE, diff) == {"run": None, "go": TREE.files["run"]}


@pytest.mark.parametrize(
    "diff",
    [
        "not a diff",
        DIFF.replace("-two", "-zwei"),
        DIFF + DIFF.replace("a.py", "gone.py"),
        "--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n",
        "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+x\n",
    ],
)
def test_a_diff_applies_whole_and_inside_the_tree_or_not_at_all(diff):
    with pytest.raises(InputError, match="does not apply"):
        apply_diff(TREE, diff.encode())
