"""Signals at random moments, and the torn lines that a power cut leaves."""

import signal
import time
from random import Random

import pytest

from tests.support.nights import WHOLE, night

# The sandbox, the search, and how many of the 200 kills fall on it.
RUNS = [
    ("process", {"workers": 1, "candidates": 8}, 50),
    ("bubblewrap", {"workers": 3, "candidates": 8}, 70),
    ("bubblewrap", {"workers": 3, "candidates": 2, "agent": "shell"}, 50),
    ("docker", {"workers": 3, "candidates": 2}, 30),
]
STOPS = (signal.SIGINT, signal.SIGTERM)


def strike(run, rng, number, least=0):
    """Send a signal after a few more lines and a short while, and say how the process ended."""
    more = rng.randint(least, 3 if WHOLE else 16)
    goal, process = run.lines + more, run.go()
    run.reach(goal, process)
    # With no new line, it falls on the start and the replay. A test run takes longer than a call.
    time.sleep(rng.uniform(0, rng.choice([0.02, 0.1, 0.5]) if more else 0.5))
    return process.send(number).wait()


def tear(journal, rng):
    *whole, last = journal.read_bytes().splitlines(keepends=True)
    cut = last[: rng.randrange(len(last))]
    torn = rng.choice([cut, cut + bytes(len(last) - len(cut)), bytes(len(cut)) + last[len(cut) :]])
    journal.write_bytes(b"".join(whole) + torn)


@pytest.mark.parametrize(("sandbox", "search", "kills"), RUNS if WHOLE else [("bubblewrap", {}, 4)])
def test_kills_at_random_moments(place, search, kills, tmp_path):
    rng, runs = Random(f"{place['sandbox']} {search}"), 0
    while kills:
        with night(tmp_path / str(runs := runs + 1), **place, **search) as run:
            while kills and (done := strike(run, rng, signal.SIGKILL)).code == -signal.SIGKILL:
                kills -= 1
            if not WHOLE:
                tear_and_stop(run, rng, times=1)
            run.check(done if kills else run.go().wait())


def tear_and_stop(run, rng, times):
    for number in STOPS * times:
        if run.lines > 1:
            tear(run.journal, rng)
        done = strike(run, rng, number, least=2)
        if done.code:  # or else it had finished
            assert done.code == 130 and done.json["error"], done.err
            assert done.err.endswith(f"go on with `gskill resume {run.folder}`.\n")


if WHOLE:

    @pytest.mark.parametrize("sandbox", ["process", "docker"])
    def test_torn_lines_ctrl_c_and_sigterm(place, tmp_path):
        workers = 1 if place["sandbox"] == "process" else 3
        search = {"workers": workers, "candidates": 8 if workers == 1 else 2}
        with night(tmp_path, **place, **search) as run:
            tear_and_stop(run, Random(place["sandbox"]), times=5)
            run.check(run.go().wait())
