"""What the reflector is shown where cost is the objective, and what it is not."""

import json
from dataclasses import replace

import pytest

from gskill.core.effort import Effort
from gskill.core.evidence import Evidence, ProposalBrief
from gskill.core.proposal import Rejection
from gskill.core.sandbox import Environment
from gskill.core.task import Splits
from gskill.core.transcript import Step
from gskill.core.tree import File
from gskill.evolve.proposers.reflect import Reflector
from gskill.evolve.proposers.repository_view import RepositoryView
from gskill.evolve.proposers.rule_writer import RuleWriter
from gskill.skills.answers import HeldOutAnswers
from gskill.skills.edits import parse_edits
from gskill.tasks.bundled import bundled_splits
from tests.support import toy
from tests.support.agents import Script, tab

ANSWER = "return settings.get(name.lower())"
LESSON = "return (total + size - 1) // size"
MORE = {
    "CONTRIBUTING.md": "Run make quick.",
    ".github/workflows/tests.yml": "run: tox",
    "CHANGES.md": "get_setting now gives None.",
    "docs/copy.md": f"As in:\n    {ANSWER}\nand so on.",
    "fix.patch": f"+{ANSWER}",
    ".claude/skills/old/SKILL.md": "An earlier skill.",
}
STEP = Step("bash", "cat kvtools/config.py", f"3:    {ANSWER}\n{LESSON}", effort=Effort(0.02, 9, 1))
DEAR = Evidence("An issue.", 1, "passed", cost=0.5, steps=(STEP,), lacked=("- A line.",))


@pytest.fixture(scope="module")
def splits():
    more = {path: File(text.encode()) for path, text in MORE.items()}
    tasks = {
        task.id: replace(task, workspace=replace(w, snapshot=w.snapshot.changed(more)))
        for _, task in bundled_splits(Environment(), 0)
        for w in [task.workspace]
    }
    return Splits((tasks["page-count"],), (tasks["get-setting"],), (tasks["shard-count"],))


def asked(replies, splits=None, evidence=(DEAR,)):
    model, view = Script(replies), splits and RepositoryView.of(splits)
    brief = ProposalBrief(evidence, saves="dollars")
    reply = Reflector(model, ["*.md"], view).propose(toy.start(), brief, tab())
    return reply, [request.messages[-1]["content"] for request in model.requests]


def test_it_sees_each_steps_cost_the_repository_and_files_on_request(splits):
    wish = json.dumps({"read": ["kvtools/errors.py", "tests", "../../etc/passwd"]})
    reply, (first, second) = asked([wish, "the edits"], splits)
    shown = [
        'cost="$0.5000"',
        "[$0.0200; ",
        "cat kvtools/config.py",
        "- A line.",
        "kvtools/store.py",
    ]
    assert all(text in first for text in [*shown, "Run make quick.", "run: tox"])
    assert "class ConfigError" in second and "class ConfigError" not in first
    assert 'passwd" not-available' in second and reply == "the edits"


def test_reading_ends_and_the_prompt_is_bounded(splits):
    huge = Step("bash", "x" * 10**5, "y" * 10**5)
    evidence = (Evidence("z" * 10**5, 0, "w" * 10**5, steps=(huge,) * 500),) * 12
    _, prompts = asked([json.dumps({"read": [str(n) for n in range(999)]})], splits, evidence)
    assert len(prompts) == 3 and "No more files" in prompts[-1] and len(prompts[-1]) < 70_000


def test_no_file_that_it_can_read_holds_a_held_out_answer_or_test(splits):
    view = RepositoryView.of(splits)
    everything = view.overview + "".join(map(view.read, splits.train[0].workspace.tree.files))
    assert "def get_setting" in everything and "and so on" in everything
    for secret in (ANSWER, "now gives None", '"user") is None', "An earlier skill"):
        assert secret not in everything
    assert view.read("kvtools/paging.py").count("outline-only") == 1  # a training task's, alike


def test_a_held_out_answer_is_hidden_in_a_step_and_refused_in_an_edit(splits):
    answers = HeldOutAnswers(splits)
    (step,) = answers.hidden_from(DEAR).steps
    assert step.output == f"3:    [...]\n{LESSON}"
    answers(toy.start(), toy.start(f"- Write `{LESSON}`."))
    with pytest.raises(Rejection, match="skill-leak"):
        answers(toy.start(), toy.start(f"- Write `{ANSWER}`."))


def test_a_small_reflector_writes_one_line_from_the_dearest_attempt():
    model, brief = Script(['{"rule": "Be brief."}']), ProposalBrief((replace(DEAR, trace="Long."),))
    reply = RuleWriter(model).propose(toy.start(), replace(brief, saves="tokens"), tab())
    assert parse_edits(reply).edits[0].content == "- Be brief.\n"
    assert "Long." in model.requests[0].messages[-1]["content"]
