"""A run's append-only record: one JSON event a line, beside a folder of blobs."""

import fcntl
import json
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, ParamSpec

from pydantic_core import from_json

from gskill.core.errors import GskillError, InputError
from gskill.core.model import Usage
from gskill.core.tree import Blobs
from gskill.journal.blobs import FolderBlobs, MemoryBlobs
from gskill.journal.damage import DamageFinder
from gskill.journal.events import E, Event, is_a, name_of

FORMAT = 1
EVENTS_FILE = "journal.jsonl"
BLOBS_FOLDER = "blobs"
NUMBER = "n"  # of an event in the file, from 1, by which a missing line is noticed

P = ParamSpec("P")


class Journal:
    """Safe to append to from many threads. With no file it lives in memory.

    An agent makes tens of model calls a rollout, so `events` holds a single "spend" event, their
    running total. The file and the listeners get each one.
    """

    def __init__(
        self,
        events: Iterable[Event] = (),
        blobs: Blobs | None = None,
        write: Callable[[bytes], None] | None = None,
    ) -> None:
        self.events: list[Event] = []
        self.seconds = 0.0  # the time of the last event
        self.calls = 0  # of models
        self.blobs: Blobs = blobs or MemoryBlobs()
        self.listeners: list[Callable[[Event], None]] = []
        self._write = write
        self._lines = 0
        self._lock = threading.RLock()
        self._spent: dict[str, Any] | None = None
        for event in events:
            self._keep(event)
        self._origin = time.monotonic() - self.seconds
        self._recorded = tuple(self.events)
        self._to_replay: dict[str, Counter[int]] = {}

    @property
    def elapsed(self) -> float:
        """Seconds that the run has been running, not counting the time between resumes."""
        return time.monotonic() - self._origin

    @property
    def usage(self) -> Usage:
        """All that was paid for."""
        return Usage(**self._spent["usage"]) if self._spent else Usage()

    @property
    def dollars(self) -> float:
        """As the budget counts them: a call of unknown cost at the most that it could be."""
        return float(self._spent["dollars"]) if self._spent else 0.0

    def of_kind(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if is_a(event, kind)]

    def append(self, kind: Callable[P, Event], /, *_: P.args, **fields: P.kwargs) -> int:
        """The event's position, once it is safely on disk."""
        with self._lock:
            event = {"event": name_of(kind), **fields, "at": round(self.elapsed, 3)}
            if self._write:
                numbered = {**event, NUMBER: self._lines + 1}
                self._write(json.dumps(numbered, separators=(",", ":")).encode() + b"\n")
            self._keep(event)
            for listener in self.listeners:
                listener(event)
            return len(self.events) - 1

    def note(self, kind: Callable[P, Event], /, *_: P.args, **fields: P.kwargs) -> None:
        """Append a decision, unless this is a replay of one that is already there."""
        if (name := name_of(kind)) not in self._to_replay:
            earlier = (event for event in self._recorded if event["event"] == name)
            self._to_replay[name] = Counter(map(_content, earlier))
        unmatched = self._to_replay[name]
        if unmatched and unmatched[content := _content({"event": name, **fields})] > 0:
            unmatched[content] -= 1
        else:
            self.append(kind, *_, **fields)

    def _keep(self, event: Event) -> None:
        self.seconds = event["at"]
        self._lines += 1
        if event["event"] != "spend":
            self.events.append(event)
            return
        self.calls += 1
        if self._spent is None:
            self._spent = {**event, "usage": dict(event["usage"])}
            self.events.append(self._spent)
        else:
            self._spent["dollars"] += event["dollars"]
            total = self._spent["usage"]
            for name, amount in event["usage"].items():
                known = amount is not None and total[name] is not None
                total[name] = total[name] + amount if known else None


def _content(event: Event) -> int:
    return hash(json.dumps({**event, "at": 0}, sort_keys=True))


def is_run_folder(folder: Path) -> bool:
    path = folder / EVENTS_FILE
    if not path.is_file():
        return False
    with path.open("rb") as file:
        first = file.readline()
    return first.endswith(b"\n") or _event(first) is not None


def is_part_of_a_run(path: Path) -> bool:
    path = path.resolve()
    stores = (folder for folder in path.parents if folder.name == BLOBS_FOLDER)
    return path.name == EVENTS_FILE or any(is_run_folder(store.parent) for store in stores)


def require_run_folder(folder: Path) -> None:
    if not is_run_folder(folder):
        raise InputError(f"No run was started in {folder}. Check the path, or start one there.")


def is_being_written(folder: Path) -> bool:
    """Whether some process is running this run now."""
    with (folder / EVENTS_FILE).open("rb") as file:
        return not _lock(file, fcntl.LOCK_SH)


def in_use(folder: Path) -> InputError:
    return InputError(f"Another gskill is using {folder}. Wait for it, or stop it.")


def read_journal(folder: Path) -> Journal:
    """A view of a run, which may still be going. Nothing is written."""
    require_run_folder(folder)
    return Journal(_JournalLines(folder / EVENTS_FILE), FolderBlobs(folder / BLOBS_FOLDER))


@contextmanager
def open_journal(folder: Path | None) -> Iterator[Journal]:
    """The journal in `folder`, new or old, for this process alone."""
    if folder is None:
        yield Journal()
        return
    path = folder / EVENTS_FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = path.open("ab", buffering=0)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another.") from None
    with file:
        if not _lock_for_writing(file):
            raise in_use(folder)

        size = 0

        def write(line: bytes) -> None:
            nonlocal size
            try:
                if file.write(line) != len(line):
                    raise OSError(0, "the disk is full")
                os.fsync(file.fileno())
            except OSError as error:
                file.truncate(size)  # or a later event would be joined to half of this one
                raise GskillError(f"Cannot write to {path}: {error.strerror}. Make room.") from None
            size += len(line)

        lines = _JournalLines(path)
        journal = Journal(lines, FolderBlobs(folder / BLOBS_FOLDER), write)
        size = file.truncate(lines.size)
        if lines.lacks_last_newline:
            write(b"\n")
        yield journal


def _lock(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _lock_for_writing(file: BinaryIO) -> bool:
    """`is_being_written` holds the lock for an instant, which must not turn a writer away."""
    for _ in range(10):
        if _lock(file, fcntl.LOCK_EX):
            return True
        time.sleep(0.02)
    return False


class _JournalLines:
    """A file's events. A crash can tear the last line, which is then left out."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.size = 0  # in bytes, of the events so far
        self.lacks_last_newline = False  # as an editor or a copy may leave it

    def __iter__(self) -> Iterator[Event]:
        finder = DamageFinder()
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                is_ended = line.endswith(b"\n")
                if number > 1 and line.isspace():  # as an editor may leave
                    self.size += len(line)
                    continue
                event = _event(line)
                if event is None and not is_ended:
                    return
                if number == 1:
                    _check_format(line, self._path.parent)
                if event is None and number > 1 and _holds_no_more(file):
                    return
                if event is None:
                    raise self._damaged(number, "it is no event")
                if fault := finder.fault_in(event, event.pop(NUMBER, None)):
                    raise self._damaged(number, fault)
                self.size += len(line)
                self.lacks_last_newline = not is_ended
                yield event

    def _damaged(self, number: int, fault: str) -> InputError:
        where = f"Line {number} of {self._path}"
        return InputError(f"{where} is damaged: {fault}. Restore it from a copy.")


def _holds_no_more(file: BinaryIO) -> bool:
    """Return whether all that is left of the file is a torn line."""
    line = file.readline()
    return not line.endswith(b"\n") and _event(line) is None


def _check_format(first_line: bytes, folder: Path) -> None:
    """Only `format` is read, since all else may differ in another format."""
    header = _object(first_line)
    found = header.get("format") if header else FORMAT
    if type(found) is not int or found < 1:
        raise InputError(f"{folder / EVENTS_FILE} is not a gskill journal. Check the path.")
    if found > FORMAT:
        raise InputError(
            f"{folder} has run format {found}, and this gskill reads up to format {FORMAT}. "
            "Upgrade gskill."
        )


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        value = from_json(line)  # three times as fast as json, but stricter about text
    except ValueError:
        try:
            value = json.loads(line.decode("utf-8-sig"))
        except ValueError:
            return None
    return value if isinstance(value, dict) else None


def _event(line: bytes) -> dict[str, Any] | None:
    event = _object(line)
    return event if event and isinstance(event.get("event"), str) and "at" in event else None
