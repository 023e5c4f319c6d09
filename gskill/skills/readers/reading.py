"""What a host makes of a tree, and the steps that several hosts share in getting there."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gskill.core.text import text_or_nothing
from gskill.core.tree import Tree, resolve
from gskill.skills.instructions import is_the_teams

Cause = Literal["shadowed", "excluded", "ignored", "too-deep", "too-long"]


@dataclass(frozen=True)
class Page:
    """A file that the host loads."""

    path: str  # where the host finds it
    real: str  # where that leads, once links are followed
    text: str  # what the model is sent of it, which may be nothing
    scope: str = ""  # when it is loaded, in words; empty for a page of the first request
    is_imported: bool = False
    most_bytes: int | None = None  # the size of file that the host would still send whole


@dataclass(frozen=True)
class Unsent:
    """A file, or a part of one, that seems meant for the host and never reaches its model."""

    path: str
    cause: Cause
    why: str  # a sentence
    cure: str  # another
    place: tuple[str, int]  # the file and line to change


@dataclass
class Reading:
    pages: list[Page] = field(default_factory=list)  # in the order of sending
    unsent: list[Unsent] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        """Every file that is loaded, at once or later, under each of its names."""
        names = (name for page in self.pages for name in (page.path, page.real))
        return list(dict.fromkeys(names))

    def page_at(self, path: str) -> Page | None:
        return next((page for page in self.pages if path in (page.path, page.real)), None)

    def add_shadowed(self, host: str, tree: Tree, paths: Iterable[str], by: str) -> None:
        """Note the files that the host passes over for `by`, unless their text reaches it."""
        for path in paths:
            text = text_at(tree, path).strip()
            if not text or self.page_at(real_file(tree, path) or path):
                continue
            if any(text in _ways_to_repeat(tree, path, page) for page in self.pages):
                continue
            why = f"{host} does not read {path}, because there is {by}."
            cure = "Make one a link to the other, if both are meant to hold."
            self.unsent.append(Unsent(path, "shadowed", why, cure, (path, 1)))


def _ways_to_repeat(tree: Tree, path: str, page: Page) -> tuple[str, ...]:
    """Return the texts with which the file at `path` would say no more than `page` does."""
    relative = posixpath.relpath(f"/{page.path}", f"/{posixpath.dirname(path)}")
    return text_at(tree, page.real).strip(), f"@{relative}", f"@./{relative}"


def real_file(tree: Tree, path: str) -> str | None:
    """Return the file that `path` leads to, or None if there is none."""
    real = resolve(tree, path)
    return real if real and real in tree.files else None


def text_at(tree: Tree, path: str) -> str:
    real = real_file(tree, path)
    return text_or_nothing(tree.files[real].data) if real else ""


def whole_page(tree: Tree, path: str, scope: str = "") -> Page:
    return Page(path, real_file(tree, path) or path, text_at(tree, path), scope)


def present(tree: Tree, folder: str, names: Sequence[str]) -> list[str]:
    """Return the paths of those `names` that `folder` holds, in their order."""
    paths = (posixpath.join(folder, name) for name in names)
    return [path for path in paths if real_file(tree, path)]


def folders_with(tree: Tree, names: Sequence[str]) -> list[str]:
    """Return the folders that hold a file of one of these names, outer ones first."""
    folders = {
        posixpath.dirname(path)
        for path in tree.files
        if posixpath.basename(path) in names and is_the_teams(path)
    }
    return sorted(folders)


def folder_scope(folder: str) -> str:
    return f"files in {folder}/" if folder else ""


def pattern_scope(patterns: Sequence[str]) -> str:
    return f"files that match {', '.join(patterns)}"


def patterns_in(value: object) -> list[str]:
    """Return the globs of a frontmatter field, which is a list or one text."""
    if isinstance(value, list):
        return [str(pattern) for pattern in value if pattern]
    return [str(value)] if value else []
