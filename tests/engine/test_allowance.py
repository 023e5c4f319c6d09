"""How a cap on dollars becomes a number of rollouts."""

import pytest

from gskill.core.model import Usage
from gskill.engine.allowance import RolloutAllowance
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter
from gskill.journal import events
from gskill.journal.journal import Journal


@pytest.mark.parametrize("other_dollars, rollouts", [(0, 71), (1, 64)])
def test_dollars_spent_on_other_work_count_once_and_do_not_set_the_pace(other_dollars, rollouts):
    journal = Journal([])
    meter = BudgetMeter(journal, Budget(max_cost=10))
    allowance = RolloutAllowance(journal, meter, tasks=9, workers=8)
    usage = Usage(100, 10, cost=0.125)
    for _ in range(4 + 8 * other_dollars):
        meter.settle(meter.reserve(usage.cost), usage)
    for _ in range(4):
        journal.append(events.RolloutEvent, usage=vars(usage), seconds=1.0)
    allowance.revise(leg=1, tick=0)
    assert allowance.rollouts == rollouts
