"""Near a cap on dollars, start only as much work as the money that is left can finish.

Work that a cap halts is paid for and has no result. If every worker began an attempt with the last
of the money, all of them would be halted halfway.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Admission:
    """Lets work start in the order in which it came, so that a pair's attempts stay neighbours.

    `affordable` says how many more pieces of work the money is expected to pay for. One piece may
    always run, since only the meter knows when the money is really gone.
    """

    def __init__(self, affordable: Callable[[], float]) -> None:
        self._affordable = affordable
        self._queue: deque[object] = deque()
        self._running = 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until one more piece of work can be finished, and count it while it runs."""
        place = object()
        with self._changed:
            self._queue.append(place)
            self._changed.wait_for(lambda: self._queue[0] is place and self._has_room())
            self._queue.popleft()
            self._running += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        return not self._running or self._running + 1 <= self._affordable()
