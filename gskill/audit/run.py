"""Run an audit's pairs of attempts, and record them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from gskill.audit.design import pairs_for
from gskill.audit.plan import AUDIT, Audit
from gskill.audit.results import TRIMMED_PATCH, AuditResults
from gskill.core.errors import BudgetExhausted, InputError
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.core.tree import store_files
from gskill.disk.files import write_atomically
from gskill.engine.attempts import RolloutRunner, Scoring, rollout_key
from gskill.engine.details import steps_of
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.evolve.optimizers.lines.draft import TrialLine
from gskill.evolve.search.driver import unit_for
from gskill.evolve.search.sealed import BARE
from gskill.journal import events
from gskill.journal.journal import Journal
from gskill.report.parts import name_of
from gskill.runs.session import Session
from gskill.tasks.store import dump_splits
from gskill.untestable.ledger import UntestableCommands, why_untestable


def run_audit(audit: Audit, session: Session) -> None:
    """Run the audit. A second run asks for the same pairs, and pays only for the missing ones."""
    experiment = audit.experiment
    (scoring,) = session.scorings(experiment.scorings, experiment.for_workers().scorings)
    about: events.Json = {"most_parts": audit.most_parts, "stand_in": experiment.stand_in}
    # An attempt that ended in an error was paid for, so trying it again could pass the cap.
    recording = session.journal(AUDIT, retries_errors=False, **about)
    with recording as journal, session.dispatching(journal) as dispatcher:
        _begin(audit, session, journal, scoring)
        pairs = _AuditPairs(audit, session, dispatcher, scoring)
        with suppress(BudgetExhausted):
            JobScheduler(dispatcher, session.workers).run_all(pairs.jobs())
        dispatcher.drain()
        results = AuditResults(journal)
    (session.run_folder / TRIMMED_PATCH).unlink(missing_ok=True)
    if results.patch:
        write_atomically(session.run_folder / TRIMMED_PATCH, results.patch)


def _begin(audit: Audit, session: Session, journal: Journal, scoring: Scoring) -> None:
    """Record what is audited. An audit that goes on must be of the same thing."""
    experiment = audit.experiment
    start = experiment.start
    skill = store_files(start.files, journal.blobs)
    earlier = journal.of_kind(events.AuditEvent)
    if earlier:
        is_same = earlier[-1]["model"] == experiment.model.label and earlier[-1]["skill"] == skill
        if not is_same or not _would_be_reused(journal, audit, scoring):
            raise InputError(
                f"{name_of(start)}, the agent or the model has changed since this audit began. "
                "Restore it, or start another audit in a new --run-dir."
            )
        causes = earlier[-1].get("untestable", {})
    else:
        causes = experiment.failing_commands(session)
    draft = audit.draft(causes)
    if draft.untestable and not draft.lines:
        reason = why_untestable(draft.untestable[0].text, causes)
        raise InputError(f"The sandbox can try no part of {name_of(start)}. For one, {reason}")
    journal.append(
        events.AuditEvent,
        name=name_of(start),
        model=experiment.model.label,
        skill=skill,
        target=experiment.target.stored(journal.blobs) if experiment.target else {},
        unit=unit_for(experiment.config.objective, experiment.priced),
        most_parts=draft.most,
        prompts={task.id: task.prompt or "" for task in audit.tasks},
        untestable=causes,
        tasks=dump_splits(experiment.splits, journal.blobs),
    )


def _would_be_reused(journal: Journal, audit: Audit, scoring: Scoring) -> bool:
    """Return whether today's settings find every attempt that was paid for."""
    tasks = {task.id: task for task in audit.tasks}
    for event in journal.of_kind(events.RolloutEvent):
        key = rollout_key(event["skill"], tasks[event["task"]], scoring.settings, event["repeat"])
        if key != event["key"]:
            return False
    return True


class _AuditPairs:
    """Makes the pairs that the design asks for. Both sides have every untestable part."""

    def __init__(
        self, audit: Audit, session: Session, dispatcher: Dispatcher, scoring: Scoring
    ) -> None:
        self._audit = audit
        self._progress = session.progress
        self._journal = dispatcher.journal
        about = self._journal.of_kind(events.AuditEvent)[-1]
        self._draft = audit.draft(about["untestable"])
        self._runner = RolloutRunner(dispatcher, scoring, about["unit"])
        self._tasks = {task.id: task for task in audit.tasks}
        self._commands = UntestableCommands(audit.experiment.start, about["untestable"])
        self._findings = self._journal.of_kind(events.UntestableEvent)
        for finding in self._findings:
            self._commands.causes |= finding["commands"]
        # Pairs that an earlier sitting began must be asked for again just as they were.
        ticks = [event["tick"] for event in self._journal.events if "key" in event]
        self._started_before = (max(ticks, default=0) + 1) // 2
        self._started = 0
        self._done = 0

    def jobs(self) -> Iterator[Job[None]]:
        seed = self._audit.experiment.config.seed
        design = pairs_for(len(self._draft.lines), list(self._tasks), seed)
        for number, (task, contrast) in enumerate(islice(design, self._audit.most_pairs)):
            self._started = number + 1
            yield self._pair(number, task, contrast)

    def _pair(self, number: int, task: str, contrast: list[int] | None) -> Job[None]:
        on_both = self._untestable_in(number)
        if contrast:
            lines = zip(self._draft.lines, contrast, strict=True)
            contrast = [0 if line in on_both else side for line, side in lines]
        # Every fourth pair is of the whole, so a plain count would always start the same side.
        turn = number + number // 4
        sides = self._sides(contrast, on_both)
        made = yield from self._runner.in_turn(sides, self._tasks[task], turn)
        self._check_costs(made)
        attempts = [(rollout.skill, rollout.repeat) for rollout in made]
        self._journal.append(
            events.PairEvent, task=task, contrast=contrast, attempts=attempts, number=number
        )
        self._look_for_failing_commands(made)
        self._done += 1
        total = max(self._done, self._audit.likely_pairs)
        self._progress.advance("Auditing", self._done, total, f"{2 * self._done} rollouts")

    def _sides(self, contrast: list[int] | None, on_both: set[TrialLine]) -> list[Skill]:
        draft = self._draft
        if contrast is None:
            least = draft.with_only(on_both)[0] if on_both or draft.untestable else BARE
            return [self._audit.experiment.start, least]
        sides = []
        for side in (1, -1):
            own = {line for line, at in zip(draft.lines, contrast, strict=True) if at == side}
            sides.append(draft.with_only(own | on_both)[0])
        return sides

    def _untestable_in(self, number: int) -> set[TrialLine]:
        """Return the parts that attempts before this pair had shown to be untestable."""
        causes: dict[str, str] = {}
        for finding in self._findings:
            if finding["from_pair"] <= number:
                causes |= finding["commands"]
        return {line for line in self._draft.lines if why_untestable(line.text, causes)}

    def _look_for_failing_commands(self, made: Sequence[Rollout]) -> None:
        for rollout in made if self._commands.is_watching else ():
            causes = self._commands.observe(steps_of(rollout, self._journal.blobs))
            if causes:
                first = max(self._started, self._started_before)
                self._journal.append(
                    events.UntestableEvent, commands=causes, from_attempts=True, from_pair=first
                )
                self._findings = self._journal.of_kind(events.UntestableEvent)

    def _check_costs(self, made: Sequence[Rollout]) -> None:
        has_no_cost = all(rollout.score is not None and rollout.cost is None for rollout in made)
        if self._runner.unit != "seconds" and has_no_cost:
            raise InputError(
                "The model's replies do not say how many tokens they used. Set "
                "`objective: time` in the config, or use another server."
            )
