"""Hand evolved instructions files back: as a patch to review, or in place."""

from dataclasses import dataclass, field
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.core.text import decode
from gskill.core.tree import Changes, File, Tree
from gskill.disk.files import read_bytes, replace_content, require_writable
from gskill.skills.edits import apply_edits
from gskill.skills.rule_merge import Clash, merge_rules

_MOST_BYTES = 1_000_000


@dataclass
class FileChanges:
    """What gives a repository's files a run's edits, beside any that were made since."""

    now: Tree
    changes: Changes
    left_alone: list[str] = field(default_factory=list)  # the run's changes that `keep` stopped


def changes_for(root: Path, start: Skill, best: Skill) -> FileChanges:
    """Merge the change from `start` to `best` with the files under `root`. Nothing is written."""
    now = _files_now(root, start, best)
    today = start.changed(now.files)
    edits = []
    left_alone = []
    for path in start.changes_to(best):
        text = decode(today.files[path].data, str(root / path))
        try:
            merged = merge_rules(start.text(path), best.text(path), text)
        except Clash as clash:
            raise InputError(
                f"{root / path} was edited since the run, in a rule that the run changed too "
                f"({clash}), so nothing was written. `gskill report` shows the run's change, to "
                "make by hand."
            ) from None
        edits.append(Edit(path, "write", merged.text))
        left_alone += merged.left_alone
    # An edit keeps the encoding and the line ends that the file has today.
    changes = today.changes_to(apply_edits(today, Proposal(tuple(edits))))
    return FileChanges(now, changes, left_alone)


def write_files(root: Path, changes: Changes) -> None:
    """Write every file, or none if one of them is read-only."""
    for path in changes:
        require_writable(root / path)
    for path, file in changes.items():
        assert file, "No edit deletes an instructions file."
        replace_content(root / path, file.data)


def _files_now(root: Path, start: Skill, best: Skill) -> Tree:
    now = {}
    for path in start.changes_to(best):
        if not (root / path).resolve().is_relative_to(root.resolve()):
            raise InputError(f"{root / path} leads out of the repository, so nothing was written.")
        if (root / path).exists():
            now[path] = File(read_bytes(root / path, _MOST_BYTES), start.files[path].executable)
        elif start.files[path].data:
            raise InputError(f"{root / path} is gone. Restore it, or name its folder with --to.")
    return Tree(now)
