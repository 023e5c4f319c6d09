"""Search with an optimizer of your own: a plain function of a Run and a seeded generator.

The Run keeps the budget, the journal, the validator and the gate, and scores the sealed test split.
"""

from own_evaluator import START, problem

import gskill


def three_edits_a_gate(run, rng):
    """Pile up three edits, then ask the gate. Running out of budget ends it too."""
    for _ in range(5):
        challenger = run.best
        for task in rng.sample(run.train, 3):
            rollouts = run.evaluate(challenger, [task])
            if rollouts[0].score == 0:
                challenger = run.propose(challenger, rollouts) or challenger
        run.gate(challenger)


if __name__ == "__main__":
    skill = gskill.Skill.from_files({"SKILL.md": START})
    result = gskill.optimize(skill, **problem, optimizer=three_edits_a_gate)
    print(result.best.text("SKILL.md"))
    print(f"{result.verdict}, after {result.rollouts} rollouts")
