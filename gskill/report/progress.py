"""Follow a run of any kind: its count, spend, time left, likely total and result so far.

Everything here comes from the journal, so the progress line and `status` say the same.
"""

from collections import Counter, defaultdict, deque
from typing import Any

from gskill.core.estimate import Estimate, PaidAttempt, next_attempt, noise_in, saving_at_noise
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.journal.journal import Journal
from gskill.report.words import count, dollars, dollars_between, duration, percent

_RECENT = 200  # The pace and the cost of an attempt go by this many rollouts.
_FEWEST_FOR_A_PACE = 4
_FEWEST_PROPOSALS_TO_GO_BY = 3
# A search has an opening of its own. Any other run's is over after so many paid attempts, at so
# many tasks, or after twice as many attempts if it has fewer tasks.
_OPENING_ATTEMPTS = 8
_OPENING_TASKS = 4


class RunProgress:
    """Tracks where a run stands. It must be shown each event that is added to the journal.

    A search or an audit counts all its rollouts. An evaluation counts its last sitting's trials.
    """

    def __init__(self, journal: Journal) -> None:
        self.paid: dict[str, list[PaidAttempt]] = defaultdict(list)  # These are by batch.
        self.caps: dict[str, float | None] = {}
        self._journal = journal
        self._plan: events.PlanEvent | None = None
        self._allowed: int | None = None
        self._done: Counter[str] = Counter()  # This is by batch too.
        self._scores: dict[str, list[float]] = defaultdict(list)  # These are by arm.
        self._finished_at: deque[float] = deque(maxlen=_RECENT)
        self._settled = 0.0  # These are the dollars of the work that has ended.
        self._proposals: list[float] = []
        self._next: dict[str, Estimate] = {}  # It is asked for far more often than it changes.
        self._counts_trials = False
        self._has_opened = False
        self._is_unsealed = False
        for event in journal.events:
            self.see(event)

    def see(self, event: Event) -> None:
        """Bring the progress up to date with one event."""
        if "key" in event:
            self._settled += event["usage"]["cost"] or 0.0
        if is_a(event, events.RolloutEvent):
            self._see_rollout(event)
        elif is_a(event, events.TrialEvent):
            self._see_trial(event)
        elif is_a(event, events.ProposalEvent):
            self._proposals.append(event["usage"]["cost"] or 0.0)
        elif is_a(event, events.EvaluationEvent):
            self._counts_trials = True
        elif is_a(event, events.PlanEvent):
            self._see_plan(event)
        elif is_a(event, events.AllowanceEvent):
            self._allowed = event["rollouts"]
            self.caps = event["budget"]
        elif is_a(event, events.OpeningEvent):
            self._has_opened = True
        elif is_a(event, events.UnsealEvent):
            self._is_unsealed = True
        elif is_a(event, events.FinishEvent):
            self._is_unsealed = False

    def _see_plan(self, plan: events.PlanEvent) -> None:
        self._plan = plan
        self.caps = plan["budget"]
        if self._counts_trials:
            # What came before is another sitting's, or was copied from another run.
            self._done.clear()
            self._scores.clear()
            self.paid.clear()

    def _see_rollout(self, rollout: events.RolloutEvent) -> None:
        self._finished_at.append(rollout["at"])
        if self._counts_trials:
            return
        self._done[""] += 1
        # A verdict's attempts may be another model's, and are to steer nothing.
        if rollout["score"] is not None and not self._is_unsealed:
            self._scores[""].append(rollout["score"])
            self._see_cost("", rollout["task"], rollout["usage"]["cost"], rollout.get("effort"))

    def _see_trial(self, trial: events.TrialEvent) -> None:
        batch = batch_name(trial["layer"], trial["model"])
        self._done[batch] += 1
        score = trial.get("score")
        if score is not None:
            arm = trial["arm"] if trial["layer"] == "prompt" else f"in {trial['layer']} cases"
            self._scores[arm.replace("_", " ")].append(score)
            self._see_cost(batch, trial["case"], trial.get("dollars"), trial.get("effort"))

    def _see_cost(
        self, batch: str, task: str, billed: float | None, effort: events.Json | None
    ) -> None:
        if billed is None:
            return
        own = effort["dollars"] if effort else None
        attempt = PaidAttempt(task, billed, own or billed)
        if attempt.is_usable:
            self.paid[batch].append(attempt)
            self._next.pop(batch, None)

    @property
    def done(self) -> int:
        return self._done.total()

    @property
    def total(self) -> int:
        """The rollouts that the caps are expected to allow in all, or 0 if that is not known."""
        if self._allowed is not None:
            return self._allowed
        to_come = sum(self._to_come().values())
        rest = self._cost_of_the_rest()
        cap = self.caps.get("max_cost")
        if cap and rest and rest.likely:
            share_paid_for = max(0.0, cap - self._settled) / rest.likely
            to_come = min(to_come, int(to_come * share_paid_for))
        return self.done + to_come if self._plan else 0

    @property
    def seconds_left(self) -> float | None:
        """The time until a cap is reached, at the recent pace. A run may end sooner."""
        times = self._finished_at
        limits = []
        if len(times) >= _FEWEST_FOR_A_PACE and self.total:
            pace = (times[-1] - times[0]) / (len(times) - 1)
            limits.append(pace * (self.total - self.done))
        if cap := self.caps.get("max_time"):
            limits.append(cap - self._journal.seconds)
        return max(0.0, min(limits)) if limits else None

    @property
    def is_revised(self) -> bool:
        """Whether the opening is over, so that the estimate goes by this run's own attempts."""
        attempts = sum(map(len, self.paid.values()))
        if self._has_opened or attempts >= 2 * _OPENING_ATTEMPTS:
            return attempts > 0
        tasks = {attempt.task for batch in self.paid.values() for attempt in batch}
        is_search = self._allowed is not None
        return not is_search and attempts >= _OPENING_ATTEMPTS and len(tasks) >= _OPENING_TASKS

    @property
    def estimate(self) -> Estimate | None:
        """The cost of the whole run if it uses its budget, or None if that is not known."""
        rest = self._cost_of_the_rest()
        if rest is None:
            return None
        total = (rest + Estimate.exactly(self._settled)).at_most(self.caps.get("max_cost"))
        return total.at_least(self._journal.dollars)

    @property
    def noise(self) -> float | None:
        """How much the cost varies between attempts at one task, once there are enough repeats."""
        return noise_in(max(self.paid.values(), key=len, default=[])[-_RECENT:])

    @property
    def spent(self) -> str:
        """The count and the spend, in words."""
        parts = [f"{self.done:,} of at most {self.total:,} rollouts"]
        if cap := self.caps.get("max_cost"):
            parts.append(f"{dollars(self._journal.dollars)} of {dollars(cap)}")
        elif self._journal.dollars:
            parts.append(dollars(self._journal.dollars))
        return ", ".join(parts)

    @property
    def result(self) -> str:
        """How many attempts have passed so far, in words."""
        parts = []
        for arm, scores in self._scores.items():
            passed = sum(score >= 1 for score in scores)
            parts.append(f"{passed} of {len(scores)} passed {arm}".rstrip())
        return ", ".join(parts) or "nothing is scored yet"

    def outlook(self, running: bool = True) -> list[str]:
        """Return lines that say how much time and money the run may still take."""
        lines = []
        seconds = self.seconds_left
        if running and seconds is not None:
            lines.append(f"Time left: up to {duration(seconds)} at this pace")
        estimate = self.estimate
        if estimate and estimate.likely and self.done < self.total:
            lines.append(f"Likely total: {dollars_between(estimate)}")
        return lines

    def revision_of_cost(self) -> str:
        """Return what to say of the revised cost, which is nothing until the opening is over."""
        if not self.is_revised or self.done >= self.total:
            return ""
        estimate = self.estimate
        if estimate is None:
            return ""
        attempts = count(sum(map(len, self.paid.values())), "attempt")
        said = f"Revised after {attempts}: {dollars_between(estimate)} in all"
        return f"{said}, if the whole budget is used."

    def revision_of_noise(self) -> str:
        """Return what to say of the measured noise, which is nothing until there is a measure."""
        noise = self.noise if self.is_revised and self.done < self.total else None
        if noise is None:
            return ""
        said = f"Revised: attempts at one task vary in cost by {percent(noise)}"
        provable = self._plan["provable"] if self._plan else None
        if not provable or not provable[1]:
            return f"{said}."
        saving, assumed = provable
        now = percent(saving_at_noise(saving, assumed, noise))
        return (
            f"{said}, where the plan took {percent(assumed)}. "
            "That counts the lines' own effects too. "
            f"So its verdict can prove a saving of about {now} or more."
        )

    def as_json(self, running: bool) -> dict[str, Any]:
        estimate = self.estimate
        return {
            "done": self.done,
            "total": self.total or None,
            "dollars": self._journal.dollars,
            "seconds": self._journal.seconds,
            "seconds_left": self.seconds_left if running else None,
            "likely_cost": estimate.likely if estimate else None,
            "cost_range": [estimate.low, estimate.high] if estimate else None,
            "revised": self.is_revised,
            "noise": self.noise,
            "result": self.result,
        }

    def _to_come(self) -> dict[str, int]:
        """Return the rollouts that are still to be made, by batch."""
        to_come = {}
        for batch in self._plan["batches"] if self._plan else ():
            planned = batch["rollouts"] if self._allowed is None else self._allowed
            to_come[batch["name"]] = max(0, planned - self._done[batch["name"]])
        return to_come

    def _cost_of_the_rest(self) -> Estimate | None:
        plan = self._plan
        if plan is None or plan["beside_each"] is None:
            return None
        beside_each = Estimate(*plan["beside_each"])
        if len(self._proposals) >= _FEWEST_PROPOSALS_TO_GO_BY and self.done:
            beside_each = Estimate.exactly(sum(self._proposals) / self.done)
        to_come = self._to_come()
        is_revised = self.is_revised
        rest = Estimate()
        for batch in plan["batches"]:
            if batch["each"] is None:
                return None
            each = Estimate(*batch["each"])
            if is_revised and batch["name"] in self.paid:
                each = self._next_attempt(batch["name"])
            rest += (each + beside_each) * to_come[batch["name"]]
        return rest

    def _next_attempt(self, batch: str) -> Estimate:
        if batch not in self._next:
            self._next[batch] = next_attempt(self.paid[batch][-_RECENT:])
        return self._next[batch]


def batch_name(layer: str, model: str) -> str:
    """Return the name of the batch that holds an evaluation's trials of this layer and model."""
    return f"{layer} {model}".strip()
