"""Any command that writes JUnit XML."""

import pytest

from gskill.checks.run import run_tests
from gskill.checks.runners import junit
from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestSuite
from gskill.core.errors import InputError
from tests.support.repositories import grader, run_in, statuses, workspace_of

REPORT = """<testsuites>
  <testcase classname="top" name="loose"/>
  <testsuite name="outer"><testsuite name="inner">
    <testcase name="größe [a b]" time="1,200.5"><system-out>FAILED</system-out></testcase>
    <testcase name="größe [a b]"><failure message="no"/></testcase>
    <testcase classname="c" name="broken" time=""><error>boom</error></testcase>
    <testcase classname="c" name="later"><skipped/></testcase>
    <testcase classname="c" name="off" status="notrun"/>
  </testsuite></testsuite>
</testsuites>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dialects(encoding):
    assert statuses(junit.parse({"1.xml": REPORT.encode(encoding)}, TestSelection())) == {
        "top::loose": "passed",
        "inner::größe [a b]": "passed",
        "inner::größe [a b] #2": "failed",
        "c::broken": "error",
        "c::later": "skipped",
        "c::off": "skipped",
    }


@pytest.mark.parametrize("report", [b"", b"9 passed", REPORT.encode()[:200]])
def test_a_torn_report_passes_nothing(report):
    run = junit.parse({"1.xml": report}, TestSelection())
    assert not run.results
    assert "not valid" in run.errors["report"]


@pytest.mark.parametrize("report", ["out put/a/r.xml", "./out put/", "out put/**/*.xml"])
def test_a_planted_report_or_script_is_not_believed(process_sandboxes, report):
    files = {
        "calc.py": "x = 0",
        "check.sh": "python -m pytest '--junitxml=out put/a/r.xml'",
        "test_x.py": "import calc\ndef test_x(): assert calc.x == 1",
    }
    suite = TestSuite("junit", "sh check.sh", report=report)
    grade = grader(process_sandboxes, workspace_of(files), suite, ["test_x::test_x"])
    forged = '<testsuite><testcase classname="test_x" name="test_x"/></testsuite>'
    planted = {"out put/a/r.xml": forged, "check.sh": f"echo '{forged}' > 'out put/a/r.xml'"}
    assert grade({**planted, "calc.py": "import os; os._exit(0)"}).verdict == "f2p_failed"
    assert grade({"calc.py": "x = 1"}).verdict == "all_passed"


@pytest.mark.parametrize("report", ["", ".", "../r.xml", "/r.xml"])
def test_the_report_must_be_named(process_sandboxes, report):
    with pytest.raises(InputError, match="needs `report`"):
        run_in(process_sandboxes, workspace_of({}), TestSuite("junit", "true", report=report))


def test_a_huge_report_is_cut_before_it_is_read(process_sandboxes):
    grow = 'dd if=/dev/null of="$gskill_out/big" bs=1048576 seek=1000; sleep 60'
    with process_sandboxes.open(workspace_of({})) as sandbox:
        run = run_tests(sandbox, TestSuite("junit", grow, timeout=1, report="r.xml"))
        size = sandbox.exec(
            ["sh", "-c", 'wc -c <"$0/test-run/out/big"', sandbox.scratch], timeout=9
        )
    assert run.timed_out
    assert run.started
    assert int(size.output) == 128 * 2**20
