"""Every cap, turned into the counts that a search plans with.

Dollars and time become a number of rollouts at the pace measured so far. That estimate steers the
search and cannot be worked out again later, so each change is journaled with the request that it
came before, and a replay reads it from there. A larger budget takes effect the same way.
"""

from dataclasses import asdict

from gskill.engine.meter import BudgetMeter
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.journal.journal import Journal

# Later rollouts tend to cost more than early ones, because the skill grows.
_CAUTION = 0.9
_WORTH_RECORDING = 0.02


class RolloutAllowance:
    def __init__(self, journal: Journal, meter: BudgetMeter, tasks: int, workers: int) -> None:
        self.rollouts = 0
        self.proposals = 0
        self.largest_call = 0.0  # dollars that a call yet to come will need to have held
        self._journal = journal
        self._meter = meter
        self._tasks = tasks
        self._workers = workers
        self._budget: dict[str, float | None] = {}
        self._recorded = {(e["leg"], e["tick"]): e for e in journal.of_kind(events.AllowanceEvent)}
        self._finished = 0
        self._busy_seconds = 0.0
        for event in journal.events:
            self._count(event)
        journal.listeners.append(self._count)

    def open_leg(self, leg: int, tick: int) -> bool:
        """Whether there is a search to run: the first, or one that a larger budget pays for."""
        if self.replay(leg, tick):
            return True
        if self._budget == asdict(self._meter.budget):
            return False
        self.revise(leg, tick)
        return True

    def replay(self, leg: int, tick: int) -> bool:
        event = self._recorded.get((leg, tick))
        if event:
            self.rollouts, self.proposals = event["rollouts"], event["proposals"]
            self._budget = event["budget"]
        return event is not None

    def revise(self, leg: int, tick: int) -> None:
        budget, rollouts = self._meter.budget, self._affordable()
        drift = abs(rollouts - self.rollouts) > _WORTH_RECORDING * abs(rollouts - self._finished)
        if drift or self._budget != vars(budget):
            self.rollouts, self._budget = rollouts, asdict(budget)
            self.proposals = rollouts if budget.max_proposals is None else budget.max_proposals
            counts = {"rollouts": self.rollouts, "proposals": self.proposals}
            self._journal.append(
                events.AllowanceEvent, leg=leg, tick=tick, budget=self._budget, **counts
            )

    def _count(self, event: Event) -> None:
        if event["event"] in ("rollout", "proposal"):
            self._finished += is_a(event, events.RolloutEvent)
            self._busy_seconds += event["seconds"]

    def _affordable(self) -> int:
        budget, meter, done = self._meter.budget, self._meter, self._finished
        counts = [float(budget.rollouts_for(self._tasks))]
        if budget.max_cost is not None and done and meter.dollars:
            left = budget.max_cost - meter.dollars - max(meter.largest_hold, self.largest_call)
            counts.append(done + _CAUTION * left * done / meter.dollars)
        if budget.max_time is not None and done and self._busy_seconds:
            elapsed = self._journal.elapsed
            # At first the clock mostly shows start-up and work that is still in flight.
            spent = elapsed if done >= 8 * self._workers else self._busy_seconds / self._workers
            counts.append(done + _CAUTION * (budget.max_time - elapsed) * done / spent)
        return max(0, int(min(counts)))
