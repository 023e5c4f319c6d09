"""Writes that a crash cannot tear, reads with a limit, and gskill's own folders."""

import fcntl
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.text import decode, is_legacy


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


def require_writable(path: Path) -> None:
    """Refuse a user's read-only file, which an atomic write would replace without noticing."""
    if not path.exists():
        return
    # The mode is looked at too, since root may write anything.
    if not path.stat().st_mode & 0o222 or not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only, so nothing was written. Make it writable first.")


def rewrite_document(path: Path, text: str) -> None:
    """Write what was made from the file's own text, unless that text may have been misread."""
    require_writable(path)
    if path.is_file() and is_legacy(path.read_bytes()):
        raise InputError(f"{path} is in a legacy encoding, and was not changed. Save it as UTF-8.")
    write_atomically(path, text.encode())


def read_document(path: Path, max_bytes: int) -> str:
    """A text file that a person wrote, in whatever encoding and line ends they saved it."""
    return decode(read_bytes(path, max_bytes), str(path))


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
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
