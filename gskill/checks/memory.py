"""Remembers what a reference fix did, for as long as that is likely to stay true."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

_QUARTER_HOUR = 900


def period() -> int:
    """Return the number of this quarter of an hour. In every time zone, midnight ends one."""
    return int(time.time() // _QUARTER_HOUR)


@dataclass(frozen=True)
class _Entry(Generic[T]):
    value: T
    period: int


class Memory(Generic[T]):
    """Values by key, which are forgotten when the clock reaches the next quarter of an hour."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry[T]] = {}
        self._locks: dict[str, threading.RLock] = {}

    def lock(self, key: str) -> threading.RLock:
        """Return the lock by which attempts that fail together share one look."""
        return self._locks.setdefault(key, threading.RLock())

    def recall(self, key: str) -> T | None:
        entry = self._entries.get(key)
        return entry.value if entry and entry.period == period() else None

    def renew(self, key: str, look: Callable[[], T]) -> T:
        """Call `look`, and remember its result in place of any other."""
        began = period()
        value = look()
        self._entries[key] = _Entry(value, began)
        return value

    def recall_or(self, key: str, look: Callable[[], T]) -> T:
        with self.lock(key):
            known = self.recall(key)
            return self.renew(key, look) if known is None else known
