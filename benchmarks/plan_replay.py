"""Replay recorded attempts against the plan's first range, and against its revised estimate.

    python -m benchmarks.plan_replay RUN_FOLDER ATTEMPTS.jsonl ...

A run folder must hold a search. A file holds one attempt of the agent `shell` a line, in the order
in which they ended, with `task`, `prompt`, `score` and `calls` (each call's input and output
tokens). No model is called.

The prior in gskill/runs/prior.py was drawn from the attempts that docs/benchmarks.md reports on, so
those are no independent test of the first range. They count no thinking, so each replay is repeated
with some added to every call, as output and as input of the next call.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from gskill.agents.settings import AgentSettings
from gskill.agents.shell import ShellAgent
from gskill.config.settings import Config
from gskill.core.estimate import Estimate
from gskill.core.task import Task
from gskill.evolve.plan import make_forecast
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.run import recorded_experiment
from gskill.journal.events import AllowanceEvent, Event
from gskill.journal.journal import Journal, read_journal
from gskill.llm.catalog import prices_of
from gskill.llm.settings import ModelSettings
from gskill.report.progress import RunProgress
from gskill.report.words import dollars, dollars_between, table
from gskill.runs.forecast import Batch, Forecast, Solver, attempt_cost

THINKING = (0, 400, 1000)  # These are tokens a call.
WITHIN = 1.5


@dataclass(frozen=True)
class Replay:
    """Holds a run's forecast, and the events of the work that it paid for."""

    forecast: Forecast
    events: list[Event]

    @property
    def cost(self) -> float:
        return sum(event["usage"]["cost"] for event in self.events if "key" in event)

    def revised(self) -> tuple[int, Estimate]:
        """Return after how many attempts the estimate was revised, and what it then was."""
        progress = RunProgress(Journal())
        progress.see({"event": "plan", "budget": {}, **self.forecast.as_fields()})
        for event in self.events:
            progress.see(event)
            if progress.is_revised and (estimate := progress.estimate):
                return progress.done, estimate
        raise SystemExit("There are too few attempts for an opening.")

    def share_within(self, orders: int) -> float:
        """Return in what share of random orders of the rollouts the revision is near enough."""
        rollouts = [event for event in self.events if event["event"] == "rollout"]
        near = 0
        for seed in range(orders):
            order = iter(Random(seed).sample(rollouts, len(rollouts)))
            events = [next(order) if e["event"] == "rollout" else e for e in self.events]
            _, estimate = replace(self, events=events).revised()
            near += 1 / WITHIN <= estimate.likely / self.cost <= WITHIN
        return near / orders


def of_a_search(folder: Path, thinking: int, project: Path) -> Replay:
    """Replay a search, with a budget of the rollouts that it made, in a project with no past.

    A cap on dollars is lifted, since it would hold every estimate near the cost.
    """
    journal = read_journal(folder)
    rollouts = sum(event["event"] == "rollout" for event in journal.events)
    journal.events[0] = {**journal.events[0], "project": str(project)}
    for allowance in journal.of_kind(AllowanceEvent):
        allowance["rollouts"] = rollouts
        allowance["budget"] = {"max_rollouts": rollouts}
    experiment = recorded_experiment(SearchSummary(journal), {})
    prices = prices_of(experiment.model)
    assert prices, "The run's model has no known price."
    events = []
    for event in journal.events:
        if "key" in event:
            calls = event.get("steps", 0) + 1
            carried = [call * thinking for call in range(calls)]
            stored = carried[-1]
            more = prices.of(sum(carried), calls * thinking, sum(carried) - stored, stored)
            events.append({**event, "usage": {"cost": event["usage"]["cost"] + more}})
        elif event["event"] != "plan":
            events.append(event)
    return Replay(make_forecast(experiment), events)


def of_attempts(path: Path, thinking: int, project: Path, model: ModelSettings) -> Replay:
    """Replay a file of attempts, each priced from its calls with the model's cache."""
    attempts = [json.loads(line) for line in path.read_text().splitlines()]
    prices = prices_of(model)
    assert prices, f"{model.name} has no known price."
    events: list[Event] = []
    for number, attempt in enumerate(attempts):
        cost = 0.0
        cached = 0
        for call, (prompt, reply) in enumerate(attempt["calls"]):
            sent = prompt + call * thinking
            cost += prices.of(sent, reply + thinking, cached, sent - cached)
            cached = sent
        fields = {"task": attempt["task"], "score": attempt["score"], "usage": {"cost": cost}}
        events.append({"event": "rollout", "key": str(number), "at": number, **fields})

    config = Config(model=model)
    config._folder = project
    tasks = {attempt["task"]: Task(attempt["task"], attempt["prompt"]) for attempt in attempts}
    agent = AgentSettings()
    each = attempt_cost(config, Solver(ShellAgent(agent, model), agent, model), [*tasks.values()])
    return Replay(Forecast([Batch(each, len(attempts))]), events)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="Run folders, and files of attempts.")
    parser.add_argument("--model", default="anthropic/claude-sonnet-4-6", help="It prices a file.")
    parser.add_argument("--orders", type=int, default=1000, help="Random orders to try as well.")
    args = parser.parse_args()
    model = ModelSettings(name=args.model)

    rows = [["Attempts", "Thinking", "Cost", "First", "Holds", "Revised", "After", "Ratio", "Near"]]
    with tempfile.TemporaryDirectory() as project:
        for path in args.paths:
            for thinking in THINKING:
                if path.is_dir():
                    replay = of_a_search(path, thinking, Path(project))
                else:
                    replay = of_attempts(path, thinking, Path(project), model)
                rows.append([path.name, str(thinking), *figures(replay, args.orders)])
    print("\n".join(table(rows)))
    print(f"Near: the share of {args.orders:,} random orders that are revised to within {WITHIN}.")


def figures(replay: Replay, orders: int) -> list[str]:
    first = replay.forecast.total
    assert first
    after, revised = replay.revised()
    return [
        dollars(replay.cost),
        dollars_between(first),
        "yes" if first.low <= replay.cost <= first.high else "no",
        dollars_between(revised),
        str(after),
        f"{revised.likely / replay.cost:.2f}",
        f"{replay.share_within(orders):.0%}",
    ]


if __name__ == "__main__":
    main()
