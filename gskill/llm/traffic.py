"""How many calls one model is sent at once, and whether it is down or fails only one request."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from gskill.core.errors import Failure, Fault
from gskill.core.model import Meter, Reply, Request
from gskill.core.retry import with_retries

# After this many failures in a row the model is down. A call that hangs may be billed, so only one
# at a time goes to find out whether it is back.
_FAILURES_OF_AN_OUTAGE = 8
_SECONDS_BETWEEN_LOOKS = 1.0
_PROBE = Request([{"role": "user", "content": "Say OK."}], max_tokens=16)
# A request is given up when it fails this often in a row, each time just after a probe's answer.
# With 3 calls in 10 failing at random, that befalls under one request in a million.
_FAILURES_BESIDE_A_PROBE = 4
# A provider that answers nothing but probes is down after all.
_MOST_GIVEN_UP_IN_A_ROW = 4


class CallThrottle:
    def __init__(self) -> None:
        self._limit = math.inf
        self._cuts = 0
        self._failures = 0
        self._given_up = 0
        self._inside: Counter[str] = Counter()
        self._changed = threading.Condition()

    @property
    def limit(self) -> float:
        return 1 if self._failures >= _FAILURES_OF_AN_OUTAGE else self._limit

    def asking(self, meter: Meter) -> AbstractContextManager[None]:
        """Around a call with its retries, so that no new call takes the place of one that waits."""
        return self._place("asking", meter)

    def retrying(
        self, send: Callable[[Request, Meter], Reply], request: Request, retries: int, meter: Meter
    ) -> Reply:
        """An outage is waited out, but not a request that fails while the model answers others."""
        failures = beside_a_probe = 0

        def try_once() -> Reply:
            nonlocal failures, beside_a_probe
            suspect = failures >= max(_FAILURES_OF_AN_OUTAGE, retries + 1)
            beside_a_probe = beside_a_probe + 1 if suspect and _is_up(send, meter) else 0
            try:
                return send(request, meter)
            except Fault as fault:
                if fault.kind is not Failure.PROVIDER_DOWN:
                    beside_a_probe = 0
                    raise
                failures += 1
                if beside_a_probe >= _FAILURES_BESIDE_A_PROBE and self._gives_up():
                    message = f"One request failed {failures} times, though the model is up."
                    raise Fault(Failure.UNKNOWN, f"{message} {fault}") from None
                raise

        reply = with_retries(try_once, retries, meter)
        self._given_up = 0
        return reply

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

    def _gives_up(self) -> bool:
        with self._changed:
            self._given_up += 1
            return self._given_up <= _MOST_GIVEN_UP_IN_A_ROW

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


def _is_up(send: Callable[[Request, Meter], Reply], meter: Meter) -> bool:
    try:
        send(_PROBE, meter)
        up = True
    except Fault as fault:
        if not fault.policy.stops_run:
            raise  # the agent has reached a limit
        up = False
    # A call that a pause follows counts against none of an agent's limits.
    meter.pause(0, f"The model {'answers' if up else 'does not answer'} a short test request.")
    return up
