"""A demo run in real processes, against a model server on loopback, and what must hold after it.

With PYTEST_FAULTS=all the campaign is whole, and otherwise a quick part of it runs.
"""

import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import yaml

from gskill.disk.files import bundled
from tests.support.model_server import model_server, stand_in
from tests.support.processes import Process, command_line, traces_of, until
from tests.support.sandboxes import IMAGE

WHOLE = os.environ.get("PYTEST_FAULTS") == "all"
KEY = "made-up-key-of-the-night-0123456789"

_DECISIONS = ("candidate", "rejection", "lesson", "dropped", "gate", "unseal", "finish")


class Night:
    def __init__(self, home, server, engine, search, settings):
        self.home, self.server, self.folder = home, server, home / "disk/run"
        self.journal = self.folder / "journal.jsonl"
        self.variables = {"OPENAI_API_KEY": KEY, "XDG_CACHE_HOME": str(home / "cache")}
        self.variables["DOCKER_HOST"] = engine.address if engine else f"unix://{home}/none.sock"
        self.processes = []
        self._engine, self._search = engine, search
        config = yaml.safe_load(bundled("configs/demo.yaml").read_text())
        config["model"] = {"name": "openai/gpt-4o-mini", "api_base": server.url, "retries": 1}
        config["model"]["tool_calls"] = False  # the stand-in writes its commands in fences
        config["budget"]["candidates"] = search["candidates"]
        config |= {"workers": search["workers"], "agent": search["agent"], "sandbox": "process"}
        config |= settings | {"model": config["model"] | settings.get("model", {})}
        if engine:
            config["repository"] = {**config.get("repository", {}), "image": IMAGE}
        for part in ("disk", "tmp"):
            (home / part).mkdir(parents=True)
        (home / "gskill.yaml").write_text(yaml.safe_dump(config))

    @property
    def lines(self):
        return self.journal.read_bytes().count(b"\n") if self.journal.exists() else 0

    def events(self, *kinds):
        lines = self.journal.read_bytes().split(b"\n")[:-1] if self.journal.exists() else []
        return [event for event in map(json.loads, lines) if event["event"] in kinds]

    def go(self, *more):
        """Start the run, or resume it if it has begun, as its user would."""
        start = ["demo", "--config", "gskill.yaml", "--run-dir"]
        words = [*(["resume"] if self.lines else start), self.folder, "--yes", "--json", *more]
        self.processes.append(Process(self.home, command_line, *words, **self.variables))
        return self.processes[-1]

    def reach(self, lines, process):
        until(lambda: self.lines >= lines or not process.running, f"line {lines} of the journal")

    def outcome(self, done):
        """The result, every score, and every decision on the way to it."""
        assert done.code == 0, done.err
        result = done.json
        rates = [result[arm][split] for arm in ("baseline", "best") for split in ("val", "test")]
        fields = ("best_digest", "verdict", "rollouts", "proposals", "rules", "test")
        scores = [(e["skill"], e["task"], e["repeat"], e["score"]) for e in self.events("rollout")]
        decisions = [event | {"at": 0, "n": 0} for event in self.events(*_DECISIONS)]
        return rates, {name: result[name] for name in fields}, Counter(scores), decisions

    def check(self, done):
        """What must hold after any fault."""
        assert self.outcome(done) == undisturbed(**self._search)
        with suppress(AssertionError):
            until(lambda: not self.leftovers(), "sandboxes to end", patience=20)
        assert not self.leftovers()
        files = [path for path in self.home.rglob("*") if path.is_file()]
        assert not [path for path in files if KEY.encode() in path.read_bytes()]
        assert not [p.said for p in self.processes if "Traceback" in p.said]

    def leftovers(self):
        containers = self._engine.containers() if self._engine else []
        return [*containers, *traces_of(self.home / "tmp"), *(self.home / "tmp").glob("gskill-*")]


@contextmanager
def night(home, answer=stand_in, engine=None, workers=3, agent="one-call", **settings):
    search = {"workers": workers, "agent": agent, "candidates": settings.pop("candidates", 1)}
    with model_server(answer) as server:
        run = Night(home, server, engine, search, settings)
        try:
            yield run
        finally:
            for process in run.processes:
                process.send(signal.SIGKILL)


@cache
def undisturbed(**search):
    with TemporaryDirectory() as home, night(Path(home), **search) as run:
        outcome = run.outcome(run.go().wait())
    assert outcome[1]["rules"], "a search that keeps nothing would be too easy to repeat"
    return outcome


@contextmanager
def small_disk(folder, size):
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a small disk takes root")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, spare=0):
    """Leave `spare` bytes on a small disk. Remove the file to make room again."""
    assert os.path.ismount(folder)
    disk, ballast = os.statvfs(folder), folder / "ballast"
    with ballast.open("wb", buffering=0) as file:
        file.write(bytes(max(0, disk.f_bavail * disk.f_frsize - spare)))
    return ballast
