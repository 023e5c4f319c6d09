"""Run the attempts of `eval --base`, and stop as soon as they are sure."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from gskill.core.errors import BudgetExhausted
from gskill.core.task import Task
from gskill.engine.attempts import Scoring
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.evaluate.base.comparison import (
    SCRIPT,
    TRIES_AT_A_SCRIPT,
    TRIGGER,
    WORK,
    Comparison,
    Sides,
    has_fallen,
)
from gskill.evaluate.base.lines import RuleChanges, tasks_borne_on
from gskill.evaluate.base.plan import BASE, BaseCheck
from gskill.evaluate.base.sides import TriedChange
from gskill.evaluate.base.subjects import Subject
from gskill.experiment.arm import Arm
from gskill.experiment.occasions import in_rounds, most_wanted
from gskill.experiment.owners_rules import OwnersRules, record_merged_work
from gskill.experiment.pairs import PairRunner
from gskill.experiment.stats.losses import SHARE_WHILE_RUNNING
from gskill.experiment.stats.proof import ALPHA
from gskill.journal import events
from gskill.journal.journal import Journal, is_run_folder, read_journal
from gskill.runs.session import Session

_TURNS_A_ROUND = 3  # One of them goes to any task, since a line can also do harm where it is idle.


def run_check(check: BaseCheck, session: Session) -> None:
    """Run the comparison. A second run pays only for the attempts that are missing."""
    subjects = zip(check.subjects, check.rules, strict=True)
    changes = [_to_try(subject, rules, session) for subject, rules in subjects]
    scorings = [(change, _scorings(change, session)) for change in changes if change.tasks]
    with session.journal(BASE, retries_errors=False, stand_in=check.stand_in) as journal:
        session.carry_over(journal)
        _begin(check, changes, journal)
        session.follow(journal, check.forecast, "Comparing")
        with session.dispatching(journal) as dispatcher:
            trials = [_Trial(check, change, scoring, dispatcher) for change, scoring in scorings]
            with suppress(BudgetExhausted):
                JobScheduler(dispatcher, session.workers).run_all(_in_turn(trials))
            dispatcher.drain()


def _to_try(subject: Subject, rules: OwnersRules, session: Session) -> TriedChange:
    """Find what the sandbox cannot try of a change, and have the checks written for the rest."""
    as_read = RuleChanges(rules.book, rules.former_book())
    if not subject.tasks:
        return TriedChange(subject, as_read, {})
    causes = _recorded_causes(subject, session.run_folder)
    if causes is None:
        probe = partial(subject.experiment.probe, session)
        causes = probe(subject.before, [each.rule for each in as_read.gone])
        causes |= probe(subject.after, [each.rule for each in as_read.new])
    change = TriedChange(subject, as_read, causes)
    if not change.tasks:
        return change
    return replace(change, all_rules=RuleChanges(rules.completed(session), rules.former_book()))


def _recorded_causes(subject: Subject, folder: Path) -> dict[str, str] | None:
    """Return what an earlier sitting found, since a run that goes on must keep its sides."""
    starts = read_journal(folder).of_kind(events.BaseEvent) if is_run_folder(folder) else []
    for about in starts[-1]["subjects"] if starts else ():
        if about.get("probed") == subject.digests:
            return dict(about["causes"])
    return None


def _scorings(change: TriedChange, session: Session) -> Mapping[Arm, Scoring]:
    experiment = replace(change.subject.experiment, rules=change.rules.watched)
    return experiment.scorings(session, [experiment.arm])


def _begin(check: BaseCheck, changes: list[TriedChange], journal: Journal) -> None:
    tasks = [task for change in changes for task in change.tasks]
    record_merged_work(journal, check.revision.root, tasks)
    journal.append(
        events.BaseEvent,
        revision=check.revision.name,
        commit=check.revision.commit,
        model=changes[0].subject.experiment.model.label,
        limit=check.config.max_rule_cost,
        subjects=[change.stored(journal.blobs) for change in changes],
    )


def _in_turn(trials: list["_Trial"]) -> Iterator[Job[None]]:
    """Yield the subjects' jobs in turn, so that a cap on dollars leaves none of them untried."""
    waiting = [trial.jobs() for trial in trials]
    while waiting:
        jobs = waiting.pop(0)
        if job := next(jobs, None):
            waiting.append(jobs)
            yield job


class _Trial:
    """Asks for one subject's attempts."""

    def __init__(
        self,
        check: BaseCheck,
        change: TriedChange,
        scorings: Mapping[Arm, Scoring],
        dispatcher: Dispatcher,
    ) -> None:
        experiment = change.subject.experiment
        self._check = check
        self._change = change
        self._runner = PairRunner(dispatcher, scorings, experiment.unit)
        self._before = experiment.arm.trying(change.before)
        self._after = experiment.arm.trying(change.after)
        self._advised = experiment.arm.trying(change.advised)
        self._sides: list[Sides] = []

    def jobs(self) -> Iterator[Job[None]]:
        tasks = self._change.tasks
        # A script needs no model, so it is no part of the budget.
        yield from (self._script(task) for task in tasks if task.prompt is None)
        left = self._check.rollouts_each
        for task in self._in_order([task for task in tasks if task.prompt is not None]):
            arms = self._arms(task)
            left -= len(arms)
            # A model that always answers alike has nothing more to show on a task.
            if left < 0 or self._is_sure() or not self._runner.price(arms, task):
                return
            yield self._attempts(task, TRIGGER if task.is_trigger else WORK)

    def _in_order(self, tasks: list[Task]) -> Iterator[Task]:
        change = self._change
        by_id = {task.id: task for task in tasks}
        rare = tasks_borne_on(change.before, change.after, change.rules, tasks)
        everyone = in_rounds(list(by_id), Random(f"base {self._check.config.seed}"))
        used: Counter[str] = Counter()
        while by_id:
            is_free = used.total() % _TURNS_A_ROUND == _TURNS_A_ROUND - 1
            wanted = None if is_free else most_wanted(rare, used)
            if wanted is None or not self._runner.price([self._after], by_id[wanted]):
                wanted = next((name for name in by_id if not used[name]), None) if rare else None
            task = wanted or next(everyone)
            used[task] += 1
            yield by_id[task]

    def _arms(self, task: Task) -> list[Arm]:
        if task.prompt is None or task.is_trigger:
            return [self._before, self._after]
        return list(dict.fromkeys([self._before, self._after, self._advised]))

    def _attempts(self, task: Task, purpose: str) -> Job[None]:
        arms = self._arms(task)
        made = dict(zip(arms, (yield from self._runner.run(arms, task, purpose)), strict=True))
        after = made[self._after]
        self._sides.append(
            Sides(purpose, made[self._before], after, made.get(self._advised, after))
        )

    def _script(self, task: Task) -> Job[None]:
        for _ in range(TRIES_AT_A_SCRIPT):
            yield from self._attempts(task, SCRIPT)
            if not has_fallen(self._sides[-1]):
                return

    def _is_sure(self) -> bool:
        rules = self._change.rules.now.watched
        found = Comparison(list(self._sides), rules, self._check.config.max_rule_cost)
        return found.is_sure(SHARE_WHILE_RUNNING * ALPHA / len(self._check.subjects))
