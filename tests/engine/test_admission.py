"""What many workers do with the last of the money."""

import time

import pytest

from gskill.core.model import Usage
from gskill.engine.budget import Budget
from gskill.engine.dispatch import dispatching
from gskill.engine.meter import BudgetMeter
from gskill.journal import events
from gskill.journal.journal import Journal

CALL = Usage(100, 10, cost=1 / 64)
CALLS_AN_ATTEMPT = 8


def attempt(meter):
    for _ in range(CALLS_AN_ATTEMPT):
        held = meter.reserve(CALL.cost)
        time.sleep(0.002)
        meter.settle(held, CALL)
    return {"score": 1.0}


@pytest.mark.parametrize("workers", [2, 8, 16])
def test_a_cap_on_dollars_pays_for_whole_attempts(workers):
    journal = Journal([])
    affordable = 2 * workers + workers // 2
    cap = affordable * CALLS_AN_ATTEMPT * CALL.cost
    meter = BudgetMeter(journal, Budget(max_cost=cap))
    with dispatching(journal, meter, 9, workers, print) as dispatcher:
        for number in range(4 * workers):
            dispatcher.request("rollout", str(number), {}, attempt)
        dispatcher.drain()
    paid_in_vain = [halt for halt in journal.of_kind(events.HaltEvent) if halt["usage"]["cost"]]
    assert paid_in_vain == []
    assert len(list(journal.of_kind(events.RolloutEvent))) == affordable
