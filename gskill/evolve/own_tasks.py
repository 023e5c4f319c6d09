"""A search on a caller's own tasks and evaluator, or on a simulated world's."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.model import Meter, Usage
from gskill.core.rollout import Outcome
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.engine.attempts import Scoring
from gskill.evolve.search.driver import Search, begin
from gskill.experiment.keys import agent_key
from gskill.journal.journal import Journal


def scoring_of(evaluate: Callable[[Skill, Any], Outcome]) -> Scoring:
    def metered(skill: Skill, task: Task, repeat: int, meter: Meter) -> Outcome:
        outcome = evaluate(skill, task.value)
        if isinstance(outcome, Outcome) and outcome.cost:  # so that the run knows what it cost
            meter.reserve(0)
            meter.settle(0, Usage(cost=outcome.cost))
        return outcome

    return Scoring(metered)


def splits_of(train: Iterable[Any], val: Iterable[Any], test: Iterable[Any]) -> Splits:
    return Splits(_tasks("train", train), _tasks("val", val), _tasks("test", test))


def _tasks(split: str, values: Iterable[Any]) -> tuple[Task, ...]:
    """A task that is listed twice counts once, because the task is the unit of every statistic."""
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise InputError(f"{split} must be a list of tasks, not {type(values).__name__}.")
    tasks: dict[str, Task] = {}
    for index, value in enumerate(values):
        try:
            content = json.dumps(value, sort_keys=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"{split}[{index}] is not a JSON value: {error}.") from None
        tasks.setdefault(content, Task(f"{split}[{index}]", value=value))
    return tuple(tasks.values())


def begin_or_match(
    journal: Journal, search: Search, optimizer: str, objective: str = "score", **about: Any
) -> None:
    """Start the run, or make sure that the one in the journal is the same."""
    tasks = digest_json([[split, task.digest] for split, task in search.splits])
    call = {
        "skill": search.start.digest,
        "set of tasks": tasks,
        "optimizer": optimizer,
        "seed": search.seed,
        "agent or model": agent_key(search.arm),
    }
    if not journal.events:
        begin(journal, search.start, search.splits, search.workers, objective, call=call, **about)
    if journal.events[0].get("objective", "score") != objective:
        raise InputError("The folder holds a run with another objective. Name a new folder.")
    for name, value in call.items():
        if journal.events[0].get("call", {}).get(name) != value:
            raise InputError(f"The folder holds a run with another {name}. Name a new folder.")
