"""An evaluator that runs each rollout on a Dask worker, and is that rollout's meter meanwhile.

The driver picks the worker, since only checked ones will do. So Dask moves no rollout by itself:
one that is lost comes back here as a fault, and is retried like any other.
"""

import logging
import pickle
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
from distributed import Client

from gskill.core.errors import Failure, Fault, GskillError, InputError
from gskill.core.model import Meter, Usage
from gskill.core.progress import Progress
from gskill.core.retry import with_retries
from gskill.core.rollout import Outcome
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.engine.attempts import Scoring
from gskill.engine.cluster import worker
from gskill.engine.cluster.members import ClusterWorker, ClusterWorkers, Mailbox
from gskill.engine.cluster.transfer import Packer
from gskill.engine.meter import Stopped
from gskill.sandbox.base import down

_CONNECT_SECONDS = 20
_SECONDS_FOR_A_FIRST_WORKER = 30
_SECONDS_FOR_STRAGGLERS = 60
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_FOR_A_LOOK = 3
_MOVES = 4
# A worker whose sandboxes are down is not waited for any longer while another could do the work.
_PATIENCE_WITH_ONE_WORKER = 120.0
_FAULTS_OF_A_WORKER = (Failure.BAD_KEY, Failure.SANDBOX_DOWN)


def _caller() -> Callable[..., Any]:
    """A local function travels as code, so the scheduler needs no gskill to pass it on."""
    module = worker.__name__

    def gskill_call(name: str, *arguments: object) -> object:
        from importlib import import_module

        return getattr(import_module(module), name)(*arguments)

    return gskill_call


@contextmanager
def open_cluster(address: str, recipe: worker.Recipe, progress: Progress) -> Iterator["Cluster"]:
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)  # each fault gets one line of ours
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot use the scheduler {address!r} ({one_line(str(error), 160)}). "
            "Write it as tcp://HOST:8786."
        ) from None
    except (OSError, RuntimeError):
        raise GskillError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from None
    # Giving up on a lost result leaves a task on the client's own loop, and asyncio would print it.
    client.loop.asyncio_loop.set_exception_handler(lambda *_: None)
    cluster = Cluster(client, address, recipe, progress)
    try:
        cluster.check_workers()
        yield cluster
    finally:
        cluster.close()


class Cluster:
    def __init__(
        self, client: Any, address: str, recipe: worker.Recipe, progress: Progress
    ) -> None:
        self._client, self._address, self._progress = client, address, progress
        self._recipe = cloudpickle.dumps(recipe)
        self._call = _caller()
        self._topic = f"gskill-{uuid.uuid4().hex}"
        self._members = ClusterWorkers(self._check, progress.say)
        self._packer = Packer()
        self._mailboxes: dict[str, Mailbox] = {}
        self._closing = threading.Event()
        client.subscribe_topic(self._topic, self._deliver)

    @property
    def threads(self) -> int:
        return sum(member.threads for member in self._members if not member.gone)

    def check_workers(self) -> None:
        """Return once the run can start. Workers that are slow to pass join it later."""
        self._progress.say(f"Checking the workers of {self._address}")
        started = last_without = time.monotonic()
        while True:
            self._look()
            self._members.check_not_ended()
            members, now = list(self._members), time.monotonic()
            fit = [member for member in members if member.fit]
            waiting = any(not (member.fit or member.fault) for member in members)
            if fit and not (waiting and now - last_without < _SECONDS_FOR_STRAGGLERS):
                break
            if members and not waiting:
                raise GskillError(f"No worker is fit. {members[0].address}: {members[0].fault}")
            if not members and now - started > _SECONDS_FOR_A_FIRST_WORKER:
                raise GskillError(f"{self._address} has no workers. Start one with `dask worker`.")
            last_without = last_without if fit else now
            time.sleep(_SECONDS_BETWEEN_LOOKS / 5)
        kinds = Counter(member.description for member in fit)
        self._progress.say(
            f"Cluster: {sum(member.threads for member in fit)} threads, on "
            + ", ".join(f"{n} worker{'s' * (n > 1)} with {kind}" for kind, n in kinds.items())
        )
        threading.Thread(target=self._watch, name="gskill-cluster", daemon=True).start()

    def place(self, scoring: Scoring, number: int = 0) -> Scoring:
        """Return the same scoring, done on the workers. `number` is its place in their recipe."""

        def evaluate(skill: Skill, task: Task, repeat: int, meter: Meter) -> Outcome:
            parts = self._packer.pack(skill, skill), self._packer.pack((task.id, task.digest), task)
            order = (number, *parts, repeat)
            return with_retries(partial(self._attempt, order, meter), _MOVES, meter)

        return replace(scoring, evaluate=evaluate)

    def close(self) -> None:
        self._closing.set()
        self._members.end(Stopped())
        with suppress(Exception):
            self._client.close(timeout=5)

    def _submit(self, member: ClusterWorker, key: str, name: str, *arguments: object) -> Any:
        given = (name, member.token, *arguments)
        return self._client.submit(self._call, *given, key=key, workers=[member.address])

    def _check(self, member: ClusterWorker) -> Any:
        given = (self._topic, worker.code_digest(), self._recipe)
        return self._submit(member, worker.lease_key(member.token), "enrol", *given)

    def _watch(self) -> None:
        while not self._closing.wait(_SECONDS_BETWEEN_LOOKS):
            self._look()

    def _look(self) -> None:
        try:
            if self._client.status != "running":
                raise ConnectionError
            with suppress(TimeoutError):  # it is busy, or the next look will find it gone
                self._members.update(self._client.nthreads(callback_timeout=_SECONDS_FOR_A_LOOK))
        except Exception:
            self._closing.set()
            self._members.end(GskillError(f"The scheduler {self._address} is gone. Restart it."))

    def _deliver(self, event: tuple[float, Any]) -> None:
        ticket, line, request = event[1]
        if mailbox := self._mailboxes.get(ticket):
            mailbox.put((line, request))

    def _attempt(self, order: tuple[object, ...], meter: Meter) -> Outcome:
        mailbox = Mailbox()
        with self._members.thread_for(mailbox) as member:
            result = self._result(member, mailbox, order, meter)
        if result is None:
            self._members.dismiss(member)
            self._members.check_not_ended()
            raise down(f"The worker {member.address} is gone. Check its log and its memory.")
        if isinstance(result, Fault) and result.kind in _FAULTS_OF_A_WORKER:
            message = f"On the worker {member.address}: {result}"
            if self._members.has_other_than(member):
                self._members.dismiss(member, str(result))
                raise down(message)
            result.args = (message,)
        if isinstance(result, BaseException):
            raise result
        outcome: Outcome = result
        return outcome

    def _result(
        self, member: ClusterWorker, mailbox: Mailbox, order: tuple[object, ...], meter: Meter
    ) -> Any:
        """The rollout's outcome or error, or None if it was lost."""
        ticket, future = uuid.uuid4().hex, None
        self._mailboxes[ticket] = mailbox
        account = _RemoteMeter(meter, self._packer, partial(self._members.has_other_than, member))
        try:
            with suppress(Exception):  # the scheduler is gone, as the next look will find
                future = self._submit(member, f"gskill_rollout-{ticket}", "attempt", ticket, *order)
            if future is None:
                return None
            future.add_done_callback(lambda _: mailbox.put(None))
            while (message := mailbox.get()) and not member.gone:
                reply = account.serve(*message)
                self._client.loop.add_callback(self._send, member, message[0], reply)
            with suppress(Exception):
                if future.done():
                    return pickle.loads(future.result(timeout=_CONNECT_SECONDS))
            return None
        finally:
            del self._mailboxes[ticket]
            if future:
                future.release()
            account.forfeit()

    async def _send(self, member: ClusterWorker, line: str, reply: bytes) -> None:
        try:
            given = ("answer", member.token, line, reply)
            await self._client.run(self._call, *given, workers=[member.address], asynchronous=True)
        except Exception:
            self._members.dismiss(member)


class _RemoteMeter:
    """One rollout's requests, put to the run's own meter."""

    def __init__(self, meter: Meter, packer: Packer, replaceable: Callable[[], bool]) -> None:
        self._meter, self._packer, self._replaceable = meter, packer, replaceable
        self._line = ""
        self._held: list[float] = []

    def serve(self, line: str, request: bytes) -> bytes:
        try:
            if line != self._line:  # Dask ran it again, on a worker that came back at its address
                self.forfeit()
                self._line = line
            return pickle.dumps(self._answer(*pickle.loads(request)))
        except (Exception, Stopped) as error:
            return pickle.dumps(worker.portable(error))

    def forfeit(self) -> None:
        """A call that was lost with its worker may have cost all that was held for it."""
        while self._held:
            dollars = self._held.pop()
            self._meter.settle(dollars, Usage(cost=None) if dollars else Usage())

    def _answer(self, name: str, *arguments: Any) -> object:
        if name == "parts":
            return self._packer.parts(*arguments)
        if name == "settle":
            self._held.remove(arguments[0])
        result = getattr(self._meter, name)(*arguments)
        if name == "reserve":
            self._held.append(result)
        if name == "patience" and arguments[0] is Failure.SANDBOX_DOWN and self._replaceable():
            return min(result, _PATIENCE_WITH_ONE_WORKER)
        return result
