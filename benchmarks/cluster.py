"""Rollouts that only wait, on real Dask processes on loopback: the share of the ideal rate.

Each rollout makes simulated model calls, which sleep for a log-normal time (sigma 0.5) and are
reserved and settled against the driver's one budget. The journal is on disk. The ideal is every
thread asleep all the time. Start-up, but not the ragged end, is left out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

import psutil

from gskill.core.model import Usage
from gskill.core.progress import Progress
from gskill.core.rollout import Outcome
from gskill.core.skill import Skill
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.cluster.driver import open_cluster
from gskill.evolve.own_tasks import begin_or_match, splits_of
from gskill.evolve.proposers.function import FunctionProposer
from gskill.evolve.search.driver import Search, run_search
from gskill.journal import events
from gskill.journal.journal import open_journal

SKILL = Skill.from_files({"SKILL.md": "---\nname: idle\ndescription: Waits. Use to wait.\n---\n"})


def sleep_through(skill, task, repeat, meter):
    for seconds in task.value["calls"]:
        meter.reserve(0.01)
        time.sleep(seconds)
        meter.settle(0.01, Usage(1000, 100, 0.001))
    return Outcome(1.0, "Waited.")


def recipe():
    @contextmanager
    def opened():
        yield [Scoring(sleep_through)], "no sandbox"

    return opened()


@contextmanager
def dask(folder, workers, threads):
    """Gives the scheduler's address, its process and the workers' processes."""
    file = folder / "scheduler.json"
    where = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack, (folder / "log").open("w") as log:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *where, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=log, cwd=folder))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        scheduler = start("scheduler", "--port", "0")
        others = [start("worker", "--no-nanny", "--nthreads", str(threads)) for _ in range(workers)]
        while (folder / "log").read_text().count("Registered to:") < workers:
            if any(node.status() == psutil.STATUS_ZOMBIE for node in (scheduler, *others)):
                sys.exit((folder / "log").read_text())
            time.sleep(0.2)
        yield json.loads(file.read_text())["address"], scheduler, others


def measure(cluster, folder, groups, rollouts, calls, seconds):
    rng = Random(0)
    waits = [
        [seconds * rng.lognormvariate(-0.125, 0.5) for _ in range(calls)] for _ in range(rollouts)
    ]
    tasks = [{"n": n, "calls": each} for n, each in enumerate(waits)]
    search = Search(
        SKILL,
        splits_of(tasks, ["unused"], ()),
        cluster.place(Scoring(sleep_through)),
        FunctionProposer(lambda *_: ""),
        lambda run, rng: run.evaluate(run.best, run.train),
        Budget(rollouts),
        workers=cluster.threads,
    )

    def busy():
        return {name: sum(sum(p.cpu_times()[:2]) for p in group) for name, group in groups.items()}

    with open_journal(folder) as journal:
        begin_or_match(journal, search, "every task once")
        before, started = busy(), time.perf_counter()
        run_search(search, journal)
        took, after = time.perf_counter() - started, busy()
        assert [event["score"] for event in journal.of_kind(events.RolloutEvent)] == [1] * rollouts
    ideal = sum(map(sum, waits)) / cluster.threads
    each = ", ".join(f"{n} {1000 * (after[n] - before[n]) / rollouts:.1f}" for n in groups)
    print(
        f"{rollouts} rollouts of {calls} x {seconds:g} s: {rollouts / took:.1f} a second"
        + (f", {ideal / took:.1%} of the ideal" if seconds else "")
        + f". Processor ms a rollout: {each}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--threads", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=20, help="rollouts for each thread")
    options = parser.parse_args()
    rollouts = options.rounds * options.workers * options.threads
    with (
        tempfile.TemporaryDirectory() as name,
        dask(Path(name), options.workers, options.threads) as (address, scheduler, workers),
        open_cluster(address, recipe, Progress()) as cluster,
    ):
        groups = {"driver": [psutil.Process()], "scheduler": [scheduler], "workers": workers}
        print(f"{options.workers} workers of {options.threads} threads")
        # The runs with no wait find the ceiling, and what a rollout and a call each cost.
        for n, (calls, seconds) in enumerate([(1, 2.0), (1, 0), (5, 0)]):
            count = rollouts if seconds else rollouts // 4
            measure(cluster, Path(name, f"run-{n}"), groups, count, calls, seconds)


if __name__ == "__main__":
    main()
