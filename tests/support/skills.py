"""Small skills, and proposals against them."""

import json

from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.skills.edits import apply_edits, parse_edits
from gskill.skills.validate import Validator


def skill_md(body: str = "", extra: str = "") -> str:
    return f"---\nname: demo\ndescription: Fixes bugs. Use when a test fails.\n{extra}---\n{body}"


def make_skill(body: str = "", extra: str = "", files: dict[str, str] | None = None) -> Skill:
    return Skill.from_files({"SKILL.md": skill_md(body, extra), **(files or {})})


def edited(skill: Skill, *edits: dict[str, object]) -> Skill:
    """An edit that names no path is to SKILL.md."""
    items = [{"path": "SKILL.md", **edit} for edit in edits]
    return apply_edits(skill, parse_edits(json.dumps({"edits": items})))


def verdict(skill: Skill, *edits: dict[str, object], validator: Validator | None = None) -> str:
    """The reason for which the edits are rejected, without its prefix, or "accepted"."""
    try:
        (validator or Validator(skill)).check(skill, edited(skill, *edits))
    except Rejection as rejection:
        assert rejection.reason.startswith("skill-")
        assert "\n" not in rejection.detail
        return rejection.reason.removeprefix("skill-")
    return "accepted"
