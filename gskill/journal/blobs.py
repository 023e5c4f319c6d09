"""Content-addressed bytes, on disk or in memory."""

import re
from pathlib import Path

from gskill.core.digest import digest_bytes
from gskill.core.errors import InputError
from gskill.disk.files import write_atomically


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, data: bytes) -> str:
        digest = digest_bytes(data)
        if not (path := self._path(digest)).exists():
            write_atomically(path, data)
        return digest

    def get(self, digest: str) -> bytes:
        path = self._path(digest)
        try:
            data = path.read_bytes() if re.fullmatch("[0-9a-f]{64}", digest) else None
        except FileNotFoundError:
            data = None
        if data is None or digest_bytes(data) != digest:
            raise InputError(f"{path} is missing or damaged. Restore it from a copy of the folder.")
        return data

    def _path(self, digest: str) -> Path:
        return self._folder / f"{digest[:2]}/{digest[2:]}"


class MemoryBlobs:
    def __init__(self) -> None:
        self._blobs: dict[str, bytes] = {}

    def put(self, data: bytes) -> str:
        digest = digest_bytes(data)
        self._blobs[digest] = data
        return digest

    def get(self, digest: str) -> bytes:
        return self._blobs[digest]
