"""The workers that a run may use: each is checked before its first rollout, and may come and go."""

import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from gskill.core.errors import GskillError
from gskill.core.text import one_line
from gskill.sandbox.base import unreachable

# A request from the rollout, or None when there will be no more.
Mailbox = SimpleQueue[tuple[str, bytes] | None]


@dataclass(eq=False)
class ClusterWorker:
    address: str
    threads: int
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    lease: Any = None  # the future of its check; releasing it ends the run's work there
    description: str | None = None  # once it has passed
    fault: str | None = None  # why it is not used
    gone: bool = False
    running: set[Mailbox] = field(default_factory=set)

    @property
    def fit(self) -> bool:
        return self.description is not None and not self.gone


class ClusterWorkers:
    def __init__(self, check: Callable[[ClusterWorker], Any], say: Callable[[str], None]) -> None:
        self._check, self._say = check, say
        self._members: dict[str, ClusterWorker] = {}
        self._ended: BaseException | None = None
        self._changed = threading.Condition()

    def __iter__(self) -> Iterator[ClusterWorker]:
        with self._changed:
            return iter(list(self._members.values()))

    def update(self, threads: Mapping[str, int]) -> None:
        """Take in the scheduler's list of workers. One that is unfit stays so until it leaves."""
        for member in self:
            if member.address not in threads or (member.gone and not member.fault):
                self.dismiss(member)
                with self._changed:
                    del self._members[member.address]
            elif not member.gone and not member.fit and member.lease.done():
                self._judge(member)
        for address in threads.keys() - self._members.keys():
            member = ClusterWorker(address, threads[address])
            member.lease = self._check(member)
            with self._changed:
                self._members[address] = member

    def dismiss(self, member: ClusterWorker, fault: str | None = None) -> None:
        """Its rollouts go elsewhere. With no fault, it is checked afresh if it is still listed."""
        with self._changed:
            if member.gone:
                return
            member.gone, member.fault = True, fault
            for mailbox in member.running:
                mailbox.put(None)
            self._changed.notify_all()
        member.lease.release()
        if fault:
            self._say(f"Not using the worker {member.address}: {fault}")

    def end(self, error: BaseException) -> None:
        with self._changed:
            self._ended = self._ended or error
        for member in self:
            self.dismiss(member)

    def check_not_ended(self) -> None:
        if self._ended:
            raise self._ended

    def has_other_than(self, member: ClusterWorker) -> bool:
        return any(other.fit and other is not member for other in self)

    @contextmanager
    def thread_for(self, mailbox: Mailbox) -> Iterator[ClusterWorker]:
        """A free thread on the least busy worker."""
        with self._changed:
            while (member := self._least_busy()) is None:
                self._changed.wait()
            member.running.add(mailbox)
        try:
            yield member
        finally:
            with self._changed:
                member.running.discard(mailbox)
                self._changed.notify()

    def _least_busy(self) -> ClusterWorker | None:
        self.check_not_ended()
        fit = [member for member in self._members.values() if member.fit]
        if not fit:
            raise unreachable("The cluster has no fit worker left. Start one.")
        member = min(fit, key=lambda member: len(member.running) / member.threads)
        return member if len(member.running) < member.threads else None

    def _judge(self, member: ClusterWorker) -> None:
        try:
            description = member.lease.result(timeout=30)
        except ImportError as error:
            self.dismiss(member, f"It lacks {error.name}. Install gskill[cluster] there.")
        except TimeoutError:
            self.dismiss(member)
        except Exception as error:
            said = str(error) if isinstance(error, GskillError) else repr(error)
            self.dismiss(member, one_line(said, 400))
        else:
            with self._changed:
                member.description = description
                self._changed.notify_all()
