"""A provider that fails now and then, and for a while; and a second gskill on the same folder."""

import signal
import threading
from random import Random

import pytest

from tests.support.model_server import Raw, error, stand_in
from tests.support.nights import KEY, WHOLE, night
from tests.support.processes import until

FAILURES = [
    error(429, f"Too many requests for {KEY}", retry_after=0),
    error(500, f"No upstream for {KEY}"),
    error(503, retry_after=0),
    Raw(None),
    Raw(200, '{"choices": [}'),
]
SEARCHES = [{"candidates": 8}, {"candidates": 2, "agent": "shell"}] if WHOLE else [{}]


@pytest.mark.parametrize("search", SEARCHES)
def test_three_calls_in_ten_fail_while_a_second_process_tries_the_folder(search, tmp_path):
    rng, refused, answered, failed = Random(0), threading.Event(), [], []

    def answer(body):
        refused.wait()
        if len(answered) >= 3 and rng.random() < 0.3:
            failed.append(body)
            return rng.choice(FAILURES)
        answered.append(body)
        return stand_in(body)

    with night(tmp_path, answer, **search) as run:
        rivals = [run.go(), run.go()]
        until(lambda: not all(rival.running for rival in rivals), "one to give way")
        loser, winner = sorted(rivals, key=lambda rival: rival.running)
        for done in (loser.wait(), run.go().wait()):
            assert done.code == 2 and "Another gskill is using" in done.complaint
        refused.set()
        run.check(winner.wait())
        assert failed and len(run.events("spend")) == len(answered)


if WHOLE:

    def test_an_outage_is_waited_out_and_can_be_interrupted(tmp_path):
        back = threading.Event()

        def answer(body):
            up = back.is_set() or len(run.server.requests) < 12
            return stand_in(body) if up else FAILURES[1]

        def paused_long():
            assert process.running, process.said
            return any(event["seconds"] >= 4 for event in run.events("retry")[earlier:])

        with night(tmp_path, answer) as run:
            process, earlier = run.go(), 0
            until(paused_long, "the back-off to grow")
            assert process.send(signal.SIGINT).wait().code == 130
            earlier = len(run.events("retry"))
            process = run.go()
            until(paused_long, "the back-off to grow")
            back.set()
            run.check(process.wait())
