"""Turn every cap into the counts that a search plans with.

Dollars and time become a number of rollouts at the pace measured so far. That estimate steers the
search and cannot be worked out again later, so each change is journaled with the request that it
came before, and a replay reads it from there. A larger budget takes effect the same way.
"""

import math
from dataclasses import asdict

from gskill.engine.meter import BudgetMeter
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.journal.journal import Journal

# Later rollouts tend to cost more than early ones, because the skill grows.
_CAUTION = 0.9
_WORTH_RECORDING = 0.02  # A new estimate counts if it moves by this share of the rollouts left.
_ROLLOUTS_A_WORKER_TO_TRUST_THE_CLOCK = 8


class RolloutAllowance:
    """Says how many rollouts and proposals the whole run may make, those made so far included."""

    def __init__(self, journal: Journal, meter: BudgetMeter, tasks: int, workers: int) -> None:
        self.rollouts = 0
        self.proposals = 0
        self.largest_call = 0.0  # dollars that a call yet to come will need to have held
        self._journal = journal
        self._meter = meter
        self._tasks = tasks
        self._workers = workers
        self._budget: dict[str, float | None] = {}
        self._recorded = {
            (event["leg"], event["tick"]): event for event in journal.of_kind(events.AllowanceEvent)
        }
        self._finished = 0
        self._busy_seconds = 0.0
        self._dollars_of_finished = 0.0
        for event in journal.events:
            self._count(event)
        journal.listeners.append(self._count)

    def open_leg(self, leg: int, tick: int) -> bool:
        """Return whether there is a search to run: the first, or one that a new budget pays for."""
        if self.replay(leg, tick):
            return True
        if self._budget == asdict(self._meter.budget):
            return False
        self.revise(leg, tick)
        return True

    def replay(self, leg: int, tick: int) -> bool:
        """Take up the allowance that was recorded at this point. Return whether there was one."""
        event = self._recorded.get((leg, tick))
        if event is None:
            return False
        self.rollouts = event["rollouts"]
        self.proposals = event["proposals"]
        self._budget = event["budget"]
        return True

    def revise(self, leg: int, tick: int) -> None:
        """Estimate the allowance anew, and record it if it or the budget has changed."""
        budget = self._meter.budget
        rollouts = self._affordable()
        rollouts_left = abs(rollouts - self._finished)
        has_drifted = abs(rollouts - self.rollouts) > _WORTH_RECORDING * rollouts_left
        if not has_drifted and self._budget == vars(budget):
            return
        self.rollouts = rollouts
        self.proposals = rollouts if budget.max_proposals is None else budget.max_proposals
        self._budget = asdict(budget)
        self._journal.append(
            events.AllowanceEvent,
            leg=leg,
            tick=tick,
            budget=self._budget,
            rollouts=self.rollouts,
            proposals=self.proposals,
        )

    def rollouts_in_dollars_left(self) -> float:
        """Return how many more rollouts the cap on dollars pays for, or infinity if unknown."""
        meter = self._meter
        cap = meter.budget.max_cost
        if cap is None or not self._finished or not meter.dollars:
            return math.inf
        left = cap - meter.dollars - max(meter.largest_hold, self.largest_call)
        # Work in flight, lost work and the writing of checks are no part of the pace. Where
        # replies do not say what they used, the meter's holds are all that is known.
        paid = self._dollars_of_finished or meter.dollars
        return _CAUTION * left * self._finished / paid

    def _count(self, event: Event) -> None:
        if event["event"] in ("rollout", "proposal"):
            self._busy_seconds += event["seconds"]
            self._dollars_of_finished += event["usage"]["cost"] or 0.0
        if is_a(event, events.RolloutEvent):
            self._finished += 1

    def _affordable(self) -> int:
        """Return the rollouts that the tightest cap pays for, at the pace so far."""
        budget = self._meter.budget
        done = self._finished
        counts = [float(budget.rollouts_for(self._tasks)), done + self.rollouts_in_dollars_left()]
        if budget.max_time is not None and done and self._busy_seconds:
            elapsed = self._journal.elapsed
            if done >= _ROLLOUTS_A_WORKER_TO_TRUST_THE_CLOCK * self._workers:
                spent = elapsed
            else:
                # At first the clock mostly shows start-up and work that is still in flight.
                spent = self._busy_seconds / self._workers
            counts.append(done + _CAUTION * (budget.max_time - elapsed) * done / spent)
        return max(0, int(min(counts)))
