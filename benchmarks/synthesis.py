"""How fast `gskill tasks synth` is, against one run of the whole suite for each mutant.

    python benchmarks/synthesis.py FOLDER --count 300

FOLDER is a repository where `gskill init` has run, and that has no tasks yet. The plain way is
timed on a random sample of the very mutants that synthesis tried, with as many workers, and its
failing tests are compared with those that synthesis found. Memory is read from /proc (Linux).
"""

import argparse
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from gskill.config.file import load_config
from gskill.core.progress import Progress
from gskill.project.making import subject_of
from gskill.runs.sandboxes import open_project
from gskill.tasks.collector import SET_ASIDE
from gskill.tasks.file import KEPT, TaskFile
from gskill.tasks.mutation.mutants import mutants_of
from gskill.tasks.trials.plain import failures_of
from gskill.tasks.verify import tests_check

# The plain way gives a mutant this many times the clean suite's time before calling it a hang.
PATIENCE = 3


def memory_mb(process):
    """Of the process and all below it, with shared pages counted once."""
    total = 0
    with suppress(OSError, IndexError):
        total += int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        for listing in Path(f"/proc/{process}/task").glob("*/children"):
            total += 1024 * sum(map(memory_mb, listing.read_text().split()))
    return total / 1024


def synthesize(folder, count, workers):
    command = [sys.executable, "-m", "gskill", "tasks", "synth", f"--count={count}"]
    started, peak = time.monotonic(), 0
    with subprocess.Popen([*command, f"--workers={workers}"], cwd=folder, stdout=sys.stderr) as run:
        while run.poll() is None:
            peak = max(peak, memory_mb(run.pid))
            time.sleep(0.25)
    if run.returncode:
        sys.exit(run.returncode)
    return time.monotonic() - started, peak


def run_plainly(subject, bugs, workers):
    started = time.monotonic()
    subject.run({}, subject.passing, subject.suite.timeout)
    suite_seconds = time.monotonic() - started

    def failing(bug):
        return failures_of(subject.run(bug, subject.passing, PATIENCE * suite_seconds))

    started = time.monotonic()
    with ThreadPoolExecutor(workers) as pool:
        failures = list(pool.map(failing, bugs))
    return failures, time.monotonic() - started, suite_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    file = TaskFile(options.folder)
    if file.path.exists():
        sys.exit(f"{file.path} exists. Use a fresh copy of the repository.")

    seconds, peak = synthesize(options.folder, options.count, options.workers)
    contents = file.read()
    [outcomes] = contents.searches.values()
    tasks = {task.id: task for _, task in contents.splits}

    with open_project(load_config(options.folder / "gskill.yaml", {}), Progress()) as project:
        subject = subject_of(project)
        files = subject.workspace.tree.files
        mutants = (m for path in subject.source_files for m in mutants_of(path, files[path]))
        bugs = {m.id: m.changes for m in mutants if m.id in outcomes and m.parses}
        sample = random.Random(0).sample(sorted(bugs), min(options.sample, len(bugs)))
        failures, plain_seconds, suite_seconds = run_plainly(
            subject, [bugs[name] for name in sample], options.workers
        )

    # The plain way is credited with every mutant that synthesis verified, combined later or not.
    verified = sum(outcomes[name] in (KEPT, SET_ASIDE) for name in bugs)
    plain_pace = plain_seconds / len(sample) * len(bugs) / verified
    found = dict(zip(sample, failures, strict=True))
    listed = {name: set(tests_check(tasks[name]).fail_to_pass) for name in sample if name in tasks}
    harmless = [name for name in sample if outcomes[name] == "breaks no test"]
    figures = {
        "tasks": len(tasks),
        "tried": len(outcomes),
        "functions": len({site for task in tasks.values() for site in task.sites}),
        "files": len({path for task in tasks.values() for path in task.fix}),
        "kinds": len({task.tags for task in tasks.values()}),
        "seconds": round(seconds, 1),
        "peak_memory_mb": round(peak),
        "seconds_per_task": round(seconds / len(tasks), 3),
        "plain_seconds_per_task": round(plain_pace, 3),
        "speedup": round(plain_pace * len(tasks) / seconds, 1),
        "clean_suite_seconds": round(suite_seconds, 1),
        "sampled_tasks": len(listed),
        "other_failing_tests": [name for name in listed if listed[name] != set(found[name] or ())],
        "sampled_as_harmless": len(harmless),
        "not_harmless": [name for name in harmless if found[name] != {}],
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
