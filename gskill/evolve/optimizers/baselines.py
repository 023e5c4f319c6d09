"""These are simple searches, to compare the default one with."""

from collections import deque
from random import Random

from gskill.core.evidence import RejectedEdit
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.evolve.search.run import SearchRun
from gskill.skills.rules import line_changes

_BATCH = 3
_MOST_FRUITLESS_DRAWS = 50

_SKILLOPT_BATCH = 8
_SKILLOPT_GROUP = 2  # How many attempts one reflection is shown.
_SKILLOPT_FIRST_LINES = 8
_SKILLOPT_LAST_LINES = 2
_SKILLOPT_REJECTIONS_KEPT = 6


def greedy(run: SearchRun, rng: Random) -> None:
    """Make one edit at a time to the best skill, and send each to the gate."""
    while _can_gate(run):
        attempts = _attempts_to_study(run, run.best, _BATCH, rng)
        if not attempts:
            return
        candidate = run.propose(run.best, attempts)
        if candidate:
            run.gate(candidate)


def best_of_n(run: SearchRun, rng: Random) -> None:
    """Make independent edits to the starting skill. The gate keeps the one that scores highest."""
    start = run.best
    while _can_gate(run):
        attempts = _attempts_to_study(run, start, _BATCH, rng)
        if not attempts:
            return
        candidate = run.propose(start, attempts)
        if candidate:
            run.gate(candidate)


def skillopt(run: SearchRun, rng: Random) -> None:
    """Run our rendering of SkillOpt: bounded steps, a buffer of rejected edits, and the gate.

    The bound on a step's changed lines shrinks as the budget is spent, like a learning rate.
    """
    rejected: deque[RejectedEdit] = deque(maxlen=_SKILLOPT_REJECTIONS_KEPT)
    budget = run.rollouts_left
    while _can_gate(run):
        attempts = _attempts_to_study(run, run.best, _SKILLOPT_BATCH, rng)
        if not attempts:
            return
        share_left = run.rollouts_left / max(budget, run.rollouts_left)
        bound = _SKILLOPT_LAST_LINES + share_left * (_SKILLOPT_FIRST_LINES - _SKILLOPT_LAST_LINES)
        incumbent = run.best
        candidate = _skillopt_step(run, attempts, bound, rejected)
        if candidate != incumbent and not run.gate(candidate):
            changes = line_changes(incumbent, candidate)
            rejected.append(RejectedEdit(str(changes), "It did not raise the held-out score."))


def _skillopt_step(
    run: SearchRun, attempts: list[Rollout], bound: float, rejected: deque[RejectedEdit]
) -> Skill:
    """Reflect on the attempts in small groups, and pile up edits until one passes the bound."""
    incumbent = run.best
    candidate = incumbent
    for first in range(0, len(attempts), _SKILLOPT_GROUP):
        if not run.proposals_left:
            break
        group = attempts[first : first + _SKILLOPT_GROUP]
        edited = run.scheduler.finish(run.proposing(candidate, group, list(rejected))) or candidate
        changes = line_changes(incumbent, edited)
        if max(len(changes.added), len(changes.removed)) > bound:
            rejected.append(RejectedEdit(str(changes), f"It changes over {int(bound)} lines."))
            break
        candidate = edited
    return candidate


def _can_gate(run: SearchRun) -> bool:
    """Return whether an edit and a whole gate fit. A short gate could be passed by luck."""
    return run.proposals_left > 0 and run.rollouts_left > len(run.val)


def _attempts_to_study(run: SearchRun, skill: Skill, batch: int, rng: Random) -> list[Rollout]:
    """Try random batches of training tasks until one has attempts to learn from."""
    for _ in range(_MOST_FRUITLESS_DRAWS):
        tasks = rng.sample(run.train, min(batch, len(run.train)))
        attempts = run.objective.worth_studying(run.evaluate(skill, tasks))
        if attempts:
            return attempts
    return []
