"""Many lines of work at once, driven from one thread.

A job is a generator that yields the tickets it is waiting for. Jobs never run at the same time, so
they share state without locks, and their order is fixed by the journal.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TypeVar

from gskill.engine.dispatch import Dispatcher, PendingWork

T = TypeVar("T")
Job = Generator[Sequence[PendingWork], None, T]

# Up to this many workers, answers are taken in the order they were asked for, so a seed fixes the
# whole run. With more, waiting for the slowest would leave too many idle.
MOST_WORKERS_IN_ORDER = 4


class JobScheduler:
    def __init__(self, dispatcher: Dispatcher, width: int) -> None:
        self._dispatcher = dispatcher
        self.width = width
        self.in_order = width <= MOST_WORKERS_IN_ORDER
        # Answers that wait their turn hold a place, so in order there must be places to spare.
        self._places = 2 * width - 1 if self.in_order else width

    def run(self, next_job: Callable[[], Job[None] | None]) -> None:
        """Keep the workers busy. None means nothing for now, and ends it once all jobs are done."""
        waiting: dict[PendingWork, list[Job[None]]] = {}
        awaited: dict[Job[None], int] = {}

        def step(job: Job[None]) -> None:
            for tickets in job:
                if tickets:
                    awaited[job] = len(tickets)
                    for ticket in tickets:
                        waiting.setdefault(ticket, []).append(job)
                    return

        while True:
            while len(waiting) < self._places and (job := next_job()):
                step(job)
            if not waiting:
                return
            candidates = [next(iter(waiting))] if self.in_order else waiting
            for job in waiting.pop(self._dispatcher.first_finished(candidates)):
                awaited[job] -= 1
                if not awaited[job]:
                    del awaited[job]
                    step(job)

    def run_all(self, jobs: Iterable[Job[None]]) -> None:
        remaining = iter(jobs)
        self.run(lambda: next(remaining, None))

    def finish(self, job: Job[T]) -> T:
        results: list[T] = []

        def keep_result() -> Job[None]:
            results.append((yield from job))

        self.run_all([keep_result()])
        return results[0]
