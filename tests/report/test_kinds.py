"""The reports of evaluations, comparisons and repairs."""

import shlex
import shutil

import pytest

from gskill.core.tree import File, store_files
from gskill.journal import events
from gskill.journal.journal import FORMAT, open_journal
from tests.support import evals, toy
from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.reports import HOSTILE, cut_before, race, text_of

REPAIR = {
    "name": "tally",
    "request": "Count blank lines too.",
    "status": "repaired",
    "reason": "One check now passes, and none broke.",
    "proposal": None,
    "changed": ["scripts/tally.py"],
    "diff": "--- a/scripts/tally.py\n+++ b/scripts/tally.py\n@@ -1 +1 @@\n-if line:\n+if True:\n",
    "requirements": [
        {
            "text": f"Blank lines count. {HOSTILE}",
            "source": "request",
            "judgement": "repair",
            "reason": "They are skipped.",
            "original": None,
            "nodes": ["scripts/tally.py::count"],
            "edited": True,
        }
    ],
    "checks": [
        {"name": "blank", "kind": "suite", "before": "fail", "after": "pass", "evidence": "3"},
        {"name": "guess", "kind": "hint", "before": None, "after": "fail", "evidence": ""},
    ],
    "attempts": [{"kept": True, "reason": "Nothing broke.", "diff": ""}],
    "mismatches": [{"page": "SKILL.md", "line": 9, "message": "There is no --all."}],
    "left_alone": [{"path": "scripts/old.rb", "reason": "It is Ruby."}],
    "notes": ["The model was cut off once."],
    "passed": True,
}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def page_of(run):
    assert gskill("report", run).code == 0
    return text_of((run / "report.html").read_text())


def test_an_evaluation(tmp_path):
    skill = evals.radio(tmp_path / "radio", [evals.case(name) for name in "abcdef"])
    run = tmp_path / "run"
    with model_server(evals.playing()) as server:
        done = evals.evaluate(server, skill, "--run-dir", run)
    page = page_of(run)
    assert page.index("Ship") < page.index("50% to 100% on 6 cases") < page.index("Says OVER")
    assert gskill("report", run, "--format", "md").out == (run / "report.md").read_text()
    status = gskill("status", run, "--json").json
    assert status["finished"] and status["cases"] == done.json["cases"]

    terminal = gskill("status", run).out
    for words in ("Better: a, b, c, d, e, f. Worse: none.", "6 cases: 6 passed.", "+50 points"):
        assert words in page and words in terminal
        assert words in (run / "report.md").read_text().replace("\\", "")

    cut_before(run, "trial")
    assert "Stopped" in page_of(run) and "Ship" not in page_of(run)
    assert "stopped before the end" in gskill("report", run, "--format", "md").out


def test_against_names_a_fixed_script_as_it_names_a_broken_one(tmp_path):
    suite = evals.blocks({"id": "spelling", "script_cmd": "sh hi.sh", "expected_output": "hello"})
    wrong = evals.radio(tmp_path / "wrong/radio", hi_sh="echo helo", TEST_md=suite)
    right = evals.radio(tmp_path / "right/radio", hi_sh="echo hello", TEST_md=suite)

    def against(new, old):
        flags = ["--skip-agent", "--sandbox", "process", "--run-dir", "run"]
        out = gskill("eval", new, "--against", old, *flags).out
        return out, gskill("status", "run", "--json").json

    out, status = against(right, wrong)
    assert "Fixed since the earlier skill: spelling." in out and status["fixed"] == ["spelling"]
    assert "Fixed since the earlier skill: spelling." in (tmp_path / "run/report.md").read_text()
    out, status = against(wrong, right)
    assert "worse than before on spelling" in out and status["fixed"] == []
    out, status = against(right, right)
    assert "Fixed" not in out and status["fixed"] == []


def test_only_detail_puts_the_answers_into_markdown(tmp_path):
    skill = evals.radio(tmp_path / "radio", [evals.case("a")])
    report = tmp_path / "run/report.md"
    with model_server(evals.playing(solver=lambda _: "Roger.\nThe weather is fine.")) as server:
        evals.evaluate(server, skill, "--run-dir", "run")
        assert "```text\nRoger." not in report.read_text()
        evals.evaluate(server, skill, "--run-dir", "run", "--detail")
    assert report.read_text().count("```text\nRoger.\nThe weather is fine.") >= 2


@pytest.mark.parametrize(
    ("lacking", "cure"),
    [
        ({"goal": [{"type": "rhyme"}]}, "Give it a type"),
        ({"files": ["gone.csv"]}, "Add that file"),
    ],
)
def test_a_check_that_no_run_could_grade_gets_its_cure_and_no_rerun(tmp_path, lacking, cure):
    skill = evals.radio(tmp_path / "radio", [evals.case("a"), evals.case("b", **lacking)])
    with model_server(evals.playing()) as server:
        evals.evaluate(server, skill, "--run-dir", "run")
    out = gskill("status", "run").out
    assert f"To mend it: {cure}" in out and "Cases passed: 1 of 1 (leaving out 1 ungraded)" in out
    assert "--rerun" not in out and "gskill resume" not in out


def test_a_check_that_the_judge_garbled_is_offered_another_try(tmp_path):
    skill = evals.radio(tmp_path / "radio", [evals.case("a", goal=["It is polite"])])
    with model_server(evals.playing(judge=lambda _: "Hm.")) as server:
        evals.evaluate(server, skill, "--run-dir", "run")
    out = gskill("status", "run").out
    assert "To finish it: gskill resume run" in out and "To mend it" not in out


def test_a_comparison_names_a_winner_only_beyond_chance(tmp_path):
    race(tmp_path / "clear", {"idle": lambda *_: "", "keen": toy.propose})
    page = page_of(tmp_path / "clear")
    assert "keen wins" in page
    (command,) = [line for line in page.splitlines() if line.startswith("gskill export")]
    assert gskill(*shlex.split(command)[1:], "--require", "improved").code == 0

    def all_but_delta(skill, evidence):
        return toy.propose(skill, evidence).replace("delta", "it")

    race(tmp_path / "close", {"nearly": all_but_delta, "keen": toy.propose})
    page = page_of(tmp_path / "close")
    assert "No clear winner" in page and "+25 points over nearly" in page
    shutil.rmtree(tmp_path / "close/keen-0")
    assert "1 of 2 runs have finished" in page_of(tmp_path / "close")


def test_a_repair(tmp_path):
    with open_journal(run := tmp_path / "run") as journal:
        journal.append(events.StartEvent, format=FORMAT, kind="repair", model="toy", stand_in=False)
        assert "Running" in page_of(run)
        start = store_files({"scripts/tally.py": File(b"if line:\n")}, journal.blobs)
        skill = store_files({"scripts/tally.py": File(b"if True:\n")}, journal.blobs)
        journal.append(events.RepairEvent, start=start, skill=skill, **REPAIR)
    for report in (page_of(run), gskill("report", run, "--format", "md").out):
        for words in (
            "none broke",
            "+if True:",
            "cut off once",
            "1 of 1",
            "There is no --all",
            "It is Ruby",
        ):
            assert words in report
    assert "<script>window" not in (run / "report.html").read_text() + report
    status = gskill("status", run, "--json").json
    assert (status["status"], status["changed"]) == ("repaired", ["scripts/tally.py"])
