"""Where a starting skill comes from: a folder on disk, or nothing but a name."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import decode, one_line
from gskill.core.tree import Tree
from gskill.disk.trees import read_tree
from gskill.skills.findings import find_faults
from gskill.skills.frontmatter import split_document
from gskill.skills.paths import is_left_out, resolve

MAX_SKILL_BYTES = 50_000_000
MAX_SKILL_ENTRIES = 5_000
MAX_SKILL_DEPTH = 32


def load_skill(folder: str | os.PathLike[str]) -> Skill:
    """The skill in `folder`, which may also be the path of its SKILL.md."""
    root = _skill_folder(Path(os.path.abspath(os.path.expanduser(folder))))  # noqa: PTH100, PTH111
    tree = read_skill_tree(root)
    for path, file in tree.files.items():
        if file.link and resolve(tree, path) is None:
            raise InputError(
                f"{root / path} is a link that is absolute, loops or leaves the skill's folder. "
                "Put a copy of what it leads to in its place."
            )
    skill = Skill.from_tree(tree)
    main = skill.main_path
    if skill.files[main].link:  # edits go to SKILL.md itself, so it must be a file
        target = skill.files.get(resolve(tree, main) or "")
        if target is None:
            raise InputError(f"{root / main} is a link to no file of the skill. Mend the link.")
        skill = skill.changed({main: target})
    decode(skill.files[main].data, str(root / main))
    return replace(skill, folder_name=root.name)


def _skill_folder(path: Path) -> Path:
    try:
        if path.name.lower() == "skill.md" and path.is_file():
            return path.parent
        if not path.is_dir():
            what = "is not a folder" if path.exists() else "does not exist"
            raise InputError(f"{path} {what}. Name a skill's folder, or its {SKILL_MD}.")
        if any(entry.name.lower() == "skill.md" and entry.is_file() for entry in path.iterdir()):
            return path
        inner = min(path.glob(f"*/{SKILL_MD}"), default=None)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    hint = f"Name one skill, such as {inner.parent}." if inner else "Name a skill's folder."
    raise InputError(f"{path} has no {SKILL_MD}. {hint}")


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
