"""The engine's parts, put together for one sitting at a journal."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from gskill.engine.allowance import RolloutAllowance
from gskill.engine.budget import MAX_OUTAGE, Budget
from gskill.engine.dispatch import Dispatcher
from gskill.engine.meter import BudgetMeter
from gskill.journal.journal import Journal


@contextmanager
def dispatching(
    journal: Journal,
    budget: Budget,
    tasks: int,
    workers: int,
    abort: Callable[[], None],
    max_outage: float = MAX_OUTAGE,
) -> Iterator[Dispatcher]:
    """`abort` ends sandboxes when the user interrupts, so that threads return soon."""
    wallet = BudgetMeter(journal, budget, max_outage)
    executor = ThreadPoolExecutor(workers, "rollout") if workers > 1 else None
    try:
        yield Dispatcher(
            journal, wallet, RolloutAllowance(journal, wallet, tasks, workers), executor
        )
    except Exception:
        wallet.stopping.set()
        if executor:
            executor.shutdown(cancel_futures=True)  # calls in flight are paid for, so keep them
        raise
    except BaseException:
        wallet.stopping.set()
        abort()
        raise
    finally:
        if executor:
            executor.shutdown(wait=False, cancel_futures=True)
