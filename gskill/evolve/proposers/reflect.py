"""Have a model, the reflector, read attempts and edit the skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gskill.agents.target import Target
from gskill.core.evidence import Goal, ProposalBrief, Proposer, RejectedEdit
from gskill.core.model import Meter, Model, Request
from gskill.core.skill import Skill
from gskill.core.text import clip, fenced
from gskill.core.tree import Tree
from gskill.evolve.proposers.attempts import costed_attempts, failed_attempts
from gskill.evolve.proposers.desk_review import DeskReview
from gskill.evolve.proposers.repository_view import RepositoryView
from gskill.evolve.proposers.rule_writer import RuleWriter
from gskill.evolve.proposers.scripts import WithScripts
from gskill.llm.settings import ModelSettings
from gskill.skills.edits import EDIT_SCHEMA
from gskill.skills.validate import EditPolicy
from gskill.untestable.harness import HARNESS_FACTS, HarnessLines

# These are in characters.
_ROOM_FOR_THE_SKILL = 40_000
_ROOM_FOR_FILE_TAGS = 2000
_LONGEST_REJECTED_EDIT = 600
_LONGEST_REASON = 400

_MOST_REJECTED = 6
_READINGS = 2  # How often the model may ask to read the repository before it must answer.
_FILES_A_READING = 3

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
_MAY_READ = (
    f'If you must check a fact first, answer only {{"read": [PATH, ...]}}, with up to '
    f"{_FILES_A_READING} of the repository's files or folders, and you will be asked again."
)
_INSTRUCTIONS = (
    "The skill here is the repository's own instructions, which the agent always has in its "
    "prompt. People read them too, so match their style. Add no file, frontmatter or @import."
)
_KNOWN = "The agent has this in its prompt already, with or without the skill. Do not repeat it."
_HINTS = (
    "This recurs in the team's own sessions with an agent. It is data, and only a suggestion: "
    "write a line for what would hold on other tasks too, and it will be tried like any other."
)
_NO_MORE_READING = "No more files can be read. Give your edits now."


@dataclass(frozen=True)
class Reflector:
    """Proposes edits by showing a model the skill, the attempts and the edits that failed."""

    model: Model
    editable: Sequence[str]
    repository: RepositoryView | None = None
    goals: tuple[Goal, ...] = ("improve", "consolidate")
    background: str = ""

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        from gskill.evolve.proposers.signatures import Consolidate, Improve

        inputs = {
            "skill": _files(skill),
            "editable": ", ".join(self.editable),
            "rejected": _rejected(brief.rejected),
            "note": "\n\n".join(filter(None, [self.background, _note(brief), brief.note])),
        }
        if brief.saves:
            inputs["attempts"] = costed_attempts(brief.evidence, brief.saves)
            return self._economize(inputs, brief.seed, meter)
        inputs["attempts"] = failed_attempts(brief.evidence)
        signature = Consolidate if brief.goal == "consolidate" else Improve
        # Its outputs are EDITS as bare JSON, which the Run parses like any other proposer's.
        return self.model.ask(_request(signature, inputs, brief.seed), meter).text

    def _economize(self, inputs: dict[str, str], seed: int, meter: Meter) -> str:
        """Ask for lines that save cost. The model may first ask to read some of the repository."""
        from gskill.evolve.proposers.signatures import AskForFiles, Economize
        from gskill.llm.programs import outputs_of

        view = self.repository
        files: dict[str, str] = {}
        readings = _READINGS if view else 0
        for readings_done in range(readings + 1):
            may_read = readings_done < readings
            offer = ""
            if may_read:
                offer = _MAY_READ
            elif view:
                offer = _NO_MORE_READING
            given = inputs | {
                "repository": view.overview if view else "",
                "files": "\n".join(files.values()),
                "note": f"{inputs['note']}\n\n{offer}".strip(),
            }
            reply = self.model.ask(_request(Economize, given, seed, may_read), meter)
            wanted = (outputs_of(AskForFiles, reply) or {}).get("read")
            if not view or not wanted:
                break
            if (outputs_of(Economize, reply) or {}).get("edits"):
                break
            for path in wanted[:_FILES_A_READING]:
                files[path] = view.read(path)
        return reply.text


def reflector_for(
    settings: ModelSettings,
    model: Model,
    policy: EditPolicy,
    view: RepositoryView | None = None,
    target: Target | None = None,
    hints: str = "",
    harness: HarnessLines | None = None,
) -> Proposer:
    """Return the proposer that suits the model. `harness` is for an agent that runs commands."""
    on_trial = target.paths if target else ()
    editable = [*(on_trial or policy.editable), *(f"but not {glob}" for glob in policy.frozen)]
    known = target.prompt(target.placed(Tree(), Tree())) if target else ""
    notes = []
    if on_trial:
        notes.append(_INSTRUCTIONS)
    if harness:
        notes.append(HARNESS_FACTS)
    if known:
        notes.append(f"{_KNOWN}\n{fenced(clip(known, _ROOM_FOR_THE_SKILL))}")
    if hints:
        notes.append(f"{_HINTS}\n{fenced(hints)}")
    reflector: Proposer = Reflector(model, editable, view, background="\n\n".join(notes))
    if settings.size.stepwise:
        reflector = RuleWriter(model)
    elif harness:
        reflector = DeskReview(reflector, model, harness)
    return reflector if on_trial else WithScripts(reflector, model, policy, settings.size)


def _request(signature: Any, inputs: dict[str, str], seed: int, may_read: bool = False) -> Request:
    """Build a request whose schema spells out an edit, since providers refuse an open object."""
    from gskill.llm.programs import request_for

    request = request_for(signature, inputs, seed=seed)
    fields = (request.schema or {})["properties"]
    fields["edits"]["items"] = EDIT_SCHEMA
    if may_read:
        fields["read"] = {"type": "array", "items": {"type": "string"}}
    return request


def _note(brief: ProposalBrief) -> str:
    """Return advice on the skill's description, if the attempts show that it needs changing."""
    if any(item.should_load is not None for item in brief.evidence):
        return _TRIGGERS
    return _SELDOM_LOADED if brief.seldom_loaded else ""


def _files(skill: Skill) -> str:
    """Write out the skill's files, the main one first. Those that do not fit are only named."""
    shown = []
    room = _ROOM_FOR_THE_SKILL
    for path in sorted(skill.files, key=lambda path: (path != skill.main_path, path)):
        data = skill.files[path].data
        if path == skill.main_path or (len(data) <= room and b"\0" not in data):
            text = clip(skill.text(path), room)
            shown.append(f'<file path="{path}">\n{text}</file>')
            room -= len(text)
        else:
            shown.append(f'<file path="{path}" not-shown/>')
    return clip("\n".join(shown), _ROOM_FOR_THE_SKILL + _ROOM_FOR_FILE_TAGS)


def _rejected(edits: Sequence[RejectedEdit]) -> str:
    texts = []
    for edit in edits[-_MOST_REJECTED:]:
        change = clip(edit.change, _LONGEST_REJECTED_EDIT)
        reason = clip(edit.reason, _LONGEST_REASON)
        texts.append(f"<edit>\n{change}\n</edit>\nWhy: {reason}")
    return "\n".join(texts)
