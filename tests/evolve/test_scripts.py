"""Scripts in a search."""

from dataclasses import replace

import pytest

from gskill.cli.runs import _exported
from gskill.core.evidence import Evidence, ProposalBrief
from gskill.core.rollout import AgentOutcome
from gskill.core.transcript import Step
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.evolve.own_tasks import splits_of
from gskill.evolve.proposers.function import FunctionProposer
from gskill.evolve.proposers.reflect import reflector_for
from gskill.evolve.proposers.scripts import repeated_steps
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.search.driver import Search, begin, run_search
from gskill.journal.journal import Journal
from gskill.llm.settings import ModelSettings
from gskill.skills.edits import apply_edits, parse_edits
from gskill.skills.validate import EditPolicy
from tests.support import repair as r
from tests.support import toy

POLICY = EditPolicy(editable=("*.md", "scripts/**"))
HELPER = "#!/usr/bin/env python3\nimport argparse\nargparse.ArgumentParser().parse_args()\n"
COMMANDS = ["ls src", "pytest tests/test_a.py -q | tail -5"]
COMMANDS += ["pytest tests/test_b.py -q | tail -9"] * 2 + ["git diff"]
STEPS = tuple(Step("bash", command) for command in COMMANDS)


def wants_a_helper(skill, task, repeat, meter):
    return AgentOutcome(float("scripts/new.py" in skill.files), transcript=STEPS)


def searched(proposer, sandboxes):
    def optimizer(run, rng):
        if child := run.propose(run.best, run.evaluate(run.best, run.train[:1])):
            run.gate(child)

    start, journal = r.package(**{"scripts/x.rb": "puts 1\n"}), Journal()
    splits = splits_of(toy.tasks("train", 2), toy.tasks("val", 2), [])
    scoring = Scoring(wants_a_helper, sandboxes=sandboxes)
    begin(journal, start, splits, 1)
    run_search(Search(start, splits, scoring, proposer, optimizer, Budget(20, 1), POLICY), journal)
    return SearchSummary(journal)


def reflector(model, policy=POLICY, small=False):
    return reflector_for(ModelSettings(name="any", small=small), model, policy)


def test_a_reflector_adds_a_helper_for_repeated_steps_and_export_lists_it(
    process_sandboxes, tmp_path
):
    edits = [{"path": "scripts/new.py", "content": HELPER}]
    model = r.Told(Improve={"rationale": "It repeats itself.", "edits": edits})
    summary = searched(reflector(model), process_sandboxes)
    assert "3 times: pytest tests/test_a.py -q | tail -5" in model.prompts("Improve")[0]
    assert summary.skill(summary.best_digest).files["scripts/new.py"].executable
    assert _exported(summary, tmp_path).endswith(f"runs them:\n  {tmp_path}/scripts/new.py")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"path": "scripts/new.py", "content": "def f(:\n"}, "script-syntax"),
        ({"path": "scripts/new.rb", "content": "puts 1\n"}, "script-syntax"),
        ({"path": "scripts/new.py", "content": "import not_installed\n"}, "script-fails"),
        ({"path": "scripts/new.sh", "content": "no-such-program\n"}, "script-fails"),
        ({"path": "scripts/calc.py", "append": "1 / 0\n"}, "script-fails"),
        ({"path": "scripts/calc.py", "old": "total(", "new": "total(n, "}, "script-signature"),
        ({"path": "scripts/cli.py", "old": '"--digits"', "new": '"--n"'}, "command-mismatch"),
        ({"path": "scripts/x.rb", "append": "puts 2\n"}, "not-editable"),
    ],
)
def test_an_unfit_script_costs_no_rollout(edit, reason, process_sandboxes):
    summary = searched(FunctionProposer(lambda *_: toy.edits(edit)), process_sandboxes)
    assert summary.structural_rejections == {f"skill-{reason}": 1}
    assert {event["skill"] for event in summary.rollouts} == {summary.start_digest}


def proposed(proposer, evidence=None):
    evidence = evidence or Evidence("task", 0, "failed")
    reply = proposer.propose(r.package(), ProposalBrief((evidence,)), None)
    return apply_edits(r.package(), parse_edits(reply))


def test_a_reflectors_change_to_a_script_goes_through_repair():
    rule = "- Check the mean.\n"
    edits = [{"path": "scripts/calc.py", "content": r.RIGHT}, {"path": "SKILL.md", "append": rule}]
    improve = {"rationale": r.REQUEST, "edits": edits}
    assert proposed(reflector(r.Told(Improve=improve))) == r.package(r.RIGHT, r.PAGE + rule)
    unsure = r.Told(Improve=improve, Judge=r.judged("uncertain"))
    assert proposed(reflector(unsure)) == r.package()


def test_a_small_reflector_repairs_a_script_that_failed_under_the_agent():
    error = 'File "calc.py", line 6: AssertionError'
    crash = Step("bash", "python3 scripts/cli.py 2 4", error, failed=True)
    lines = {"wrong_line": r.WRONG.split("\n")[-1], "right_line": r.RIGHT.split("\n")[-1]}
    model = r.Told(
        Locate={"node": "none"},
        Meets={"reason": "x", "meets": "no"},
        Breaks={"code_is": "correct"},
        FixLine=lines,
    )
    evidence = Evidence("task", 0, "failed", steps=(crash,))
    assert proposed(reflector(model, small=True), evidence) == r.package(r.RIGHT)


def test_with_scripts_frozen_the_reflector_hears_nothing_of_them():
    model = r.Told(Improve={"rationale": "", "edits": []})
    proposed(reflector(model, EditPolicy()), Evidence("task", 0, "", steps=STEPS))
    assert "add a script" not in model.prompts("Improve")[0]


def test_a_step_counts_as_repeated_within_an_attempt_or_across_two():
    once = Evidence("task", 0, "", steps=STEPS)
    assert [times for _, times in repeated_steps([once])] == [3]
    assert repeated_steps([once, replace(once, task="other")])[1] == ("git diff", 2)
