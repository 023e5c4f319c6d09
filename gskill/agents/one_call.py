"""The one-call agent: it is told the bugged files, and answers once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from gskill.agents.hiding import without_answers
from gskill.agents.splice import defined_names, splice
from gskill.core.markdown import code_blocks
from gskill.core.model import Request, Usage
from gskill.core.rollout import AgentResources, Attempt
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import fenced, is_text
from gskill.core.tree import File
from gskill.skills.frontmatter import body
from gskill.skills.references import is_markdown

_SYSTEM = "You are a careful programmer who fixes bugs with the smallest correct change."
_ASK_FOR_DEFINITIONS = "Reply with only the corrected function, in one code block."
_ASK_FOR_FILES = (
    "Reply with each file that you change: its path on a line of its own, then one code block. "
    "For Python give only the changed definitions; for other languages give the whole file."
)


@dataclass(frozen=True)
class OneCallAgent:
    max_time: float | None = None
    runs_commands = False

    def likely_usage(self, task: Task) -> Usage:
        sizes = {path: len(file.data) // 4 for path, file in _bugged_files(task).items()}
        reply = sum(
            min(size, 400) if path.endswith(".py") else size for path, size in sizes.items()
        )
        return Usage(sum(sizes.values()) + len(task.prompt or "") // 4 + 400, reply)

    def attempt(self, skill: Skill, task: Task, bench: AgentResources) -> Attempt:
        files = _bugged_files(task)
        rules = "\n\n".join(filter(None, [bench.instructions, advice(skill)]))
        messages = [
            {"role": "system", "content": _SYSTEM},
            {"role": "user", "content": _prompt(rules, task.prompt or "", files)},
        ]
        request = Request(messages, seed=bench.seed, time_limit=task.timeout or self.max_time)
        reply = bench.model.ask(request, bench.meter)
        repaired = dict(files)
        for lead_in, code in _code_blocks(reply.text, whole=not reply.cut_off):
            if path := _target(lead_in, code, files):
                repaired[path] = _rewrite(path, repaired[path], code)
        return Attempt({p: file for p, file in repaired.items() if file != files[p]}, reply.text)


def _bugged_files(task: Task) -> dict[str, File]:
    tree = task.workspace.tree.changed(without_answers(task))
    return {path: tree.files[path] for path in task.fix if path in tree.files}


def _prompt(rules: str, issue: str, files: Mapping[str, File]) -> str:
    parts = []
    for path, file in files.items():
        language = "python" if path.endswith(".py") else ""
        parts.append(f"{path}:\n{fenced(file.text, language)}")
    parts.append(f"Issue: {issue}")
    one_module = len(files) == 1 and next(iter(files)).endswith(".py")
    ask = f"Fix the bug. {_ASK_FOR_DEFINITIONS if one_module else _ASK_FOR_FILES}"
    # At the very end: small models follow what they read last.
    if rules:
        ask += f" Apply the rule of this repository that fits:\n{rules}"
    return "\n\n".join([*parts, ask])


def advice(skill: Skill) -> str:
    """This agent cannot open files, so the skill's other pages come with it."""
    pages = [
        f"{path}:\n{skill.text(path)}"
        for path, file in sorted(skill.files.items())
        if path != skill.main_path and is_markdown(path) and not file.link and is_text(file.data)
    ]
    return "\n\n".join([body(skill).strip(), "\n".join(pages)]).strip()


def _code_blocks(reply: str, whole: bool) -> Iterator[tuple[str, str]]:
    """Each closed block with the text before it. A finished reply with no fence is all code."""
    reply = reply.replace("\r\n", "\n")
    lines = reply.split("\n")
    blocks = [block for block in code_blocks(reply, lists=False) if block.is_closed]
    lead_in_start = 0
    for block in blocks:
        yield "\n".join(lines[lead_in_start : block.start]), block.code
        lead_in_start = block.stop
    if whole and not blocks and defined_names(reply):
        yield "", reply


def _target(lead_in: str, code: str, files: Mapping[str, File]) -> str | None:
    named = [path for path in files if path in lead_in + code.partition("\n")[0]]
    if named:
        return max(named, key=lambda path: (lead_in.rfind(path) + len(path), len(path)))
    if len(files) == 1:
        return next(iter(files))
    names = defined_names(code)
    return next((p for p, file in files.items() if names & defined_names(file.data)), None)


def _rewrite(path: str, file: File, code: str) -> File:
    if path.endswith(".py"):
        return replace(file, data=splice(file.data, code) or file.data)
    line_end = "\r\n" if b"\r\n" in file.data else "\n"
    return replace(file, data=code.replace("\n", line_end).encode())
