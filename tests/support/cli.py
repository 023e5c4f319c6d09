"""Run the command line: in this process where that will do, since imports take seconds."""

import contextlib
import io
import json
import os
import signal
import sys
import sysconfig
from dataclasses import dataclass
from unittest import mock

from gskill.cli.main import main

COMMAND = [sys.executable, "-m", "gskill"]


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def complaint(self):
        """The one line of an error."""
        (line,) = [line for line in self.err.splitlines() if line.startswith("gskill: ")]
        assert self.err.endswith(line + "\n") and "Traceback" not in self.err
        return line


def gskill(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    handler = signal.getsignal(signal.SIGTERM)
    with (
        mock.patch.object(sys, "argv", ["gskill", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", io.StringIO()),
        mock.patch.dict("os.environ"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ending:
            code = ending.code or 0
    signal.signal(signal.SIGTERM, handler)
    return Done(code, out.getvalue(), err.getvalue())


def on_path(**more):
    """The environment of a shell in which `gskill` is this one."""
    folder = sysconfig.get_path("scripts")
    return os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", **more}
