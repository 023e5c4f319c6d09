"""Skills and tasks on their way to a worker, cut into parts that it fetches once each by digest."""

import io
import pickle
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from gskill.core.digest import digest_bytes
from gskill.core.tree import File, Tree

Fetch = Callable[[Sequence[str]], Mapping[str, bytes]]

# All of it passes through the scheduler, which does nothing else meanwhile.
_BYTES_AT_ONCE = 8_000_000
_PARTS_AT_ONCE = 500


class Packer:
    """The driver's end."""

    def __init__(self) -> None:
        self._parts: dict[str, bytes] = {}
        self._packed: dict[Hashable, list[str]] = {}
        self._lock = threading.RLock()

    def pack(self, identity: Hashable, value: object) -> list[str]:
        """The digest of the value's own part, then those of the files and trees in it."""
        with self._lock:
            if identity not in self._packed:
                self._packed[identity] = self._pack(value)
            return self._packed[identity]

    def parts(self, digests: Sequence[str]) -> dict[str, bytes]:
        """As many of them as one message should hold."""
        found, size = {}, 0
        for digest in digests:
            found[digest] = self._parts[digest]
            if (size := size + len(found[digest])) > _BYTES_AT_ONCE:
                break
        return found

    def _pack(self, value: object) -> list[str]:
        inner: list[str] = []

        def name(item: object) -> tuple[Any, ...] | None:
            if isinstance(item, File):
                inner.append(item.digest)
                self._parts[item.digest] = item.data
                return item.digest, item.executable, item.link
            if type(item) is Tree and item is not value and item.files:
                inner.append(own := self.pack(("tree", item.digest), item)[0])
                return (own,)
            return None

        class Pickler(pickle.Pickler):
            persistent_id = staticmethod(name)

        Pickler(body := io.BytesIO()).dump(value)
        part = pickle.dumps((inner, body.getvalue()))
        self._parts[digest := digest_bytes(part)] = part
        return [digest, *inner]


class Unpacker:
    """A worker's end. Tasks that share a snapshot on the driver share it here too."""

    def __init__(self) -> None:
        self._parts: dict[str, bytes] = {}
        self._values: dict[str, Any] = {}
        self._lock = threading.RLock()

    def gather(self, digests: Sequence[str], fetch: Fetch) -> None:
        while missing := [digest for digest in digests if digest not in self._parts]:
            self._parts.update(fetch(missing[:_PARTS_AT_ONCE]))

    def unpack(self, digest: str, fetch: Fetch) -> Any:
        """The value whose own part has been gathered."""
        if digest not in self._values:
            with self._lock:  # or every thread would fetch the same snapshot
                if digest not in self._values:
                    self._values[digest] = self._unpack(digest, fetch)
        return self._values[digest]

    def _unpack(self, digest: str, fetch: Fetch) -> Any:
        inner, body = pickle.loads(self._parts[digest])
        self.gather(inner, fetch)

        def named(name: tuple[Any, ...]) -> Any:
            part, *mode = name
            return File(self._parts[part], *mode) if mode else self.unpack(part, fetch)

        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(named)

        return Unpickler(io.BytesIO(body)).load()
