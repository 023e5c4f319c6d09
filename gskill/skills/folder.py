"""Where a starting skill comes from: a folder on disk, or nothing but a name."""

import json
from collections.abc import Iterable
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import one_line
from gskill.skills.findings import find_faults
from gskill.skills.frontmatter import split_document


def empty_skill(name: str, description: str) -> Skill:
    """A valid skill whose SKILL.md has an empty body."""
    lines = _line("name", name) + _line("description", " ".join(description.split()))
    skill = Skill.from_files({SKILL_MD: f"---\n{lines}---\n"})
    for finding in find_faults(skill):
        raise InputError(f"Cannot start a skill named {one_line(name, 80)!r}. {finding.message}")
    return skill


def _line(key: str, value: str) -> str:
    plain = f"{key}: {value}\n"
    frontmatter = split_document(f"---\n{plain}---\n").frontmatter
    if frontmatter and not frontmatter.error and frontmatter.fields == {key: value}:
        return plain
    return f"{key}: {json.dumps(value, ensure_ascii=False)}\n"


def skill_around(folders: Iterable[Path]) -> Path | None:
    """The first of `folders` that is a skill's."""
    names = (SKILL_MD, SKILL_MD.lower())
    return next((f for f in folders if any((f / name).exists() for name in names)), None)
