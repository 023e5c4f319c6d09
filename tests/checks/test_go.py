"""`go test -json`, against the real program."""

import json
import shutil
from pathlib import Path

import pytest

from gskill.checks.baseline import measure_baseline
from gskill.checks.runners import go
from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestSuite
from gskill.core.sandbox import Environment
from tests.support.repositories import grader, run_in, workspace_of

SUITE = TestSuite("go", "go test -failfast ./...", timeout=120)
BUGGED = "package calc\n\nfunc Add(a, b int) int { return a - b }\nfunc One() int { return 1 }\n"
FIXED = BUGGED.replace("a - b", "a + b")
TESTS = """package calc
import "testing"
func TestOne(t *testing.T) { if One() != 1 { t.Fatal("not one") } }
func TestAdd(t *testing.T) {
    t.Run("größe [1 2]", func(t *testing.T) {
        if got := Add(1, 2); got != 3 { t.Errorf("got %d, want 3", got) }
    })
}
"""
ADD = ["example.test/calc::TestAdd", "example.test/calc::TestAdd/größe_[1_2]"]
ONE = "example.test/calc::TestOne"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    if not shutil.which("go"):
        pytest.skip("Go is not installed")
    variables = {"GOCACHE": str(tmp_path_factory.mktemp("go")), "GOPROXY": "off"}
    environment = Environment(path=(str(Path(shutil.which("go")).parent),), variables=variables)
    base = {"go.mod": "module example.test/calc\ngo 1.19\n", "calc.go": BUGGED}
    return lambda files: workspace_of(base | files, environment)


@pytest.fixture
def grade(process_sandboxes, module):
    return grader(process_sandboxes, module({"calc_test.go": TESTS}), SUITE, ADD, [ONE])


def test_the_baseline_gets_past_a_panic_and_a_broken_package(process_sandboxes, module):
    tests = """package calc
        import "testing"
        func TestPanics(t *testing.T) { var m map[int]int; m[0] = 1 }
        func TestTwice(t *testing.T) {
            for i := 0; i < 2; i++ { t.Run("a b", func(t *testing.T) { t.Parallel() }) }
        }
        func TestLater(t *testing.T) { t.Skip("later") }
    """
    workspace = module({"calc_test.go": tests, "bad/x_test.go": "package bad\nvar x int = y\n"})
    baseline = measure_baseline(workspace, SUITE, process_sandboxes, runs=2)
    names = {test.removeprefix("example.test/calc::") for test in baseline.passing}
    assert names == {"TestTwice", "TestTwice/a_b", "TestTwice/a_b#01"}
    assert "nil map" in baseline.failing["example.test/calc::TestPanics"]
    assert "undefined: y" in baseline.failing["example.test/calc/bad"]
    assert baseline.skipped == ("example.test/calc::TestLater",)


def test_verdicts(grade):
    assert grade({"calc.go": FIXED}).verdict == "all_passed"
    assert grade({"calc.go": FIXED.replace("return 1", "return 2")}).verdict == "p2p_regression"
    assert "undefined: c" in grade({"calc.go": FIXED.replace("a + b", "c")}).evidence


def test_a_failing_patch_never_reaches_the_other_tests(grade):
    result = grade({"calc.go": BUGGED.replace("return 1", "for {}")})
    assert result.verdict == "f2p_failed"
    assert "calc_test.go:6: got -1, want 3" in result.evidence


def test_tests_and_the_module_file_stay_as_they_were(grade):
    main = 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}\n'
    planted = {"main_test.go": main, "calc_test.go": None, "go.mod": "replace a => ./b\n"}
    assert grade(planted).verdict == "no_patch"
    assert grade({**planted, "calc.go": FIXED}).verdict == "all_passed"


@pytest.mark.parametrize("then", ["os.Exit(0)", "_ = os.Args"])
def test_printed_passes_do_not_count(grade, then):
    forger = """package calc
        import ("fmt"; "os")
        func init() {
            names := []string{"TestOne", "TestAdd", "TestAdd/größe_[1_2]", "TestGskillClosing"}
            for _, mark := range []string{"", "\\x16"} { for _, name := range names {
                fmt.Print(mark, "=== RUN   ", name, "\\n", mark, "--- PASS: ", name, " (0.00s)\\n")
            } }
            fmt.Println("PASS")
            THEN
        }
    """
    assert grade({"forger.go": forger.replace("THEN", then)}).verdict == "f2p_failed"


def test_a_list_longer_than_one_argument(process_sandboxes, module):
    listed = [*(f"example.test/calc::Test{'Long' * 20}{number}" for number in range(1700)), ONE]
    assert run_in(process_sandboxes, module({"calc_test.go": TESTS}), SUITE, listed).passed == [ONE]


def test_compiler_messages_as_newer_versions_report_them():
    events = [
        {"ImportPath": "m [m.test]", "Action": "build-output", "Output": line}
        for line in ("# m [m.test]\n", "./a.go:3:9: undefined: c\n")
    ]
    report = "\n".join(map(json.dumps, events)).encode()
    assert go.parse({"events": report}, TestSelection()).errors == {
        "m": "./a.go:3:9: undefined: c\n"
    }


def test_a_package_that_exists_only_under_a_build_tag(process_sandboxes, module):
    tests = '//go:build slow\n\npackage e2e\r\nimport "testing"\nfunc TestAll(t *testing.T) {}\n'
    suite = TestSuite("go", "go test -tags slow ./...")
    workspace = module({"e2e/all_test.go": tests})
    grade = grader(process_sandboxes, workspace, suite, ["example.test/calc/e2e::TestAll"])
    assert grade({"calc.go": FIXED}).verdict == "all_passed"
