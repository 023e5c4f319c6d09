"""Change a skill in the user's own folder."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.disk.files import require_writable
from gskill.disk.trees import write_changes


def write_in_place(start: Skill, skill: Skill, folder: Path) -> None:
    """Only the changed files are touched, and all are drafted before the first is replaced."""
    changes, now = start.changes_to(skill), Skill.load(folder)
    if moved := [path for path in changes if now.files.get(path) != start.files.get(path)]:
        raise InputError(
            f"{folder / moved[0]} was edited meanwhile, so nothing was written. "
            "Run the command again."
        )
    for path in changes:
        require_writable(folder / path)
    with ExitStack() as stack:
        drafts = {}
        for path, file in ((path, file) for path, file in changes.items() if file):
            target = (folder / path).resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            stage = stack.enter_context(tempfile.TemporaryDirectory(".gskill", ".", target.parent))
            write_changes(Path(stage), {"draft": file})
            drafts[target] = Path(stage, "draft")
            if target.exists():
                shutil.copymode(target, drafts[target])
        for target, draft in drafts.items():
            draft.replace(target)
    write_changes(folder, {path: None for path, file in changes.items() if file is None})
