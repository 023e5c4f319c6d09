"""Give an optimizer all that it may do: attempt, propose and gate. It sees no test task."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from random import Random
from typing import Any

from gskill.core.conduct import Conduct
from gskill.core.errors import BudgetExhausted, InputError
from gskill.core.evidence import Evidence, Goal, ProposalBrief, Proposer, RejectedEdit
from gskill.core.proposal import Rejection
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.tree import load_tree
from gskill.engine.candidates import Candidates
from gskill.engine.details import conduct_of, evidence_from, load_conduct, steps_of
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job, JobScheduler
from gskill.evolve.search.gate import Appeal, Gate
from gskill.evolve.search.guard import RegressionGuard, Regressions, rollouts_to_guard
from gskill.evolve.search.proposals import Proposals, Question
from gskill.evolve.search.record import gate_findings
from gskill.experiment.arm import Arm
from gskill.experiment.conduct import ConductGuard, RolloutPair
from gskill.experiment.objective import HigherScore, Objective
from gskill.experiment.pairs import PairRunner
from gskill.experiment.results import PairedResult
from gskill.journal import events
from gskill.skills.rules import line_changes
from gskill.untestable.ledger import UntestableCommands

_RECENT_LOADS = 12  # Whether the agent seldom loads the skill is judged on so many attempts.
_ROLLOUTS_PER_GUARD_ROLLOUT = 5  # The guard is held a fifth of the budget at most.


class SearchRun:
    """Implements core.run.Run. The methods that return a Job let a search overlap its work."""

    def __init__(
        self,
        *,
        train: Sequence[Task],
        val: Sequence[Task],
        dispatcher: Dispatcher,
        scheduler: JobScheduler,
        arm: Arm,
        pairs: PairRunner,
        candidates: Candidates,
        conduct_guard: ConductGuard,
        proposer: Proposer,
        held_for_verdict: Callable[[], int],
        verdict_can_spare: Callable[[], int],
        seed: int,
        guarded: Sequence[Task],
        censor: Callable[[Evidence], Evidence],
        untestable: UntestableCommands,
    ) -> None:
        start = arm.on_trial
        attempts = pairs.runner_for(arm)
        self._arm = arm
        self._pairs = pairs
        self.start = start
        self.untestable = untestable
        self.conduct_guard = conduct_guard
        self.objective: Objective = HigherScore()
        self.saturated = False  # set by a search that finds nearly every task passing
        self.training_scores: list[float] = []  # of the starting skill
        self.gates = 0
        self.may_edit = candidates.may_edit
        # Only an agent's own work has a cost that the lines of a skill can change.
        costed = [task.id for task in train if _is_agents_work(task)]
        self.costed_tasks = costed or [task.id for task in train]
        self._censor = censor
        self.train = tuple(task.id for task in train)
        self.val = tuple(task.id for task in val)
        self.scheduler = scheduler
        self.deterministic = attempts.deterministic
        self.goals = proposer.goals
        self.note = dispatcher.journal.note
        self.opening: list[Rollout] = []  # of the starting skill, made before the search
        self._best = start
        self._train = {task.id: task for task in train}
        self._val = {task.id: task for task in val}
        self._dispatcher = dispatcher
        self._attempts = attempts
        self._candidates = candidates
        self._proposals = Proposals(proposer, dispatcher, candidates, seed)
        self._held_for_verdict = held_for_verdict
        self._verdict_can_spare = verdict_can_spare
        self._guard = RegressionGuard(start, guarded, attempts, self._rollouts_before_verdict)
        self._gate_order = Random(f"gate {seed}").sample(self.val, len(self.val))
        self._loads: deque[bool] = deque(maxlen=_RECENT_LOADS)

    @property
    def best(self) -> Skill:
        return self._best

    @property
    def leg(self) -> int:
        """Return 1 in a new run, and one more each time that a finished run is extended."""
        return self._dispatcher.leg

    @property
    def wrapping_up(self) -> bool:
        """Return whether the user has asked to wrap up. If so, only gates may still be paid for."""
        return self._dispatcher.wrapping_up

    @property
    def rollouts_spent(self) -> int:
        return self._dispatcher.spent("rollout")

    @property
    def rollouts_left(self) -> int:
        """Return what the optimizer may spend, after the test split's and the guard's shares."""
        return max(0, self._rollouts_before_verdict() - self._held_for_guard())

    @property
    def proposals_left(self) -> int:
        return self._proposals.left

    def evaluate(self, skill: Skill, tasks: Sequence[str]) -> list[Rollout]:
        return self.scheduler.finish(self.evaluating(skill, tasks))

    def propose(self, parent: Skill, rollouts: Sequence[Rollout]) -> Skill | None:
        return self.scheduler.finish(self.proposing(parent, rollouts))

    def gate(self, challenger: Skill) -> bool:
        """Try a challenger on the held-out tasks that the budget allows. Return whether it won."""
        if challenger == self._best or self._vet(challenger):
            return False
        # An old score is as good as a new one, but an old cost was paid under other conditions.
        reuse = not self.objective.counts_cost
        arms = self._arms([self._best, challenger])
        left = self.rollouts_left
        tasks = 0
        for task in self._gate_order:
            left -= self._pairs.price(arms, self._val[task], reuse)
            if left >= 0:
                tasks += 1
        if not tasks:
            raise BudgetExhausted("The rollouts are used up.")
        gate = self.open_gate(challenger, tasks, reuse)
        self.scheduler.run(gate.next_job)
        return bool(gate.passed)

    def evaluating(self, skill: Skill, tasks: Sequence[str]) -> Job[list[Rollout]]:
        """Return a job that attempts each task once, or raise at once if that is not allowed."""
        if rejection := self._vet(skill):
            raise InputError(f"The optimizer tried to score an invalid skill: {rejection}")
        for task in tasks:
            if task not in self._train and task not in self._val:
                raise InputError(f"{task!r} is not an id in run.train or run.val.")
        wanted = [(skill, self._train.get(task) or self._val[task]) for task in tasks]
        self._check_affords(sum(self._attempts.price(*attempt) for attempt in wanted))
        return self._watching(self._attempts.make(wanted))

    def side_by_side(self, skills: Sequence[Skill], task: str) -> Job[list[Rollout]]:
        """Run skills that `try_out` has passed as a pair, on one training task."""
        self._check_affords(self.price(skills, task))
        return self._watching(self._pairs.run(self._arms(skills), self._train[task], "lines"))

    def price(self, skills: Sequence[Skill], task: str) -> int:
        """Return how many rollouts `side_by_side` would pay for."""
        return self._pairs.price(self._arms(skills), self._train[task])

    def try_out(self, variant: Skill) -> bool:
        """Return whether a variant of the best skill is valid, and so may be run in a pair."""
        return self._candidates.try_out(variant, self._best)

    def likeness(self, one: Rollout, other: Rollout) -> int:
        """Return 2 for attempts at one training task, 1 for tasks of one kind, and otherwise 0."""
        first = self._train[one.task]
        second = self._train[other.task]
        if first is second:
            return 2
        return 1 if first.tags[:1] == second.tags[:1] else 0

    def proposing(
        self,
        parent: Skill,
        rollouts: Sequence[Rollout],
        rejected: Sequence[RejectedEdit] = (),
        goal: Goal = "improve",
    ) -> Job[Skill | None]:
        """Return a job that asks the proposer for an edit, on the evidence of these attempts."""
        if not self.proposals_left:
            raise BudgetExhausted("The proposals are used up.")
        if rejection := self._vet(parent):
            raise InputError(f"The optimizer tried to edit an invalid skill: {rejection}")
        scored = [rollout for rollout in rollouts if rollout.score is not None]
        evidence = tuple(self._to_show(rollout, parent) for rollout in scored)
        brief = ProposalBrief(
            evidence,
            tuple(rejected),
            goal,
            seldom_loaded=sum(self._loads) < len(self._loads) / 2,
            note=self.conduct_guard.note_for_a_proposer(),
            saves=self._attempts.unit if self.objective.counts_cost else None,
        )
        return (yield from self._proposals.edit(parent, rollouts, brief))

    def admit(self, candidate: Skill, parents: Sequence[Skill], origin: str) -> Skill | None:
        """Return a skill that the search put together itself, if it passes the validator."""
        result = self._candidates.admit(candidate, parents, origin)
        return result if isinstance(result, Skill) else None

    def admit_or_explain(self, candidate: Skill, origin: str) -> str:
        """Admit an edit of the best skill. If it is not valid, return why."""
        result = self._candidates.admit(candidate, [self._best], origin)
        return result.detail if isinstance(result, Rejection) else ""

    def reject(self, rejection: Rejection, origin: str) -> None:
        """Count an edit of the best skill that the search turned down itself."""
        self._candidates.reject(rejection, self._best, origin)

    def ask(self, question: Question, inputs: Mapping[str, str]) -> list[Any]:
        """Put a question of the search's own to a model. It counts as a proposal."""
        if not self.proposals_left:
            return []
        return self.scheduler.finish(self._proposals.ask(question, inputs))

    def conduct(self, rollout: Rollout) -> Conduct | None:
        """Return how the agent went about an attempt at a training task."""
        self._training_task(rollout)
        return conduct_of(rollout, self._dispatcher.journal.blobs)

    def merged_changes(self) -> dict[str, Conduct]:
        """Return what the team itself did for each training task that is its past work."""
        journal = self._dispatcher.journal
        recorded = journal.of_kind(events.TeamEvent)
        stored = recorded[-1]["changes"] if recorded else {}
        tasks = [task for task in self.train if task in stored]
        return {task: load_conduct(stored[task], journal.blobs) for task in tasks}

    def open_gate(
        self, challenger: Skill, pairs: int, reuse: bool = False, is_last: bool = False
    ) -> Gate:
        """Set a challenger against the best skill, on so many pairs of held-out attempts.

        Without `reuse` the best skill is scored afresh, so that one lucky score does not shield it.
        If a search's last gate turns its first challenger away, the verdict's rollouts are never
        spent. So with `is_last`, the gate may borrow some of them for an `Appeal`.
        """
        self.gates += 1
        incumbent = self._best
        arms = self._arms([incumbent, challenger])
        found = Regressions()
        attempts: list[RolloutPair] = []
        # The guard's checks come after the pairs, and must not find their rollouts gone.
        may_borrow = is_last and not self.deterministic and not self._guard.tasks
        spare_pairs = 0
        if may_borrow and incumbent == self.start:
            spare_pairs = min(pairs, self._verdict_can_spare() // 2)

        def start(sides: list[Arm], task: str) -> Job[list[Rollout]] | None:
            left = self._rollouts_before_verdict(2 * spare_pairs) - self._held_for_guard()
            if self._pairs.price(sides, self._val[task], reuse) > max(0, left):
                return None
            return _kept_in(attempts, self._pairs.run(sides, self._val[task], "gate", reuse))

        def decide(wins: bool, results: list[PairedResult]) -> bool:
            # Attempts may have shown a rule to be untestable after the challenger dropped it.
            is_sound = not found.broken and not self.untestable.lost_from(challenger)
            found.objection = self.conduct_guard.objection(attempts)
            is_sound = is_sound and not found.objection
            passed = wins and self._best == incumbent and is_sound
            if passed:
                self._best = challenger
            self.note(
                events.GateEvent,
                incumbent=incumbent.digest,
                challenger=challenger.digest,
                **gate_findings(self.objective, results, found, gate.unsteady),
                passed=passed,
                rollouts=self.rollouts_spent,
            )
            return passed

        # The guard's checks are made one by one, and stop at the first broken case.
        guarded = takewhile(lambda _: not found.broken, self._guard.tasks)
        checks = (self._guard.check(challenger, task, found) for task in guarded)
        appeal = Appeal(spare_pairs, partial(start, arms[:1])) if spare_pairs else None
        start_pair = partial(start, arms)
        gate = Gate(self.objective, self._gate_order, pairs, start_pair, decide, checks, appeal)
        return gate

    def evidence(self, rollout: Rollout) -> Evidence:
        """Return what a proposer may learn from an attempt at a training task."""
        return evidence_from(rollout, self._training_task(rollout), self._dispatcher.journal.blobs)

    def _training_task(self, rollout: Rollout) -> Task:
        task = self._train.get(rollout.task)
        if task is None:
            raise InputError(f"{rollout.task} is held out, so no proposer may be shown it.")
        return task

    def _to_show(self, rollout: Rollout, parent: Skill) -> Evidence:
        """Return the evidence with held-out answers hidden, and any lines that it was without."""
        item = self._censor(self.evidence(rollout))
        if rollout.skill == parent.digest or not self.objective.counts_cost:
            return item
        had = load_tree(rollout.skill, self._dispatcher.journal.blobs)
        return replace(item, lacked=tuple(text for _, text in line_changes(had, parent).added))

    def _arms(self, skills: Sequence[Skill]) -> list[Arm]:
        return [self._arm.trying(skill) for skill in skills]

    def _check_affords(self, rollouts: int) -> None:
        left = 0 if self.wrapping_up else self.rollouts_left
        if rollouts > left:
            raise BudgetExhausted("The rollouts are used up.")

    def _rollouts_before_verdict(self, borrowed: int = 0) -> int:
        allowed = self._dispatcher.allowance.rollouts - self._held_for_verdict() + borrowed
        return max(0, allowed - self.rollouts_spent)

    def _held_for_guard(self) -> int:
        if not self._guard.tasks:
            return 0
        share = self._dispatcher.allowance.rollouts // _ROLLOUTS_PER_GUARD_ROLLOUT
        return min(share, rollouts_to_guard(len(self.train), len(self.val)))

    def _watching(self, attempts: Job[list[Rollout]]) -> Job[list[Rollout]]:
        """Note what the attempts show: the start's scores, loads, and commands that cannot work."""
        rollouts = yield from attempts
        for rollout in rollouts:
            if rollout.skill == self.start.digest and rollout.score is not None:
                self.training_scores.append(rollout.score)
            task = self._train.get(rollout.task)
            if task is not None and not task.is_trigger and rollout.skill_loaded is not None:
                self._loads.append(rollout.skill_loaded)
        if self.untestable.is_watching:
            for rollout in rollouts:
                steps = steps_of(rollout, self._dispatcher.journal.blobs)
                if causes := self.untestable.observe(steps):
                    self.note(events.UntestableEvent, commands=causes, from_attempts=True)
        return rollouts

    def _vet(self, skill: Skill) -> Rejection | None:
        """Validate a skill that a custom optimizer may have made itself."""
        if skill in self._candidates or self._candidates.is_variant(skill):
            return None
        result = self._candidates.admit(skill, [self._best], "optimizer")
        return result if isinstance(result, Rejection) else None


def _kept_in(pairs: list[RolloutPair], attempts: Job[list[Rollout]]) -> Job[list[Rollout]]:
    """Add the attempts to `pairs` once they are made, if they are a pair."""
    made = yield from attempts
    if len(made) == 2:
        pairs.append((made[0], made[1]))
    return made


def _is_agents_work(task: Task) -> bool:
    """Return whether an agent works on the task, which is not so for a trigger or a bare check."""
    if task.is_trigger:
        return False
    return bool(task.prompt) or not task.checks
