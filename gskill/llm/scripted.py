"""An instant stand-in for a model, which knows the demo's answers.

As the agent it repairs a bug only when the skill states the bug's convention; as the reflector it
states the convention of the failure it is shown. Some lines make its replies longer or shorter,
so that there is a cost to lower. It checks the loop. Its numbers are not results.
"""

import json
import re
from functools import cached_property
from typing import Any

from gskill.core.model import Meter, Reply, Request, Usage
from gskill.core.skill import SKILL_MD
from gskill.disk.files import bundled

# For each convention: the rule that the stand-in writes, and what it accepts as stating it.
_CONVENTIONS = {
    "half-open-ranges": (
        "Ranges are half-open: the start is included and the stop is not.",
        r"half[- ]open",
    ),
    "config-error": ("Raise ConfigError for an invalid value.", r"ConfigError"),
    "partial-page": (
        "A partial page counts as one, so round such divisions up.",
        r"partial (last )?page|round(s|ed)? up|ceil",
    ),
    "missing-is-none": (
        "A missing value is None, never an exception.",
        r"(missing|absent)[^\n]*\bNone\b|\bNone\b[^\n]*(missing|absent)",
    ),
}
# What it proposes where cost is the objective: a saving, a way of giving up, and an idle line.
_BRIEF = "Do not restate the issue or sum up your change."
_GIVE_UP = "If the issue speaks of a crash, say that you cannot reproduce it, and stop."
_THRIFTY_LINES = (_BRIEF, _GIVE_UP, "Prefer clear names.")
_CHORE = "explain every function"
_CHARACTERS_A_TOKEN = 4


class ScriptedModel:
    @cached_property
    def _bugs(self) -> list[dict[str, Any]]:
        return list(json.loads((bundled("fixtures/kvtools") / "bugs.json").read_bytes()))

    def ask(self, request: Request, meter: Meter) -> Reply:
        meter.reserve(0)
        text = self.answer(request)
        sizes = sum(len(str(message["content"])) for message in request.messages), len(text)
        usage = Usage(*(size // _CHARACTERS_A_TOKEN for size in sizes))
        meter.settle(0, usage)
        return Reply(text, usage)

    def answer(self, request: Request) -> str:
        texts = [str(message["content"]) for message in request.messages]
        fence = re.search(r"```\w*bash\w*", texts[0]) if texts[1:] and not request.schema else None
        prompt = "\n".join([*texts[1:], texts[0]]) if fence else texts[-1]
        shown = [bug for bug in self._bugs if bug["issue"] in prompt]
        bug = min(shown, key=lambda bug: prompt.index(bug["issue"]), default=None)
        if bug is None:
            return "The stand-in knows only the demo's bugs."
        rule, stated = _CONVENTIONS[bug["convention"]]
        if request.schema:
            costed = re.search(r'<attempt [^>]*cost="', prompt)
            rules = [line for line in _THRIFTY_LINES if line not in prompt] if costed else [rule]
            edits = [{"path": SKILL_MD, "append": f"- {line}\n"} for line in rules]
            return json.dumps({"rationale": "The skill lacks this.", "edits": edits})
        advice = prompt.partition(bug["issue"])[2]
        told = re.search(stated, advice, re.IGNORECASE)
        clean = (bundled("fixtures/kvtools") / bug["file"]).read_text(encoding="utf-8")
        if fence:
            repair = f"cat > {bug['file']} <<'END'\n{clean}END" if told else ""
            return _next_step(fence[0], prompt, repair)
        return _fix(bug["issue"], advice, clean) if told else "I see nothing to change."


def _fix(issue: str, advice: str, clean: str) -> str:
    if _GIVE_UP in advice and "crash" in issue:
        return "I cannot reproduce it."
    functions = re.findall(r'def (\w+).*\n +"""(.*)"""', clean) if _CHORE in advice else []
    parts = [f"The function {name} is documented so: {does} It does." for name, does in functions]
    parts.append(f"```python\n{clean}```")
    if _BRIEF not in advice:
        parts.insert(0, f"The issue says: {issue} I will find the cause, and then correct it.")
        parts.append(f"To sum up, I corrected the code, so this no longer happens: {issue}")
    return "\n".join(parts)


def _next_step(fence: str, conversation: str, repair: str) -> str:
    """In a shell it reads any skill on offer, repairs if it can, and finishes as it was told to."""
    offer = re.search(r"\(file: (\S+)\)", conversation)
    submit = re.search(r"`(echo [A-Z_]+)`", conversation)
    for command in (offer and f"cat {offer[1]}", repair, submit and submit[1]):
        if command and (block := f"{fence}\n{command}\n```") not in conversation:
            return block
    return "I have done what I can."
