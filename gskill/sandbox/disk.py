"""Local sandboxes' folders. A full disk under one is an outage, never a failed test."""

import errno
import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from gskill.core.errors import Fault
from gskill.disk.trees import remove_folder
from gskill.sandbox.base import down, unreachable

FOLDER_PREFIX = "gskill-sandbox-"
# A command that met a full disk has often removed its temporary files by the time it ends.
LEAST_ROOM = 16 * 2**20
_ADVICE = "Free space, or set TMPDIR."


def claimed_folder(owner: str) -> tuple[Path, int]:
    """A new folder, and the lock that tells a sweep that it is in use."""
    while True:  # a sweep may take it before it is locked
        folder = Path(tempfile.mkdtemp(prefix=f"{FOLDER_PREFIX}{owner}-")).resolve()
        with suppress(FileNotFoundError):
            claim = os.open(folder, os.O_RDONLY)
            fcntl.flock(claim, fcntl.LOCK_EX)
            if folder.exists():
                return folder, claim
            os.close(claim)


def sweep_folders() -> list[str]:
    """Remove the folders of sandboxes whose gskill is gone, and name them."""
    removed = []
    for folder in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):
            claim = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_folder(folder)
                removed.append(str(folder))
            finally:
                os.close(claim)
    return removed


def disk_fault(error: OSError) -> Fault:
    kind = unreachable if error.errno in (errno.ENOSPC, errno.EDQUOT) else down
    return kind(f"Cannot write a sandbox's files ({error.strerror}). {_ADVICE}")


def check_room(folder: Path) -> None:
    """A sandbox that filled the disk by itself is let be: that is its attempt's own failure."""
    disk = os.statvfs(folder)
    room = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
    if disk.f_blocks and room < LEAST_ROOM and not _holds(folder, LEAST_ROOM - room):
        raise unreachable(f"The disk of {folder.parent} is full. {_ADVICE}")


def _holds(folder: Path, size: int) -> bool:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size -= Path(parent, name).lstat().st_blocks * 512
            if size <= 0:
                return True
    return False
