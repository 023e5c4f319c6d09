"""Find the rules that fix nothing but the task that prompted them.

A rule that memorizes its task passes every trial on that task. So all rules that have not yet
fixed a second one are taken out together, and the rest of the skill is tried on many training
tasks. Where one fails, halving finds the rule that it needs, which goes back in. The rest are
pruned.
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
from gskill.evolve.optimizers.failures.sizing import FEWEST_TO_SWEEP, MOST_TO_SWEEP
from gskill.skills.merge import merge

_ODDS_OF_A_NEED = 10
_ROLLOUTS_TO_FIND_A_RULE = 12
_ROLLOUTS_A_TASK = 2


class _SweepUndecided(Exception):
    """The suspects cannot be taken out together, so a task that is not tried says nothing."""


class MemorizedRuleFinder:
    def __init__(
        self, bench: TrainingExperiments, combiner: LineageMerger, lineage: Lineage
    ) -> None:
        self._bench = bench
        self._combiner = combiner
        self._whole = lineage.skill
        self._variants: dict[tuple[KeptEdit, ...], Skill | None] = {}
        self._suspects: list[KeptEdit] = []
        # Rules that share a paragraph may come out one by one, and yet conflict together.
        for lesson in reversed(lineage.lessons):
            if not lesson.also_fixed and self._taken_out([lesson, *self._suspects]):
                self._suspects.insert(0, lesson)
        self._swept = self._running = 0

    def unconfirmed(self, rng: Random) -> list[KeptEdit]:
        """Empty, unless enough tasks were tried for their silence to mean something."""
        run = self._bench.run
        tasks = rng.sample(range(len(run.train)), min(len(run.train), MOST_TO_SWEEP))
        run.scheduler.run_all(self._try(task) for task in tasks if self._suspects)
        return self._suspects if self._swept >= FEWEST_TO_SWEEP else []

    def _try(self, task: int) -> Job[None]:
        # A search for a needed rule that ran out of rollouts would leave that rule to be pruned.
        if self._bench.spare < _ROLLOUTS_TO_FIND_A_RULE + _ROLLOUTS_A_TASK * self._running:
            return
        self._running += 1
        with suppress(OutOfRollouts, _SweepUndecided):
            lesson = yield from self._needed_by(task)
            if lesson and lesson in self._suspects:
                self._suspects.remove(lesson)
                lesson.also_fixed.append(task)
                self._combiner.note(lesson, "confirmed")
            self._swept += 1
        self._running -= 1

    def _needed_by(self, task: int) -> Job[KeptEdit | None]:
        bench, lows, out = self._bench, ScoreTally(), list(self._suspects)
        lean = self._without(out)
        full = self._without([lesson for lesson in out if lesson.task == task])
        if not lean or not full:
            raise _SweepUndecided
        if lean == full:
            return None
        for _ in range(1 if bench.noise.steady else 2):
            attempt = yield from bench.sample(lean, task)
            if attempt.mean >= 1 - TIE:
                return None
            lows += attempt
        sides = (full, ScoreTally()), (lean, lows)
        needed, highs, lows = yield from bench.duel(task, *sides, _ODDS_OF_A_NEED)
        if not needed:
            return None
        return (yield from self._halve(task, out, (highs.mean + lows.mean) / 2))

    def _halve(self, task: int, out: list[KeptEdit], line: float) -> Job[KeptEdit | None]:
        """Which of the rules that are `out` lifts the task's score above `line`."""
        others = [lesson for lesson in out if lesson.task != task]
        while len(others) > 1:
            # Likeliest are rules that other jobs have since put back, then those learned early.
            likely = [lesson for lesson in others if lesson not in self._suspects]
            if len(likely) == len(others):
                return None
            likely = likely or others[: max(1, len(others) // 3)]
            fewer = [lesson for lesson in out if lesson not in likely]
            if (variant := self._without(fewer)) is None:
                # The task needs one of them, so none may be pruned.
                self._suspects = [lesson for lesson in self._suspects if lesson not in others]
                return None
            if (yield from self._scores_above(variant, task, line)):
                others = likely
            else:
                out, others = fewer, [lesson for lesson in others if lesson not in likely]
        return others[0]

    def _scores_above(self, skill: Skill, task: int, line: float) -> Job[bool]:
        """By the best of three attempts, where there is noise."""
        votes: list[bool] = []
        enough = 1 if self._bench.noise.steady else 2
        while max(votes.count(True), votes.count(False)) < enough:
            attempts = yield from self._bench.attempt(skill, [task] * (1 if votes else enough))
            votes += [(rollout.score or 0.0) > line for rollout in attempts]
        return votes[-1]

    def _without(self, lessons: list[KeptEdit]) -> Skill | None:
        key = tuple(lessons)
        if key not in self._variants:
            skill = self._taken_out(lessons)
            if skill and skill != self._whole:
                skill = self._bench.run.admit(skill, [self._whole], "prune")
            self._variants[key] = skill
        return self._variants[key]

    def _taken_out(self, lessons: list[KeptEdit]) -> Skill | None:
        skill: Skill | None = self._whole
        for lesson in reversed(lessons):
            skill = skill and merge(lesson.after, skill, lesson.before)
        return skill
