"""The Docker engine goes down under a run, in good order or not, and comes back."""

import signal
import time
from random import Random

import pytest

from tests.support.nights import night
from tests.support.processes import until


@pytest.mark.parametrize("agent", ["one-call", "shell"])
def test_the_run_outlasts_restarts_of_the_engine(engine, agent, tmp_path):
    rng = Random(agent)

    def waited_long():
        assert process.running, process.said
        return any(event["seconds"] >= 4 for event in run.events("retry")[earlier:])

    with night(tmp_path, engine=engine, sandbox="docker", agent=agent, candidates=2) as run:
        process = run.go()
        for how in (signal.SIGTERM, signal.SIGKILL):
            run.reach(run.lines + 8, process)
            until(lambda: len(engine.containers(everything=False)) > 1, "containers in use")
            time.sleep(rng.uniform(0, 0.3))
            earlier = len(run.events("retry"))
            engine.stop(how)
            try:
                until(waited_long, "more than a sandbox's usual retries")
            finally:
                engine.start()
        run.check(process.wait())
