"""Draft lines from dear attempts, try them all at once, and gate those that pay."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

import numpy as np

from gskill.core.evidence import RejectedEdit
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.budget import gate_pairs, opening_tasks
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.lines.records import LineEstimate, TrialAttempt, TrialRecords
from gskill.evolve.optimizers.lines.sizing import (
    FEWEST_TASKS,
    PAIRS_A_TASK,
    first_drafts,
    is_crowded,
    most_lines,
    time_for_a_draft,
)
from gskill.evolve.search.run import SearchRun
from gskill.experiment.contrasts import next_contrast
from gskill.experiment.parts import SkillDraft, TrialLine
from gskill.experiment.stats.saving import Floats
from gskill.journal import events

_SHOWN = 12
_RECENT = 4 * _SHOWN
_FEWEST_PAIRS_A_ROUND = 8
_TRIES_AT_A_PAIR = 5


def search(run: SearchRun, rng: Random) -> None:
    _LineTrial(run, rng).run()


class _LineTrial:
    def __init__(self, run: SearchRun, rng: Random) -> None:
        self._run, self._rng = run, rng
        self._spent_before = run.rollouts_spent if run.leg > 1 else 0
        most = most_lines(self._pairs_left)
        self._draft = SkillDraft(run.best, run.may_edit, most, run.untestable.why)
        self._records = TrialRecords(run.deterministic)
        self._readings: list[LineEstimate] = []
        self._pairs = self._drafts = 0
        self._tasks: list[str] = []
        self._untried: list[str] = []
        self._splits: dict[str, list[Floats]] = defaultdict(list)

    def run(self) -> None:
        run = self._run
        self._open()
        for _ in range(first_drafts(self._pairs_left)):
            if not self._reflect():
                break
        later = 0
        while self._draft.lines and self._records.attempts and self._round():
            due = time_for_a_draft(later, self._pairs, self._pairs_left)
            later += due
            if not (due and self._reflect()) and all(r.is_settled for r in self._readings):
                break
        if not self._records.pairs:
            return
        challenger = self._challenger(self._records.readings(self._draft.lines))
        if challenger and (pairs := min(self._gate_pairs, run.rollouts_left // 2)):
            run.scheduler.run(run.open_gate(challenger, pairs).next_job)

    @property
    def _gate_pairs(self) -> int:
        # Worked out each time, because a cap on dollars or time is only an estimate of rollouts.
        run = self._run
        rollouts = run.rollouts_spent - self._spent_before + run.rollouts_left
        return gate_pairs(rollouts, len(run.val), run.deterministic, counts_cost=True)

    @property
    def _pairs_left(self) -> int:
        run = self._run
        return 0 if run.wrapping_up else max(0, run.rollouts_left // 2 - self._gate_pairs)

    @property
    def _in_play(self) -> list[TrialLine]:
        harmful = {reading.line for reading in self._readings if reading.does_harm}
        harmful -= self._untestable
        return [line for line in self._draft.lines if line not in harmful | self._rewordings]

    @property
    def _untestable(self) -> set[TrialLine]:
        """The owner's lines whose commands have failed in attempts, for the sandbox's sake."""
        own = (line for line in self._draft.lines if not line.proposed)
        return {line for line in own if self._run.untestable.why(line.text)}

    @property
    def _rewordings(self) -> set[TrialLine]:
        """The drafted lines that would displace an untestable one."""
        untestable = self._untestable
        return {line for line in self._draft.lines if untestable.intersection(line.rivals)}

    def _open(self) -> None:
        """The tasks of the opening come first, since they are known to be solvable or not."""
        run = self._run
        tasks = self._rng.sample(run.costed_tasks, len(run.costed_tasks))
        opening = run.opening if run.leg == 1 else []
        if not opening and self._pairs_left:
            opening = run.evaluate(run.best, tasks[: opening_tasks(run.rollouts_left, len(tasks))])
        for rollout in opening:
            self._records.add(TrialAttempt(rollout, set(self._draft.lines)))
        self._untried = list(dict.fromkeys([*(rollout.task for rollout in opening), *tasks]))

    def _reflect(self) -> bool:
        """Whether the reflector added a line."""
        run, lines = self._run, self._in_play
        shown = self._to_show()
        full = self._drafts and is_crowded(len(lines), self._pairs_left)
        if not (shown and run.proposals_left and self._pairs_left) or full:
            return False
        parent = self._draft.with_only(lines)[0]
        if not run.try_out(parent):
            return False
        rejected = [_rejected(r) for r in self._readings if r.does_harm and r.line not in lines]
        self._drafts += 1
        edited = run.scheduler.finish(run.proposing(parent, shown, rejected))
        added = self._draft.take_in(lines, edited) if edited else []
        if added:
            run.note(events.DraftedEvent, lines=[line.text for line in added])
        return bool(added)

    def _to_show(self) -> list[Rollout]:
        """The dearest attempts, each before a cheap one of its kind. Drafts start in turn."""
        run = self._run
        recent = [attempt.rollout for attempt in self._records.attempts[-_RECENT:]]
        ranked = run.objective.worth_studying(recent)
        dear = ranked[: min(_SHOWN, len(ranked) + 1) // 2]
        cheap, groups = ranked[len(dear) :][::-1], []
        for rollout in dear:
            nearest = max(cheap, key=lambda other: run.likeness(rollout, other), default=None)
            groups.append([rollout, *filter(None, [nearest])])
            cheap = [other for other in cheap if other is not nearest]
        first = self._drafts % len(groups) if groups and not self._pairs else 0
        return [rollout for group in groups[first:] + groups[:first] for rollout in group]

    def _round(self) -> bool:
        """Some pairs, then a new reading of every line. False if no pair could be run."""
        before, run = self._pairs, self._run
        size = max(_FEWEST_PAIRS_A_ROUND, 2 * run.scheduler.width, self._pairs // 2)
        run.scheduler.run_all(islice(self._pair_jobs(), size))
        self._readings = self._records.readings(self._draft.lines)
        return self._pairs > before

    def _pair_jobs(self) -> Iterator[Job[None]]:
        """Two attempts at one task, each with the half of the lines that the other lacks."""
        run, lines, in_play = self._run, self._draft.lines, self._in_play
        needed = {reading.line for reading in self._readings if reading.is_needed}
        needed = (needed | self._untestable) - self._rewordings
        varied = [n for n, line in enumerate(lines) if line in in_play and line not in needed]
        for splits in self._splits.values():  # lines may have been drafted since
            splits[:] = [np.pad(split, (0, len(lines) - len(split))) for split in splits]
        covariance, misses = self._records.cost_fit(lines).covariance, 0
        while varied and self._pairs_left and misses < len(self._tasks) + _TRIES_AT_A_PAIR:
            earlier = self._splits[task := self._next_task()]
            contrast = next_contrast(covariance, varied, earlier, self._rng)
            earlier.append(contrast)
            halves = [{lines[n] for n in varied if contrast[n] == side} for side in (1, -1)]
            sides = [self._draft.with_only(half | needed) for half in halves]
            skills = [skill for skill, _ in sides]
            # A deterministic agent's repeat is a copy, and no more evidence.
            if all(map(run.try_out, skills)) and run.price(skills, task):
                self._pairs, misses = self._pairs + 1, 0
                yield self._record(run.side_by_side(skills, task), [had for _, had in sides])
            else:
                misses += 1

    def _record(self, attempts: Job[list[Rollout]], had: Sequence[set[TrialLine]]) -> Job[None]:
        rollouts = yield from attempts
        self._records.add(*map(TrialAttempt, rollouts, had))

    def _next_task(self) -> str:
        """A few tasks, often: a failure says most on a task that is known to pass."""
        wanted = max(FEWEST_TASKS, (self._pairs + self._pairs_left) // PAIRS_A_TASK)
        if self._tasks and self._untried and self._records.is_too_hard(self._tasks[0]):
            self._tasks.pop(0)
        grows = self._untried and len(self._tasks) < wanted
        self._tasks.append((self._untried if grows else self._tasks).pop(0))
        return self._tasks[-1]

    def _challenger(self, readings: Sequence[LineEstimate]) -> Skill | None:
        run, loss = self._run, {r.line: r.loss for r in readings if r.pays}
        chosen = [x for x in loss if all(loss.get(old, 1) > loss[x] for old in x.rivals)]
        skill, present = self._draft.with_only({*chosen, *self._untestable} - self._rewordings)
        told = [self._told(reading, reading.line in present) for reading in readings]
        run.note(events.LinesEvent, skill=skill.digest, pairs=len(self._records.pairs), lines=told)
        return None if skill == run.best else run.admit(skill, [run.best], "trial")

    def _told(self, reading: LineEstimate, kept: bool) -> dict[str, object]:
        line = reading.line
        return {
            "path": line.path,
            "text": line.text,
            "proposed": line.proposed,
            "kept": kept,
            "share": round(reading.share, 4),
            "interval": [round(bound, 4) for bound in reading.interval],
            "with_it": self._records.pass_rate(line, True),
            "without_it": self._records.pass_rate(line, False),
        }


def _rejected(reading: LineEstimate) -> RejectedEdit:
    why = "The agent solved fewer tasks with it."
    if reading.cost > 0:
        why = f"It made tasks about {reading.share:.0%} dearer."
    return RejectedEdit(reading.line.text, why)
