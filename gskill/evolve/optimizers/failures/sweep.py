"""Find the kept edits that fix nothing but the task that prompted them.

A rule that memorizes its task passes every test on that task. So all edits that have not yet
fixed a second one are *suspects*. They are taken out together, and the rest of the skill is tried
on many training tasks. Where one fails, bisection finds the edit that it needs, which goes back
in. The suspects that remain are pruned.
"""

from contextlib import suppress
from random import Random

from gskill.core.measures import TIE
from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.combine import LineageMerger
from gskill.evolve.optimizers.failures.experiments import OutOfRollouts, TrainingExperiments
from gskill.evolve.optimizers.failures.lineage import KeptEdit, Lineage
from gskill.evolve.optimizers.failures.odds import ScoreTally
from gskill.evolve.optimizers.failures.sizing import (
    FEWEST_TO_SWEEP,
    MOST_TO_SWEEP,
    ROLLOUTS_PER_SWEPT_TASK,
)
from gskill.skills.merge import merge

_ODDS_OF_A_NEED = 10
_ROLLOUTS_TO_FIND_AN_EDIT = 12


class _SweepUndecided(Exception):
    """Says that the suspects cannot be taken out together, so the task does not count as swept."""


class MemorizedRuleFinder:
    """Runs one sweep over a lineage's skill."""

    def __init__(
        self, experiments: TrainingExperiments, merger: LineageMerger, lineage: Lineage
    ) -> None:
        self._experiments = experiments
        self._merger = merger
        self._whole = lineage.skill
        self._variants: dict[tuple[KeptEdit, ...], Skill | None] = {}
        self._tasks_swept = 0
        self._tasks_under_way = 0
        self._suspects: list[KeptEdit] = []
        # Rules that share a paragraph may come out one by one, and yet conflict together.
        for edit in reversed(lineage.edits):
            if not edit.also_fixed and self._undo([edit, *self._suspects]):
                self._suspects.insert(0, edit)

    def sweep(self, rng: Random) -> list[KeptEdit]:
        """Return the edits that no other task needs, or none if too few tasks could be tried."""
        run = self._experiments.run
        tasks = rng.sample(range(len(run.train)), min(len(run.train), MOST_TO_SWEEP))
        # Jobs are made one by one, so they stop as soon as no suspect is left.
        run.scheduler.run_all(self._sweep_task(task) for task in tasks if self._suspects)
        return self._suspects if self._tasks_swept >= FEWEST_TO_SWEEP else []

    def _sweep_task(self, task: int) -> Job[None]:
        """Clear the suspect that this task needs, if there is one."""
        # A search for a needed edit that ran out of rollouts would leave that edit to be pruned.
        needed = _ROLLOUTS_TO_FIND_AN_EDIT + ROLLOUTS_PER_SWEPT_TASK * self._tasks_under_way
        if self._experiments.spare_rollouts < needed:
            return
        self._tasks_under_way += 1
        with suppress(OutOfRollouts, _SweepUndecided):
            edit = yield from self._needed_by(task)
            if edit and edit in self._suspects:
                self._suspects.remove(edit)
                edit.also_fixed.append(task)
                self._merger.note(edit, "confirmed")
            self._tasks_swept += 1
        self._tasks_under_way -= 1

    def _needed_by(self, task: int) -> Job[KeptEdit | None]:
        """Return a suspect that the task needs, other than those that it prompted."""
        removed = list(self._suspects)
        lean = self._without(removed)
        full = self._without([edit for edit in removed if edit.task == task])
        if not lean or not full:
            raise _SweepUndecided
        if lean == full:
            return None
        lean_scores = ScoreTally()
        for _ in range(self._attempts_that_must_agree):
            latest = yield from self._experiments.sample(lean, task)
            if latest.mean >= 1 - TIE:
                return None
            lean_scores += latest
        duel = yield from self._experiments.duel(
            task, (full, ScoreTally()), (lean, lean_scores), _ODDS_OF_A_NEED
        )
        if not duel.won:
            return None
        halfway = (duel.highs.mean + duel.lows.mean) / 2
        return (yield from self._bisect(task, removed, halfway))

    def _bisect(self, task: int, removed: list[KeptEdit], threshold: float) -> Job[KeptEdit | None]:
        """Find which of the removed edits lifts the task's score above the threshold."""
        possible = [edit for edit in removed if edit.task != task]
        while len(possible) > 1:
            # Likeliest are edits that other jobs have since cleared, then the earliest third.
            likely = [edit for edit in possible if edit not in self._suspects]
            if len(likely) == len(possible):
                return None
            if not likely:
                likely = possible[: max(1, len(possible) // 3)]
            still_removed = [edit for edit in removed if edit not in likely]
            variant = self._without(still_removed)
            if variant is None:
                # The task needs one of them, so none may be pruned.
                self._suspects = [edit for edit in self._suspects if edit not in possible]
                return None
            if (yield from self._scores_above(variant, task, threshold)):
                possible = likely
            else:
                removed = still_removed
                possible = [edit for edit in possible if edit not in likely]
        return possible[0]

    @property
    def _attempts_that_must_agree(self) -> int:
        return 1 if self._experiments.noise.steady else 2

    def _scores_above(self, skill: Skill, task: int, threshold: float) -> Job[bool]:
        """Return whether the skill beats the threshold, by the best of three if there is noise."""
        votes: list[bool] = []
        enough = self._attempts_that_must_agree
        while max(votes.count(True), votes.count(False)) < enough:
            times = 1 if votes else enough
            rollouts = yield from self._experiments.attempt(skill, [task] * times)
            for rollout in rollouts:
                votes.append((rollout.score or 0.0) > threshold)
        return votes[-1]

    def _without(self, edits: list[KeptEdit]) -> Skill | None:
        """Return the skill with these edits undone, if it passes the validator."""
        key = tuple(edits)
        if key not in self._variants:
            skill = self._undo(edits)
            if skill and skill != self._whole:
                skill = self._experiments.run.admit(skill, [self._whole], "prune")
            self._variants[key] = skill
        return self._variants[key]

    def _undo(self, edits: list[KeptEdit]) -> Skill | None:
        """Return the skill with these edits undone, or None if that gives a conflict."""
        skill = self._whole
        for edit in reversed(edits):
            undone = merge(edit.after, skill, edit.before)
            if undone is None:
                return None
            skill = undone
        return skill
