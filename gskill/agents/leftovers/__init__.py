"""What only a hidden test used: imports, fixtures and helpers, which a linter would complain of.

A name goes only if the file used it before and no longer does, so the team's own dead code stays.
"""

import posixpath
import re
from collections.abc import Mapping

from gskill.agents.leftovers import braces, python
from gskill.core.tree import File
from gskill.syntax.languages import source_language

_FORMATTER_SETTINGS = re.compile(r"\.?(prettier|biome|oxfmt)[^/]*|package\.json")
_WIDTH = re.compile(r"(?:printWidth|lineWidth)\W+(\d+)")


def without_leftovers(path: str, left: bytes, files: Mapping[str, File]) -> bytes:
    """Tidy `left`, which is what remains of `files[path]` once tests are cut out of it."""
    original = files[path].data
    language = source_language(path)
    if not language or left == original:
        return left
    shared = _names_of_neighbours(path, language, files)
    if language == "python":
        return python.tidied(original, left, shared)
    return braces.tidied(language, path, original, left, shared, _line_width(files))


def _names_of_neighbours(path: str, language: str, files: Mapping[str, File]) -> set[str]:
    """Return the words of the other files that can see this one's names."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    others = [each for each in files if each != path and source_language(each) == language]
    if language == "python":
        importing = re.compile(rb"(?m)^\s*(from|import) .*\b%s\b" % re.escape(stem.encode()))
        others = [each for each in others if importing.search(files[each].data)]
    elif language == "go":
        others = [each for each in others if posixpath.dirname(each) == folder]
    elif language == "rust":
        others = [each for each in others if each.startswith(posixpath.join(folder, stem, ""))]
    else:
        others = []  # only what is exported can be seen, and that stays
    return {word for each in others for word in re.findall(r"\w+", files[each].text)}


def _line_width(files: Mapping[str, File]) -> int:
    """Return the width up to which a JavaScript formatter keeps an import on one line."""
    settings = "".join(files[path].text for path in files if _FORMATTER_SETTINGS.fullmatch(path))
    if width := _WIDTH.search(settings):
        return int(width[1])
    return 100 if "oxfmt" in settings else 80
