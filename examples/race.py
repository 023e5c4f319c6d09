"""Race an optimizer of your own against gskill's, on the tasks of the project in this folder."""

import gskill


def one_edit_a_gate(run, rng):
    """Reflect on three attempts and ask the gate, until the budget ends it."""
    while run.proposals_left:
        attempts = run.evaluate(run.best, rng.sample(run.train, 3))
        if challenger := run.propose(run.best, attempts):
            run.gate(challenger)


project = gskill.Project(".", max_rollouts=40)
for row in project.compare({"mine": one_edit_a_gate, "gskill": "gskill"}, seeds=1):
    print(row["optimizer"], row["baseline"], row["best"], row["interval"])
