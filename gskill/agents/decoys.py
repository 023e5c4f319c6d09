"""The other skills that a skill stands among in a trigger test."""

from collections.abc import Sequence

from gskill.agents.router import description_of, name_of
from gskill.core.skill import Skill
from gskill.core.words import stems
from gskill.skills.folder import empty_skill

_OFFERED = 4
_IN_EVERY_DESCRIPTION = ("use", "uses", "when", "asked", "and", "the")
_DESCRIPTIONS = {
    "sql-tuning": "Finds why a SQL query is slow. Use when asked about query plans or indexes.",
    "trip-planner": "Plans travel itineraries. Use when asked about flights, hotels or sights.",
    "slide-decks": "Builds presentations. Use when asked to make or edit slides.",
    "image-resize": "Crops, scales and converts pictures. Use when asked to change an image file.",
    "contract-review": "Flags risky clauses in contracts. Use when asked to check an agreement.",
    "cluster-triage": "Diagnoses failing Kubernetes pods. Use when a deployment will not start.",
    "recipe-scaler": "Adapts cooking recipes. Use when asked to change servings or ingredients.",
}


def decoys_for(skill: Skill, others: Sequence[Skill] | None = None) -> tuple[Skill, ...]:
    """`others`, or else the built-in skills least like this one: a twin would take its prompts."""
    if others is not None:
        return tuple({name_of(o): o for o in others if name_of(o) != name_of(skill)}.values())
    own = stems(f"{name_of(skill)} {description_of(skill)}", _IN_EVERY_DESCRIPTION)
    names = sorted(
        (name for name in _DESCRIPTIONS if name != name_of(skill)),
        key=lambda name: len(own & stems(f"{name} {_DESCRIPTIONS[name]}")),
    )
    return tuple(empty_skill(name, _DESCRIPTIONS[name]) for name in names[:_OFFERED])
