"""The files that a case names. None of them may come from outside the skill's folder."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.matching import glob_matches
from gskill.core.text import decode_unicode
from gskill.core.tree import File, Tree, is_safe_path
from gskill.disk.files import read_document
from gskill.disk.skill_folder import MAX_SKILL_BYTES, is_cache, is_left_out, read_skill_tree
from gskill.suites.notes import SuiteNotes
from gskill.suites.records import LocatedMapping, Value, as_list, as_text, shown

_ROOTED = re.compile(r"/|~|[A-Za-z]:/")
_PATH_KEYS = ("path", "name", "filename", "file", "dest")
_CONTENT_KEYS = ("content", "contents", "text")
_FIXTURE_FOLDERS = {"evals", "fixtures", "tests"}


def inside(written: str) -> str | None:
    """`written` as a normalized relative path, or None if it leads out of its folder."""
    path = posixpath.normpath(written.strip().replace("\\", "/"))
    return path if not _ROOTED.match(path) and (path == "." or is_safe_path(path)) else None


class CaseInputs:
    """With `strict`, a path that leaves the folder is an error; otherwise it is only noted."""

    def __init__(self, suite: Path, folder: Path, notes: SuiteNotes, *, strict: bool) -> None:
        self._suite = _real(suite)
        self._root = _real(folder)
        beside = _real(suite.parent)
        self._bases = [self._root, *([beside] if beside.is_relative_to(self._root) else [])]
        self._notes = notes
        self._strict = strict
        self._files: dict[Path, File] = {}
        self._folders: dict[Path, dict[str, File]] = {}
        self._room = MAX_SKILL_BYTES

    def workspace(self, value: Value, case: LocatedMapping) -> tuple[Tree, tuple[str, ...]]:
        """The input files at the paths that the case gives them, and those that are missing."""
        files: dict[str, File] = {}
        missing = []
        for written, content in self._entries(value, case):
            path = inside(written)
            if path is None:
                found = self._refuse(written, case)
            elif content is not None:
                found = {path: File(content.encode())}
            else:
                found = self._find(path, case)
            files |= found
            missing += [] if found else [written]
        _check_layout(files, case)
        return Tree(dict(sorted(files.items()))), tuple(missing)

    def source(self, written: str, case: LocatedMapping) -> str | None:
        """The text of a test file, which may also be given from the skill's tests/."""
        if (path := inside(written)) is None:
            self._refuse(written, case)
            return None
        if judge := self._judge_beside_suite(path):
            return read_document(judge, MAX_SKILL_BYTES)
        if not self._place(path) and self._place(f"tests/{path}"):
            path = f"tests/{path}"
        file = self._find(path, case).get(path)
        return decode_unicode(file.data, path) if file else None

    def _judge_beside_suite(self, path: str) -> Path | None:
        """A suite that is kept outside the skill brings its judges along, in its own evals/."""
        home = self._suite.parent
        judge = (home.parent if home.name == "evals" else home) / path
        is_judge = re.fullmatch(r"evals/test_\w+\.py", path) and _real(judge) == judge
        outside = not self._suite.is_relative_to(self._root)
        return judge if is_judge and outside and os.path.isfile(judge) else None  # noqa: PTH113

    def _entries(self, value: Value, case: LocatedMapping) -> Iterator[tuple[str, str | None]]:
        if isinstance(value, LocatedMapping) and not value.first(_PATH_KEYS):
            yield from ((path, as_text(content)) for path, content in value.pairs)
            return
        for item in as_list(value):
            if isinstance(item, LocatedMapping) and item.first(_PATH_KEYS):
                inline = any(key in item for key in _CONTENT_KEYS)
                yield item.text(*_PATH_KEYS), item.text(*_CONTENT_KEYS) if inline else None
                self._notes.leftovers(item)
            elif isinstance(item, str):
                yield from [(item, None)] if item.strip() else []
            else:
                raise case.error(
                    f"{shown(item)} is not an input file. Write a path, or `path` and `content`."
                )

    def _place(self, path: str) -> Path | None:
        return next((base / path for base in self._bases if os.path.lexists(base / path)), None)

    def _find(self, path: str, case: LocatedMapping) -> dict[str, File]:
        found: dict[str, File] = {}
        if place := self._place(path):
            if not _real(place).is_relative_to(self._root):
                return self._refuse(path, case)
            found = self._read(_real(place), path, case)
        elif "*" in path:
            start = posixpath.dirname(path.partition("*")[0]) or "."
            below = self._find(start, case) if self._place(start) else {}
            found = {name: file for name, file in below.items() if glob_matches(path, name)}
        if not found:
            message = (
                f"The file {shown(path)} is not in the skill's folder, or is private there. "
                "Add it under evals/, or correct the path."
            )
            self._notes.add("missing-file", case.line, message)
        return found

    def _read(self, place: Path, path: str, case: LocatedMapping) -> dict[str, File]:
        if not os.path.isdir(place):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            file = self._file(place, case)
            return {path: file} if file else {}
        if place not in self._folders:
            self._folders[place] = dict(self._folder(place, path, case))
        prefix = "" if path == "." else f"{path}/"
        return {prefix + name: file for name, file in self._folders[place].items()}

    def _folder(self, place: Path, path: str, case: LocatedMapping) -> Iterator[tuple[str, File]]:
        tree = read_skill_tree(place, is_cache, lambda inner: self._is_withheld(place / inner))
        for name in tree.files:
            target = _real(place / name)
            if not target.is_relative_to(self._root):
                self._refuse(f"{path}/{name}", case)
            elif file := self._file(target, case):
                yield name, file
            elif tree.files[name].link:
                message = (
                    f"{shown(f'{path}/{name}')} is a link to no file. Put a copy in its place."
                )
                self._notes.add("missing-file", case.line, message)

    def _file(self, place: Path, case: LocatedMapping) -> File | None:
        if not os.path.isfile(place) or self._is_withheld(place):  # noqa: PTH113
            return None
        if place not in self._files:
            status = place.stat()
            self._room -= status.st_size
            if self._room < 0:
                limit = f"{MAX_SKILL_BYTES:,} bytes"
                raise case.error(f"the input files are larger than {limit}. Use smaller ones.")
            try:
                self._files[place] = File(place.read_bytes(), bool(status.st_mode & 0o100))
            except OSError as error:
                raise InputError(f"Cannot read {place}: {error.strerror}. Mend that.") from None
        return self._files[place]

    def _is_withheld(self, place: Path) -> bool:
        """The suite holds the answers. A .env among fixtures is a prop; elsewhere it is real."""
        parts = place.relative_to(self._root).parts
        if place == self._suite or any(is_cache(part) or part == ".git" for part in parts):
            return True
        return not _FIXTURE_FOLDERS.intersection(parts) and any(map(is_left_out, parts))

    def _refuse(self, written: str, case: LocatedMapping) -> dict[str, File]:
        problem = f"The path {shown(written)} leaves the skill's folder. Put a copy under evals/."
        if self._strict:
            raise case.error(problem)
        self._notes.add("outside-path", case.line, problem)
        return {}


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it survives a loop of links


def _check_layout(files: dict[str, File], case: LocatedMapping) -> None:
    for path in files:
        folders = (path[: slash.start()] for slash in re.finditer("/", path))
        if path == "." or any(folder in files for folder in folders):
            raise case.error(f"the input {shown(path)} is both a file and a folder. Rename one.")
