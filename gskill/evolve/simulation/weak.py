"""A world whose true pass rates are known.

Most tasks depend on one of a few conventions. A skill's rules may state a convention, memorize one
task, do nothing, or do harm, and each costs a little attention. Attempts are noisy, and the
reflector is fallible. A search sees only `evaluate` and `propose`; `truth` is for the scorer.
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
UNSEEN = 1000
_DEPENDENT = 0.65
_ATTENTION = 0.997
_HARMED, _HARM = 0.15, 0.3
_RULE = re.compile(r"practice ([0-9a-f]{10})")


@dataclass(frozen=True)
class WeakShape:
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
    def __init__(self, shape: WeakShape, seed: int) -> None:
        self.shape = shape
        self.start = Skill.from_files({SKILL_MD: HEADER})
        self._rng, self._lock = Random(seed), threading.Lock()
        self._arrays = arrays = np.random.default_rng(abs(seed))
        seen = shape.train + shape.val + shape.test
        self.train = list(range(shape.train))
        self.val = list(range(shape.train, shape.train + shape.val))
        self.test = list(range(shape.train + shape.val, seen))
        self._ceiling = arrays.beta(4, 0.7, seen + UNSEEN)
        self._conventions = [self._new_rule() for _ in range(shape.conventions)]
        self._needs = np.full(seen + UNSEEN, -1)
        if shape.conventions:
            zipf = 1 / np.arange(1, shape.conventions + 1)
            drawn = arrays.choice(shape.conventions, len(self._needs), p=zipf / zipf.sum())
            self._needs = np.where(arrays.random(len(drawn)) < _DEPENDENT, drawn, -1)
        self._harms: dict[str, NDArray[np.bool_]] = {}
        self._memorized: dict[str, int] = {}
        self._chances = lru_cache(maxsize=64)(self._work_out_chances)

    def evaluate(self, skill: Skill, task: int) -> Outcome:
        with self._lock:
            chance = float(self._chances(skill)[task])
            if self.shape.spread is None:
                score = float(self._rng.random() < chance)
            else:
                score = min(1.0, max(0.0, self._rng.gauss(chance, self.shape.spread)))
        hinted = self.shape.hints and score < 1 and self._needs[task] >= 0
        return Outcome(score, f"A check failed in area{self._needs[task]}." if hinted else "")

    def propose(self, skill: Skill, evidence: list[Evidence]) -> str:
        with self._lock:
            rule = self._reflect(_rules(skill), [item.task for item in evidence if item.score < 1])
        return format_edits(Proposal((self._edit(skill, rule),)))

    def truth(self, skill: Skill) -> float:
        """The exact mean score on tasks that are in no split."""
        return float(self._chances(skill)[-UNSEEN:].mean())

    def _new_rule(self) -> str:
        return f"{self._rng.getrandbits(40):010x}"

    def _reflect(self, known: set[str], failed: list[int]) -> str:
        shape, draw, rule = self.shape, self._rng.random(), self._new_rule()
        needed = [self._conventions[self._needs[task]] for task in failed if self._needs[task] >= 0]
        lacked = [convention for convention in needed if convention not in known]
        if draw < shape.blunder:
            self._harms[rule] = self._arrays.random(len(self._needs)) < _HARMED
        elif failed and draw < shape.blunder + shape.memorize:
            self._memorized[rule] = self._rng.choice(failed)
        elif lacked and draw < shape.blunder + shape.memorize + shape.insight:
            rule = self._rng.choice(lacked)
        return rule

    def _edit(self, skill: Skill, rule: str) -> Edit:
        if self.shape.form == "files":
            return Edit(
                f"references/{int(rule, 16) % 4}.md", "append", f"- Keep practice {rule}.\n"
            )
        if self.shape.form == "bullets":
            return Edit(SKILL_MD, "append", f"- Keep practice {rule}.\n")
        sentences = re.findall(r"Keep practice \w+ in mind\.", skill.text(SKILL_MD))
        sentences.insert(int(rule, 16) % (len(sentences) + 1), f"Keep practice {rule} in mind.")
        return Edit(SKILL_MD, "write", HEADER + " ".join(sentences) + "\n")

    def _work_out_chances(self, skill: Skill) -> NDArray[np.float64]:
        rules = _rules(skill)
        # The last entry is for the tasks that need nothing, whose index is -1.
        stated = np.array([*(convention in rules for convention in self._conventions), True])
        chances: NDArray[np.float64] = self._ceiling * _ATTENTION ** len(rules)
        chances *= np.where(stated[self._needs], 1, self.shape.unaided)
        for rule in sorted(rules & self._harms.keys()):
            chances[self._harms[rule]] *= _HARM
        chances[[self._memorized[rule] for rule in rules & self._memorized.keys()]] = 1
        return chances


def _rules(skill: Skill) -> set[str]:
    return {rule for file in skill.files.values() for rule in _RULE.findall(file.data.decode())}
