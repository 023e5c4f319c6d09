"""A full disk under the run's folder stops the run, and one under the sandboxes pauses it."""

import re
import threading
from contextlib import contextmanager

import pytest

from tests.support.model_server import stand_in
from tests.support.nights import WHOLE, fill, night, small_disk
from tests.support.processes import until

# Bytes left free: for a journal line but no blob, for a blob or two, and for part of a sandbox.
SPARE_FOR_THE_RUN = (0, 4096, 8192, 0, 12288) if WHOLE else (0,)
SPARE_FOR_SANDBOXES = (0, 90_000) if WHOLE else (90_000,)


@pytest.mark.parametrize("sandbox", ["process", "bubblewrap"] if WHOLE else ["process"])
def test_both_disks_fill_up(place, tmp_path):
    flowing = threading.Event()

    @contextmanager
    def running_out(disk, spare):
        """Gives a process whose disk fills while its first calls are under way."""
        flowing.clear()
        calls, process = len(run.server.requests), run.go()
        until(lambda: run.server.requests[calls:] or not process.running, "a call")
        ballast = fill(tmp_path / disk, spare)
        flowing.set()
        yield process
        ballast.unlink()

    def refused(process):
        done = process.wait()
        return done.code in (2, 3) and re.search("No space left|disk is full", done.complaint)

    def pauses():
        return sum("Free space" in event["reason"] for event in run.events("retry"))

    with (
        night(tmp_path, lambda body: flowing.wait() and stand_in(body), **place) as run,
        small_disk(tmp_path / "disk", "4m"),
        small_disk(tmp_path / "tmp", "24m"),
    ):
        ballast = fill(tmp_path / "disk", 20_000)
        assert refused(run.go())
        ballast.unlink()
        for spare in SPARE_FOR_THE_RUN:
            with running_out("disk", spare) as process:
                assert refused(process) and "gskill resume" in process.said
        for spare in SPARE_FOR_SANDBOXES:
            process.send(9).wait()
            with running_out("tmp", spare) as process:
                enough = pauses() + (5 if WHOLE else 1)  # more than a sandbox's usual retries
                until(lambda: pauses() >= enough or not process.running, "a pause")  # noqa: B023
                assert process.running, process.said
        run.check(process.wait())
