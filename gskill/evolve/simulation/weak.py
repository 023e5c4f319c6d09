"""Simulate a weak agent, whose true pass rates are known.

Most tasks depend on one of a few conventions. A skill's rules may state a convention, memorize one
task, do nothing, or do harm, and each costs a little attention. Attempts are noisy, and the
reflector is fallible. A search sees only `evaluate` and `propose`; `truth` is for the scorer.

The model is multiplicative. A task's chance of passing is

    ceiling * 0.997 ** (rules in the skill)
            * `unaided`, if the skill lacks the task's convention
            * 0.3 for each harmful rule that touches the task

or 1 if a rule memorizes the task. Ceilings are drawn from Beta(4, 0.7), and conventions from a
Zipf distribution. Every number here is an assumption, and none is a measurement of a real agent.
"""

import re
import threading
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gskill.core.evidence import Evidence
from gskill.core.proposal import Edit, Proposal
from gskill.core.rollout import Outcome
from gskill.core.skill import SKILL_MD, Skill
from gskill.skills.edits import format_edits

HEADER = "---\nname: sim\ndescription: Fixes bugs in sim. Use when a test in sim fails.\n---\n\n"
UNSEEN = 1000  # How many tasks are in no split. The truth is measured on them.
_CEILING_BETA = (4, 0.7)
_SHARE_WITH_A_CONVENTION = 0.65
_NO_CONVENTION = -1
_LEFT_BY_ANY_RULE = 0.997  # What each rule leaves of every task's chance.
_SHARE_HARMED = 0.15  # The share of tasks that one harmful rule touches.
_LEFT_BY_HARM = 0.3
_REFERENCE_FILES = 4
_RULE = re.compile(r"practice ([0-9a-f]{10})")


@dataclass(frozen=True)
class WeakShape:
    """Holds the settings of a weak world."""

    conventions: int = 12  # with none, no edit can help
    insight: float = 0.4  # the chance that a reflection states a convention that a failure lacked
    blunder: float = 0.2  # ... that it writes a harmful rule
    memorize: float = 0.2  # ... that it writes a rule that solves one failed task and no other
    unaided: float = 0.15  # what is left of a task's pass rate without its convention
    train: int = 200
    val: int = 50
    test: int = 60
    form: Literal["bullets", "prose", "files"] = "bullets"
    spread: float | None = None  # if set, scores are fractions with this much noise, not 0 or 1
    hints: bool = False  # whether failures of one convention get like feedback


class WeakWorld:
    """Plays the agent and the proposer. A task is a number, and a rule is ten random hex digits."""

    def __init__(self, shape: WeakShape, seed: int) -> None:
        self.shape = shape
        self.start = Skill.from_files({SKILL_MD: HEADER})
        self._rng = Random(seed)
        self._array_rng = np.random.default_rng(abs(seed))
        self._lock = threading.Lock()
        seen = shape.train + shape.val + shape.test
        self.train = list(range(shape.train))
        self.val = list(range(shape.train, shape.train + shape.val))
        self.test = list(range(shape.train + shape.val, seen))
        # Each array has one entry for each task, with the unseen ones last.
        self._ceiling = self._array_rng.beta(*_CEILING_BETA, seen + UNSEEN)
        self._conventions = [self._new_rule() for _ in range(shape.conventions)]
        self._needs = self._draw_needs(seen + UNSEEN)
        self._harms: dict[str, NDArray[np.bool_]] = {}  # The tasks that each harmful rule touches.
        self._memorized: dict[str, int] = {}  # The task that each memorizing rule solves.
        self._chances = lru_cache(maxsize=64)(self._work_out_chances)

    def evaluate(self, skill: Skill, task: int) -> Outcome:
        """Simulate one attempt."""
        with self._lock:
            chance = float(self._chances(skill)[task])
            if self.shape.spread is None:
                score = float(self._rng.random() < chance)
            else:
                score = min(1.0, max(0.0, self._rng.gauss(chance, self.shape.spread)))
        feedback = ""
        if self.shape.hints and score < 1 and self._needs[task] != _NO_CONVENTION:
            feedback = f"A check failed in area{self._needs[task]}."
        return Outcome(score, feedback)

    def propose(self, skill: Skill, evidence: list[Evidence]) -> str:
        """Simulate one reflection, which writes one rule."""
        failed = [item.task for item in evidence if item.score < 1]
        with self._lock:
            rule = self._reflect(_rules(skill), failed)
        return format_edits(Proposal((self._edit(skill, rule),)))

    def truth(self, skill: Skill) -> float:
        """Return the exact mean score on the tasks that are in no split."""
        return float(self._chances(skill)[-UNSEEN:].mean())

    def _draw_needs(self, tasks: int) -> NDArray[np.int64]:
        """Return the index of the convention that each task needs, or _NO_CONVENTION."""
        conventions = self.shape.conventions
        if not conventions:
            return np.full(tasks, _NO_CONVENTION)
        zipf = 1 / np.arange(1, conventions + 1)
        drawn = self._array_rng.choice(conventions, tasks, p=zipf / zipf.sum())
        has_one = self._array_rng.random(tasks) < _SHARE_WITH_A_CONVENTION
        return np.where(has_one, drawn, _NO_CONVENTION)

    def _new_rule(self) -> str:
        return f"{self._rng.getrandbits(40):010x}"

    def _reflect(self, known: set[str], failed: list[int]) -> str:
        """Return a rule that harms, memorizes a task, states a convention, or does nothing."""
        shape = self.shape
        draw = self._rng.random()
        rule = self._new_rule()
        lacked = []
        for task in failed:
            need = self._needs[task]
            if need != _NO_CONVENTION and self._conventions[need] not in known:
                lacked.append(self._conventions[need])
        if draw < shape.blunder:
            self._harms[rule] = self._array_rng.random(len(self._needs)) < _SHARE_HARMED
        elif failed and draw < shape.blunder + shape.memorize:
            self._memorized[rule] = self._rng.choice(failed)
        elif lacked and draw < shape.blunder + shape.memorize + shape.insight:
            rule = self._rng.choice(lacked)
        return rule

    def _edit(self, skill: Skill, rule: str) -> Edit:
        """Return the edit that adds the rule, in the form that the shape asks for."""
        bullet = f"- Keep practice {rule}.\n"
        if self.shape.form == "bullets":
            return Edit(SKILL_MD, "append", bullet)
        number = int(rule, 16)  # The rule's own digits choose where it goes.
        if self.shape.form == "files":
            return Edit(f"references/{number % _REFERENCE_FILES}.md", "append", bullet)
        sentences = re.findall(r"Keep practice \w+ in mind\.", skill.text(SKILL_MD))
        sentences.insert(number % (len(sentences) + 1), f"Keep practice {rule} in mind.")
        return Edit(SKILL_MD, "write", HEADER + " ".join(sentences) + "\n")

    def _work_out_chances(self, skill: Skill) -> NDArray[np.float64]:
        """Return each task's chance of passing with the skill."""
        rules = _rules(skill)
        is_stated = [convention in rules for convention in self._conventions]
        is_stated.append(True)  # _NO_CONVENTION indexes this last entry.
        has_what_it_needs = np.array(is_stated)[self._needs]
        chances: NDArray[np.float64] = self._ceiling * _LEFT_BY_ANY_RULE ** len(rules)
        chances *= np.where(has_what_it_needs, 1, self.shape.unaided)
        for rule in sorted(rules & self._harms.keys()):
            chances[self._harms[rule]] *= _LEFT_BY_HARM
        for rule in rules & self._memorized.keys():
            chances[self._memorized[rule]] = 1
        return chances


def _rules(skill: Skill) -> set[str]:
    rules: set[str] = set()
    for file in skill.files.values():
        rules.update(_RULE.findall(file.data.decode()))
    return rules
