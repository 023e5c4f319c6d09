"""`gskill.optimize`: the search, on a caller's own tasks and evaluator."""

import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.evidence import Proposer
from gskill.core.measures import ObjectiveName
from gskill.core.model import Meter, Usage
from gskill.core.progress import Progress
from gskill.core.rollout import Outcome
from gskill.core.run import Optimizer
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget, check_workable
from gskill.evolve.optimizers.registry import optimizer_named
from gskill.evolve.proposers.function import EvidenceList, FunctionProposer
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.report.text import why_nothing
from gskill.evolve.search.driver import Search, begin, run_search
from gskill.experiment.keys import agent_key
from gskill.journal.journal import Journal, open_journal
from gskill.skills.validate import EditPolicy


@dataclass(frozen=True)
class Result:
    best: Skill
    verdict: str
    rollouts: int
    structural_rejections: dict[str, int]
    objective: str = "score"
    saving: float | None = None
    note: str = ""


def optimize(
    skill: Skill,
    *,
    train: Iterable[Any],
    val: Iterable[Any],
    test: Iterable[Any] | None = None,
    evaluate: Callable[[Skill, Any], Outcome],
    propose: Callable[[Skill, EvidenceList], str] | None = None,
    model: str | None = None,
    max_rollouts: int = 300,
    max_proposals: int = 60,
    optimizer: str | Optimizer = "gskill",
    objective: str = "score",
    seed: int = 0,
    workers: int = 1,
    run_dir: str | PathLike[str] | None = None,
) -> Result:
    """Evolve `skill`. Called again with the same `run_dir`, it resumes and pays for nothing twice.

    Tasks are JSON values. Give either `propose`, or a `model` to reflect with.
    """
    if not isinstance(skill, Skill):
        raise InputError("skill must be a gskill.Skill. Use Skill.load or Skill.from_files.")
    if (propose is None) == (model is None):
        raise InputError("Pass either propose= or model=, so that something edits the skill.")
    if objective not in (names := get_args(ObjectiveName)):
        raise InputError(f"objective must be one of {', '.join(names)}, not {objective!r}.")
    counts = {"max_rollouts": max_rollouts, "max_proposals": max_proposals, "workers": workers}
    for name, count in counts.items():
        if not hasattr(count, "__index__") or count < 1:
            raise InputError(f"{name} must be a whole number of at least 1, not {count!r}.")
    splits = splits_of(train, val, () if test is None else test)
    budget = Budget(int(max_rollouts), int(max_proposals))
    check_workable(budget, splits, arms=2)
    function = optimizer_named(optimizer) if isinstance(optimizer, str) else optimizer
    scoring = scoring_of(evaluate)
    with ExitStack() as stack:
        proposer = FunctionProposer(propose) if propose else _reflector(str(model), stack)
        journal = stack.enter_context(open_journal(None if run_dir is None else Path(run_dir)))
        search = Search(
            skill, splits, scoring, proposer, function, budget, seed=seed, workers=workers
        )
        name = optimizer if isinstance(optimizer, str) else "custom"
        begin_or_match(journal, search, name, objective)
        run_search(search, journal)
        summary = SearchSummary(journal)
        best = summary.skill(summary.best_digest)
    return Result(
        best,
        str(summary.verdict),
        len(summary.rollouts),
        summary.structural_rejections,
        summary.objective.name,
        summary.saving.share if summary.saving else None,
        why_nothing(summary, flags=False),
    )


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


def _reflector(name: str, stack: ExitStack) -> Proposer:
    from gskill.evolve.proposers.reflect import reflector_for
    from gskill.llm.models import open_model
    from gskill.llm.settings import ModelSettings

    settings = ModelSettings.model_validate(name)
    return reflector_for(
        settings, stack.enter_context(open_model(settings, Progress())), EditPolicy()
    )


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
