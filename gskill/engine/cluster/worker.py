"""What runs on a Dask worker: `enrol`, `attempt` and `answer`, and the post that they share."""

import logging
import pickle
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from distributed import get_worker

from gskill.core.digest import digest_bytes, digest_json
from gskill.core.errors import GskillError
from gskill.engine.attempts import Scoring
from gskill.engine.cluster.transfer import Unpacker
from gskill.engine.meter import Stopped

# Opens a worker's own models and sandboxes, and gives a few words on them.
Recipe = Callable[[], AbstractContextManager[tuple[Sequence[Scoring], str]]]

_SECONDS_BETWEEN_LOOKS = 0.25

_posts: dict[str, "_WorkerRun"] = {}


@cache
def code_digest() -> str:
    """Two checkouts can have one version number, and yet grade differently."""
    package = Path(__file__).parents[2]
    files = (p for p in package.rglob("*.py") if "bundled" not in p.relative_to(package).parts)
    return digest_json({str(p.relative_to(package)): digest_bytes(p.read_bytes()) for p in files})


def lease_key(token: str) -> str:
    return f"gskill_lease-{token}"


def enrol(token: str, topic: str, code: str, recipe: bytes) -> str:
    """Set this worker up for a run, or raise the reason that it is unfit."""
    if code != code_digest():
        raise GskillError("Its gskill is not the driver's. Install the same, and restart it.")
    logging.getLogger("distributed.worker").addFilter(_is_worth_logging)
    post = _WorkerRun(token, topic, pickle.loads(recipe))
    return post.description


def attempt(
    token: str, ticket: str, scoring: int, skill: list[str], task: list[str], repeat: int
) -> bytes:
    """The outcome or the error, pickled. None in their place means that the post has closed."""
    post = _posts.get(token)
    result: object = None
    try:
        result = post and post.attempt(ticket, scoring, skill, task, repeat)
    except (Exception, Stopped) as error:
        result = portable(error)
    return pickle.dumps(result if post and not post.closed.is_set() else None)


def answer(token: str, line: str, reply: bytes) -> None:
    """Runs on the worker's event loop, so it only hands over."""
    with suppress(KeyError):
        _posts[token].replies[line].put(reply)


def portable(error: BaseException) -> BaseException:
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return copy


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Dask would log every answer."""
    return record.args != ("gskill_call",)


class _WorkerRun:
    """One run's models, sandboxes and files on this worker.

    It lasts while the driver holds the result of `enrol`. Dask drops that when the driver lets go,
    exits or is killed, so there is one way to end and it always happens.
    """

    def __init__(self, token: str, topic: str, recipe: Recipe) -> None:
        self.closed = threading.Event()
        self.replies: dict[str, SimpleQueue[bytes]] = {}
        self._token, self._topic, self._worker = token, topic, get_worker()
        self._files = Unpacker()
        self._stack = ExitStack()
        scorings, self.description = self._stack.enter_context(recipe())
        self._scorings = list(scorings)
        _posts[token] = self
        threading.Thread(target=self._close_with_lease, name="gskill-lease", daemon=True).start()

    def attempt(
        self, ticket: str, scoring: int, skill: list[str], task: list[str], repeat: int
    ) -> object:
        name = uuid.uuid4().hex
        self.replies[name] = SimpleQueue()
        meter = _DriverMeter(lambda *request: self._ask(ticket, name, request))
        try:
            self._files.gather([*skill, *task], meter.parts)
            given = [self._files.unpack(parts[0], meter.parts) for parts in (skill, task)]
            return self._scorings[scoring].evaluate(given[0], given[1], repeat, meter)
        finally:
            del self.replies[name]

    def _ask(self, ticket: str, line: str, request: object) -> Any:
        self._worker.log_event(self._topic, [ticket, line, pickle.dumps(request)])
        while not self.closed.is_set():
            with suppress(Empty):
                reply = pickle.loads(self.replies[line].get(timeout=_SECONDS_BETWEEN_LOOKS))
                if isinstance(reply, BaseException):
                    raise reply
                return reply
        raise Stopped

    def _close_with_lease(self) -> None:
        with self._stack:
            while not self.closed.wait(_SECONDS_BETWEEN_LOOKS):
                lease = self._worker.state.tasks.get(lease_key(self._token))
                leaving = self._worker.status.name in ("closing", "closed")
                if leaving or lease is None or lease.state not in ("executing", "memory"):
                    self.closed.set()
            if _posts.get(self._token) is self:
                del _posts[self._token]


class _DriverMeter:
    """A Meter that asks the driver. With no driver, nothing is spent."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Each method of a Meter, and the Packer's `parts`, is a request of that name."""
        return partial(self._ask, name)
