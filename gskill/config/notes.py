"""Warn of text in a config that YAML takes for a comment, and patterns that match nothing."""

import re
from collections.abc import Collection, Iterator, Sequence

from pathspec import GitIgnoreSpec

from gskill.config.settings import SkillSettings
from gskill.core import misreadings
from gskill.core.errors import InputError
from gskill.core.skill import SKILL_MD, Skill

_WILDCARD_OR_FOLDER = re.compile(r"(?!\./)[^,\\ ]*([*?\[][^,\\ ]*|/)")
_NO_REMEDY = "Correct it, or remove it."


def misread_in(text: str, source: str) -> list[str]:
    return [f"{source}:{line}: {message}" for line, message in sorted(misreadings.in_yaml(text))]


def unmatched(key: str, patterns: Sequence[str], paths: Collection[str], of: str) -> Iterator[str]:
    """Yield a warning for each pattern, as in .gitignore, that matches none of `paths`."""
    for pattern in patterns:
        try:
            spec = GitIgnoreSpec.from_lines([pattern.removeprefix("!")])
        except ValueError:
            continue  # refused where it is used
        if not any(map(spec.match_file, paths)):
            remedy = _remedy(pattern, paths)
            yield f"`{key}` has {pattern!r}, which matches no file of {of}. {remedy}"


def unmatched_in(settings: SkillSettings, skill: Skill) -> Iterator[str]:
    """Warn of the skill's patterns that match no file, and refuse a mistyped one that freezes.

    A search would go on to edit the very file that such a pattern was meant to protect.
    """
    paths = {SKILL_MD, *skill.files, *skill.set_aside.files}
    for warning in unmatched("skill.frozen", settings.frozen, paths, "the skill"):
        if not warning.endswith(_NO_REMEDY):
            raise InputError(warning)
        yield warning
    # With a wildcard it may well be meant for files that a search is to add.
    named = [pattern for pattern in settings.editable if not _WILDCARD_OR_FOLDER.fullmatch(pattern)]
    yield from unmatched("skill.editable", named, paths, "the skill")


def _remedy(pattern: str, paths: Collection[str]) -> str:
    if re.search("[, ]", pattern):
        return f"For several patterns, write a list: {re.split('[, ]+', pattern)}."
    if "\\" in pattern or pattern.startswith("./"):
        return "Write paths with /, and with no ./ before them."
    near = next((path for path in sorted(paths) if path.lower().endswith(pattern.lower())), None)
    return f"Did you mean {near}?" if near else _NO_REMEDY
