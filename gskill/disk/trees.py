"""Trees on disk. Links are read and written as links, and never followed.

Every step goes through a folder's descriptor, so this holds even while another process is
swapping folders for links.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.tree import Changes, File, Tree, is_safe_path

MAX_TREE_BYTES = 1_000_000_000

_READ_BEFORE_MEASURING = 20_000_000
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def read_tree(
    folder: Path,
    *,
    skip: Callable[[str], bool] = lambda path: False,
    max_bytes: int = MAX_TREE_BYTES,
) -> Tree:
    """Every file and link below `folder`. Pipes, sockets and devices are left out.

    `skip` is given each relative path, a folder's with a final slash, before it is read.
    """
    try:
        with _closing(os.open(folder, os.O_RDONLY | os.O_DIRECTORY)) as root:
            files = _read_files(root, cache(skip), max_bytes)
    except OverflowError:
        raise InputError(
            f"{folder} holds more than the limit of {max_bytes:,} bytes. Move large files out."
        ) from None
    except OSError as error:
        is_inner = error.filename and str(error.filename) != str(folder)
        where = f"{error.filename} in {folder}" if is_inner else folder
        raise InputError(f"Cannot read {where}: {error.strerror}. Check the path.") from None
    return Tree(dict(sorted(files.items())))


def write_changes(folder: Path, changes: Changes, *, user: int | None = None) -> None:
    """Write and delete files below `folder`, replacing any link, file or folder in the way.

    With `user`, which only root may give, what is created belongs to that user id.
    """
    for path in changes:
        if not is_safe_path(path):
            raise InputError(f"{path!r} is not a relative path inside {folder}.")
    folder.mkdir(parents=True, exist_ok=True)
    groups: dict[tuple[bool, str], dict[str, File | None]] = {}
    for path, file in changes.items():
        parent, _, name = path.rpartition("/")
        groups.setdefault((file is not None, parent), {})[name] = file
    with _closing(os.open(folder, os.O_RDONLY | os.O_DIRECTORY)) as root:
        # Deletions sort first, so a file can give way to a folder of the same name.
        for (writing, parent), files in sorted(groups.items()):
            if (descriptor := _descend(root, parent, writing, user)) is not None:
                with _closing(descriptor):
                    for name, file in files.items():
                        _write_file(name, descriptor, file)
                        _give(name, descriptor, user if file else None)


def remove_folder(folder: Path) -> None:
    """Remove it if it is there, even if parts are read-only, as Go's module cache is."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and not folder.is_symlink():
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent), *(Path(parent, name) for name in names)):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _read_files(root: int, skip: Callable[[str], bool], max_bytes: int) -> dict[str, File]:
    """Read a tree, or raise OverflowError before much of one past the limit is in memory."""
    files = {}
    size = 0
    is_measured = False
    for path, name, parent in _walk(root, "", skip):
        with suppress(FileNotFoundError):
            size += _size(name, parent)
            # Most trees are small, and are spared a second walk.
            if size > _READ_BEFORE_MEASURING and not is_measured:
                is_measured = True
                if _whole_size(root, skip) > max_bytes:
                    raise OverflowError
            if size > max_bytes:
                raise OverflowError
            files[path] = _read_file(name, parent, max_bytes)
    return files


def _whole_size(root: int, skip: Callable[[str], bool]) -> int:
    size = 0
    for _, name, parent in _walk(root, "", skip):
        with suppress(FileNotFoundError):
            size += _size(name, parent)
    return size


def _size(name: str, parent: int) -> int:
    return os.stat(name, dir_fd=parent, follow_symlinks=False).st_size


def _walk(parent: int, prefix: str, skip: Callable[[str], bool]) -> Iterator[tuple[str, str, int]]:
    for entry in list(os.scandir(parent)):
        path = prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            if not skip(path + "/"):
                with (
                    suppress(FileNotFoundError),
                    _closing(os.open(entry.name, _FOLDER, dir_fd=parent)) as inner,
                ):
                    yield from _walk(inner, path + "/", skip)
        elif (entry.is_symlink() or entry.is_file(follow_symlinks=False)) and not skip(path):
            yield path, entry.name, parent


def _read_file(name: str, parent: int, room: int) -> File:
    status = os.stat(name, dir_fd=parent, follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        return File(os.fsencode(os.readlink(name, dir_fd=parent)), link=True)
    if status.st_size > room:
        raise OverflowError
    with os.fdopen(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
        return File(file.read(status.st_size) or b"", bool(status.st_mode & stat.S_IXUSR))


def _descend(root: int, folder: str, create: bool, user: int | None) -> int | None:
    descriptor = os.dup(root)
    for name in filter(None, folder.split("/")):
        with _closing(descriptor) as parent:
            try:
                descriptor = os.open(name, _FOLDER, dir_fd=parent)
            except OSError:
                if not create:
                    return None
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=parent)
                os.mkdir(name, dir_fd=parent)
                _give(name, parent, user)
                descriptor = os.open(name, _FOLDER, dir_fd=parent)
    return descriptor


def _give(name: str, parent: int, user: int | None) -> None:
    if user is not None:
        os.chown(name, user, user, dir_fd=parent, follow_symlinks=False)


def _write_file(name: str, parent: int, file: File | None) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode):
            shutil.rmtree(name, dir_fd=parent)
        else:
            os.unlink(name, dir_fd=parent)
    if file and file.link:
        os.symlink(file.data, name, dir_fd=parent)
    elif file:
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if file.executable else 0o666
        with os.fdopen(os.open(name, flags, mode, dir_fd=parent), "wb") as target:
            target.write(file.data)
