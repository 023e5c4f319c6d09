"""What `init` and `tasks synth` tell of a repository, and what they do not do twice."""

import sys

import pytest

from gskill.config.file import load_config
from gskill.repository.agent_signs import agent_of
from tests.support.cli import gskill
from tests.support.projects import CALC, make


@pytest.mark.parametrize(
    ("paths", "agent", "said"),
    [
        (["AGENTS.md"], "shell", "many agents"),
        (["AGENTS.md", ".codex/config.toml"], "codex", ".codex/"),
        (["opencode.json", ".opencode/a", "CLAUDE.md"], "opencode", "also set up for claude-code"),
    ],
)
def test_the_agent_is_told_by_its_files(tmp_path, paths, agent, said):
    choice = agent_of(make(tmp_path, dict.fromkeys(paths, "")))
    assert choice.name == agent and said in choice.reason


def test_the_agent_is_written_and_a_file_that_skips_is_no_failure(tmp_path, monkeypatch):
    skipping = "import pytest\n\npytest.importorskip('absent')\n"
    monkeypatch.chdir(make(tmp_path, CALC | {"CLAUDE.md": "", "tests/test_more.py": skipping}))
    found = gskill("init", "--python", sys.executable, "--sandbox", "process", "--json").json
    assert (found["passing"], found["skipped"], found["failing"]) == (1, 1, [])
    assert "CLAUDE.md" in found["agent_reason"]
    assert load_config(tmp_path / "gskill.yaml", {}).agent.name == "claude-code"


def test_a_language_that_cannot_be_mutated_is_said_so(tmp_path, monkeypatch):
    files = {"Cart.java": "class Cart {}", "test/run.sh": "grep -q Cart Cart.java && echo ok 1"}
    monkeypatch.chdir(make(tmp_path, files))
    assert (
        "cannot put bugs" in gskill("init", "--test", "sh test/run.sh", "--sandbox", "process").out
    )
    done = gskill("tasks", "synth")
    assert done.code == 2 and ".java" in done.err and "tasks mine --features" in done.err
