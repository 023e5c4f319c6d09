"""Run the failure search's loop: learn edits, prune them, and send the result to the gate."""

from collections import Counter, deque
from random import Random

from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.combine import LineageMerger
from gskill.evolve.optimizers.failures.experiments import TrainingExperiments
from gskill.evolve.optimizers.failures.learn import Learner
from gskill.evolve.optimizers.failures.lineage import Lineage, Population
from gskill.evolve.optimizers.failures.prune import RulePruner
from gskill.evolve.optimizers.failures.sweep import MemorizedRuleFinder
from gskill.evolve.search.gate import Gate
from gskill.evolve.search.run import SearchRun

_GATE_TRIES_PER_SKILL = 2
_MOST_RETRIES = 3  # How often the search goes round again after failing what was its last gate.
_FEWEST_PAIRS_FOR_A_RETRY = 8


def search(run: SearchRun, rng: Random) -> None:
    """Raise the skill's score by learning from the training tasks that it fails."""
    _FailureSearch(run, rng).run()


class _FailureSearch:
    """Decides when to learn, when to prune and when to gate.

    A *checkpoint* is a pause to prune and gate while there is still budget to learn with.
    """

    def __init__(self, run: SearchRun, rng: Random) -> None:
        self._run = run
        self._rng = rng
        self._experiments = TrainingExperiments(run)
        self._population = Population(Lineage(run.best, len(run.train)), rng)
        self._merger = LineageMerger(self._experiments, self._population)
        self._learner = Learner(self._experiments, self._merger, rng)
        self._learner.take_in(self._population.main, run.opening)
        self._pruner = RulePruner(self._experiments, self._merger)
        self._gate_tries: Counter[Skill] = Counter()
        self._pruning_jobs: deque[Job[None]] = deque()
        self._spent_at_last_pruning = 0

    def run(self) -> None:
        """Learn, prune and gate. After a checkpoint or a failed gate, go round again."""
        retries = 0
        while retries <= _MOST_RETRIES:
            at_checkpoint = self._learn()
            if self._run.saturated and not self._population.main.edits:
                return
            self._run.saturated = False  # An episode that was under way has found something.
            self._prune_and_consolidate(at_checkpoint)
            challenger = self._challenger()
            if challenger == self._run.best:
                if at_checkpoint:
                    continue
                return
            gate = self._gate(challenger)
            if gate is None or (gate.passed and not at_checkpoint):
                return
            if gate.hopeless:
                self._retreat()
            if not at_checkpoint:
                retries += 1

    def _learn(self) -> bool:
        """Run episodes until they stop, and return whether they stopped for a checkpoint.

        Pruning runs among the episodes, since waiting for either to end would idle the workers.
        """
        self._experiments.pruning = False
        self._spent_at_last_pruning = self._run.rollouts_spent
        self._run.scheduler.run(self._next_job)
        if self._experiments.pruning:
            return False
        return self._learner.can_go_on and self._pruning_is_due()

    def _next_job(self) -> Job[None] | None:
        """Return the next pruning job or episode, or None if there is none to start now."""
        experiments = self._experiments
        if self._is_saturated():
            return None
        if not experiments.pruning:
            if not self._learner.can_go_on and not experiments.shares.sweep_rollouts:
                # Learning is over, and no sweep has to come first.
                experiments.pruning = True
                self._queue_pruning()
            elif self._pruning_is_due():
                if experiments.shares.has_checkpoints:
                    return None
                self._queue_pruning()
        if self._pruning_jobs:
            return self._pruning_jobs.popleft()
        if experiments.pruning or not self._learner.can_go_on:
            return None
        return self._next_episode()

    def _next_episode(self) -> Job[None] | None:
        population = self._population
        parent = population.pick_parent()
        for lineage in (parent, population.main):
            # A side lineage works only on the tasks where the main one is ahead of it.
            rival = None if lineage is population.main else population.main
            task = self._learner.picker.pick(lineage, rival)
            if task is not None:
                return self._learner.episode(lineage, task)
        return None

    def _is_saturated(self) -> bool:
        """Return whether the starting skill leaves nothing to learn, and tell the run if so."""
        run = self._run
        main = self._population.main
        if not run.saturated and run.best == main.skill == run.start:
            tasks_to_survey = self._experiments.shares.tasks_to_survey
            run.saturated = self._learner.picker.is_saturated(main, tasks_to_survey)
        return run.saturated

    def _pruning_is_due(self) -> bool:
        """Return whether to prune now. With little budget left, the last pruning will do."""
        interval = self._experiments.shares.rollouts_between_prunings
        spent_since = self._run.rollouts_spent - self._spent_at_last_pruning
        return spent_since >= interval and self._experiments.spare_rollouts >= interval / 2

    def _queue_pruning(self) -> None:
        main = self._population.main
        self._spent_at_last_pruning = self._run.rollouts_spent
        self._pruning_jobs = deque()
        for edit in self._pruner.weakest_first(main):
            self._pruning_jobs.append(self._pruner.prune_if_unneeded(main, edit))

    def _prune_and_consolidate(self, at_checkpoint: bool) -> None:
        """Make the main skill ready for the gate. The last pruning may have been done already."""
        main = self._population.main
        experiments = self._experiments
        if not experiments.pruning:
            experiments.pruning = True
            if experiments.shares.sweep_rollouts and not at_checkpoint:
                finder = MemorizedRuleFinder(experiments, self._merger, main)
                for edit in finder.sweep(self._rng):
                    self._pruner.drop(main, edit)
            self._queue_pruning()
            self._run.scheduler.run(self._next_job)
        self._run.scheduler.finish(self._pruner.consolidate(main))

    def _challenger(self) -> Skill:
        """Return the main skill, less its weakest edits if the gate has refused it for good.

        If there is nothing new to try, return the best skill.
        """
        main = self._population.main
        for edit in self._pruner.weakest_first(main):
            if self._may_try_the_gate(main.skill) or main.skill == self._run.best:
                break
            if not edit.passed_gate:
                self._pruner.drop(main, edit)
        return main.skill if self._may_try_the_gate(main.skill) else self._run.best

    def _may_try_the_gate(self, skill: Skill) -> bool:
        return self._gate_tries[skill] < _GATE_TRIES_PER_SKILL

    def _gate(self, challenger: Skill) -> Gate | None:
        """Run a gate to its end, or return None if too few rollouts are left for one."""
        run = self._run
        wanted = self._experiments.shares.gate_pairs
        affordable = run.rollouts_left // 2
        fewest = min(wanted, _FEWEST_PAIRS_FOR_A_RETRY) if self._gate_tries else 1
        if affordable < fewest:
            return None
        gate = run.open_gate(challenger, min(wanted, affordable))
        run.scheduler.run(gate.next_job)
        if gate.hopeless or run.deterministic:
            self._gate_tries[challenger] += _GATE_TRIES_PER_SKILL
        else:
            # A near miss may be the incumbent's luck, so this challenger may try once more.
            self._gate_tries[challenger] += 1
        if gate.passed:
            for edit in self._population.main.edits:
                edit.passed_gate = True
        return gate

    def _retreat(self) -> None:
        """Drop the less proven half of the new edits, since the challenger was clearly worse."""
        main = self._population.main
        new_edits = [edit for edit in self._pruner.weakest_first(main) if not edit.passed_gate]
        half = (len(new_edits) + 1) // 2
        for edit in new_edits[:half]:
            self._pruner.drop(main, edit)
