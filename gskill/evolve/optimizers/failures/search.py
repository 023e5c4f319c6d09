"""The default search's loop: learn, audit, gate."""

from collections import Counter, deque
from random import Random

from gskill.core.skill import Skill
from gskill.engine.jobs import Job
from gskill.evolve.optimizers.failures.audit import RulePruner
from gskill.evolve.optimizers.failures.combine import LineageMerger
from gskill.evolve.optimizers.failures.experiments import TrainingExperiments
from gskill.evolve.optimizers.failures.learn import Learner
from gskill.evolve.optimizers.failures.lineage import Lineage, Population
from gskill.evolve.optimizers.failures.sweep import MemorizedRuleFinder
from gskill.evolve.search.gate import Gate
from gskill.evolve.search.run import SearchRun

_TRIES = 2
_SECOND_THOUGHTS = 3
_FEWEST_PAIRS_FOR_A_RETRY = 8


def search(run: SearchRun, rng: Random) -> None:
    _FailureSearch(run, rng).run()


class _FailureSearch:
    def __init__(self, run: SearchRun, rng: Random) -> None:
        self._run = run
        self._bench = TrainingExperiments(run)
        self._population = Population(Lineage(run.best, len(run.train)), rng)
        self._rng = rng
        self._combiner = combiner = LineageMerger(self._bench, self._population)
        self._learner = Learner(self._bench, combiner, rng)
        self._learner.take_in(self._population.main, run.opening)
        self._auditor = RulePruner(self._bench, combiner)
        self._gated: Counter[Skill] = Counter()
        self._audits: deque[Job[None]] = deque()
        self._audited_at = 0

    def run(self) -> None:
        """Learn and audit, then gate. Where gates are cheap, or one is failed, go round again."""
        second_thoughts = 0
        while second_thoughts <= _SECOND_THOUGHTS:
            checkpoint = self._learn()
            if self._run.saturated and not self._population.main.lessons:
                return
            self._run.saturated = False  # an episode that was under way has found something
            self._tidy(checkpoint)
            challenger = self._challenger()
            if challenger == self._run.best:
                if checkpoint:
                    continue
                return
            gate = self._gate(challenger)
            if gate is None or (gate.passed and not checkpoint):
                return
            if gate.hopeless:
                self._retreat()
            second_thoughts += not checkpoint

    def _learn(self) -> bool:
        """Whether it stopped for a checkpoint, and not for lack of budget or of failures.

        Audits run among the episodes, since waiting for either to end would idle the workers.
        """
        self._bench.auditing = False
        self._audited_at = self._run.rollouts_spent
        self._run.scheduler.run(self._next_job)
        return not self._bench.auditing and self._learner.can_go_on and self._audit_is_due()

    def _next_job(self) -> Job[None] | None:
        bench, population = self._bench, self._population
        if self._is_saturated():
            return None
        if not bench.auditing and not self._learner.can_go_on and not bench.sizing.sweep_rollouts:
            bench.auditing = True
            self._queue_audits()
        elif not bench.auditing and self._audit_is_due():
            if bench.sizing.checkpoints:
                return None
            self._queue_audits()
        if self._audits:
            return self._audits.popleft()
        if bench.auditing or not self._learner.can_go_on:
            return None
        for lineage in (population.pick_parent(), population.main):
            rival = None if lineage is population.main else population.main
            if (task := self._learner.focus.pick(lineage, rival)) is not None:
                return self._learner.episode(lineage, task)
        return None

    def _is_saturated(self) -> bool:
        run, main = self._run, self._population.main
        if not run.saturated and run.best == main.skill == run.start:
            run.saturated = self._learner.focus.is_saturated(main, self._bench.sizing.survey)
        return run.saturated

    def _audit_is_due(self) -> bool:
        stretch = self._bench.sizing.stretch
        since = self._run.rollouts_spent - self._audited_at
        return since >= stretch and self._bench.spare >= stretch / 2

    def _queue_audits(self) -> None:
        main, auditor = self._population.main, self._auditor
        self._audited_at = self._run.rollouts_spent
        self._audits = deque(auditor.audit(main, lesson) for lesson in auditor.weakest_first(main))

    def _tidy(self, checkpoint: bool) -> None:
        main, bench = self._population.main, self._bench
        if not bench.auditing:
            bench.auditing = True
            if bench.sizing.sweep_rollouts and not checkpoint:
                for lesson in MemorizedRuleFinder(bench, self._combiner, main).unconfirmed(
                    self._rng
                ):
                    self._auditor.drop(main, lesson)
            self._queue_audits()
            self._run.scheduler.run(self._next_job)
        self._run.scheduler.finish(self._auditor.consolidate(main))

    def _challenger(self) -> Skill:
        """The main lineage's skill; if the gate has refused that, less its weakest rule."""
        main = self._population.main
        for lesson in self._auditor.weakest_first(main):
            if self._gated[main.skill] < _TRIES or main.skill == self._run.best:
                break
            if not lesson.passed_gate:
                self._auditor.drop(main, lesson)
        return self._run.best if self._gated[main.skill] >= _TRIES else main.skill

    def _gate(self, challenger: Skill) -> Gate | None:
        run, pairs = self._run, self._bench.sizing.gate_pairs
        fewest = min(pairs, _FEWEST_PAIRS_FOR_A_RETRY) if self._gated else 1
        if run.rollouts_left // 2 < fewest:
            return None
        gate = run.open_gate(challenger, min(pairs, run.rollouts_left // 2))
        run.scheduler.run(gate.next_job)
        # A near miss may be the incumbent's luck, so that challenger may try once more.
        self._gated[challenger] += _TRIES if gate.hopeless or run.deterministic else 1
        for lesson in self._population.main.lessons:
            lesson.passed_gate |= bool(gate.passed)
        return gate

    def _retreat(self) -> None:
        """The challenger was clearly worse, so the less proven half of its new rules goes."""
        main = self._population.main
        new = [lesson for lesson in self._auditor.weakest_first(main) if not lesson.passed_gate]
        for lesson in new[: (len(new) + 1) // 2]:
            self._auditor.drop(main, lesson)
