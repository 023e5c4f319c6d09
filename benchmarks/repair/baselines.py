"""Revisers that know nothing of structure: the model sees the package and answers with edits."""

import dspy
from pydantic import BaseModel

from gskill.core.model import Meter, Model
from gskill.core.proposal import Edit, Proposal, Rejection
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import is_text
from gskill.llm.programs import outputs_of, request_for
from gskill.skills.edits import apply_edits

TRIES = 2


class Replacement(BaseModel):
    path: str
    old: str
    new: str


class Revise(dspy.Signature):
    """You maintain an Agent Skill: a SKILL.md and its scripts.

    Make the package meet the request with the smallest edits, and keep all other behaviour and
    every interface as it is. If it meets the request already, make no edit.
    """

    package: str = dspy.InputField(desc="The package")
    request: str = dspy.InputField(desc="The request")
    editable: str = dspy.InputField(desc="Files that you may edit")
    report: str = dspy.InputField(desc="Checks that failed. They may be mistaken, so check again")
    rejected: str = dspy.InputField(desc="Why your last answer could not be used")
    diagnosis: str = dspy.OutputField(desc="what is wrong, if anything, in one sentence")
    edits: list[Replacement] = dspy.OutputField(
        desc='a list of {"path": FILE, "old": a short exact passage, "new": its replacement}'
    )


def revise(
    skill: Skill,
    request: str,
    model: Model,
    meter: Meter,
    *,
    scripts: bool,
    report: str = "",
    **options,
) -> Skill:
    """Edits that cannot be applied get one more try. After that the package stays as it was."""
    shown = [
        path
        for path, file in skill.files.items()
        if (path == SKILL_MD or path.startswith("scripts/")) and is_text(file.data)
    ]
    editable = shown if scripts else [SKILL_MD]
    inputs = {
        "package": "\n".join(f"=== {path}\n{skill.text(path)}" for path in shown),
        "request": request,
        "editable": ", ".join(editable),
        "report": report,
    }
    for _ in range(TRIES):
        answer = outputs_of(Revise, model.ask(request_for(Revise, inputs, **options), meter))
        if answer is None:
            inputs["rejected"] = "It was not the JSON object that was asked for, or was too long."
            continue
        edits = tuple(Edit(e.path, "replace", e.new, e.old) for e in answer["edits"])
        if barred := [edit.path for edit in edits if edit.path not in editable]:
            inputs["rejected"] = f"You may not edit {barred[0]}."
            continue
        try:
            return apply_edits(skill, Proposal(edits))
        except Rejection as rejection:
            inputs["rejected"] = rejection.detail
    return skill
