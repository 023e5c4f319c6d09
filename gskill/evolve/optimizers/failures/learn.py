"""Run episodes. Each finds a failure, reflects on it, and keeps the edit if evidence says so."""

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

_FAILURES_SHOWN = 3
_REJECTIONS_SHOWN = 4
_ROLLOUTS_TO_TEST_AN_EDIT = 3
_UNSCORED_COUNTS_AS_REFLECTIONS = 5

# The first few reflections do not wait for proof of a failure beyond a fifth of the spare budget.
_IMPATIENT_REFLECTIONS = 3
_SPARE_ROLLOUTS_PER_ROLLOUT_WAITED = 5
_TRIES_TO_SEEM_FAILING = 2

# The hit rate is a moving average of how often an edit fixes the failure that prompted it.
_FIRST_HIT_RATE = 0.4
_WEIGHT_OF_A_NEW_EDIT = 0.1

# These are Bayes factors.
_ODDS_OF_A_LIKELY_GAIN = 3
_ODDS_OF_A_SECOND_FIX = 10
_ODDS_OF_A_BREAK = 25

_EXTRA_CHECKS_PER_BREAK = 2
_MOST_EXTRA_CHECKS = 6
_FAIR_COIN_DEVIATION = 0.5  # The standard deviation of one flip.


class Learner:
    """Turns failures into kept edits. Several of its episodes may be under way at once."""

    def __init__(
        self, experiments: TrainingExperiments, merger: LineageMerger, rng: Random
    ) -> None:
        self.picker = TaskPicker(len(experiments.run.train), experiments.noise, rng)
        self._experiments = experiments
        self._noise = experiments.noise
        self._run = experiments.run
        self._merger = merger
        self._rng = rng
        self._similarity = FailureSimilarity()
        self._rejected: dict[int, deque[RejectedEdit]] = defaultdict(
            lambda: deque(maxlen=_REJECTIONS_SHOWN)
        )
        self._hit_rate = _FIRST_HIT_RATE
        self._tasks_broken = 0
        self._reflections = 0
        self._reflections_under_way = 0
        self._spent_at_last_reflection = self._run.rollouts_spent

    @property
    def can_go_on(self) -> bool:
        """Return whether the budget pays for one more edit and its test."""
        needed = _ROLLOUTS_TO_TEST_AN_EDIT + self._reflections_under_way
        return self._run.proposals_left > 0 and self._experiments.spare_rollouts >= needed

    def take_in(self, lineage: Lineage, rollouts: list[Rollout]) -> None:
        """Record the rollouts that were paid for before the search began."""
        for rollout in rollouts:
            if rollout.skill == lineage.skill.digest and rollout.score is not None:
                self.picker.observe(rollout.score)
                self._record(lineage, self._run.train.index(rollout.task), rollout)

    def episode(self, lineage: Lineage, task: int) -> Job[None]:
        """Attempt the task unless it is known to fail. If it does fail, try to fix it."""
        self.picker.busy[task] = True
        with suppress(OutOfRollouts):
            parent = lineage.skill
            if not (lineage.is_fresh(task, parent) and self.picker.is_failing(lineage, task)):
                yield from self._probe(lineage, parent, task)
            if self._is_worth_a_reflection(lineage, task) and self.can_go_on:
                self._reflections += 1
                self._spent_at_last_reflection = self._run.rollouts_spent
                self._reflections_under_way += 1
                try:
                    yield from self._reflect(lineage, parent, task)
                finally:
                    self._reflections_under_way -= 1
        self.picker.busy[task] = False

    def _is_worth_a_reflection(self, lineage: Lineage, task: int) -> bool:
        """Return whether the task surely fails, or seems to and a reflection is overdue.

        A small budget could otherwise go wholly on making sure of a failure, and try no edit.
        """
        waited = self._run.rollouts_spent - self._spent_at_last_reflection
        is_overdue = (
            self._reflections < _IMPATIENT_REFLECTIONS
            and waited * _SPARE_ROLLOUTS_PER_ROLLOUT_WAITED > self._experiments.spare_rollouts
        )
        seems_to_fail = (
            task in lineage.failures
            and lineage.tally(task).tries >= _TRIES_TO_SEEM_FAILING
            and lineage.top_scores[task] < 1 - TIE
        )
        if is_overdue and seems_to_fail:
            return True
        return self.picker.is_failing(lineage, task)

    def _probe(self, lineage: Lineage, skill: Skill, task: int) -> Job[None]:
        """Attempt the task once, and record how it went."""
        has_failed_before = task in lineage.failures
        (rollout,) = yield from self._experiments.attempt(skill, [task])
        if rollout.score is None:
            # This lowers its promise, so that a task that cannot be scored is soon left.
            self.picker.reflections[task] += _UNSCORED_COUNTS_AS_REFLECTIONS
        elif not has_failed_before:
            self.picker.observe(rollout.score)
        self._record(lineage, task, rollout)

    def _record(self, lineage: Lineage, task: int, rollout: Rollout) -> None:
        lineage.record(task, rollout, self._noise.steady)
        if task in lineage.failures and task not in self._similarity:
            self._similarity.add(task, self._run.evidence(lineage.failures[task]))

    def _reflect(self, lineage: Lineage, parent: Skill, task: int) -> Job[None]:
        """Show the proposer this failure and a few like it, and test the edit that comes back."""
        failing = [other for other in lineage.failures if lineage.is_fresh(other, parent)]
        alike = self._similarity.alike(task, failing)
        group = [task, *alike][:_FAILURES_SHOWN]
        tallies_before = {member: lineage.tally(member) for member in group}
        self.picker.reflections[task] += 1
        shown = [lineage.failures[member] for member in group]
        rejected: list[RejectedEdit] = []
        for member in reversed(group):  # The task's own come last, and so survive the cut.
            rejected.extend(self._rejected[member])
        child = yield from self._run.proposing(parent, shown, rejected[-_REJECTIONS_SHOWN:])
        if child is None or self._merger.already_has(lineage, parent, child):
            return

        edit = yield from self._test(lineage, parent, child, tallies_before)
        hit = 0 if edit is None else 1
        self._hit_rate += _WEIGHT_OF_A_NEW_EDIT * (hit - self._hit_rate)
        if edit is None:
            self._reject(task, parent, child, "It did not fix the failure that prompted it.")
        else:
            yield from self._weigh_and_keep(lineage, edit, task)

    def _test(
        self, lineage: Lineage, parent: Skill, child: Skill, before: dict[int, ScoreTally]
    ) -> Job[KeptEdit | None]:
        """Return the edit and its evidence, if the child fixes one of the failures shown.

        It may be aimed at any of them, so the duel is on the task that gains most at first.
        """
        rollouts = yield from self._experiments.attempt(child, list(before))
        scores = {}
        for member, rollout in zip(before, rollouts, strict=True):
            if rollout.score is not None:
                scores[member] = rollout.score
        if not scores:
            return None
        task = max(scores, key=lambda member: scores[member] - before[member].mean)
        odds = self._experiments.shares.odds_to_keep(self._hit_rate)
        duel = yield from self._experiments.duel(
            task, (child, ScoreTally.of(scores[task])), (parent, before[task]), odds
        )
        if duel.won:
            others = [member for member in scores if member != task]
            fixed = [other for other in others if self._has_gained(scores[other], before[other])]
            return KeptEdit(parent, child, task, duel.highs, duel.lows, fixed, len(others))
        if not self._noise.steady and lineage.is_fresh(task, parent):
            # The edit made no difference, so its attempts tell how reliably the task fails.
            lineage.set(task, duel.highs + duel.lows, parent.digest)
        return None

    def _weigh_and_keep(self, lineage: Lineage, edit: KeptEdit, prompted_by: int) -> Job[None]:
        """Try an edit on other tasks, and keep it. One that does more harm than good goes apart."""
        seen: dict[int, Rollout] = {}
        broken: dict[int, Rollout] = {}
        other_failing = len(lineage.failures) - 1
        passing = len(self._passing_tasks(lineage, edit))
        with suppress(OutOfRollouts):
            yield from self._look_for_other_fixes(lineage, edit, seen)
            yield from self._look_for_regressions(lineage, edit, seen, broken)
        edit.broke = list(broken)

        # Both counts come from samples, so each is scaled up to the tasks that it was drawn from.
        gain = 1 + len(edit.also_fixed) * _scale(other_failing, edit.others_tried)
        loss = len(broken) * _scale(passing, len(broken) + edit.unbroken)
        is_harmful = loss > gain
        if is_harmful:
            reason = "It fixed that failure, but broke other tasks."
            self._reject(prompted_by, edit.before, edit.after, reason)
        else:
            self.picker.reflections[prompted_by] = 0
        yield from self._merger.keep(lineage, edit, seen, broken, apart=is_harmful)

    def _look_for_other_fixes(
        self, lineage: Lineage, edit: KeptEdit, seen: dict[int, Rollout]
    ) -> Job[None]:
        """Try the edit on failures that did not prompt it, and add the attempts to `seen`."""
        tasks = self._other_failures_to_try(lineage, edit)
        before = {task: lineage.tally(task) for task in tasks}
        fresh = {task for task in tasks if lineage.is_fresh(task, edit.before)}
        rollouts = yield from self._experiments.attempt(edit.after, tasks)
        seen.update(zip(tasks, rollouts, strict=True))
        edit.others_tried += len(tasks)
        for task, rollout in zip(tasks, rollouts, strict=True):
            if not self._has_gained(rollout.score, before[task]):
                continue
            with_it = ScoreTally.of(rollout.score or 0)
            # An old failure may have been fixed by an earlier edit, so it is not counted.
            without_it = before[task] if task in fresh else ScoreTally()
            duel = yield from self._experiments.duel(
                task, (edit.after, with_it), (edit.before, without_it), _ODDS_OF_A_SECOND_FIX
            )
            if duel.won:
                edit.also_fixed.append(task)

    def _other_failures_to_try(self, lineage: Lineage, edit: KeptEdit) -> list[int]:
        """Return a few failing tasks: those like the edit's own, then the least reflected on."""
        failing = []
        for task in lineage.failures:
            if task == edit.task or task in edit.also_fixed:
                continue
            mostly_fails = lineage.totals[task] <= lineage.tries[task] / 2
            if mostly_fails or self._noise.steady:
                failing.append(task)
        least_reflected_on = sorted(
            failing, key=lambda task: (self.picker.reflections[task], self._rng.random())
        )
        alike = self._similarity.alike(edit.task, failing)
        size = max(self._experiments.shares.confirmations, min(len(alike), _FAILURES_SHOWN))
        return list(dict.fromkeys([*alike, *least_reflected_on]))[:size]

    def _look_for_regressions(
        self,
        lineage: Lineage,
        edit: KeptEdit,
        seen: dict[int, Rollout],
        broken: dict[int, Rollout],
    ) -> Job[None]:
        """Try the edit on a sample of passing tasks, and add each attempt to `seen` or `broken`."""
        means = np.nan_to_num(lineage.means())
        pool = [task for task in self._passing_tasks(lineage, edit) if task not in seen]
        # Where edits have been seen to do harm, later ones are checked harder.
        extra = min(_MOST_EXTRA_CHECKS, _EXTRA_CHECKS_PER_BREAK * self._tasks_broken)
        size = self._experiments.shares.regression_checks + extra
        tasks = self._rng.sample(pool, min(len(pool), size))
        rollouts = yield from self._experiments.attempt(edit.after, tasks)
        for task, rollout in zip(tasks, rollouts, strict=True):
            if rollout.score is None:
                continue
            is_broken = False
            if rollout.score < means[task] - TIE:
                again = yield from self._experiments.sample(edit.after, task)
                with_it = ScoreTally.of(rollout.score) + again
                deviation = _FAIR_COIN_DEVIATION / self._noise.weight**0.5
                if with_it.mean < means[task] - deviation - TIE:
                    duel = yield from self._experiments.duel(
                        task, (edit.before, ScoreTally()), (edit.after, with_it), _ODDS_OF_A_BREAK
                    )
                    is_broken = duel.won
                elif not self._noise.steady:
                    # It was one slip. Recording it would send the search after a passing task.
                    continue
            if is_broken:
                self._tasks_broken += 1
                broken[task] = rollout
            else:
                edit.unbroken += 1
                seen[task] = rollout

    def _passing_tasks(self, lineage: Lineage, edit: KeptEdit) -> list[int]:
        """Return the tasks that score at least as well as is usual, apart from the edit's own."""
        means = np.nan_to_num(lineage.means())
        usual_score = 1 - self.picker.usual_room
        passing = np.flatnonzero((means > TIE) & (means >= usual_score - TIE))
        return [task for task in passing.tolist() if task != edit.task]

    def _has_gained(self, score: float | None, before: ScoreTally) -> bool:
        """Return whether one new score is likely to be a real gain on the earlier ones."""
        if score is None or not before.tries or score <= before.mean + TIE:
            return False
        if self._run.deterministic:
            return True
        return self._noise.odds_higher(ScoreTally.of(score), before) > _ODDS_OF_A_LIKELY_GAIN

    def _reject(self, task: int, parent: Skill, child: Skill, reason: str) -> None:
        """Record why an edit failed, for the journal and for the next reflection on the task."""
        self._rejected[task].append(RejectedEdit(str(line_changes(parent, child)), reason))
        self._run.note(
            events.DroppedEvent, skill=child.digest, task=self._run.train[task], reason=reason
        )


def _scale(tasks: int, sampled: int) -> float:
    """Return how many tasks each sampled one stands for."""
    return max(1, tasks / max(1, sampled))
