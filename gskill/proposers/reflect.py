"""The reflector: a model reads failed attempts and edits the skill."""

from collections.abc import Sequence
from dataclasses import dataclass

from gskill.core.evidence import Brief, Evidence, Goal, RejectedEdit
from gskill.core.model import Meter, Model
from gskill.core.skill import Skill
from gskill.core.text import clip

# Characters. Together they bound a prompt at about 20,000 tokens, whatever the tasks hold.
_SKILL = 40_000
_ATTEMPTS = 30_000
_MOST_ATTEMPTS = 8
_REJECTED_EDIT = 600
_MOST_REJECTED = 6
_SELDOM_LOADED = (
    "In most recent attempts the agent never opened the skill, so no rule in it could help. It "
    "decides from the frontmatter's description alone. Rewrite the description so that it says "
    "what the skill holds and plainly applies to tasks like these, as well as any other edit."
)
_TRIGGERS = (
    "Where an attempt is about whether the skill is loaded, the agent saw only the frontmatter's "
    "description. Only a change to the description can mend it: say what kind of request the "
    "skill is for, or is not for, without quoting the request."
)


@dataclass(frozen=True)
class Reflector:
    model: Model
    editable: Sequence[str]
    goals: tuple[Goal, ...] = ("improve", "consolidate")

    def propose(self, skill: Skill, brief: Brief, meter: Meter) -> str:
        from gskill.llm.programs import request_for
        from gskill.proposers.signatures import Consolidate, Improve

        inputs = {
            "skill": _files(skill),
            "editable": ", ".join(self.editable),
            "attempts": _attempts(brief.evidence),
            "rejected": _rejected(brief.rejected),
            "note": "\n\n".join(filter(None, [_note(brief), brief.note])),
        }
        signature = Consolidate if brief.goal == "consolidate" else Improve
        # Its outputs are EDITS as bare JSON, which the Run parses like any other proposer's.
        return self.model.ask(request_for(signature, inputs, seed=brief.seed), meter).text


def _note(brief: Brief) -> str:
    if any(item.should_load is not None for item in brief.evidence):
        return _TRIGGERS
    return _SELDOM_LOADED if brief.seldom_loaded else ""


def _files(skill: Skill) -> str:
    """SKILL.md first; once the room is used up, the other files by name only."""
    shown, room = [], _SKILL
    for path in sorted(skill.files, key=lambda path: (path != skill.main_path, path)):
        data = skill.files[path].data
        if path == skill.main_path or (len(data) <= room and b"\0" not in data):
            text = clip(skill.text(path), room)
            shown.append(f'<file path="{path}">\n{text}</file>')
            room -= len(text)
        else:
            shown.append(f'<file path="{path}" not-shown/>')
    return clip("\n".join(shown), _SKILL + 2000)


def _attempts(evidence: Sequence[Evidence]) -> str:
    worst = sorted(evidence, key=lambda item: item.score)[:_MOST_ATTEMPTS]
    return "\n".join(_attempt(item, _ATTEMPTS // len(worst)) for item in worst)


def _attempt(item: Evidence, room: int) -> str:
    parts = {
        "task": str(item.task),
        "trace": item.trace,
        "patch": item.patch,
        "feedback": item.feedback,
        "reference-fix": item.fix,
    }
    # Shortest first, so that what a short part does not use goes to the longer ones.
    by_length = sorted(parts, key=lambda name: len(parts[name]))
    for position, name in enumerate(by_length):
        parts[name] = clip(parts[name], room // (len(parts) - position))
        room -= len(parts[name])
    body = "".join(f"<{name}>\n{text}\n</{name}>\n" for name, text in parts.items() if text)
    verdict = f' verdict="{item.verdict}"' if item.verdict else ""
    return f'<attempt score="{item.score:.3g}"{verdict}>\n{body}</attempt>'


def _rejected(edits: Sequence[RejectedEdit]) -> str:
    return "\n".join(
        f"<edit>\n{clip(edit.change, _REJECTED_EDIT)}\n</edit>\nWhy: {clip(edit.reason, 400)}"
        for edit in edits[-_MOST_REJECTED:]
    )
