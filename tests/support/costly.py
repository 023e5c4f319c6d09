"""A tiny world for the cost objective: each word in the skill multiplies a task's cost."""

from random import Random

import gskill
from tests.support import toy

FACTORS = {"shortcut": 0.7, "chore": 1.4}


def evaluator(factors=FACTORS, solves=lambda text, task: True, noise=0.05, seed=0):
    rng = Random(seed)

    def evaluate(skill, task):
        text = "".join(skill.text(path) for path in skill.files)
        cost = 0.1 * (1 + task["n"] % 5) * rng.lognormvariate(0, noise)
        for word, factor in factors.items():
            cost *= factor if word in text else 1
        return gskill.Outcome(float(bool(solves(text, task))), "done", cost=cost)

    return evaluate


def proposing(*lines):
    return lambda skill, evidence: toy.append("\n".join(x for x in lines if x not in _text(skill)))


def _text(skill):
    return skill.text("SKILL.md")


def optimize(body="", **options):
    defaults = {
        "train": toy.tasks("train", 20),
        "val": toy.tasks("val", 20),
        "test": toy.tasks("test", 20),
        "evaluate": evaluator(),
        "propose": proposing("- Take the shortcut.", "- Do the chore."),
        "objective": "cost",
    }
    return toy.optimize(toy.start(body), **defaults | options)


def gating(body):
    """An optimizer that takes one skill to the gate."""
    return lambda run, _: run.gate(toy.start(body))
