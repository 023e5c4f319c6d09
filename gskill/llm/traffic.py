"""How many calls one model is sent at once: halved by a rate limit, and grown back by replies."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from gskill.core.errors import Failure, Fault
from gskill.core.model import Meter

# After this many failures in a row the model is down. A call that hangs may be billed, so only one
# at a time goes to find out whether it is back.
_FAILURES_OF_AN_OUTAGE = 8
_SECONDS_BETWEEN_LOOKS = 1.0


class Traffic:
    def __init__(self) -> None:
        self._limit = math.inf
        self._cuts = 0
        self._failures = 0
        self._inside: Counter[str] = Counter()
        self._changed = threading.Condition()

    @property
    def limit(self) -> float:
        return 1 if self._failures >= _FAILURES_OF_AN_OUTAGE else self._limit

    def asking(self, meter: Meter) -> AbstractContextManager[None]:
        """Around a call with its retries, so that no new call takes the place of one that waits."""
        return self._place("asking", meter)

    @contextmanager
    def sending(self, meter: Meter) -> Iterator[None]:
        """Around one try, whose outcome moves the limit."""
        with self._place("sending", meter):
            cuts = self._cuts
            try:
                yield
            except Fault as fault:
                self._failed(fault.kind, news=cuts == self._cuts)
                raise
            with self._changed:
                self._failures = 0
                self._limit += 1 / self._limit
                self._changed.notify_all()

    def _failed(self, kind: Failure, news: bool) -> None:
        """Calls that were sent before the last cut say nothing about the limit since then."""
        with self._changed:
            if kind is Failure.PROVIDER_DOWN:
                self._failures += 1
            elif kind is Failure.RATE_LIMIT and news:
                self._cuts += 1
                self._limit = max(1.0, min(self._limit, self._inside["asking"]) / 2)

    @contextmanager
    def _place(self, kind: str, meter: Meter) -> Iterator[None]:
        def take() -> bool:
            free = self._inside[kind] + 1 <= self.limit
            self._inside[kind] += free
            return free

        with self._changed:
            taken = take()
        try:
            while not taken:
                since = time.monotonic()
                with self._changed:
                    taken = self._changed.wait_for(take, _SECONDS_BETWEEN_LOOKS)
                meter.waited(time.monotonic() - since)
            yield
        finally:
            with self._changed:
                self._inside[kind] -= taken
                self._changed.notify_all()
