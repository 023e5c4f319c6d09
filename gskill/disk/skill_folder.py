"""A skill's folder as a tree: within limits, and without history, caches or secrets."""

import os
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.tree import Tree, resolve
from gskill.disk.trees import read_tree

MAX_SKILL_BYTES = 50_000_000
MAX_SKILL_ENTRIES = 5_000
MAX_SKILL_DEPTH = 32

_CACHE = re.compile(
    r"__pycache__|__macosx|\.(mypy|pytest|ruff)_cache|\.ds_store|thumbs\.db|\._.*|.*\.py[co]"
)
_PRIVATE = re.compile(
    r"\.(git|hg|svn|gskill|venv|tox|envrc|netrc|npmrc|pypirc)|node_modules|\..*\.sw[op]"
    r"|\.env(\.(?!(example|sample|template)$).*)?"
)


def is_cache(name: str) -> bool:
    """Whether tools leave a file or folder of this name behind, and nobody would miss it."""
    return bool(_CACHE.fullmatch(name.lower()))


def is_left_out(name: str) -> bool:
    """Whether a file or folder of this name is history, a cache or a secret: no part of a skill."""
    return is_cache(name) or bool(_PRIVATE.fullmatch(name.lower()))


def read_skill_folder(folder: str | os.PathLike[str], main_name: str) -> tuple[Tree, Path]:
    """The files of `folder`, which may also be given by its main page, and its full path."""
    root = _skill_folder(Path(os.path.abspath(os.path.expanduser(folder))), main_name)  # noqa: PTH100, PTH111
    tree = read_skill_tree(root)
    for path, file in tree.files.items():
        if file.link and resolve(tree, path) is None:
            raise InputError(
                f"{root / path} is a link that is absolute, loops or leaves the skill's folder. "
                "Put a copy of what it leads to in its place."
            )
    return tree, root


def _skill_folder(path: Path, main_name: str) -> Path:
    try:
        if path.name.lower() == main_name.lower() and path.is_file():
            return path.parent
        if not path.is_dir():
            what = "is not a folder" if path.exists() else "does not exist"
            raise InputError(f"{path} {what}. Name a skill's folder, or its {main_name}.")
        if any(
            entry.name.lower() == main_name.lower() and entry.is_file() for entry in path.iterdir()
        ):
            return path
        inner = min(path.glob(f"*/{main_name}"), default=None)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    hint = f"Name one skill, such as {inner.parent}." if inner else "Name a skill's folder."
    raise InputError(f"{path} has no {main_name}. {hint}")


def read_skill_tree(
    folder: Path,
    left_out: Callable[[str], bool] = is_left_out,
    also_skip: Callable[[str], bool] = lambda path: False,
) -> Tree:
    """The files below `folder`, within the limits for a skill, but for the names `left_out`."""
    entries = count(1)

    def skip(path: str) -> bool:
        if left_out(path.rstrip("/").rpartition("/")[2]) or also_skip(path):
            return True
        if next(entries) > MAX_SKILL_ENTRIES or path.count("/") > MAX_SKILL_DEPTH:
            raise InputError(
                f"{folder} holds more than {MAX_SKILL_ENTRIES:,} files and folders, or more than "
                f"{MAX_SKILL_DEPTH} levels of them. Keep the skill in a folder of its own."
            )
        return False

    return read_tree(folder, skip=skip, max_bytes=MAX_SKILL_BYTES)
