"""What grading a patch costs, beside the bare test command in the same run.

    python benchmarks/grading.py PATH --sandbox bubblewrap --python INTERPRETER
    python benchmarks/grading.py PATH --sandbox docker --image IMAGE

The interpreter or image must hold the repository's test dependencies. Exits 1 on a missed target.
"""

import argparse
import statistics
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gskill.checks.baseline import measure_baseline
from gskill.checks.grade import grade_patch
from gskill.checks.runners import RUNNERS
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.sandbox import Environment, Workspace
from gskill.core.tree import File
from gskill.disk.trees import read_tree
from gskill.sandbox.select import choose_sandboxes

MAX_RATIO = 1.2
MAX_DOCKER_EXTRA_SECONDS = 0.5
# Any change to a file that is not protected makes grading run every test.
PATCH = {"benchmark-note.txt": File(b"changed\n")}


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(workspace, suite, sandboxes, rounds):
    tests = measure_baseline(workspace, suite, sandboxes, runs=2).passing
    middle = tests[len(tests) // 2]
    passing = TestsCheck(suite, (middle,), tuple(test for test in tests if test != middle))
    failing = replace(passing, fail_to_pass=(middle, f"{middle}_that_does_not_exist"))

    def grade(check, expected):
        result = grade_patch(workspace, check, PATCH, sandboxes)
        if result.verdict != expected:
            sys.exit(f"Expected {expected}, got {result.verdict}: {result.evidence}")

    print(f"{len(tests)} tests, {sandboxes.name}, median of {rounds} interleaved rounds")
    with sandboxes.open(workspace) as cold, sandboxes.open(workspace) as warm:
        bare = ["sh", "-c", suite.command]
        caching = {"PYTHONDONTWRITEBYTECODE": ""}
        warm.exec(bare, timeout=suite.timeout, variables=caching)
        actions = {
            "bare": lambda: cold.exec(bare, timeout=suite.timeout),
            "bare, bytecode cached": lambda: warm.exec(bare, timeout=suite.timeout),
            "passing patch": lambda: grade(passing, "all_passed"),
            "failing patch": lambda: grade(failing, "f2p_failed"),
        }
        samples = [{name: timed(act) for name, act in actions.items()} for _ in range(rounds)]
    return {name: [sample[name] for sample in samples] for name in actions}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path)
    parser.add_argument("--sandbox", default="bubblewrap")
    parser.add_argument("--python")
    parser.add_argument("--image")
    parser.add_argument("--runner", choices=RUNNERS, default="pytest")
    parser.add_argument("--test", default=TestSuite.command)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()

    environment = Environment(args.image, args.python, {"PYTHONPATH": "src"})
    tree = read_tree(args.path, skip=lambda path: path.endswith((".git/", "__pycache__/")))
    workspace = Workspace(tree, environment=environment)
    with closing(choose_sandboxes(args.sandbox, environment)) as sandboxes:
        seconds = measure(workspace, TestSuite(args.runner, args.test), sandboxes, args.rounds)

    medians = {name: statistics.median(values) for name, values in seconds.items()}
    for name, values in seconds.items():
        print(f"{name:22} {medians[name]:5.2f} s  ({min(values):.2f} to {max(values):.2f})")
    graded, bare = medians["passing patch"], medians["bare"]
    if sandboxes.name == "docker":
        met = graded - bare <= MAX_DOCKER_EXTRA_SECONDS
    else:
        met = graded / bare <= MAX_RATIO
    print(f"{graded / bare:.2f} times bare, {graded - bare:+.2f} s: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
