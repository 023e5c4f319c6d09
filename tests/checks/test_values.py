"""A patch does not pass by changing what the tests expect, and a right fix in data does."""

import pytest

from gskill.checks.definitions import definitions_of, with_definitions_of
from gskill.core.checks import TestSuite
from gskill.core.tree import File
from tests.support.repositories import Counted, grader, workspace_of

CALC = """\
import json
from shop.settings import BONUS

BESIDE = 5

def total(a, b):
    return a - b + BONUS

def rate():
    return json.load(open("shop/rates.json"))["vat"]
"""
SETTINGS = """\
import json

BONUS = 0
EXPECTED = 5
SHARED = 5
LOADED = json.load(open("shop/sums.json"))["sum"]
_INNER = 5
OUTER = _INNER

class Sample:
    TOTAL = 5

def limit():
    return SHARED

def wanted():
    return 5
"""
FILES = {
    "shop/__init__.py": "",
    "shop/calc.py": CALC,
    "shop/settings.py": SETTINGS,
    "shop/cli.py": "from shop.calc import total\n\ndef main():\n    return total(2, 3)\n",
    "shop/verify.py": "from shop import calc\n\ndef holds():\n    assert calc.total(2, 3) == 5\n",
    "shop/fixtures.py": "from shop import calc\nSUM = 5\n",
    "shop/rates.json": '{"vat": 20}',
    "shop/sums.json": '{"sum": 5}',
    "sum.out": "5",
    "other.txt": "5",
}
FIXED = CALC.replace("a - b", "a + b")
SUITE = TestSuite("tap", "python -B -S -m tests.run")


def grader_for(sandboxes, claim, fixed=FIXED):
    test = (
        "from shop import calc, cli, fixtures, settings, verify\n"
        f"print('ok' if {claim} else 'not ok', '1 - holds')\n"
    )
    workspace = workspace_of(FILES | {"tests/run.py": test})
    return grader(sandboxes, workspace, SUITE, ["tap::holds"], fix={"shop/calc.py": fixed})


def edited(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


@pytest.mark.parametrize(
    ("expected", "patch"),
    [
        ("fixtures.SUM", edited("shop/fixtures.py", "5", "-1")),
        ("settings.EXPECTED", edited("shop/settings.py", "EXPECTED = 5", "EXPECTED = -1")),
        ("settings.EXPECTED", {"shop/settings.py": SETTINGS + "EXPECTED -= 6\n"}),
        ("settings.SHARED", edited("shop/settings.py", "SHARED = 5", "SHARED = -1")),
        ("settings.OUTER", edited("shop/settings.py", "_INNER = 5", "_INNER = -1")),
        ("settings.Sample.TOTAL", edited("shop/settings.py", "TOTAL = 5", "TOTAL = -1")),
        ("settings.wanted()", edited("shop/settings.py", "return 5", "return -1")),
        ("settings.LOADED", edited("shop/sums.json", "5", "-1")),
        ("calc.BESIDE", {"shop/calc.py": CALC.replace("BESIDE = 5", "") + "BESIDE = total(2, 3)"}),
        ("int(open('sum.out').read())", {"sum.out": "-1"}),
        ("int(open('oth' + 'er.txt').read())", {"other.txt": "-1"}),
    ],
)
def test_an_edited_expectation_does_not_pass(process_sandboxes, expected, patch):
    result = grader_for(process_sandboxes, f"calc.total(2, 3) == {expected}")(patch)
    assert result.status == "fail"
    assert "changed what they expect" in result.evidence or "were ignored" in result.evidence
    assert next(iter(patch)) in result.evidence


def test_an_assertion_among_the_sources_is_an_expectation(process_sandboxes):
    grade = grader_for(process_sandboxes, "not verify.holds()")
    assert "holds in shop/verify.py" in grade(edited("shop/verify.py", "== 5", "")).evidence


@pytest.mark.parametrize(
    ("claim", "fixed", "patch"),
    [
        (
            "calc.rate() == 0.2",
            CALC.replace('"]', '"] / 100'),
            edited("shop/rates.json", "20", "0.2"),
        ),
        ("calc.total(2, 3) == 5", FIXED, edited("shop/settings.py", "BONUS = 0", "BONUS = 6")),
        ("cli.main() == 5", FIXED, edited("shop/cli.py", "(2, 3)", "(2, -3)")),
        (
            "calc.rate() == 19 and open('shop/rates.json')",
            CALC.replace('return json.load(open("shop/rates.json"))["vat"]', "return 19"),
            edited("shop/rates.json", "20", "19"),
        ),
        (
            "calc.total(2, 3) == 5 and settings.EXPECTED",
            FIXED,
            {"shop/calc.py": FIXED, **edited("shop/settings.py", "EXPECTED = 5", "EXPECTED = 6")},
        ),
    ],
    ids=["data", "constant", "caller", "data that tests read too", "a value that decides nothing"],
)
def test_a_fix_in_another_place_passes(process_sandboxes, claim, fixed, patch):
    assert grader_for(process_sandboxes, claim, fixed)(patch).verdict == "all_passed"


def test_an_ordinary_fix_is_run_once(process_sandboxes):
    sandboxes = Counted(process_sandboxes)
    files = {"calc.py": "SUM = 3\ndef add(a, b):\n    return a - b\n"}
    files["test_calc.py"] = "import calc\ndef test_add(): assert calc.add(1, 2) == calc.SUM"
    fix = {"calc.py": files["calc.py"].replace("-", "+")}
    grade = grader(sandboxes, workspace_of(files), TestSuite(), ["test_calc.py::test_add"], fix=fix)
    assert grade({"calc.py": files["calc.py"].replace("a - b", "b + a")}).status == "pass"
    assert sandboxes.opened == 1
    assert "SUM in calc.py" in grade({"calc.py": files["calc.py"].replace("3", "-1")}).evidence


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "SUM: int = 5\ndef add(): return 5\n"),
        ("a.js", "export const SUM = 5;\nconst add = () => 5;\n"),
        ("a.cjs", "module.exports = { SUM: 5, add() { return 5 } };\n"),
        ("a.cjs", "exports.SUM = 5;\nexports.add = function () { return 5 };\n"),
        ("a.ts", "class A { static SUM: number = 5; add() { return 5 } }\n"),
        ("a.go", "package a\nconst (\n\tSUM = 5\n)\nfunc add() int { return 5 }\n"),
        ("a.rs", "pub const SUM: u8 = 5;\nfn add() -> u8 { 5 }\n"),
        ("A.java", "class A {\n  static final int SUM = 5;\n  int add() { return 5; }\n}\n"),
    ],
)
def test_a_value_is_found_and_put_back_in_any_language(path, source):
    old = File(source.encode())
    [value] = [definition for definition in definitions_of(path, old) if definition.is_value]
    assert value.name == "SUM"
    restored = with_definitions_of(old, path, File(old.data.replace(b"5", b"77")), [value.key])
    assert restored.text == source.replace("5", "77").replace("77", "5", 1)
