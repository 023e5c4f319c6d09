"""Bring kept edits and sibling lineages together, by three-way merges."""

from collections.abc import Mapping

import numpy as np

from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.experiments import TrainingExperiments
from gskill.evolve.optimizers.failures.lineage import KeptEdit, Lineage, Population
from gskill.journal import events
from gskill.skills.merge import merge
from gskill.skills.rules import line_changes

_MOST_CONTESTED_TASKS = 8


class LineageMerger:
    """Puts kept edits into lineages, whose skills may have moved on while an edit was tested."""

    def __init__(self, experiments: TrainingExperiments, population: Population) -> None:
        self._experiments = experiments
        self._run = experiments.run
        self._population = population

    def already_has(self, lineage: Lineage, parent: Skill, child: Skill) -> bool:
        """Return whether another episode learned the same thing in the meantime."""
        return lineage.skill != parent and merge(parent, lineage.skill, child) == lineage.skill

    def without(self, skill: Skill, edit: KeptEdit) -> Skill | None:
        """Return the skill with the edit undone, if that gives a different and valid skill."""
        result = merge(edit.after, skill, edit.before)
        if result is None or result == skill:
            return None
        return self._run.admit(result, [skill], "prune")

    def keep(
        self,
        lineage: Lineage,
        edit: KeptEdit,
        seen: Mapping[int, Rollout],
        broken: Mapping[int, Rollout],
        apart: bool,
    ) -> Job[None]:
        """Add an edit to the lineage, with the attempts that were made to test it.

        An edit that conflicts, or that is kept `apart` for doing harm too, starts a new lineage.
        """
        tested = edit.after
        skill = None if apart else self._merged(edit.before, lineage.skill, tested)
        if skill is None:
            lineage = self._start_side_lineage(lineage, edit.before)
            skill = tested
        if skill != lineage.skill:
            edit.before = lineage.skill
            edit.after = skill
            lineage.skill = skill
            lineage.edits.append(edit)
            self.note(edit, "set apart" if apart else "kept")
        for task, rollout in seen.items():
            lineage.record(task, rollout, self._experiments.noise.steady)
        for task, rollout in broken.items():
            lineage.record(task, rollout, steady=True)
        lineage.set(edit.task, edit.with_it, tested.digest)
        if lineage is not self._population.main and not apart:
            yield from self._rejoin(lineage)

    def note(self, edit: KeptEdit, fate: str) -> None:
        """Write in the journal what has become of an edit, and the evidence for it."""
        task_ids = self._run.train
        self._run.note(
            events.LessonEvent,
            fate=fate,
            skill=edit.after.digest,
            lines=line_changes(edit.before, edit.after).added,
            task=task_ids[edit.task],
            with_it=[edit.with_it.total, edit.with_it.tries],
            without_it=[edit.without_it.total, edit.without_it.tries],
            also_fixed=[task_ids[task] for task in edit.also_fixed],
            others_tried=edit.others_tried,
            unbroken=edit.unbroken,
            broke=[task_ids[task] for task in edit.broke],
        )

    def _merged(self, base: Skill, ours: Skill, theirs: Skill) -> Skill | None:
        """Return the merge of two skills, or None if they conflict or it is not valid."""
        result = merge(base, ours, theirs)
        if result is None or result in (ours, theirs):
            return result
        return self._run.admit(result, [ours, theirs], "merge")

    def _start_side_lineage(self, source: Lineage, skill: Skill) -> Lineage:
        side = source.branch()
        side.skill = skill
        side.fork = skill if source is self._population.main else source.fork
        self._population.add(side)
        return side

    def _rejoin(self, side: Lineage) -> Job[None]:
        """Merge a side lineage into the main one, if the merge does better where they differ."""
        main = self._population.main
        main_skill = main.skill
        lead = side.lead_over(main)
        merged = self._merged(side.fork, main_skill, side.skill)
        if merged is None:
            return
        widest_gaps = np.argsort(-np.abs(lead), kind="stable")[:_MOST_CONTESTED_TASKS].tolist()
        tasks = [task for task in widest_gaps if abs(lead[task]) > TIE]
        main_total = float(np.nansum(main.means()[tasks]))
        rollouts = yield from self._experiments.attempt(merged, tasks)
        merged_total = sum(rollout.score or 0.0 for rollout in rollouts)
        # Another job may have changed the main skill while those attempts ran.
        if merged_total > main_total + TIE and main.skill == main_skill:
            main.skill = merged
            main.edits += [edit for edit in side.edits if edit not in main.edits]
            for task, rollout in zip(tasks, rollouts, strict=True):
                main.record(task, rollout, steady=True)
            self._population.remove(side)
