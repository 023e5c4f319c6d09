"""Answer paid work from the journal if it was done before. Otherwise run it, and journal it.

A resumed run starts again from the top, and *replays*: it makes the same requests in the same
order. A *tick* is a request's number in that order, and a *key* is a digest of what it asks for.
A *leg* is one search and its verdict. Extending a finished run adds a leg.
"""

import errno
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gskill.core.errors import BudgetExhausted, Failure, Fault, GskillError
from gskill.core.model import Meter
from gskill.core.text import one_line
from gskill.engine.admission import Admission
from gskill.engine.allowance import RolloutAllowance
from gskill.engine.meter import BudgetMeter, Stopped, UsageMeter
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.journal.journal import Journal

Work = Callable[[UsageMeter], dict[str, Any]]

# This many unknown errors in a row are a bug or an outage, not bad luck.
_ERRORS_IN_A_ROW = 5
# The machine has run out of something, and the work would succeed once that is mended.
_SHORTAGES = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EMFILE, errno.ENFILE}


@dataclass(eq=False)
class PendingWork:
    """Stands for one request. Once it is done, its answer is the journal's event at `position`."""

    position: int | None = None


def ask_to_wrap_up(journal: Journal) -> None:
    """Have the next sitting replay what was done, learn no more, and go on to gate and verdict."""
    leg = max((event["leg"] for event in journal.of_kind(events.AllowanceEvent)), default=1)
    tick = max((event["tick"] for event in journal.events if "key" in event), default=0)
    journal.append(events.WrapUpEvent, leg=leg, tick=tick)


class Dispatcher:
    """Starts paid work and hands back its answers.

    It is used from the driving thread alone. Only `_perform` runs on the executor's threads.
    """

    def __init__(
        self,
        journal: Journal,
        meter: BudgetMeter,
        allowance: RolloutAllowance,
        executor: Executor | None,
        before_rollouts: Callable[[Meter], None] = lambda meter: None,
    ) -> None:
        self.journal = journal
        self.allowance = allowance
        self.leg = 0
        self.searching = False
        self._meter = meter
        self._executor = executor
        self._admission = Admission(allowance.rollouts_in_dollars_left)
        self._before_rollouts = before_rollouts
        self._tick = 0
        self._requested = {"rollout": 0, "proposal": 0}
        self._running: set[PendingWork] = set()
        self._finished = threading.Condition()
        self._fatal: BaseException | None = None
        self._errors = {"rollout": 0, "proposal": 0}
        # These are the positions of paid answers not yet asked for again, by kind and then key.
        self._unclaimed: dict[str, dict[str, int]] = {"rollout": {}, "proposal": {}}
        self._history: dict[int, int] = {}  # The position of each tick's answer.
        for position, event in enumerate(journal.events):
            if event["event"] in self._unclaimed:
                self._unclaimed[event["event"]][event["key"]] = position
            if "key" in event:
                self._history[event["tick"]] = position
        self._replay_until = max(self._history, default=0)
        self._has_left_its_path = False
        self._wrap_ups: dict[int, int] = {}  # The tick of each leg's first request to wrap up.
        for wrap_up in journal.of_kind(events.WrapUpEvent):
            self._wrap_ups.setdefault(wrap_up["leg"], wrap_up["tick"])

    @property
    def wrapping_up(self) -> bool:
        """Return whether the user has asked, at this point of the run, to gate what there is."""
        return self.leg in self._wrap_ups and self._tick >= self._wrap_ups[self.leg]

    @property
    def replaying(self) -> bool:
        return self._tick < self._replay_until

    def spent(self, kind: str) -> int:
        """Return how many requests of a kind count against the budget.

        Once past the replay, paid work that this search did not ask for counts too.
        """
        if self.replaying:
            return self._requested[kind]
        return self._requested[kind] + len(self._unclaimed[kind])

    def open_leg(self) -> bool:
        """Move on to the next leg, and return whether there is one to run."""
        self.leg += 1
        self.searching = self.allowance.open_leg(self.leg, self._tick)
        return self.searching

    def request(self, kind: str, key: str, fields: dict[str, Any], work: Work) -> PendingWork:
        """Return a ticket for the work, and start it unless the journal has its answer."""
        recorded = self._advance(key)
        self._requested[kind] += 1
        if recorded is not None and is_a(self.journal.events[recorded], events.HaltEvent):
            return PendingWork(recorded)
        if key in self._unclaimed[kind]:
            return PendingWork(self._unclaimed[kind].pop(key))
        if self._has_left_its_path:
            self._say_what_is_paid_again()
        if kind == "rollout":
            self._before_rollouts(self._meter)
        fields = {"key": key, "tick": self._tick, **fields}
        ticket = PendingWork()
        if self._executor is None:
            self._perform(ticket, kind, fields, work)
        else:
            self._running.add(ticket)
            self._executor.submit(self._perform_on_thread, ticket, kind, fields, work)
        return ticket

    def _say_what_is_paid_again(self) -> None:
        """Before the first new payment, record how much that was paid for has found no use."""
        self._has_left_its_path = False
        rollouts = len(self._unclaimed["rollout"])
        answers = len(self._unclaimed["proposal"])
        if rollouts or answers:
            self.journal.append(events.RepayingEvent, rollouts=rollouts, proposals=answers)

    def _advance(self, key: str) -> int | None:
        """Count one request, and return where the journal has it from before."""
        self._tick += 1
        recorded = self._history.get(self._tick)
        if recorded is not None and self.journal.events[recorded]["key"] != key:
            # Another release or another input takes another path. Answers are still found by key.
            self._has_left_its_path = True
            self._replay_until = 0
            self._history = {}
            recorded = None
        replayed = self._replay_until and self.allowance.replay(self.leg, self._tick)
        if self.searching and not replayed and self._tick > self._replay_until:
            self.allowance.revise(self.leg, self._tick)
        return recorded

    def first_finished(self, tickets: Collection[PendingWork]) -> PendingWork:
        """Wait until one of the tickets is done, and return the one that is first in the journal.

        So a replay sees work finish in the same order.
        """
        with self._finished:
            while not self._fatal:
                finished = [ticket for ticket in tickets if ticket.position is not None]
                if finished:
                    return min(finished, key=lambda ticket: ticket.position or 0)
                self._finished.wait()
            raise self._fatal

    def answer(self, ticket: PendingWork) -> Event:
        """Return a finished ticket's event, or raise BudgetExhausted if a cap halted the work."""
        event = self.journal.events[ticket.position or 0]
        if is_a(event, events.HaltEvent):
            raise BudgetExhausted(event["reason"])
        return event

    def drain(self) -> None:
        """Let work in flight finish, since it is being paid for."""
        with self._finished:
            self._finished.wait_for(lambda: not self._running)
        if self._fatal:
            raise self._fatal

    def _perform_on_thread(
        self, ticket: PendingWork, kind: str, fields: dict[str, Any], work: Work
    ) -> None:
        try:
            with self._admission.turn():
                self._perform(ticket, kind, fields, work)
        except BaseException as error:
            with self._finished:
                self._fatal = self._fatal or error
            self._meter.stopping.set()
        finally:
            with self._finished:
                self._running.discard(ticket)
                self._finished.notify_all()

    def _perform(self, ticket: PendingWork, kind: str, fields: dict[str, Any], work: Work) -> None:
        """Do the work, and journal its result, its failure, or that a cap halted it."""
        used = UsageMeter(self._meter)
        try:
            self._meter.check()
            result = work(used)
            self._errors[kind] = 0
        except BudgetExhausted as error:
            kind = "halt"
            result = {"reason": str(error)}
        except Exception as error:
            if self._meter.stopping.is_set():
                raise Stopped from error  # the stop may be what broke it
            result = self._failure(kind, error)
        result |= {"usage": vars(used.usage), "seconds": round(used.seconds, 4)}
        with self._finished:  # so that tickets are seen to finish in the journal's order
            ticket.position = self.journal.append(events.KINDS[kind], **fields, **result)

    def _failure(self, kind: str, error: Exception) -> dict[str, Any]:
        """Return the fields that record an error, or raise it if it must stop the run."""
        fault = error if isinstance(error, Fault) else None
        if isinstance(error, GskillError) and (fault is None or fault.policy.stops_run):
            raise error
        if isinstance(error, OSError) and error.errno in _SHORTAGES:
            raise error
        said = one_line(str(error) if fault else f"{type(error).__name__}: {error}")
        if fault and fault.policy.fails_task:
            return {"error": said, "verdict": fault.kind.value, "score": 0.0}
        self._errors[kind] += 1
        if self._errors[kind] >= _ERRORS_IN_A_ROW:
            message = f"{_ERRORS_IN_A_ROW} {kind}s in a row failed, the last with {said}"
            raise GskillError(message) from error
        return {
            "error": said,
            "verdict": (fault.kind if fault else Failure.UNKNOWN).value,
            "score": None,
        }


@contextmanager
def dispatching(
    journal: Journal,
    meter: BudgetMeter,
    tasks: int,
    workers: int,
    abort: Callable[[], None],
    before_rollouts: Callable[[Meter], None] = lambda meter: None,
) -> Iterator[Dispatcher]:
    """Yield a dispatcher with so many workers, and stop them afterwards.

    `abort` ends sandboxes when the user interrupts, so that threads return soon.
    """
    executor = ThreadPoolExecutor(workers, "rollout") if workers > 1 else None
    try:
        allowance = RolloutAllowance(journal, meter, tasks, workers)
        yield Dispatcher(journal, meter, allowance, executor, before_rollouts)
    except Exception:
        meter.stopping.set()
        if executor:
            executor.shutdown(cancel_futures=True)  # calls in flight are paid for, so keep them
        raise
    except BaseException:
        meter.stopping.set()
        abort()
        raise
    finally:
        if executor:
            executor.shutdown(wait=False, cancel_futures=True)
