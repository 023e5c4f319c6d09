import pytest

from gskill.checks.evidence import explain, scrub, summarize
from gskill.checks.results import TestResult, TestRun


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/site/a.py, src/site/b.py, '/site'", "a.py, src/site/b.py, '.'"),
        ("Path('/tmp/pytest-of-ada/pytest-12/test_x0/f')", "Path('<tmp>/test_x0/f')"),
        ("/opt/venv/lib/python3.12/site-packages/lib/x.py:3", "lib/x.py:3"),
        (
            "<A object at 0x7f12ab34cd56> <A ob...ab34cd56> 0xff",
            "<A object at 0x?> <A ob...0x?> 0xff",
        ),
        ("\x1b[31mfailed\x1b[0m (12 ms) \ud800", "failed ?"),
    ],
)
def test_what_varies_between_runs_is_removed(text, expected):
    assert scrub(text, "/site", "/scratch") == expected


def test_evidence_stays_short_however_much_failed():
    message = summarize(scrub(("/." * 500_000 + "\n") * 3 + "line\n" * 1000, "/site", "/scratch"))
    run = TestRun({f"test_{number}": TestResult("failed", message) for number in range(500)})
    evidence = explain(run, list(run.results))
    assert len(evidence) < 2000
    assert evidence.endswith("497 more tests did not pass.")
