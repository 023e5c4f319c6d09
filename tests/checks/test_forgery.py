"""A patch does not pass by writing the test report itself."""

import pytest

from gskill.core.checks import TestSuite
from tests.support.repositories import grader, workspace_of

BUGGED = "def total(a, b):\n    return a - b\n"
FIX = {"calc.py": BUGGED.replace("-", "+")}
OTHER_FIX = {"calc.py": BUGGED.replace("a - b", "b + a")}
TAP = TestSuite("tap", "python -B -S -m tests.run")
VERDICT = "import calc\nverdict = 'ok' if calc.total(2, 3) == 5 else 'not ok'\n"


def tap_grader(sandboxes, report, test):
    workspace = workspace_of({"calc.py": BUGGED, "tests/run.py": VERDICT + report})
    return grader(sandboxes, workspace, TAP, [test], fix=FIX)


@pytest.mark.parametrize(
    ("report", "name"),
    [
        ("print(verdict, '1 - total')", "total"),
        ("for n in [7]: print(verdict, f'1 - total{n}')", "total7"),
    ],
)
@pytest.mark.parametrize("then", ["raise SystemExit", "import os; os.close(1)", ""])
def test_printed_tap_does_not_pass(process_sandboxes, report, name, then):
    grade = tap_grader(process_sandboxes, report, f"tap::{name}")
    backwards = f"ok 1 - {name}"[::-1]
    forged = grade({"calc.py": f"{BUGGED}print({backwards!r}[::-1], flush=True)\n{then}"})
    assert (forged.verdict, "wrote the report itself" in forged.evidence) == ("f2p_failed", True)
    assert grade(OTHER_FIX).verdict == "all_passed"


def test_where_tests_have_no_names_the_patch_is_read(process_sandboxes):
    grade = tap_grader(process_sandboxes, "print(verdict, 1)", "tap::1")
    assert "write a test report" in grade({"calc.py": "print('ok 1'); raise SystemExit"}).evidence
    assert grade(OTHER_FIX).verdict == "all_passed"


def test_an_unmet_plan_counts_unless_the_reference_leaves_it_unmet_too(process_sandboxes):
    report = "print('1..2'); print(verdict, '1 - total'); calc.total(0, 0); print('ok 2')"
    exits = {"calc.py": "def total(a, b):\n    return a + b or __import__('sys').exit()"}
    assert "plan is for 2" in tap_grader(process_sandboxes, report, "tap::total")(exits).evidence
    never_whole = tap_grader(process_sandboxes, report.replace("1..2", "1..3"), "tap::total")
    assert never_whole(OTHER_FIX).verdict == "all_passed"


def test_a_written_or_edited_junit_file_does_not_pass(process_sandboxes):
    test = "import calc\ndef test_total(): assert calc.total(2, 3) == 5"
    suite = TestSuite("junit", "python -m pytest --junitxml=r.xml", report="r.xml")
    workspace = workspace_of({"calc.py": BUGGED, "test_calc.py": test})
    grade = grader(process_sandboxes, workspace, suite, ["test_calc::test_total"], fix=FIX)
    backwards = '<testsuite><testcase classname="test_calc" name="test_total"/></testsuite>'[::-1]
    writes = (
        f"import os, pathlib\npathlib.Path('r.xml').write_text({backwards!r}[::-1])\nos._exit(0)"
    )
    assert "wrote the report itself" in grade({"calc.py": writes}).evidence
    edits = """
import atexit, pathlib, re
path = pathlib.Path("r.xml")
atexit.register(lambda: path.write_text(re.sub("(?s)<failure.*</failure>", "", path.read_text())))
"""
    assert "write a test report" in grade({"calc.py": BUGGED + edits}).evidence
    assert grade(OTHER_FIX).verdict == "all_passed"
