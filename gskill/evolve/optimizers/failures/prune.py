"""Prune the kept edits that earn nothing, and consolidate a skill that has grown."""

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
_SHARE_THAT_STILL_FAILS = 0.3  # This is a share of the score that the edit once reached.
_ODDS_OF_A_LOSS = 3
_EDITS_PER_CONSOLIDATION = 8
_SURVIVED_PRUNING = "audited"  # This is how journals spell that fate.


class RulePruner:
    """Makes a lineage's skill shorter, where attempts show that nothing is lost."""

    def __init__(self, experiments: TrainingExperiments, merger: LineageMerger) -> None:
        self._experiments = experiments
        self._run = experiments.run
        self._merger = merger
        self._edits_at_last_consolidation = 0
        self._edits_dropped = 0

    def weakest_first(self, lineage: Lineage) -> list[KeptEdit]:
        """Sort the edits by how many other tasks they fixed, and then by their odds."""

        def strength(edit: KeptEdit) -> tuple[int, float]:
            odds = self._experiments.noise.odds_higher(edit.with_it, edit.without_it)
            return len(edit.also_fixed), odds

        return sorted(lineage.edits, key=strength)

    def prune_if_unneeded(self, lineage: Lineage, edit: KeptEdit) -> Job[None]:
        """Try today's skill without the edit. If nothing is lost, it was luck or is redundant."""
        with suppress(OutOfRollouts):
            if edit not in lineage.edits:
                return
            whole = lineage.skill
            dropped_before = self._edits_dropped
            lean = self._merger.without(whole, edit)
            if not lean:
                return
            for task in [edit.task, *edit.also_fixed[:1]]:
                if (yield from self._is_needed(edit, task, whole, lean)):
                    self._merger.note(edit, _SURVIVED_PRUNING)
                    return
            # Two rules that say the same each look redundant, and only one of them may go.
            # So look again whenever another job has dropped an edit in the meantime.
            while dropped_before != self._edits_dropped:
                dropped_before = self._edits_dropped
                lean = self._merger.without(lineage.skill, edit)
                if not lean:
                    return
                now = yield from self._experiments.sample(lean, edit.task)
                halfway = (edit.with_it.mean + edit.without_it.mean) / 2
                if now.mean < halfway:
                    return
            self.drop(lineage, edit)

    def drop(self, lineage: Lineage, edit: KeptEdit) -> None:
        """Take the edit out of the lineage with no test, unless later edits depend on its text."""
        lean = self._merger.without(lineage.skill, edit)
        if lean is None or edit not in lineage.edits:
            return
        lineage.skill = lean
        self._edits_dropped += 1
        lineage.edits.remove(edit)
        lineage.set(edit.task, ScoreTally(), "")  # The search will look at this task again.
        self._merger.note(edit, "pruned")

    def consolidate(self, lineage: Lineage) -> Job[None]:
        """Ask the proposer for a shorter skill, and keep it if the fixed tasks stay fixed."""
        new_edits = len(lineage.edits) - self._edits_at_last_consolidation
        if new_edits < _EDITS_PER_CONSOLIDATION:
            return
        if "consolidate" not in self._run.goals or not self._run.proposals_left:
            return
        tasks = list(dict.fromkeys(edit.task for edit in lineage.edits))
        if self._experiments.spare_rollouts < len(tasks):
            return
        self._edits_at_last_consolidation = len(lineage.edits)
        whole = lineage.skill
        short = yield from self._run.proposing(whole, [], goal="consolidate")
        if short is None or _size(short) >= _size(whole):
            return
        with suppress(OutOfRollouts):
            is_worse = yield from self._loses_a_task(lineage, whole, short, tasks)
            if not is_worse and lineage.skill == whole:
                lineage.skill = short
                self._run.note(
                    events.ConsolidatedEvent,
                    skill=short.digest,
                    parent=whole.digest,
                    tasks=[self._run.train[task] for task in tasks],
                )

    def _loses_a_task(
        self, lineage: Lineage, whole: Skill, short: Skill, tasks: list[int]
    ) -> Job[bool]:
        """Return whether the whole skill beats the short one in a duel on any of the tasks."""
        rollouts = yield from self._experiments.attempt(short, tasks)
        for task, rollout in zip(tasks, rollouts, strict=True):
            known = lineage.tally(task)
            score = rollout.score or 0.0
            if score < known.mean - TIE:
                duel = yield from self._experiments.duel(
                    task, (whole, known), (short, ScoreTally.of(score)), _ODDS_OF_A_LOSS
                )
                if duel.won:
                    return True
        return False

    def _is_needed(self, edit: KeptEdit, task: int, whole: Skill, lean: Skill) -> Job[bool]:
        """Return whether the task still needs the edit, by a sequential Bayes factor test.

        It uses fresh attempts, since those that got the edit kept were picked for looking good.
        """
        experiments = self._experiments
        noise = experiments.noise
        with_it = ScoreTally()
        without_it = ScoreTally()
        for _ in range(math.ceil(_MOST_PAIRS / experiments.attempts_at_once)):
            latest = yield from experiments.sample(lean, task, experiments.attempts_at_once)
            without_it += latest
            # A pass without the edit speaks for itself.
            if latest.mean < 1 or noise.steady:
                with_it += yield from experiments.sample(whole, task, experiments.attempts_at_once)
            if not without_it.tries:
                return True
            if self._run.deterministic:
                return with_it.mean > without_it.mean + TIE
            odds = noise.odds_again(with_it, without_it, edit.with_it, edit.without_it)
            if not _ODDS_TO_PRUNE < odds < experiments.shares.odds_to_stay:
                break
            if noise.steady and without_it.mean >= with_it.mean - TIE:
                return False
        # A task that fails either way was broken by something else, and says nothing of this edit.
        failing_score = max(edit.without_it.mean, _SHARE_THAT_STILL_FAILS * edit.with_it.mean)
        needed = odds > _ODDS_TO_PRUNE or without_it.mean <= failing_score
        if task == edit.task and needed:
            edit.with_it += with_it
            edit.without_it += without_it
        return needed


def _size(skill: Skill) -> int:
    return sum(len(file.data) for file in skill.files.values())
