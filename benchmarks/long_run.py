"""A long run in the simulated world: the driver's memory, and the time to resume and to report.

The rollouts are instant, but they leave what an agent's would: 20 model calls, a trace, a patch and
test output, cut at random from Python's own source. The driver is killed once it has made enough.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from random import Random

CALLS = 20
TRACE, PATCH, OUTPUT = 6000, 800, 1500  # characters


def drive(folder, rollouts, resuming):
    from gskill.core.model import Usage
    from gskill.core.progress import Progress
    from gskill.core.rollout import AgentOutcome
    from gskill.engine.attempts import Scoring
    from gskill.engine.budget import Budget
    from gskill.evolve.optimizers.registry import optimizer_named
    from gskill.evolve.own_tasks import begin_or_match, splits_of
    from gskill.evolve.proposers.function import FunctionProposer
    from gskill.evolve.report.live import narrate
    from gskill.evolve.search.driver import Search, run_search
    from gskill.evolve.simulation.weak import WeakShape, WeakWorld
    from gskill.journal.journal import open_journal

    world, rng = WeakWorld(WeakShape(conventions=40, train=600, val=150, test=150), 0), Random(0)
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(path.read_text(errors="replace") for path in library)

    def passage(size):
        start = rng.randrange(len(source) - size)
        return source[start : start + size]

    def evaluate(skill, task, repeat, meter):
        if resuming:
            os._exit(0)
        for _ in range(CALLS):
            meter.reserve(0.01)
            meter.settle(0.01, Usage(3000, 150, 0.004))
        score = world.evaluate(skill, task.value).score
        verdict = "all_passed" if score else "f2p_failed"
        patch = "".join(rng.choice("+-  ") + line for line in passage(PATCH).splitlines(True))
        return AgentOutcome(score, passage(OUTPUT), verdict, passage(TRACE), patch)

    made = 0

    def watch(event):
        nonlocal made
        if event["event"] == "rollout":
            made += 1
            if made % (rollouts // 10) == 0:
                print(made, peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)), flush=True)
            if made == rollouts:
                os.kill(os.getpid(), signal.SIGKILL)

    search = Search(
        world.start,
        splits_of(world.train, world.val, world.test),
        Scoring(evaluate),
        FunctionProposer(world.propose),
        optimizer_named("gskill"),
        Budget(rollouts + 1000, rollouts // 5),
    )
    with open_journal(folder) as journal:
        begin_or_match(journal, search, "gskill", model="a simulation")
        journal.listeners += [narrate(journal, Progress()), watch]
        run_search(search, journal)
    sys.exit("The search ended before it could be measured.")


def peak_megabytes(usage):
    return round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def measured(name, *arguments):
    """In a new process, so that starting Python and importing count."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{name} failed.")
    wall, busy = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{name}: {wall:.1f} s ({busy:.1f} s of CPU), {peak_megabytes(usage)} MB")


def main(folder, rollouts):
    driver = [__file__, "--rollouts", str(rollouts), "--run-dir", str(folder), "--as"]
    if not folder.exists():
        done = subprocess.run([sys.executable, *driver, "start"], stdout=subprocess.PIPE, text=True)
        if done.returncode != -signal.SIGKILL:
            sys.exit("The run failed.")
        marks = (line.split() for line in done.stdout.splitlines())
        print("driver's peak MB:", ", ".join(f"{size} at {made}" for made, size in marks))
    with (folder / "journal.jsonl").open() as journal:
        kinds = [json.loads(line)["event"] for line in journal]
    counts = {kind: kinds.count(kind) for kind in ("rollout", "spend", "candidate")}
    print(f"journal: {(folder / 'journal.jsonl').stat().st_size / 1e6:.0f} MB, {counts}")
    measured("resume, up to its first new rollout", *driver, "resume")
    measured("status", "-m", "gskill", "status", folder)
    measured("report", "-m", "gskill", "report", folder)
    print(f"report.html: {(folder / 'report.html').stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=10_000)
    parser.add_argument("--run-dir", type=Path, help="keep the run here, or use the one here")
    parser.add_argument("--as", dest="role", choices=["start", "resume"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.role:
        drive(options.run_dir, options.rollouts, options.role == "resume")
    with tempfile.TemporaryDirectory() as scratch:
        main(options.run_dir or Path(scratch, "run"), options.rollouts)
