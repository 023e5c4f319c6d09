"""An instant stand-in for a model, which knows the demo's answers.

As the agent it repairs a bug only when the skill states the bug's convention; as the reflector it
states the convention of the failure it is shown. It checks the loop. Its numbers are not results.
"""

import json
import re
from functools import cached_property
from typing import Any

from gskill.core.model import Meter, Reply, Request
from gskill.host.files import bundled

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


class ScriptedModel:
    @cached_property
    def _bugs(self) -> list[dict[str, Any]]:
        return list(json.loads((bundled("fixtures/kvtools") / "bugs.json").read_bytes()))

    def ask(self, request: Request, meter: Meter) -> Reply:
        texts = [str(message["content"]) for message in request.messages]
        fence = re.search(r"```\w*bash\w*", texts[0]) if texts[1:] and not request.schema else None
        prompt = "\n".join([*texts[1:], texts[0]]) if fence else texts[-1]
        shown = [bug for bug in self._bugs if bug["issue"] in prompt]
        bug = min(shown, key=lambda bug: prompt.index(bug["issue"]), default=None)
        if bug is None:
            return Reply("The stand-in knows only the demo's bugs.")
        rule, stated = _CONVENTIONS[bug["convention"]]
        if request.schema:
            edits = [{"path": "SKILL.md", "append": f"- {rule}\n"}]
            return Reply(json.dumps({"rationale": "The skill lacks this rule.", "edits": edits}))
        told = re.search(stated, prompt.partition(bug["issue"])[2], re.IGNORECASE)
        clean = (bundled("fixtures/kvtools") / bug["file"]).read_text(encoding="utf-8")
        if fence:
            repair = f"cat > {bug['file']} <<'END'\n{clean}END" if told else ""
            return Reply(_next_step(fence[0], prompt, repair))
        return Reply(f"```python\n{clean}```" if told else "I see nothing to change.")


def _next_step(fence: str, conversation: str, repair: str) -> str:
    """In a shell it reads any skill on offer, repairs if it can, and finishes as it was told to."""
    offer = re.search(r"\(file: (\S+)\)", conversation)
    submit = re.search(r"`(echo [A-Z_]+)`", conversation)
    for command in (offer and f"cat {offer[1]}", repair, submit and submit[1]):
        if command and (block := f"{fence}\n{command}\n```") not in conversation:
            return block
    return "I have done what I can."
