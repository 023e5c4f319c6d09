"""Installed agents behind the real gateway, whose provider is a scripted server on loopback."""

import json
import os
from contextlib import contextmanager
from dataclasses import dataclass

from gskill.agents.installed.agent import PROGRAMS
from gskill.agents.registry import agent_for
from gskill.agents.settings import AgentSettings
from gskill.core.rollout import AgentResources
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter, UsageMeter
from gskill.journal.journal import Journal
from gskill.llm.gateway import Gateway
from gskill.llm.settings import ModelSettings
from tests.support.agents import SKILL
from tests.support.model_server import completion, model_server

KEY = "made-up-key-that-must-stay-outside"
_ASKED = os.environ.get("PYTEST_AGENTS", "claude-code")
REAL_PROGRAMS = list(PROGRAMS) if _ASKED == "all" else _ASKED.split(",")


def tool_call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    # The same id every time, as some servers give.
    call = {"id": "call_0", "type": "function", "function": function}
    return completion(f"I will use {name}.", "tool_calls", tool_calls=[call])


def running(program, command):
    """The reply that has `program` run a shell command."""
    return {
        "claude-code": tool_call("Bash", command=command),
        "codex": tool_call("exec_command", cmd=command, yield_time_ms=30_000),
        "opencode": tool_call("bash", command=command),
        "openclaw": tool_call("exec", command=command, yieldMs=60_000),
    }[program]


def loading(program, name):
    """The reply that has `program` load a skill in its own way."""
    return {
        "claude-code": tool_call("Skill", skill=name),
        "codex": running("codex", f"cat /skills/{name}/SKILL.md"),
        "opencode": tool_call("skill", name=name),
        "openclaw": tool_call("read", path=f"/skills/{name}/SKILL.md"),
    }[program]


@dataclass
class Rig:
    server: object
    agent: object
    gateway: Gateway
    journal: Journal
    tab: UsageMeter

    def attempt(self, task, sandboxes, skill=SKILL, decoys=()):
        return self.agent.attempt(
            skill, task, AgentResources(self.gateway, self.tab, sandboxes, 0, decoys)
        )

    def sent(self, index):
        return json.dumps(self.server.requests[index])


@contextmanager
def rigged(replies, budget=Budget(), model="openai/made-up", **settings):  # noqa: B008
    """Each reply costs $0.00014."""
    os.environ["MADE_UP_API_KEY"] = KEY
    try:
        with model_server(replies) as server:
            chosen = ModelSettings(
                name=model,
                api_base=server.url,
                api_key_env="MADE_UP_API_KEY",
                prices={"input": 1, "output": 2},
                retries=1,
            )
            agent, journal = agent_for(AgentSettings(**settings), chosen), Journal()
            yield Rig(
                server, agent, Gateway(chosen), journal, UsageMeter(BudgetMeter(journal, budget))
            )
    finally:
        del os.environ["MADE_UP_API_KEY"]
