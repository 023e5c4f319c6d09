"""The real mini-swe-agent package, in gskill's sandbox and on its meter."""

from importlib.util import find_spec

import pytest

from gskill.agents import mini
from gskill.agents.registry import agent_obstacles
from gskill.agents.settings import AgentSettings
from gskill.core.errors import Failure, Fault
from gskill.core.model import Usage
from gskill.core.skill import Skill
from gskill.llm.gateway import Gateway
from gskill.llm.scripted import ScriptedModel
from gskill.llm.settings import ModelSettings
from tests.support.agents import SKILL, Script, attempt, calling, fixing_command, kvtools_tasks
from tests.support.model_server import completion, error, model_server

pytestmark = pytest.mark.skipif(not find_spec("minisweagent"), reason="needs the extra `mini`")

NAME = "mini-swe-agent"
BUG = next(task for task in kvtools_tasks() if task.tags[0] == "partial-page")


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(mini, "cache_folder", lambda: tmp_path)


def test_it_fixes_a_bug_through_the_gateway(bubblewrap_sandboxes, capfd):
    rule = "Leave {{ 7 * 7 }} and {% raw alone."
    skill = Skill.from_files({"SKILL.md": f"---\nname: odd\n---\n{rule}"})
    commands = ["pwd", fixing_command(BUG), "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]
    replies = [completion("Next.", tool_calls=calling(c).message["tool_calls"]) for c in commands]
    with model_server([error(503, retry_after=0), *replies]) as server:
        model = Gateway(ModelSettings(name="openai/made-up", api_base=server.url))
        result = attempt(model, BUG, bubblewrap_sandboxes, skill, name=NAME)
    assert (result.changes, result.stopped, result.answer) == (BUG.fix, None, "Next.")
    system, task, _, observation, *_ = server.requests[-1]["messages"]
    assert rule in system["content"] and BUG.prompt in task["content"]
    assert '"output": "/workspace\\n"' in observation["content"]
    assert capfd.readouterr().out == ""


def test_a_model_without_tools_gets_its_text_format(process_sandboxes):
    settings = {"name": NAME, "preload_skill": False}
    text_only = {"tool_calls": False}
    result = attempt(ScriptedModel(), BUG, process_sandboxes, SKILL, text_only, **settings)
    assert (result.changes, result.stopped, result.skill_loaded) == (BUG.fix, None, True)


@pytest.mark.parametrize(
    "then, limits, stopped, calls",
    [
        (calling("ls"), {"max_steps": 2}, Failure.STEP_LIMIT, 2),
        (calling("ls", usage=Usage(1, 1, 2.0)), {}, Failure.COST_LIMIT, 3),
        ("No command here.", {}, Failure.STEP_LIMIT, 4),
        (Fault(Failure.CONTEXT_OVERFLOW, "No room."), {}, Failure.CONTEXT_OVERFLOW, 2),
    ],
)
def test_it_ends_as_the_table_says(then, limits, stopped, calls, process_sandboxes):
    model = Script([calling(fixing_command(BUG)), then])
    result = attempt(model, BUG, process_sandboxes, name=NAME, **limits)
    assert (result.changes, result.stopped, len(model.requests)) == (BUG.fix, stopped, calls)


def test_it_stops_paying_once_the_sandbox_is_dead(process_sandboxes):
    model = Script([lambda _: process_sandboxes.close() or calling("ls")])
    with pytest.raises(Fault) as caught:
        attempt(model, BUG, process_sandboxes, name=NAME)
    assert (caught.value.kind, len(model.requests)) == (Failure.SANDBOX_DOWN, 1)


def test_a_missing_extra_is_named(monkeypatch):
    assert agent_obstacles(AgentSettings(name=NAME)) == []
    monkeypatch.setattr(mini, "find_spec", lambda _: None)
    assert "[mini]" in agent_obstacles(AgentSettings(name=NAME))[0]
