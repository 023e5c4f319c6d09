"""The Run that optimizers are given. It holds no test task."""

import json
from collections import Counter, deque
from collections.abc import Callable, Sequence
from itertools import cycle, islice, takewhile
from random import Random
from typing import Any

from gskill.core.cases import SkillLoadedCheck
from gskill.core.digest import digest_json
from gskill.core.errors import BudgetExhausted, InputError
from gskill.core.evidence import Brief, Evidence, Goal, Proposer, RejectedEdit
from gskill.core.proposal import Rejection
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.core.stats import Pair
from gskill.core.task import Task
from gskill.core.text import clip
from gskill.core.tree import unified_diff
from gskill.engine.attempts import Attempts
from gskill.engine.candidates import Candidates
from gskill.engine.dispatch import Dispatcher
from gskill.engine.gate import Gate
from gskill.engine.guard import Findings, Guard, rollouts_to_guard
from gskill.engine.jobs import Job, Scheduler
from gskill.engine.wallet import Tab

_RECENT_LOADS = 12
_GUARD_SHARE = 5  # a fifth of the budget at most


class SearchRun:
    """Implements core.run.Run. The methods that return a Job let a search overlap its work."""

    def __init__(
        self,
        *,
        start: Skill,
        train: Sequence[Task],
        val: Sequence[Task],
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        attempts: Attempts,
        candidates: Candidates,
        proposer: Proposer,
        held_for_verdict: Callable[[], int],
        seed: int,
        guarded: Sequence[Task] = (),
    ) -> None:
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
        self._proposer = proposer
        self._held_for_verdict = held_for_verdict
        self._seed = seed
        self._guard = Guard(start, guarded, attempts, self._rollouts_before_verdict)
        self._gate_order = Random(f"gate {seed}").sample(self.val, len(self.val))
        self._briefs: Counter[str] = Counter()
        self._loads: deque[bool] = deque(maxlen=_RECENT_LOADS)

    @property
    def best(self) -> Skill:
        return self._best

    @property
    def rollouts_spent(self) -> int:
        return self._dispatcher.spent("rollout")

    @property
    def rollouts_left(self) -> int:
        return max(0, self._rollouts_before_verdict() - self._held_for_guard())

    @property
    def proposals_left(self) -> int:
        return max(0, self._dispatcher.allowance.proposals - self._dispatcher.spent("proposal"))

    def evaluate(self, skill: Skill, tasks: Sequence[str]) -> list[Rollout]:
        return self.scheduler.finish(self.evaluating(skill, tasks))

    def propose(self, parent: Skill, rollouts: Sequence[Rollout]) -> Skill | None:
        return self.scheduler.finish(self.proposing(parent, rollouts))

    def gate(self, challenger: Skill) -> bool:
        if challenger == self._best or self._vet(challenger):
            return False
        tasks, left = 0, self.rollouts_left
        for task in self._gate_order:
            left -= self._pair_price(self._best, challenger, task, reuse=True)
            tasks += left >= 0
        if not tasks:
            raise BudgetExhausted("The rollouts are used up.")
        gate = self.open_gate(challenger, tasks, reuse=True)
        self.scheduler.run(gate.next_job)
        return bool(gate.passed)

    def evaluating(self, skill: Skill, tasks: Sequence[str]) -> Job[list[Rollout]]:
        if rejection := self._vet(skill):
            raise InputError(f"The optimizer tried to score an invalid skill: {rejection}")
        for task in tasks:
            if task not in self._train and task not in self._val:
                raise InputError(f"{task!r} is not an id in run.train or run.val.")
        wanted = [(skill, self._train.get(task) or self._val[task]) for task in tasks]
        if sum(self._attempts.price(*attempt) for attempt in wanted) > self.rollouts_left:
            raise BudgetExhausted("The rollouts are used up.")
        return self._watching_loads(self._attempts.make(wanted))

    def proposing(
        self,
        parent: Skill,
        rollouts: Sequence[Rollout],
        rejected: Sequence[RejectedEdit] = (),
        goal: Goal = "improve",
    ) -> Job[Skill | None]:
        """A proposal that is structurally unfit is sent back once, with the reason."""
        if not self.proposals_left:
            raise BudgetExhausted("The proposals are used up.")
        if rejection := self._vet(parent):
            raise InputError(f"The optimizer tried to edit an invalid skill: {rejection}")
        evidence = tuple(self.evidence(r) for r in rollouts if r.score is not None)
        shown = [[r.skill, r.task, r.repeat] for r in rollouts]
        seldom_loaded = 2 * sum(self._loads) < len(self._loads)
        for _ in range(2):
            question = digest_json([parent.digest, shown, [vars(r) for r in rejected], goal])
            self._briefs[question] += 1
            key = digest_json([question, self._briefs[question], self._seed])
            brief = Brief(evidence, tuple(rejected), goal, int(key[:7], 16), seldom_loaded)
            reply = yield from self._ask_proposer(key, parent, brief, [r.task for r in rollouts])
            if reply is None:
                break
            result = self._candidates.from_reply(parent, reply, goal)
            if isinstance(result, Skill):
                return result
            if not self.proposals_left:
                break
            rejected = [*rejected, RejectedEdit(clip(reply, 600), str(result))]
        return None

    def admit(self, candidate: Skill, parents: Sequence[Skill], origin: str) -> Skill | None:
        """A skill that the search put together itself, if it passes the validator."""
        result = self._candidates.admit(candidate, parents, origin)
        return result if isinstance(result, Skill) else None

    def open_gate(self, challenger: Skill, pairs: int, reuse: bool = False) -> Gate:
        """Without `reuse` the incumbent is scored afresh, so one lucky night does not shield it."""
        incumbent, found = self._best, Findings()

        def score_both(task: str) -> Job[list[Rollout]] | None:
            if self._pair_price(incumbent, challenger, task, reuse) > self.rollouts_left:
                return None
            both = [(incumbent, self._val[task]), (challenger, self._val[task])]
            return self._attempts.make(both, reuse)

        def decide(higher: bool, scored: list[Pair]) -> bool:
            passed = higher and self._best == incumbent and not found.broken
            self._best = challenger if passed else self._best
            skills = {"incumbent": incumbent.digest, "challenger": challenger.digest}
            guarded = {name: ids for name, ids in vars(found).items() if ids}
            self.note(
                "gate",
                **skills,
                **guarded,
                pairs=scored,
                passed=passed,
                rollouts=self.rollouts_spent,
            )
            return passed

        guarded = takewhile(lambda _: not found.broken, self._guard.tasks)
        checks = (self._guard.check(challenger, task, found) for task in guarded)
        return Gate(list(islice(cycle(self._gate_order), pairs)), score_both, decide, checks)

    def evidence(self, rollout: Rollout) -> Evidence:
        task = self._train.get(rollout.task)
        if task is None:
            raise InputError(f"{rollout.task} is held out, so no proposer may be shown it.")
        blobs = self._dispatcher.journal.blobs
        details = json.loads(blobs.get(rollout.details)) if rollout.details else {}
        return Evidence(
            task=task.value if task.prompt is None else task.prompt,
            score=rollout.score or 0.0,
            feedback=details.get("feedback", ""),
            verdict=rollout.verdict,
            trace=details.get("trace", ""),
            patch=details.get("patch", ""),
            fix=unified_diff(task.workspace.tree, task.fix) if task.fix else "",
            should_load=_should_load(task),
            wanted=tuple(details.get("wanted", "").splitlines()),
        )

    def _rollouts_before_verdict(self) -> int:
        allowed = self._dispatcher.allowance.rollouts - self._held_for_verdict()
        return max(0, allowed - self.rollouts_spent)

    def _held_for_guard(self) -> int:
        if not self._guard.tasks:
            return 0
        share = self._dispatcher.allowance.rollouts // _GUARD_SHARE
        return min(share, rollouts_to_guard(len(self.train), len(self.val)))

    def _watching_loads(self, attempts: Job[list[Rollout]]) -> Job[list[Rollout]]:
        rollouts = yield from attempts
        training = [
            r for r in rollouts if r.task in self._train and not self._train[r.task].is_trigger
        ]
        self._loads.extend(r.skill_loaded for r in training if r.skill_loaded is not None)
        return rollouts

    def _vet(self, skill: Skill) -> Rejection | None:
        """A custom optimizer may bring skills that it made itself."""
        if skill in self._candidates:
            return None
        result = self._candidates.admit(skill, [self._best], "optimizer")
        return result if isinstance(result, Rejection) else None

    def _pair_price(self, incumbent: Skill, challenger: Skill, task: str, reuse: bool) -> int:
        return sum(self._attempts.price(s, self._val[task], reuse) for s in (incumbent, challenger))

    def _ask_proposer(
        self, key: str, parent: Skill, brief: Brief, tasks: list[str]
    ) -> Job[str | None]:
        blobs = self._dispatcher.journal.blobs

        def work(tab: Tab) -> dict[str, Any]:
            reply = self._proposer.propose(parent, brief, tab)
            return {"reply": blobs.put(reply.encode(errors="replace"))}

        fields = {"parent": parent.digest, "tasks": tasks, "goal": brief.goal}
        ticket = self._dispatcher.request("proposal", key, fields, work)
        yield [ticket]
        event = self._dispatcher.answer(ticket)
        return blobs.get(event["reply"]).decode() if "reply" in event else None


def _should_load(task: Task) -> bool | None:
    loading = (check.expected for check in task.checks if isinstance(check, SkillLoadedCheck))
    return next(loading, None)
