"""No learned line may rest on gskill's own sandbox."""

import json

import pytest

from gskill.core.evidence import ProposalBrief
from gskill.core.proposal import Rejection
from gskill.evolve.proposers.reflect import reflector_for
from gskill.llm.settings import ModelSettings
from gskill.skills.edits import apply_edits, parse_edits
from gskill.skills.validate import EditPolicy
from gskill.untestable.harness import HarnessLines
from tests.support import toy
from tests.support.agents import Script, tab

HARNESS = HarnessLines([], rejects_commands=True)


@pytest.mark.parametrize(
    "line",
    [
        "Output over 10,000 characters is cut, so read `core.py` in pieces.",
        "Long output gets truncated; prefer grep.",
        "pytest and ruff are installed, so no `uv sync` is needed.",
        "`less` is not installed here, so skip the pager's tests.",
        "The repository is at /workspace.",
        "There is no network, so do not try to install anything.",
        "Three tests fail with or without your change.",
        "Hidden tests decide, so write none.",
        "Do not bother with `git log`.",
    ],
)
def test_a_line_about_the_harness_is_rejected(line):
    with pytest.raises(Rejection, match="skill-about-the-sandbox"):
        HARNESS(toy.start(), toy.start(f"- {line}\n"))


@pytest.mark.parametrize(
    "line",
    [
        "Model backends live in `app/model/`, one file each.",
        "`src/workspace/paths.py` resolves every path; tests for it are in `tests/skills/`.",
        "Run one file with `uv run pytest tests/test_x.py -q`.",
        "`shorten()` cuts output to the terminal's width.",
        "Tests must make no network calls: use the `fake_api` fixture.",
        "Plugins are installed by `loader.py`.",
    ],
)
def test_a_line_about_the_project_passes(line):
    assert HARNESS(toy.start(), toy.start(f"- {line}\n")) is None


def test_the_owners_own_lines_and_subjects_are_not_held_against_an_edit():
    start = toy.start("- Builds run in /workspace.\n")
    harness = HarnessLines([start.text("SKILL.md")], rejects_commands=True)
    assert harness(start, toy.start("- Builds run in /workspace.\n- Clean /workspace.\n")) is None


def test_the_reflector_is_told_and_only_its_unfit_lines_are_taken_out():
    start = toy.start("- Run the tests with make.\n")
    drafted = "- Parsers live in `parse/`.\n- There is no network.\n- Plain `pytest` just works.\n"
    edits = [{"path": "SKILL.md", "append": drafted}]
    model = Script([json.dumps({"rationale": "r", "edits": edits}), '{"numbers": [2]}'])
    settings = ModelSettings(name="openai/made-up")
    reflector = reflector_for(settings, model, EditPolicy(), harness=HARNESS)
    reply = reflector.propose(start, ProposalBrief((), saves="dollars"), tab())
    assert "belongs to the harness" in model.requests[0].messages[-1]["content"]
    wanted = toy.start("- Run the tests with make.\n- Parsers live in `parse/`.\n")
    assert apply_edits(start, parse_edits(reply)) == wanted
