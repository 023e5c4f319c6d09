"""The repair benchmark's arms, statistics and command line."""

import json

import pytest

from benchmarks.repair.__main__ import main
from benchmarks.repair.arms import ARMS
from benchmarks.repair.runner import Runner, SharedModel
from benchmarks.repair.scores import Result, interval, table
from benchmarks.repair.tasks import own_task
from gskill.core.errors import BudgetExhausted, Failure, Fault
from gskill.core.model import Reply
from gskill.core.sandbox import Environment
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter
from gskill.journal.journal import Journal
from tests.support.sandboxes import sandboxes_of
from tests.support.suites import write

FIX = {"path": "scripts/pages.py", "old": "items // size", "new": "-(-items // size)"}
HINT = {"command": "python scripts/pages.py 11", "expected": "2", "exit_code": 0}


class Answering:
    """Answers by the name of the program that asks, and with nothing usable to any other."""

    def __init__(self, **answers):
        self.answers, self.requests = answers, []

    def ask(self, request, meter):
        self.requests.append(request)
        answer = self.answers.get(request.schema["title"], lambda _: {})
        return Reply(json.dumps(answer(request.messages[-1]["content"])))


def edits(*items):
    return {"diagnosis": "", "edits": items}


def outcomes(model, arms, runs=1):
    meter = BudgetMeter(Journal(), Budget())
    with sandboxes_of("process") as sandboxes:
        runner = Runner(SharedModel(model, meter), meter, sandboxes, Environment())
        results = runner.results([own_task("page-count", "script")], arms, runs)
        return [result.passed for result in results]


def test_only_the_markdown_arm_is_barred_from_scripts_and_no_arm_sees_a_check():
    model = Answering(Revise=lambda _: edits(FIX))
    passed = dict(zip(ARMS, outcomes(model, list(ARMS)), strict=True))
    assert (passed["markdown"], passed["raw"], passed["verifier"]) == (False, True, True)
    assert passed["repair"] is False  # it starts from no other arm's revision
    prompts = [request.messages[-1]["content"] for request in model.requests]
    assert sum("editable ## ]]\nSKILL.md, scripts" in prompt for prompt in prompts) == 1
    assert not any("pages.py 41" in prompt or "size - 1" in prompt for prompt in prompts)


def test_a_failing_check_of_the_verifier_prompts_another_revision():
    model = Answering(
        Revise=lambda prompt: edits(FIX) if "pages.py 11" in prompt else edits(),
        DeriveChecks=lambda _: {"checks": [HINT]},
    )
    assert outcomes(model, ["raw", "verifier"], runs=2) == [False, True] * 2
    assert len({request.seed for request in model.requests}) == 2


@pytest.mark.parametrize("arm", ["raw", "repair"])
def test_an_outage_is_never_scored_as_a_failure(arm):
    def raising(error):
        def answer(_):
            raise error

        return Answering(Revise=answer, Discover=answer)

    assert outcomes(raising(Fault(Failure.CONTEXT_OVERFLOW, "Too long.")), [arm]) == [False]
    assert outcomes(raising(Fault(Failure.UNKNOWN, "Odd.")), [arm]) == [None]
    with pytest.raises(BudgetExhausted):
        outcomes(raising(BudgetExhausted("No time.")), [arm])


def test_the_table_counts_only_tasks_that_every_arm_finished():
    runs = {
        ("a", "doc"): {"raw": [True, False, False], "raw+ast": [True, True, True]},
        ("b", "script"): {"raw": [False, False, False], "raw+ast": [True, False, False]},
        ("b", "clean"): {"raw": [True, True, False], "raw+ast": [True, True, True]},
        ("c", "both"): {"raw": [True, True, True], "raw+ast": [True, None, True]},
    }
    results = [
        Result(*task, arm, run, passed, unchanged=run == 0)
        for task, arms in runs.items()
        for arm, verdicts in arms.items()
        for run, passed in enumerate(verdicts)
    ]
    lines = table(results, ["raw", "raw+ast"], 3).split("\n")
    assert lines[2] == (
        "| `raw` | 17 (0 to 33) | 50 (0 to 100) | 0 (0 to 0) |  | 33 | 0 |  | 67 | 33 |"
    )
    assert lines[3].startswith(
        "| `raw+ast` | 67 (33 to 100) | 100 (100 to 100) | 50 (0 to 100) | 50 (33 to 67) |"
    )
    assert lines[-1].endswith("want of a score: 1.")


def test_more_tasks_of_the_same_packages_do_not_narrow_an_interval():
    assert interval([[1.0] * 30, [0.0] * 30] * 6) == interval([[1.0], [0.0]] * 6) == (0.25, 0.75)


def test_a_subset_prints_each_result_and_then_the_table(capsys):
    subset = "--packages slug --states clean,doc --arms raw --runs 1"
    assert main(f"--model scripted --sandbox process {subset}".split()) == 0
    lines = capsys.readouterr().out.split("\n")
    assert "stand-in" in lines[0]
    assert "pass, unchanged" in lines[1]
    assert "fail, unchanged" in lines[2]
    assert "| `raw` | 0 | 0 | 0 |  | 0 |  |  | 100 | 100 |" in lines


def test_a_task_folder_is_revised_and_left_for_its_own_evaluator(tmp_path, capsys):
    files = {f"package/{path}": f.data for path, f in own_task("slug", "doc").skill.files.items()}
    write(tmp_path / "tasks/one", files | {"REQUEST.md": "Make it work."})
    argv = ["--model", "scripted", "--sandbox", "process", "--arms", "raw", "--runs", "1"]
    argv += ["--tasks", str(tmp_path / "tasks"), "--output", str(tmp_path / "out")]
    assert main(argv) == 0
    assert json.loads((tmp_path / "out/results.jsonl").read_text())["passed"] is None
    assert (tmp_path / "out/one/raw/1/SKILL.md").read_bytes() == files["package/SKILL.md"]
    assert main(argv) == 2
    assert "Name a new folder" in capsys.readouterr().err
