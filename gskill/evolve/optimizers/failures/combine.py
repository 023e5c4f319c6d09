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

_MOST_CONTESTED = 8


class LineageMerger:
    def __init__(self, bench: TrainingExperiments, population: Population) -> None:
        self._bench = bench
        self._run = bench.run
        self._population = population

    def already_has(self, lineage: Lineage, parent: Skill, child: Skill) -> bool:
        """Whether another episode learned the same thing in the meantime."""
        return lineage.skill != parent and merge(parent, lineage.skill, child) == lineage.skill

    def merged(self, base: Skill, ours: Skill, theirs: Skill, origin: str) -> Skill | None:
        result = merge(base, ours, theirs)
        if result is None or (result in (ours, theirs) and origin == "merge"):
            return result
        parents = [ours, theirs] if origin == "merge" else [ours]
        return None if result == ours else self._run.admit(result, parents, origin)

    def keep(
        self,
        lineage: Lineage,
        lesson: KeptEdit,
        seen: Mapping[int, Rollout],
        broken: Mapping[int, Rollout],
        apart: bool,
    ) -> Job[None]:
        """An edit that does harm too, or that conflicts, starts a lineage of its own."""
        population, tested = self._population, lesson.after
        skill = None if apart else self.merged(lesson.before, lineage.skill, tested, "merge")
        if skill is None:
            fork = lesson.before if lineage is population.main else lineage.fork
            lineage = lineage.branch()
            lineage.skill, lineage.fork, skill = lesson.before, fork, tested
            population.add(lineage)
        if skill != lineage.skill:
            lesson.before, lesson.after, lineage.skill = lineage.skill, skill, skill
            lineage.lessons.append(lesson)
            self.note(lesson, "kept" if not apart else "set apart")
        for task, rollout in seen.items():
            lineage.record(task, rollout, self._bench.noise.steady)
        for task, rollout in broken.items():
            lineage.record(task, rollout, steady=True)
        lineage.set(lesson.task, lesson.with_it, tested.digest)
        if lineage is not population.main and not apart:
            yield from self._rejoin(lineage)

    def note(self, lesson: KeptEdit, fate: str) -> None:
        names = self._run.train
        self._run.note(
            events.LessonEvent,
            fate=fate,
            skill=lesson.after.digest,
            lines=line_changes(lesson.before, lesson.after).added,
            task=names[lesson.task],
            with_it=[lesson.with_it.total, lesson.with_it.tries],
            without_it=[lesson.without_it.total, lesson.without_it.tries],
            also_fixed=[names[task] for task in lesson.also_fixed],
            others_tried=lesson.others_tried,
            unbroken=lesson.unbroken,
            broke=[names[task] for task in lesson.broke],
        )

    def _rejoin(self, side: Lineage) -> Job[None]:
        """A merge replaces the main lineage's skill if it does better where the two differ."""
        main = self._population.main
        ours, lead = main.skill, side.lead_over(main)
        both = self.merged(side.fork, ours, side.skill, "merge")
        if both is None:
            return
        order = np.argsort(-np.abs(lead), kind="stable")[:_MOST_CONTESTED].tolist()
        tasks = [task for task in order if abs(lead[task]) > TIE]
        expected = float(np.nansum(main.means()[tasks]))
        rollouts = yield from self._bench.attempt(both, tasks)
        if sum(r.score or 0.0 for r in rollouts) > expected + TIE and main.skill == ours:
            main.skill = both
            learned = [lesson for lesson in side.lessons if lesson not in main.lessons]
            main.lessons += learned
            for task, rollout in zip(tasks, rollouts, strict=True):
                main.record(task, rollout, steady=True)
            self._population.others = [o for o in self._population.others if o is not side]
