"""Writes that a crash cannot tear, reads with a limit, and gskill's own folders."""

import fcntl
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.text import decode, decode_unicode


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old content or the new, even after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path.parent)  # a full disk does not say which
        raise
    finally:
        draft.unlink(missing_ok=True)


def replace_content(path: Path, data: bytes) -> None:
    """Write a user's file, and keep its mode, its owner and every link to it."""
    target = path.resolve()
    if not target.exists():
        write_atomically(target, data)
        return
    before = target.stat()
    is_ours = (before.st_uid, before.st_gid) == (os.geteuid(), os.getegid())
    if is_ours and before.st_nlink == 1:
        write_atomically(target, data)
        target.chmod(before.st_mode)
        return
    # A new file would have another owner, and hard links would keep the old content.
    with target.open("r+b") as file:
        file.write(data)
        file.truncate()


def require_writable(path: Path) -> None:
    """Refuse a user's read-only file, which an atomic write would replace without noticing."""
    if not path.exists():
        return
    # The mode is looked at too, since root may write anything.
    if not path.stat().st_mode & 0o222 or not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only, so nothing was written. Make it writable first.")


def rewrite_document(path: Path, text: str) -> None:
    """Replace the text of a user's file, unless it is read-only or may have been misread."""
    require_writable(path)
    if path.is_file():
        decode_unicode(path.read_bytes(), str(path))
    replace_content(path, text.encode())


def read_document(path: Path, max_bytes: int) -> str:
    """Read a text file that a person saved, in any form of Unicode and with any line ends."""
    return decode_unicode(read_bytes(path, max_bytes), str(path))


def read_any_text(path: Path, max_bytes: int) -> str:
    """Read a file that belongs to another program, guessing at its encoding if need be."""
    return decode(read_bytes(path, max_bytes), str(path))


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Read a whole file, or refuse it unread if it is past the limit."""
    too_large = InputError(
        f"{path} is larger than the limit of {max_bytes:,} bytes. Shorten it, or split it."
    )
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > max_bytes:
                raise too_large
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > max_bytes:  # a pipe states no size
        raise too_large
    return data


def cache_folder() -> Path:
    """Where downloads and built environments are kept between runs."""
    if chosen := os.environ.get("GSKILL_CACHE_DIR"):
        return Path(chosen).expanduser()
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or default).expanduser() / "gskill"


def state_folder(project: Path) -> Path:
    """The project's `.gskill/`, which ignores itself so that it never shows in git."""
    folder = project / ".gskill"
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


def bundled(relative: str) -> Path:
    """A fixture or config that ships with gskill: in the wheel, or at a checkout's root."""
    package = Path(__file__).parents[1]
    root = package / "bundled"
    return (root if root.is_dir() else package.parent) / relative


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Other threads and processes that ask for the same lock file wait until this one is done."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
