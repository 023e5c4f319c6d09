"""Real processes that can be killed, forked from one that has done the slow imports."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from gskill.cli.main import main
from tests.support.cli import Done

PATIENCE = 600  # seconds; only a hang takes that long

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.warm"])


def until(condition, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)
    return value


class Process:
    """Runs in `home`, with `home/tmp` for temporary files and its output in `home/logs`."""

    def __init__(self, home, function, *arguments, **variables):
        for part in ("tmp", "logs"):
            (home / part).mkdir(parents=True, exist_ok=True)
        self._logs = Path(tempfile.mkdtemp(dir=home / "logs"))
        for name in ("out", "err"):
            (self._logs / name).touch()
        variables = {**os.environ, "TMPDIR": str(home / "tmp"), **variables}
        given = (home, self._logs, variables, function, arguments)
        self._process = _FORKS.Process(target=_become, args=given, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    @property
    def running(self):
        return self._process.exitcode is None

    @property
    def said(self):
        return (self._logs / "err").read_text()

    def send(self, number):
        """Ctrl-C goes to the whole group, as from a terminal."""
        with suppress(ProcessLookupError):
            if self.running:
                (os.killpg if number == signal.SIGINT else os.kill)(self.pid, number)
        return self

    def wait(self):
        self._process.join(PATIENCE)
        assert not self.running, f"it hangs, having said: {self.said}"
        return Done(self._process.exitcode, (self._logs / "out").read_text(), self.said)


def command_line(*arguments):
    sys.argv = ["gskill", *map(str, arguments)]
    main()


def _become(home, logs, variables, function, arguments):
    os.setsid()
    os.chdir(home)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(logs / name, os.O_WRONLY | os.O_APPEND), descriptor)
    function(*arguments)


def traces_of(folder):
    """The live processes that were started in, or for, a sandbox below `folder`."""
    mark, found = os.fsencode(f"{folder}/gskill-sandbox-"), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            seen = [(process / name).read_bytes() for name in ("cmdline", "environ", "mountinfo")]
            if any(mark in text for text in seen):
                found.append(process.name)
    return found
