"""An evaluation: each case's tasks, run with each skill, and journaled as trials.

A sitting starts with an "evaluation" event that says what is to be run. Its results are the
"trial", "preference" and "advice" events after it. Rollouts are reused by content, so a second
sitting at the same journal pays only for what is missing.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from gskill.checks.grader import is_script
from gskill.checks.judge import ModelJudge, exhibit
from gskill.checks.scripted import GRADER_FAILED
from gskill.core.cases import SkillLoadedCheck
from gskill.core.checks import Check
from gskill.core.errors import BudgetExhausted
from gskill.core.model import Meter
from gskill.core.rollout import UNGRADED, AgentOutcome, Rollout
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.tree import load_changes
from gskill.engine.asking import asking
from gskill.engine.attempts import RolloutRunner, Scoring
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.journal.journal import Event, Journal

Layer = Literal["script", "prompt", "trigger"]
WITH_SKILL, WITHOUT_SKILL, OLD_SKILL = "with_skill", "without_skill", "old_skill"
NO_MODEL = ""


def layers_of(task: Task) -> dict[Layer, Task]:
    """A case as separate tasks.

    Only a prompt can be tried with no skill. Were the skill's scripts, or its loading, checked in
    that arm too, they would fail there and count as the skill's merit.
    """

    def layer(check: Check) -> Layer:
        if is_script(check) or task.prompt is None:
            return "script"
        return "trigger" if isinstance(check, SkillLoadedCheck) else "prompt"

    checks: dict[Layer, list[Check]] = {}
    for check in task.checks:
        checks.setdefault(layer(check), []).append(check)
    if not checks and task.prompt is not None:
        checks["prompt"] = []  # there is nothing to grade, but a person can read the answers
    return {
        name: replace(task, checks=tuple(own), prompt=None if name == "script" else task.prompt)
        for name, own in checks.items()
    }


@dataclass(frozen=True)
class CaseToRun:
    """One layer of one case, to be run with one model."""

    layer: Layer
    task: Task
    model: str
    arms: Mapping[str, Skill]
    runs: int
    expected: str = ""


def forget_unfinished(journal: Journal) -> None:
    """Have what a budget, an error or a grader ended tried again. The file keeps all of it."""

    def is_unfinished(event: Event) -> bool:
        if "error" in event and (record := _details(journal, event.get("details")).get("record")):
            return any(check["verdict"] == GRADER_FAILED for check in record["checks"])
        return "error" in event or event["event"] == "halt"

    journal.events[:] = [event for event in journal.events if not is_unfinished(event)]


def _details(journal: Journal, digest: str | None) -> dict[str, Any]:
    return dict(json.loads(journal.blobs.get(digest))) if digest else {}


class Evaluation:
    def __init__(self, dispatcher: Dispatcher, scorings: Mapping[str, Scoring], width: int) -> None:
        self._dispatcher = dispatcher
        self._journal = dispatcher.journal
        self._attempts = {model: RolloutRunner(dispatcher, s) for model, s in scorings.items()}
        self._scheduler = JobScheduler(dispatcher, width)
        self._stop = ""

    def run(self, orders: Sequence[CaseToRun]) -> None:
        """The first run of every case comes first, so that a budget cuts repeats, not cases."""
        runs = range(1, max((order.runs for order in orders), default=0) + 1)
        self._work(self._trials(o, run) for run in runs for o in orders if run <= o.runs)

    def compare(self, orders: Sequence[CaseToRun], judge: ModelJudge, settings: str) -> None:
        """Have the judge choose between the two arms' work, not knowing which is which."""

        def prefer(skill: Skill, task: Task, repeat: int, meter: Meter) -> AgentOutcome:
            expected, ours, theirs = task.value
            score, reason = judge.prefer(task.prompt or "", expected, ours, theirs, meter)
            return AgentOutcome(score or 0.0, reason, UNGRADED if score is None else "")

        attempts = RolloutRunner(self._dispatcher, Scoring(prefer, settings))
        works = self._works()
        self._work(
            self._preference(order, run, attempts, pair)
            for order in orders
            for run in range(1, order.runs + 1)
            if order.layer == "prompt"
            and len(pair := works.get((order.task.id, order.model, run), {})) == 2
        )

    def advise(self, question: object, ask: Callable[[Meter], Sequence[str]]) -> None:
        """One more model call, on the same budget."""

        def advising() -> Job[None]:
            with suppress(BudgetExhausted):
                advice = yield from asking(self._dispatcher, question, lambda m: list(ask(m)))
                self._journal.append("advice", suggestions=advice or [])

        self._work(iter([advising()]))

    def _work(self, jobs: Iterator[Job[None]]) -> None:
        self._scheduler.run(lambda: None if self._stop else next(jobs, None))
        self._dispatcher.drain()

    def _make(
        self, attempts: RolloutRunner, wanted: Sequence[tuple[Skill, Task]]
    ) -> Job[list[Rollout]]:
        try:
            return (yield from attempts.make(wanted))
        except BudgetExhausted as error:
            if not self._stop:
                self._journal.append("cut_short", reason=str(error))
            self._stop = str(error)
            return []

    def _trials(self, order: CaseToRun, run: int) -> Job[None]:
        wanted = [(skill, order.task) for skill in order.arms.values()]
        rollouts = yield from self._make(self._attempts[order.model], wanted)
        for arm, rollout in zip(order.arms, rollouts, strict=False):
            place = {"case": order.task.id, "layer": order.layer, "model": order.model}
            result = {"details": rollout.details, "failure": self._failure(rollout)}
            self._journal.append("trial", **place, arm=arm, run=run, **result)

    def _failure(self, rollout: Rollout) -> str:
        """Why a rollout left no record."""
        if rollout.details:
            return ""
        wanted = {"skill": rollout.skill, "task": rollout.task, "repeat": rollout.repeat}.items()
        return next(
            (
                e["error"]
                for e in reversed(self._journal.events)
                if "error" in e and wanted <= e.items()
            ),
            "",
        )

    def _works(self) -> dict[tuple[str, str, int], dict[bool, str]]:
        """What each prompt's attempts left, without their steps, which would show the arm."""
        works: dict[tuple[str, str, int], dict[bool, str]] = {}
        for event in current_sitting(self._journal):
            if event["event"] == "trial" and event["layer"] == "prompt" and event["details"]:
                record = _details(self._journal, event["details"])["record"]
                files = load_changes(record["outputs"], self._journal.blobs)
                pair = works.setdefault((event["case"], event["model"], event["run"]), {})
                pair[event["arm"] == WITH_SKILL] = exhibit(record["answer"], files)
        return works

    def _preference(
        self, order: CaseToRun, run: int, attempts: RolloutRunner, pair: Mapping[bool, str]
    ) -> Job[None]:
        task = Task(
            order.task.id, order.task.prompt, value=[order.expected, pair[True], pair[False]]
        )
        for rollout in (yield from self._make(attempts, [(Skill(), task)])):
            reason = _details(self._journal, rollout.details).get(
                "feedback", self._failure(rollout)
            )
            place = {"case": task.id, "model": order.model, "run": run}
            self._journal.append("preference", **place, score=rollout.score, reason=reason)


def current_sitting(journal: Journal) -> list[Event]:
    """The last "evaluation" event, and all that follow it."""
    starts = [n for n, event in enumerate(journal.events) if event["event"] == "evaluation"]
    return journal.events[starts[-1] :] if starts else []
