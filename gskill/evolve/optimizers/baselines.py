"""Simple searches, to compare the default one with."""

from collections import deque
from random import Random

from gskill.core.evidence import RejectedEdit
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.evolve.search.run import SearchRun
from gskill.skills.rules import line_changes

_BATCH = 3
_SKILLOPT_BATCH = 8
_SKILLOPT_FIRST_LINES = 8
_SKILLOPT_LAST_LINES = 2
_SKILLOPT_BUFFER = 6
_FRUITLESS_DRAWS = 50


def greedy(run: SearchRun, rng: Random) -> None:
    """One edit to the best skill, then the strict gate."""
    while _can_gate(run) and (attempts := _to_study(run, run.best, _BATCH, rng)):
        if candidate := run.propose(run.best, attempts):
            run.gate(candidate)


def best_of_n(run: SearchRun, rng: Random) -> None:
    """Independent edits to the starting skill. The gate keeps the one that scores highest."""
    start = run.best
    while _can_gate(run) and (attempts := _to_study(run, start, _BATCH, rng)):
        if candidate := run.propose(start, attempts):
            run.gate(candidate)


def skillopt(run: SearchRun, rng: Random) -> None:
    """Our rendering of SkillOpt: bounded edits per step, a buffer of rejected ones, a strict gate.

    A step reflects on a batch's failures in small groups, and applies edits until its bound on
    changed lines is reached. The bound shrinks as the budget is spent, like a learning rate.
    """
    rejected: deque[RejectedEdit] = deque(maxlen=_SKILLOPT_BUFFER)
    budget = run.rollouts_left
    while _can_gate(run) and (attempts := _to_study(run, run.best, _SKILLOPT_BATCH, rng)):
        left = run.rollouts_left / max(budget, run.rollouts_left)
        bound = _SKILLOPT_LAST_LINES + left * (_SKILLOPT_FIRST_LINES - _SKILLOPT_LAST_LINES)
        incumbent = candidate = run.best
        for first in range(0, len(attempts), 2):
            if not run.proposals_left:
                break
            job = run.proposing(candidate, attempts[first : first + 2], list(rejected))
            edited = run.scheduler.finish(job) or candidate
            step = line_changes(incumbent, edited)
            if max(len(step.added), len(step.removed)) > bound:
                rejected.append(RejectedEdit(str(step), f"It changes over {int(bound)} lines."))
                break
            candidate = edited
        if candidate != incumbent and not run.gate(candidate):
            step = line_changes(incumbent, candidate)
            rejected.append(RejectedEdit(str(step), "It did not raise the held-out score."))


def _can_gate(run: SearchRun) -> bool:
    """A last gate on a few tasks could replace a good skill by luck, so it is not started."""
    return run.proposals_left > 0 and run.rollouts_left > len(run.val)


def _to_study(run: SearchRun, skill: Skill, batch: int, rng: Random) -> list[Rollout]:
    for _ in range(_FRUITLESS_DRAWS):
        tasks = rng.sample(run.train, min(batch, len(run.train)))
        if telling := run.objective.worth_studying(run.evaluate(skill, tasks)):
            return telling
    return []
