"""Put one folder in the place of another, so that a crash leaves the old or the new."""

import ctypes
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gskill.core.tree import Tree
from gskill.disk.trees import remove_folder, write_changes

_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


@contextmanager
def staging(target: Path) -> Iterator[Path]:
    """A scratch folder for `swap_in`, held by one process at a time. It mends an earlier crash."""
    target.parent.mkdir(parents=True, exist_ok=True)
    parent = target.parent.resolve()
    # Hosts load any SKILL.md below `parent`, so drafts stay outside it where they can.
    outside = parent.parent.stat().st_dev == parent.stat().st_dev
    home = parent.parent if outside and os.access(parent.parent, os.W_OK) else parent
    stage = home / f".{target.name}.gskill-draft"
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        _tidy(stage, target)
        try:
            yield stage
        finally:
            _tidy(stage, target)
    finally:
        os.close(descriptor)


def swap_in(tree: Tree, target: Path, stage: Path) -> None:
    """Make `target` hold `tree`. What was there is moved into `stage`."""
    new = stage / "new"
    write_changes(new, tree.files)
    for path in (*new.rglob("*"), new):
        if not path.is_symlink():
            _flush(path)
    if not os.path.lexists(target):
        new.rename(target)
    elif not _exchange(new, target):
        target.rename(stage / "old")
        new.rename(target)
    _flush(target.parent)


def _tidy(stage: Path, target: Path) -> None:
    if os.path.lexists(stage / "old") and not os.path.lexists(target):
        (stage / "old").rename(target)
    remove_folder(stage)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step, if the system and the disk can."""
    libc = ctypes.CDLL(None)
    one, other = os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(one, other, _EXCHANGE)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
