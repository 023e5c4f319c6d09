"""One episode: find a failure, reflect on it, and keep the edit only if the evidence says so."""

from collections import defaultdict, deque
from contextlib import suppress
from random import Random

import numpy as np

from gskill.core.evidence import RejectedEdit
from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.combine import LineageMerger
from gskill.evolve.optimizers.failures.experiments import OutOfRollouts, TrainingExperiments
from gskill.evolve.optimizers.failures.focus import TaskPicker
from gskill.evolve.optimizers.failures.likeness import FailureSimilarity
from gskill.evolve.optimizers.failures.lineage import KeptEdit, Lineage
from gskill.evolve.optimizers.failures.odds import ScoreTally
from gskill.journal import events
from gskill.skills.rules import line_changes

_GROUP = 3
_MOST_EXTRA_CHECKS = 6
_REMEMBERED = 4
_ODDS_OF_A_BREAK = 25
_ODDS_OF_A_SECOND_FIX = 10
_ROLLOUTS_FOR_A_TRIAL = 3
_FIRST_REFLECTIONS, _SHARE_TO_WAIT = 3, 5


class Learner:
    def __init__(self, bench: TrainingExperiments, combiner: LineageMerger, rng: Random) -> None:
        self.focus = TaskPicker(len(bench.run.train), bench.noise, rng)
        self._bench = bench
        self._run = bench.run
        self._combiner = combiner
        self._rng = rng
        self._likeness = FailureSimilarity()
        self._rejected: dict[int, deque[RejectedEdit]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED)
        )
        self._hit_rate = 0.4
        self._trials = self._breaks = self._reflections = 0
        self._reflected_at = self._run.rollouts_spent

    @property
    def can_go_on(self) -> bool:
        needed = _ROLLOUTS_FOR_A_TRIAL + self._trials
        return self._run.proposals_left > 0 and self._bench.spare >= needed

    def take_in(self, lineage: Lineage, rollouts: list[Rollout]) -> None:
        """Rollouts that were paid for before the search began."""
        for rollout in rollouts:
            if rollout.skill == lineage.skill.digest and rollout.score is not None:
                self.focus.saw(rollout.score)
                self._record(lineage, self._run.train.index(rollout.task), rollout)

    def episode(self, lineage: Lineage, task: int) -> Job[None]:
        self.focus.busy[task] = True
        with suppress(OutOfRollouts):
            parent = lineage.skill
            if not (lineage.is_fresh(task, parent) and self.focus.is_failing(lineage, task)):
                yield from self._probe(lineage, parent, task)
            if self._is_worth_a_reflection(lineage, task) and self.can_go_on:
                self._reflections, self._reflected_at = (
                    self._reflections + 1,
                    self._run.rollouts_spent,
                )
                self._trials += 1
                try:
                    yield from self._reflect(lineage, parent, task)
                finally:
                    self._trials -= 1
        self.focus.busy[task] = False

    def _is_worth_a_reflection(self, lineage: Lineage, task: int) -> bool:
        """A small budget could go wholly on making sure of a failure, and try no edit at all."""
        waited, tally = self._run.rollouts_spent - self._reflected_at, lineage.tally(task)
        overdue = (
            self._reflections < _FIRST_REFLECTIONS and waited * _SHARE_TO_WAIT > self._bench.spare
        )
        seems_so = task in lineage.worst and tally.tries >= 2 and lineage.tops[task] < 1 - TIE
        if overdue and seems_so:
            return True
        return self.focus.is_failing(lineage, task)

    def _probe(self, lineage: Lineage, skill: Skill, task: int) -> Job[None]:
        exploring = task not in lineage.worst
        (rollout,) = yield from self._bench.attempt(skill, [task])
        if rollout.score is None:
            self.focus.reflections[task] += 5  # so that a task that cannot be scored is left
        elif exploring:
            self.focus.saw(rollout.score)
        self._record(lineage, task, rollout)

    def _record(self, lineage: Lineage, task: int, rollout: Rollout) -> None:
        lineage.record(task, rollout, self._bench.noise.steady)
        if task in lineage.worst and task not in self._likeness:
            self._likeness.add(task, self._run.evidence(lineage.worst[task]))

    def _reflect(self, lineage: Lineage, parent: Skill, task: int) -> Job[None]:
        failing = [t for t in lineage.worst if lineage.is_fresh(t, parent)]
        group = [task, *self._likeness.alike(task, failing)[: _GROUP - 1]]
        before = {member: lineage.tally(member) for member in group}
        self.focus.reflections[task] += 1
        shown = [lineage.worst[member] for member in group]
        rejected = [edit for member in reversed(group) for edit in self._rejected[member]]
        child = yield from self._run.proposing(parent, shown, rejected[-_REMEMBERED:])
        if child is None or self._combiner.already_has(lineage, parent, child):
            return
        lesson = yield from self._try(lineage, parent, child, before)
        self._hit_rate += 0.1 * ((lesson is not None) - self._hit_rate)
        if lesson is None:
            self._reject(task, parent, child, "It did not fix the failure that prompted it.")
            return
        seen: dict[int, Rollout] = {}
        broken: dict[int, Rollout] = {}
        others, passing = len(lineage.worst) - 1, self._passing(lineage, lesson)
        with suppress(OutOfRollouts):
            yield from self._confirm(lineage, lesson, seen)
            yield from self._check_regressions(lineage, lesson, seen, broken)
        # Both are samples, so each is scaled up to the tasks that it was drawn from.
        gain = 1 + len(lesson.also_fixed) * max(1, others / max(1, lesson.others_tried))
        loss = len(broken) * max(1, len(passing) / max(1, len(broken) + lesson.unbroken))
        harmful, lesson.broke = loss > gain, list(broken)
        if harmful:
            self._reject(task, parent, child, "It fixed that failure, but broke other tasks.")
        else:
            self.focus.reflections[task] = 0
        yield from self._combiner.keep(lineage, lesson, seen, broken, apart=harmful)

    def _try(
        self, lineage: Lineage, parent: Skill, child: Skill, before: dict[int, ScoreTally]
    ) -> Job[KeptEdit | None]:
        """The edit may be aimed at any failure of the group, so the one that gains most decides."""
        rollouts = yield from self._bench.attempt(child, list(before))
        scores = {t: r.score for t, r in zip(before, rollouts, strict=True) if r.score is not None}
        if not scores:
            return None
        gains = {member: score - before[member].mean for member, score in scores.items()}
        task = max(gains, key=lambda member: gains[member])
        odds = self._bench.sizing.odds_to_keep(self._hit_rate)
        better, with_it, without_it = yield from self._bench.duel(
            task, (child, ScoreTally.of(scores[task])), (parent, before[task]), odds
        )
        if better:
            others = [member for member in gains if member != task]
            fixed = [m for m in others if self._gained(scores[m], before[m])]
            return KeptEdit(parent, child, task, with_it, without_it, fixed, len(others))
        if not self._bench.noise.steady and lineage.is_fresh(task, parent):
            # The edit made no difference, so its attempts tell how reliably the task fails.
            lineage.set(task, with_it + without_it, parent.digest)
        return None

    def _confirm(self, lineage: Lineage, lesson: KeptEdit, seen: dict[int, Rollout]) -> Job[None]:
        """Does it fix failures that did not prompt it? Like ones are the likeliest."""
        failing = [t for t in lineage.worst if t != lesson.task and t not in lesson.also_fixed]
        failing = [t for t in failing if lineage.totals[t] <= lineage.tries[t] / 2 or self._steady]
        others = sorted(failing, key=lambda t: (self.focus.reflections[t], self._rng.random()))
        alike, size = self._likeness.alike(lesson.task, failing), self._bench.sizing.confirmations
        size = max(size, min(len(alike), _GROUP))
        tasks = list(dict.fromkeys([*alike, *others]))[:size]
        records = [(lineage.tally(t), lineage.is_fresh(t, lesson.before)) for t in tasks]
        rollouts = yield from self._bench.attempt(lesson.after, tasks)
        seen.update(zip(tasks, rollouts, strict=True))
        lesson.others_tried += len(tasks)
        for task, rollout, (without_it, fresh) in zip(tasks, rollouts, records, strict=True):
            if self._gained(rollout.score, without_it):
                # An old failure may have been fixed by an earlier edit, so it is not counted.
                with_it, without_it = (
                    ScoreTally.of(rollout.score or 0),
                    without_it if fresh else ScoreTally(),
                )
                sides = (lesson.after, with_it), (lesson.before, without_it)
                if (yield from self._bench.duel(task, *sides, _ODDS_OF_A_SECOND_FIX))[0]:
                    lesson.also_fixed.append(task)

    def _check_regressions(
        self,
        lineage: Lineage,
        lesson: KeptEdit,
        seen: dict[int, Rollout],
        broken: dict[int, Rollout],
    ) -> Job[None]:
        means = np.nan_to_num(lineage.means())
        pool = [task for task in self._passing(lineage, lesson) if task not in seen]
        # Where edits have been seen to do harm, later ones are checked harder.
        size = self._bench.sizing.regression_checks + min(_MOST_EXTRA_CHECKS, 2 * self._breaks)
        tasks = self._rng.sample(pool, min(len(pool), size))
        rollouts = yield from self._bench.attempt(lesson.after, tasks)
        for task, rollout in zip(tasks, rollouts, strict=True):
            if rollout.score is None:
                continue
            worse = False
            if rollout.score < means[task] - TIE:
                again = yield from self._bench.sample(lesson.after, task)
                with_it = ScoreTally.of(rollout.score) + again
                if with_it.mean < means[task] - 0.5 / self._bench.noise.weight**0.5 - TIE:
                    worse, *_ = yield from self._bench.duel(
                        task,
                        (lesson.before, ScoreTally()),
                        (lesson.after, with_it),
                        _ODDS_OF_A_BREAK,
                    )
                elif not self._steady:
                    continue  # one slip; recording it would send the search after a passing task
            self._breaks += worse
            lesson.unbroken += not worse
            (broken if worse else seen)[task] = rollout

    def _passing(self, lineage: Lineage, lesson: KeptEdit) -> list[int]:
        means = np.nan_to_num(lineage.means())
        passing = np.flatnonzero((means > TIE) & (means >= 1 - self.focus.usual_room - TIE))
        return [task for task in passing.tolist() if task != lesson.task]

    @property
    def _steady(self) -> bool:
        return self._bench.noise.steady

    def _gained(self, score: float | None, before: ScoreTally) -> bool:
        if score is None or not before.tries or score <= before.mean + TIE:
            return False
        return (
            self._run.deterministic
            or self._bench.noise.odds_higher(ScoreTally.of(score), before) > 3
        )

    def _reject(self, task: int, parent: Skill, child: Skill, reason: str) -> None:
        self._rejected[task].append(RejectedEdit(str(line_changes(parent, child)), reason))
        self._run.note(
            events.DroppedEvent, skill=child.digest, task=self._run.train[task], reason=reason
        )
