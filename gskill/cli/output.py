"""Print results to stdout, and progress to stderr. Other people's text is shown as text."""

import json
import sys
import threading
from collections.abc import Iterator
from typing import Any

from gskill.core.errors import CheckFailed, InputError
from gskill.core.progress import Progress
from gskill.core.text import printable

_LINES_PER_STEP = 10


def show(document: Any, text: str, as_json: bool) -> None:
    """Print a command's result: one JSON document with --json, or else text for a person."""
    indent = None if as_json and list(document) == ["error"] else 2  # an error is one line
    sys.stdout.write((json.dumps(document, indent=indent) if as_json else printable(text)) + "\n")
    sys.stdout.flush()


def tell(text: str, end: str = "\n") -> None:
    sys.stderr.write(printable(text) + end)
    sys.stderr.flush()


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def answer(question: str) -> str | None:
    """Ask the user a question, and return the answer, or None at the end of input."""
    tell(question, end=" ")
    return line.strip() if (line := sys.stdin.readline()) else None


def agrees(question: str) -> bool:
    return (answer(f"{question} [y/N]") or "").lower() in ("y", "yes")


def confirm_spending(question: str) -> None:
    if not can_ask():
        raise InputError("This may cost money, and there is no terminal to ask on. Pass --yes.")
    if not agrees(question):
        raise CheckFailed("Nothing was spent.")


class Terminal(Progress):
    """Bars on a terminal, plain lines elsewhere. Use it as a context manager."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._bars: Any = None
        self._steps: dict[str, int] = {}
        self._done: dict[str, float] = {}
        self.interactive = sys.stderr.isatty()

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._bars:
                self._bars.stop()
            self._bars = None
            self._steps.clear()
            self._done.clear()

    def say(self, line: str) -> None:
        with self._lock:
            if self._bars:
                self._bars.console.print(printable(line), markup=False, emoji=False, soft_wrap=True)
            else:
                tell(line)

    def advance(self, label: str, done: float, total: float, detail: str = "") -> None:
        with self._lock:
            if self.interactive:
                self._draw(label, done, total, printable(detail))
            else:
                self._log(label, done, total, detail)

    def _log(self, label: str, done: float, total: float, detail: str) -> None:
        """Say each tenth once, though a total that is only an estimate moves back and forth."""
        has_begun_again = done < self._done.get(label, 0)
        if has_begun_again:
            self._steps.pop(label, None)
        self._done[label] = done
        step = int(_LINES_PER_STEP * done / total) if total else _LINES_PER_STEP
        if step > self._steps.get(label, 0):
            self._steps[label] = step
            flat = "; ".join(detail.splitlines())
            self.say(f"{label}: {100 * step // _LINES_PER_STEP}% {flat}".rstrip())

    def _draw(self, label: str, done: float, total: float, detail: str) -> None:
        if self._bars is None:
            self._bars = _start_bars()
        beside, _, below = detail.partition("\n")
        fields = {"total": total, "detail": beside, "below": below}
        if label not in self._steps:
            self._steps[label] = self._bars.add_task(printable(label), **fields)
        self._bars.update(self._steps[label], completed=done, **fields)
        if done >= total:
            self._bars.remove_task(self._steps.pop(label))
        if not self._steps:
            self.__exit__()


def _start_bars() -> Any:
    from rich import progress
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    class Bars(progress.Progress):
        def get_renderables(self) -> Iterator[Any]:
            yield from super().get_renderables()
            for task in self.tasks:
                if task.fields["below"]:
                    yield Padding(Text(task.fields["below"]), (0, 0, 0, 2), expand=False)

    bars = Bars(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=16),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True, highlight=False),
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
    )
    bars.start()
    return bars
