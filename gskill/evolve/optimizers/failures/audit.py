"""Before the gate: prune rules that earn nothing, and consolidate a skill that has grown."""

import math
from contextlib import suppress

from gskill.core.measures import TIE
from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.combine import LineageMerger
from gskill.evolve.optimizers.failures.experiments import OutOfRollouts, TrainingExperiments
from gskill.evolve.optimizers.failures.lineage import KeptEdit, Lineage
from gskill.evolve.optimizers.failures.odds import ScoreTally
from gskill.journal import events

_MOST_PAIRS = 7
# A useless rule costs little and a lost one costs much, so the doubt goes to the rule.
_ODDS_TO_PRUNE = 0.2
_ODDS_OF_A_LOSS = 3
_LESSONS_PER_CONSOLIDATION = 8


class RulePruner:
    def __init__(self, bench: TrainingExperiments, combiner: LineageMerger) -> None:
        self._bench = bench
        self._run = bench.run
        self._combiner = combiner
        self._consolidated_at = self._pruned = 0

    def weakest_first(self, lineage: Lineage) -> list[KeptEdit]:
        def strength(lesson: KeptEdit) -> tuple[int, float]:
            odds = self._bench.noise.odds_higher(lesson.with_it, lesson.without_it)
            return len(lesson.also_fixed), odds

        return sorted(lineage.lessons, key=strength)

    def audit(self, lineage: Lineage, lesson: KeptEdit) -> Job[None]:
        """Take the rule out of today's skill. It was luck, or is redundant, if nothing is lost."""
        with suppress(OutOfRollouts):
            whole, pruned = lineage.skill, self._pruned
            if lesson not in lineage.lessons or not (lean := self._without(whole, lesson)):
                return
            for task in [lesson.task, *lesson.also_fixed[:1]]:
                if (yield from self._is_needed(lesson, task, whole, lean)):
                    self._combiner.note(lesson, "audited")
                    return
            # Two rules that say the same each look redundant, and only one of them may go.
            while pruned != self._pruned:
                pruned = self._pruned
                if not (lean := self._without(lineage.skill, lesson)):
                    return
                now = yield from self._bench.sample(lean, lesson.task)
                if now.mean < (lesson.with_it.mean + lesson.without_it.mean) / 2:
                    return
            self.drop(lineage, lesson)

    def drop(self, lineage: Lineage, lesson: KeptEdit) -> bool:
        lean = self._without(lineage.skill, lesson)
        if lean is None or lesson not in lineage.lessons:
            return False
        lineage.skill = lean
        self._pruned += 1
        lineage.lessons.remove(lesson)
        lineage.set(lesson.task, ScoreTally(), "")  # so that the search looks at it again
        self._combiner.note(lesson, "pruned")
        return True

    def consolidate(self, lineage: Lineage) -> Job[None]:
        """The shorter skill is kept only if the tasks that its rules fixed stay fixed."""
        grown = len(lineage.lessons) - self._consolidated_at >= _LESSONS_PER_CONSOLIDATION
        tasks = list(dict.fromkeys(lesson.task for lesson in lineage.lessons))
        able = "consolidate" in self._run.goals and self._run.proposals_left
        if not (grown and able and self._bench.spare >= len(tasks)):
            return
        self._consolidated_at, whole = len(lineage.lessons), lineage.skill
        short = yield from self._run.proposing(whole, [], goal="consolidate")
        if short is None or _size(short) >= _size(whole):
            return
        with suppress(OutOfRollouts):
            rollouts = yield from self._bench.attempt(short, tasks)
            for task, rollout in zip(tasks, rollouts, strict=True):
                record = lineage.tally(task)
                if (rollout.score or 0.0) < record.mean - TIE:
                    sides = (whole, record), (short, ScoreTally.of(rollout.score or 0.0))
                    if (yield from self._bench.duel(task, *sides, _ODDS_OF_A_LOSS))[0]:
                        return
            if lineage.skill == whole:
                lineage.skill = short
                names = [self._run.train[task] for task in tasks]
                self._run.note(
                    events.ConsolidatedEvent, skill=short.digest, parent=whole.digest, tasks=names
                )

    def _without(self, skill: Skill, lesson: KeptEdit) -> Skill | None:
        return self._combiner.merged(lesson.after, skill, lesson.before, "prune")

    def _is_needed(self, lesson: KeptEdit, task: int, whole: Skill, lean: Skill) -> Job[bool]:
        """Fresh attempts only: the ones that got the rule kept were picked for looking good."""
        withs = withouts = ScoreTally()
        for _ in range(math.ceil(_MOST_PAIRS / self._bench.burst)):
            attempt = yield from self._bench.sample(lean, task, self._bench.burst)
            withouts += attempt
            if attempt.mean < 1 or self._bench.noise.steady:  # a pass without it speaks for itself
                withs += yield from self._bench.sample(whole, task, self._bench.burst)
            if not withouts.tries:
                return True
            if self._run.deterministic:
                return withs.mean > withouts.mean + TIE
            odds = self._bench.noise.odds_again(withs, withouts, lesson.with_it, lesson.without_it)
            if not _ODDS_TO_PRUNE < odds < self._bench.sizing.odds_to_stay:
                break
            if self._bench.noise.steady and withouts.mean >= withs.mean - TIE:
                return False
        # A task that fails either way was broken by something else, and says nothing of this rule.
        lost_either_way = withouts.mean <= max(lesson.without_it.mean, 0.3 * lesson.with_it.mean)
        needed = odds > _ODDS_TO_PRUNE or lost_either_way
        if task == lesson.task and needed:
            lesson.with_it, lesson.without_it = lesson.with_it + withs, lesson.without_it + withouts
        return needed


def _size(skill: Skill) -> int:
    return sum(len(file.data) for file in skill.files.values())
