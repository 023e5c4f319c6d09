"""The search itself, in the simulated world: its verdicts, its overhead, its use of workers."""

import argparse
import time
from random import Random
from statistics import fmean

import gskill
from gskill.evolve.simulation.weak import WeakShape, WeakWorld


def search(world, rollouts, seed, **options):
    options = {"evaluate": world.evaluate, "propose": world.propose} | options
    splits = {"train": world.train, "val": world.val}
    caps = {"max_rollouts": rollouts, "max_proposals": rollouts // 5}
    return gskill.optimize(world.start, **splits, **caps, seed=seed, **options)


def verdicts():
    for name, shape in {
        "no edit can help": WeakShape(conventions=0),
        "default": WeakShape(),
    }.items():
        worlds = (WeakWorld(shape, seed) for seed in range(200))
        results = [search(w, 600, seed, test=w.test) for seed, w in enumerate(worlds)]
        share = fmean(result.verdict == "improved" for result in results)
        print(f"{name}: `improved` in {share:.1%} of 200 seeds at 600 rollouts")


def overhead():
    """Processor time outside the world's own functions."""
    search(WeakWorld(WeakShape(), 0), 100, 0)  # imports
    for rollouts in (1000, 3000, 10_000):
        inside, made, started = [], 0, time.process_time()

        def timed(function, inside=inside):
            def call(*arguments):
                before = time.process_time()
                result = function(*arguments)
                inside.append(time.process_time() - before)
                return result

            return call

        for seed in range(30_000 // rollouts):
            world = WeakWorld(WeakShape(), seed)
            functions = {"evaluate": timed(world.evaluate), "propose": timed(world.propose)}
            made += search(world, rollouts, seed, **functions).rollouts
        each = (time.process_time() - started - sum(inside)) / made
        print(f"budget {rollouts}: {1000 * each:.2f} ms a rollout, over {made} rollouts")


def workers(rollouts=600, seeds=40, mean_seconds=0.04):
    """Rollouts and reflections sleep for a log-normal time (sigma 1): the slowest in 100 takes ten
    times the median. One worker's time is the sum of its sleeps, so it is added up, not waited."""
    lifts, seconds = {1: [], 16: []}, {1: 0.0, 16: 0.0}
    for count in seconds:
        for seed in range(seeds):
            world, rng, slept = WeakWorld(WeakShape(), seed), Random(seed), []

            def slow(function, rng=rng, wait=slept.append if count == 1 else time.sleep):
                def call(*arguments):
                    wait(mean_seconds * rng.lognormvariate(-0.5, 1))
                    return function(*arguments)

                return call

            started = time.perf_counter()
            functions = {"evaluate": slow(world.evaluate), "propose": slow(world.propose)}
            best = search(world, rollouts, seed, workers=count, **functions).best
            seconds[count] += time.perf_counter() - started + sum(slept)
            lifts[count].append(100 * (world.truth(best) - world.truth(world.start)))
    one, many = fmean(lifts[1]), fmean(lifts[16])
    print(
        f"{rollouts} rollouts, 16 workers: {seconds[1] / seconds[16]:.1f} times the speed; "
        f"lift {many:.1f} against {one:.1f} ({many / one:.0%})"
    )


if __name__ == "__main__":
    parts = {"verdicts": verdicts, "overhead": overhead, "workers": workers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
