"""True saving for the same rollouts where the agent is strong: the default search beside gepa.

The figures are simulated. They measure the search, and no model.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean

import gskill
from gskill.evolve.simulation.strong import StrongShape, StrongWorld
from gskill.experiment.stats.proof import mean_interval
from gskill.report.words import table

WORLDS = {
    "empty skill": StrongShape(),
    "bloated skill": StrongShape(inherited=(3, 4, 9)),
    "twice the noise": StrongShape(noise=0.6),
    "runaway attempts": StrongShape(runaways=0.05),
    "12 + 8 tasks": StrongShape(train=12, val=8),
    "many harmful lines": StrongShape(chores=1.5, corners=0.8),
    "2 large snags": StrongShape(snags=2),
    "30 small snags": StrongShape(snags=30),
    "weak reflector": StrongShape(insight=0.05),
    "a quarter fail": StrongShape(slips=0.25),
}
VERDICTS = {
    "default": StrongShape(),
    "nothing saves": StrongShape(snags=0, corners=0),
    "only solving less saves": StrongShape(snags=0, corners=0.8),
    "solving less saves much": StrongShape(snags=0, corners=0.8, corner=(0.6, 0.88)),
}


def run(shape, budget, optimizer, sealed, seed):
    """The true share saved on a solved task, the change in pass rate, and the verdict."""
    world = StrongWorld(shape, seed)
    result = gskill.optimize(
        world.start,
        train=world.train,
        val=world.val,
        test=world.test if sealed else None,
        evaluate=world.evaluate,
        propose=world.propose,
        objective="cost",
        optimizer=optimizer,
        max_rollouts=budget,
        max_proposals=budget // 10,
        seed=seed,
    )
    (old_rate, old_cost), (rate, cost) = world.truth(world.start), world.truth(result.best)
    return 1 - (cost / rate) / (old_cost / old_rate), rate - old_rate, result.verdict


def cell(results):
    saved, moved, _ = zip(*results, strict=True)
    margin, harmed = (
        mean_interval(saved, tail=0.025)[1] - fmean(saved),
        fmean(m < -0.05 for m in moved),
    )
    return f"{100 * fmean(saved):.1f} ± {100 * margin:.1f} ({harmed:.0%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--budgets", default="150,300,600")
    parser.add_argument("--optimizers", default="gskill,gepa")
    parser.add_argument("--all-worlds", action="store_true")
    parser.add_argument("--verdicts", action="store_true", help="how often `improved`, at 400")
    options = parser.parse_args()
    seeds, budgets = range(options.seeds), list(map(int, options.budgets.split(",")))
    with ProcessPoolExecutor() as pool:
        if options.verdicts:
            for name, shape in VERDICTS.items():
                results = pool.map(partial(run, shape, 400, "gskill", True), seeds)
                print(f"{name}: {fmean(verdict == 'improved' for *_, verdict in results):.1%}")
            return
        cells = [["% saved, its 95% margin (runs that lost over 5 points)", *map(str, budgets)]]
        for world in list(WORLDS)[: None if options.all_worlds else 2]:
            for name in options.optimizers.split(","):
                races = (partial(run, WORLDS[world], budget, name, False) for budget in budgets)
                cells.append([f"{world}: {name}", *(cell(pool.map(r, seeds)) for r in races)])
    print("\n".join(table(cells)))


if __name__ == "__main__":
    main()
