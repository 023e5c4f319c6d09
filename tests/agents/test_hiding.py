"""Hiding a test leaves the rest of its file able to run."""

import shutil
import subprocess
from textwrap import dedent

import pytest

from gskill.agents.hiding import without_answers
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.task import Task
from gskill.core.tree import File
from gskill.disk.trees import write_changes
from tests.support.repositories import changes_of, run_in, workspace_of


def shown(files, hidden, runner="pytest", fix=None):
    check = TestsCheck(TestSuite(runner), tuple(hidden), ())
    task = Task("bug", "", workspace_of(files), (check,), changes_of(fix or {}))
    return task.workspace.tree.changed(without_answers(task)).files


PYTHON = '''\
import pytest

TEXT = """
def test_plain(): pass
"""

# SECRET comment
@pytest.mark.parametrize(
    "x", ["SECRET::a[1]", 2]
)
def test_cases(x):
    assert x != "SECRET"

def test_plain(): assert "SECRET"
def test_stays(): pass

class TestOnly:
    async def test_one(self):
        "SECRET"

    def test_two(self):
        "SECRET"

class Base:
    def test_inherited(self):
        "SECRET"
    def test_two(self):
        pass

class TestChild(Base):
    pass

if True:
\tdef test_guarded():
\t\treturn "SECRET"'''
PYTHON_HIDDEN = ["test_cases[SECRET::a[1]]", "test_plain", "test_guarded"]
PYTHON_HIDDEN += ["TestOnly::test_one", "TestOnly::test_two", "TestChild::test_inherited"]


@pytest.mark.parametrize("start, line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_python(start, line_end, process_sandboxes):
    source = File((start + PYTHON.replace("\n", line_end)).encode())
    files = shown({"test_a.py": source}, [f"test_a.py::{name}" for name in PYTHON_HIDDEN])
    assert b"SECRET" not in files["test_a.py"].data
    run = run_in(process_sandboxes, workspace_of(files), TestSuite())
    assert list(run.results) == run.passed
    assert run.passed == ["test_a.py::test_stays", "test_a.py::TestChild::test_two"]


def test_a_test_from_a_base_class_in_another_file(process_sandboxes):
    base = "class Base:\n    def test_x(self): 'SECRET'\n    def test_y(self): pass\n"
    files = {"tests/base.py": base, "tests/test_a.py": "from base import *\nclass TestA(Base): ..."}
    left = shown(files, ["tests/test_a.py::TestA::test_x"])
    assert b"SECRET" not in left["tests/base.py"].data
    run = run_in(process_sandboxes, workspace_of(left), TestSuite())
    assert run.passed == ["tests/test_a.py::TestA::test_y"]


@pytest.mark.parametrize(
    "path, source, test",
    [
        ("test_a.py", "globals()['test_made'] = lambda: None", "test_a.py::test_made"),
        ("test_a.py", "def test_x(:", "test_a.py::test_x"),
        ("guide.rst", ">>> 1\n1", "guide.rst::guide.rst"),
        ("a.test.js", "for (const n of [1]) test(title(n), () => {})", "a.test.js::n 1"),
        ("src/test/com/shop/CartTest.java", "class CartTest {}", "com.shop.CartTest$Empty::total"),
    ],
)
def test_a_file_goes_whole_when_its_test_cannot_be_cut_out(path, source, test):
    assert set(shown({path: source, "other.txt": ""}, [test])) == {"other.txt"}


def test_junit_ids_find_python_tests():
    source = "class TestA:\n    def test_x(self): 'SECRET'\n    def test_y(self): pass\n"
    left = shown({"tests/test_a.py": source}, ["tests.test_a.TestA::test_x"], "junit")
    assert left["tests/test_a.py"].data == b"class TestA:\n    def test_y(self): pass\n"


def test_source_files_stay_as_they_are():
    files = {"pkg/a.py": '"""\n>>> 1\n1\n"""\ndef latest(): ...', "pkg/b.py": "def test_b(): ..."}
    hidden = ["pkg/a.py::pkg.a.latest", "pkg/a.py::a", "pkg/b.py::test_b"]
    assert shown(files, hidden, fix={"pkg/b.py": ""}) == changes_of(files)


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go_still_compiles(tmp_path):
    source = """\
        package inner

        import (
            "math/rand"
            text "strings"
            "testing"
        )

        // TestHidden expects the SECRET.
        func TestHidden(t *testing.T) {
            t.Run("case", func(t *testing.T) { t.Log(text.ToUpper("SECRET }"), rand.Int()) })
        }

        func TestStays(t *testing.T) { t.Log("rand.Int") } // text.Title
        """
    twin = 'package m\nimport "testing"\nfunc TestHidden(t *testing.T) {}\n'
    files = {"go.mod": "module x/m\n", "inner/a_test.go": source, "a_test.go": twin}
    left = shown(files, ["x/m/inner::TestHidden", "x/m/inner::TestHidden/case"], "go")
    assert b"SECRET" not in left["inner/a_test.go"].data and left["a_test.go"].data == twin.encode()
    write_changes(tmp_path, left)
    ran = subprocess.run(["go", "test", "-v", "./inner"], cwd=tmp_path, capture_output=True)
    assert b"--- PASS: TestStays" in ran.stdout, ran


@pytest.mark.parametrize("path", ["a.test.js", "a.test.ts"])
def test_javascript(path):
    source = dedent("""\
        describe("one", () => {
          it('it\\'s so', () => { expect("SECRET })").toBe(1) });
          it("twin", () => { SECRET });
        });
        describe("two", () => { test("twin", () => { stays }) });
        """)
    hidden = [f"{path}::{name}" for name in ("one", "one > it's so", "one > twin")]
    left = shown({path: source}, hidden, "jest")[path].data.decode()
    assert left == source.splitlines(keepends=True)[-1]


def test_an_odd_escape_in_a_test_file_is_not_gskills_to_warn_of(recwarn):
    left = shown({"test_a.py": 'DIGIT = "\\d"\ndef test_a(): pass\n'}, ["test_a.py::test_a"])
    assert left["test_a.py"].data == b'DIGIT = "\\d"\n' and not recwarn
