"""Agents at work on the demo's repository, driven by replies that a test writes."""

import json
from dataclasses import dataclass, field

from gskill.agents.registry import agent_for
from gskill.agents.settings import AgentSettings
from gskill.core.model import Reply, ToolCall, Usage
from gskill.core.rollout import AgentResources
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter, UsageMeter
from gskill.journal.journal import Journal
from gskill.llm.settings import ModelSettings
from gskill.tasks.bundled import bundled_splits

NO_SKILL = Skill()
SKILL = Skill.from_files(
    {
        "SKILL.md": "---\nname: kv-rules\ndescription: Use when fixing kvtools.\n---\n"
        "A partial page counts as one page. See references/paging.md.\n",
        "references/paging.md": "Round every division of pages upwards.\n",
    }
)


def tab():
    return UsageMeter(BudgetMeter(Journal(), Budget()))


def kvtools_tasks(environment=None):
    return [task for _, task in bundled_splits(environment or Environment(), seed=0)]


def fixing_command(task):
    ((path, file),) = task.fix.items()
    return f"cat > {path} <<'END'\n{file.data.decode()}END"


def calling(*commands, usage=Usage(0, 1), said=""):  # noqa: B008
    calls = tuple(
        ToolCall(f"call{n}", "bash", json.dumps({"command": c})) for n, c in enumerate(commands)
    )
    sent = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in calls
    ]
    message = {"role": "assistant", "content": said or None, "tool_calls": sent}
    return Reply(said, usage, tool_calls=calls, message=message)


@dataclass
class Script:
    """A Model. Each reply is text, a Reply, an error or a function of the request."""

    replies: list
    requests: list = field(default_factory=list)

    def ask(self, request, meter):
        meter.reserve(0.0)
        self.requests.append(request)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        reply = reply(request) if callable(reply) else reply
        reply = Reply(reply, Usage(0, 1)) if isinstance(reply, str) else reply
        meter.settle(0.0, reply.usage if isinstance(reply, Reply) else Usage())
        if isinstance(reply, Exception):
            raise reply
        return reply


def attempt(model, task, sandboxes, skill=NO_SKILL, model_settings=None, **settings):
    known = {"name": "openai/made-up", "tool_calls": True, "context_tokens": 200_000}
    agent = agent_for(AgentSettings(**settings), ModelSettings(**known | (model_settings or {})))
    bench = AgentResources(model, BudgetMeter(Journal(), Budget()), sandboxes, seed=0)
    return agent.attempt(skill, task, bench)
