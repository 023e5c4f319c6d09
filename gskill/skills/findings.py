"""What is wrong with one skill. The validator rejects the findings that an edit brings in."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from gskill.core.proposal import Reason
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import is_text, one_line
from gskill.skills.frontmatter import Frontmatter, read_main, text_field
from gskill.skills.paths import path_faults
from gskill.skills.references import Excuse, broken_references, is_markdown

MAX_NAME = 64
_LIMITS = {
    "description": (1024, Reason.DESCRIPTION_TOO_LONG),
    "compatibility": (500, Reason.COMPATIBILITY_TOO_LONG),
}
NAME_RULE = f"1 to {MAX_NAME} lower-case letters and digits, with single hyphens between them"


@dataclass(frozen=True)
class Finding:
    rule: str
    path: str
    line: int
    message: str  # the fault and its remedy
    subject: str = ""  # tells this fault from others of its rule, wherever its line moves
    excess: int = 0  # how far past a limit it is

    @property
    def identity(self) -> tuple[str, str]:
        return self.rule, self.subject


def find_faults(skill: Skill, excused: Excuse | None = None) -> Iterator[Finding]:
    """Every structural fault, the most basic first."""
    for path, problem in path_faults(skill):
        yield Finding(Reason.UNSAFE_PATH, path, 1, f"{one_line(path)!r} {problem}", path)
    yield from _main_faults(skill)
    for path, file in skill.files.items():
        if is_markdown(path) and not is_text(file.data):
            yield Finding(Reason.NOT_TEXT, path, 1, f"{path} is not text. Write plain UTF-8.", path)
    for path, line, target in broken_references(skill, excused):
        message = (
            f"{path} refers to {one_line(target)}, which is not a file of the skill. Add the file "
            "or drop the link. Name a file of the repository in backticks, not in a link."
        )
        yield Finding(Reason.BROKEN_REFERENCE, path, line, message, f"{path} {target}")


def is_valid_name(name: str) -> bool:
    name = unicodedata.normalize("NFKC", name)
    shaped = re.fullmatch(r"[^\W_]+(?:-[^\W_]+)*", name)
    return bool(shaped) and len(name) <= MAX_NAME and name == name.lower()


def _main_faults(skill: Skill) -> Iterator[Finding]:
    path = skill.main_path
    if path not in skill.files:
        yield Finding(Reason.MISSING_SKILL_MD, path, 1, f"A skill needs a {SKILL_MD}. Keep one.")
    elif not is_text(skill.files[path].data):
        return
    elif (frontmatter := read_main(skill).frontmatter) is None:
        message = f"{path} must start with a --- line, `name:`, `description:` and a --- line."
        yield Finding(Reason.NO_FRONTMATTER, path, 1, message)
    else:
        if error := frontmatter.error:
            # What cannot be read cannot be checked, so any other unreadable text is a new fault.
            subject = "" if frontmatter.readable else "unreadable " + frontmatter.source
            yield Finding(Reason.FRONTMATTER_MALFORMED, path, error.line, str(error), subject)
        if frontmatter.readable:
            yield from _field_faults(path, frontmatter)


def _field_faults(path: str, frontmatter: Frontmatter) -> Iterator[Finding]:
    name = text_field(frontmatter.fields, "name")
    if not name:
        yield Finding(Reason.NAME_MISSING, path, 1, "The frontmatter needs a `name:` line.")
    elif not is_valid_name(name):
        message = f"The name {one_line(name, 80)!r} must be {NAME_RULE}."
        yield Finding(Reason.NAME_INVALID, path, frontmatter.line_of("name"), message, name)
    if not text_field(frontmatter.fields, "description"):
        message = "The frontmatter needs a `description:` of what the skill does, and when."
        yield Finding(Reason.DESCRIPTION_MISSING, path, 1, message)
    for key, (limit, rule) in _LIMITS.items():
        if (length := len(text_field(frontmatter.fields, key))) > limit:
            message = f"`{key}` has {length:,} characters. Shorten it to at most {limit:,}."
            yield Finding(rule, path, frontmatter.line_of(key), message, excess=length - limit)
