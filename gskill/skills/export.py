"""Install a skill where a coding agent looks for it, without losing anyone's work."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.core.tree import Tree
from gskill.disk.files import read_document, state_folder, write_atomically
from gskill.disk.skill_folder import is_cache, read_skill_tree
from gskill.skills.findings import MAX_NAME
from gskill.skills.frontmatter import skill_name
from gskill.skills.hosts import skills_folder
from gskill.skills.swap import staging, swap_in
from gskill.skills.validate import check_descendant

FORMAT = 1
_MAX_RECORD_BYTES = 10_000_000


def export_skill(
    skill: Skill,
    *,
    start: Skill,
    root: Path,
    host: str = "claude",
    user: bool = False,
    provenance: Mapping[str, object],
    force: bool = False,
) -> Path:
    """Write `skill`, which evolved from `start`, and return its folder.

    `root` is a project, or with `user` the home folder.
    """
    try:
        check_descendant(start, skill)
    except Rejection as rejection:
        raise InputError(f"The skill cannot be exported. {rejection.detail}") from None
    tree = Tree({**start.set_aside.files, **skill.set_aside.files, **skill.files})
    target = skills_folder(root, host, user) / _folder_name(start)
    record = {"format": FORMAT, "folder_digest": tree.digest, "provenance": dict(provenance)}
    with _writing(target), staging(target) as stage:
        found = _folder_digest(target)
        earlier = _read_record(target, force)
        if found != tree.digest:
            objection = _objection(target, found, earlier)
            if objection and not force:
                raise InputError(objection)
            # Until the swap is known to be done, either folder must count as gskill's own.
            owned = {} if objection else {"folder_digest": found}
            intent = {"format": FORMAT, **earlier, **owned, "incoming": tree.digest}
            _write_record(intent, target, stage)
            if objection:
                record["replaced"] = _keep_a_copy(target)
            swap_in(tree, target, stage)
        elif "replaced" in earlier:
            record["replaced"] = earlier["replaced"]
        if record != earlier:
            _write_record(record, target, stage)
    return target


def check_destination(
    start: Skill, *, root: Path, host: str = "claude", user: bool = False, force: bool = False
) -> Path:
    """The folder that an export would write, or the InputError it would raise. Writes nothing."""
    target = skills_folder(root, host, user) / _folder_name(start)
    with _writing(target):
        nearest = next(folder for folder in target.absolute().parents if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} is not a folder that you can write. Export elsewhere.")
        objection = _objection(target, _folder_digest(target), _read_record(target, force))
    if objection and not force:
        raise InputError(objection)
    return target


def provenance_path(folder: Path) -> Path:
    """Beside the skill's folder, so that the folder holds the skill and nothing else."""
    return folder.with_name(f"{folder.name}.gskill.json")


def _folder_name(start: Skill) -> str:
    name = skill_name(start) or start.folder_name or ""
    if not re.fullmatch(rf"\w[\w.-]{{0,{MAX_NAME}}}", name):
        name = re.sub(r"[\W_]+", "-", name.lower())[:MAX_NAME].strip("-")
    if not name:
        raise InputError("The skill has no name to export it under. Add `name:` to its SKILL.md.")
    return name


def _objection(target: Path, found: str | None, record: Mapping[str, Any]) -> str | None:
    if found is None or found in (record.get("folder_digest"), record.get("incoming")):
        return None
    why = "was edited after gskill wrote it" if record else "was not written by gskill"
    return f"{target} {why}. Export elsewhere, or replace it with `gskill export RUN --force`."


def _folder_digest(target: Path) -> str | None:
    """None where there is nothing to lose; empty for what gskill cannot have written."""
    if not os.path.lexists(target):
        return None
    if target.is_symlink():
        return ""
    try:
        tree = read_skill_tree(target, left_out=is_cache)
    except InputError:
        return ""
    return tree.digest if tree.files else None


def _read_record(target: Path, force: bool) -> dict[str, Any]:
    path = provenance_path(target)
    try:
        record = json.loads(read_document(path, _MAX_RECORD_BYTES))
    except (ValueError, RecursionError):
        return {}
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        return {}
    if record["format"] <= FORMAT:
        return record
    if not force:
        raise InputError(f"{path} was written by a newer gskill. Upgrade, or pass --force.")
    return {}


def _write_record(record: Mapping[str, object], target: Path, stage: Path) -> None:
    text = json.dumps(record, indent=2, default=str) + "\n"
    draft = stage / "record"  # where a crash leaves no litter for good
    write_atomically(draft, text.encode())
    draft.replace(provenance_path(target))


def _keep_a_copy(target: Path) -> str:
    """Copy what --force will replace to where neither git nor the host looks, and say where."""
    shelf = tempfile.mkdtemp(prefix="replaced-", dir=state_folder(target.parents[1]))
    copy = Path(shelf, target.name)
    if target.is_dir() and not target.is_symlink():
        shutil.copytree(target, copy, symlinks=True)
    else:
        shutil.copy2(target, copy, follow_symlinks=False)
    return os.path.relpath(copy, target.parent)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or one_line(str(error))
        raise InputError(f"Cannot write {target}: {cause}. Export elsewhere.") from None
