"""The one-call agent for a prompt: it is given the skill and the input files, and answers."""

from dataclasses import dataclass

from gskill.agents.one_call import advice
from gskill.core.model import Request, Usage
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.rollout import AgentResources, Attempt
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import clip, fenced
from gskill.core.tree import File

_SYSTEM = "You are a helpful assistant. You have no tools, so put the whole result in your reply."
_FILE_CHARACTERS = 50_000
_LIKELY_REPLY_TOKENS = 600


@dataclass(frozen=True)
class AnswerAgent:
    """Answers a case's prompt in one call, with no tools."""

    size: ModelSize = LARGE
    max_time: float | None = None
    runs_commands = False

    def likely_usage(self, task: Task) -> Usage:
        return Usage(len(_request(task)) // 4 + 30, _LIKELY_REPLY_TOKENS)

    def attempt(self, skill: Skill, task: Task, bench: AgentResources) -> Attempt:
        system, user = [_SYSTEM], [_request(task)]
        if text := advice(skill):
            turn = user if self.size.needs_skill_at_hand else system
            turn.append(f"Follow these instructions:\n{text}")
        messages = [
            {"role": "system", "content": "\n\n".join(system)},
            {"role": "user", "content": "\n\n".join(user)},
        ]
        request = Request(messages, seed=bench.seed, time_limit=task.timeout or self.max_time)
        reply = bench.model.ask(request, bench.meter)
        trace = reply.text + "\n[The reply was cut off at the limit on tokens.]" * reply.cut_off
        return Attempt({}, trace, reply.text)


def _request(task: Task) -> str:
    files = [f"{path}:\n{_shown(file)}" for path, file in task.workspace.tree.files.items()]
    return "\n\n".join([*files, task.prompt or ""])


def _shown(file: File) -> str:
    if "\0" in file.text or file.link:
        return f"({len(file.data):,} bytes that are not text)"
    return fenced(clip(file.text.rstrip(), _FILE_CHARACTERS))
