"""Trees as tar archives, which is how files reach an engine that shares no disk with gskill."""

import io
import os
import tarfile
import time
from collections.abc import Mapping

from gskill.core.tree import File, Tree, is_safe_path


def pack(files: Mapping[str, File]) -> bytes:
    buffer, now = io.BytesIO(), int(time.time())
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, file in files.items():
            entry = tarfile.TarInfo(path)
            entry.mode, entry.mtime = 0o755 if file.executable else 0o644, now
            if file.link:
                entry.type, entry.linkname = tarfile.SYMTYPE, os.fsdecode(file.data)
            else:
                entry.size = len(file.data)
            archive.addfile(entry, io.BytesIO(file.data))
    return buffer.getvalue()


def unpack(data: bytes) -> Tree:
    files: dict[str, File] = {}
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for entry in archive:
            path = entry.name.removeprefix("./")
            if not is_safe_path(path):
                continue
            if entry.issym():
                files[path] = File(os.fsencode(entry.linkname), link=True)
            elif (entry.isfile() or entry.islnk()) and (content := archive.extractfile(entry)):
                files[path] = File(content.read(), bool(entry.mode & 0o100))
    return Tree(dict(sorted(files.items())))
