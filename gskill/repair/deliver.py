"""Write a repaired skill where the user asked, without losing anyone's work."""

import os
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.disk.trees import write_changes
from gskill.skills.swap import staging, swap_in


def check_output(output: Path, folder: Path) -> None:
    if output.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{output} is inside the skill. Name another folder, or use --in-place.")
    if os.path.lexists(output) and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} is not an empty folder. Name a new or empty one for --output.")
    nearest = next(path for path in output.resolve().parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} is not a folder that you can write. Name another --output.")


def check_run_folder(run_folder: Path | None, *others: Path | None) -> None:
    """A record inside the skill would be loaded as a part of it the next time."""
    if run_folder is None or ".gskill" in run_folder.parts:
        return
    for other in filter(None, others):
        if run_folder.resolve().is_relative_to(other.resolve()):
            raise InputError(f"{run_folder} is inside {other}. Name another --run-dir.")


def write_copy(skill: Skill, output: Path, folder: Path) -> None:
    check_output(output, folder)
    target = output.resolve()
    tree = skill.set_aside.changed(skill.files)
    if target.exists():
        write_changes(target, tree.files)  # it may be a mount point, or a shell's own folder
        return
    with staging(target) as stage:
        swap_in(tree, target, stage)
