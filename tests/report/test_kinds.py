"""The reports of evaluations, comparisons and repairs."""

import shlex
import shutil

import pytest

from gskill.evolve.api import begin_or_match
from gskill.journal import events
from gskill.journal.journal import FORMAT, open_journal
from tests.support import evals, toy
from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.reports import HOSTILE, cut_before, text_of

REPAIR = {
    "name": "tally",
    "request": "Count blank lines too.",
    "status": "repaired",
    "reason": "One check now passes, and none broke.",
    "start": "a" * 64,
    "proposal": None,
    "skill": "b" * 64,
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

    cut_before(run, "trial")
    assert "Stopped" in page_of(run) and "Ship" not in page_of(run)
    assert "stopped before the end" in gskill("report", run, "--format", "md").out


def race(folder, proposers):
    """The runs that `compare` would leave, were these its optimizers."""
    for name, propose in proposers.items():
        about = {"model": "toy", "stand_in": False}
        about["race"] = {"optimizers": list(proposers), "seeds": 1}

        def begin(journal, search, *_, name=name, about=about):
            begin_or_match(journal, search, name, **about)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("gskill.evolve.api.begin_or_match", begin)
            toy.optimize(run_dir=folder / f"{name}-0", propose=propose)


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
        journal.append(events.RepairEvent, **REPAIR)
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
