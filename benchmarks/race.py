"""True lift for the same rollouts: the default search beside gepa, in simulated worlds.

The figures measure the search, and no model.
"""

import argparse

from gskill.core.progress import Progress
from gskill.evolve.compare import compare_in_simulation
from gskill.evolve.simulation.weak import WeakShape
from gskill.report.words import table

WORLDS = {
    "default": WeakShape(),
    "weak reflector": WeakShape(insight=0.1),
    "weak and harmful": WeakShape(insight=0.1, blunder=0.6),
    "strong reflector": WeakShape(insight=0.9, blunder=0.05, memorize=0.05),
    "memorizing": WeakShape(insight=0.2, blunder=0.1, memorize=0.6),
    "2 conventions": WeakShape(conventions=2),
    "20 conventions": WeakShape(conventions=20),
    "small effects": WeakShape(unaided=0.6),
    "40 training tasks": WeakShape(train=40),
    "10 held-out tasks": WeakShape(val=10),
    "prose, fractions": WeakShape(form="prose", spread=0.1),
    "files, feedback": WeakShape(form="files", hints=True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--budgets", default="150,300,600,1200")
    parser.add_argument("--optimizers", default="gskill,gepa")
    parser.add_argument("--all-worlds", action="store_true")
    options = parser.parse_args()
    budgets, names = list(map(int, options.budgets.split(","))), options.optimizers.split(",")
    cells = [["lift in points, with its 90% margin", *map(str, budgets)]]
    for world in WORLDS if options.all_worlds else ["default"]:
        columns = [
            compare_in_simulation(names, options.seeds, budget, None, Progress(), WORLDS[world])
            for budget in budgets
        ]
        for rows in zip(*columns, strict=True):
            lifts = [f"{100 * r.lift:.1f} ± {100 * (r.interval[1] - r.lift):.1f}" for r in rows]
            cells.append([f"{world}: {rows[0].optimizer}", *lifts])
    print("\n".join(table(cells)))


if __name__ == "__main__":
    main()
