"""A Docker engine that the campaign may stop. The one at DOCKER_HOST only lends an image."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from docker import APIClient

from gskill.sandbox.engine import connect
from tests.support.processes import until
from tests.support.sandboxes import IMAGE

_NO_CRI = 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'


class Engine:
    def __init__(self, folder):
        self.address = f"unix://{folder}/d.sock"
        self._folder, self._daemon = folder, None

    def start(self):
        folder = self._folder
        (folder / "daemon.json").write_text("{}")
        (folder / "pid").unlink(missing_ok=True)
        # In a network of its own, or --bridge=none would remove another engine's bridge.
        self._daemon = _spawn(
            folder,
            *("unshare", "--net", "dockerd", "--bridge=none", "--iptables=false"),
            *("--ip-forward=false", "--ip-masq=false", "--config-file", folder / "daemon.json"),
            *("--containerd", folder / "c.sock", "--pidfile", folder / "pid", "-H", self.address),
            *("--data-root", folder / "data", "--exec-root", folder / "exec"),
        )
        until(self._answers, "the engine to start")

    def stop(self, how=signal.SIGTERM):
        if self._daemon:
            self._daemon.send_signal(how)
            self._daemon.wait()

    def client(self):
        return closing(APIClient(self.address, timeout=600))

    def containers(self, everything=True):
        with self.client() as api:
            return [(it["Id"][:12], it["State"]) for it in api.containers(all=everything)]

    def _answers(self):
        assert self._daemon.poll() is None, (self._folder / "log").read_text()[-2000:]
        with suppress(Exception), self.client() as api:
            return api.ping()
        return False


def _spawn(folder, *command):
    variables = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    with (folder / "log").open("ab") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, env=variables)


@contextmanager
def own_engine():
    assert not os.geteuid(), "Starting a Docker engine takes root"
    folder = Path(tempfile.mkdtemp(prefix="gskill-engine-", dir="/tmp"))  # sockets need short paths
    (folder / "containerd.toml").write_text(_NO_CRI)
    runtime = _spawn(
        folder,
        *("containerd", "--root", folder / "store", "--state", folder / "state"),
        *("--address", folder / "c.sock", "--config", folder / "containerd.toml"),
    )
    engine = Engine(folder)
    try:
        engine.start()
        with engine.client() as api:
            assert not [e for e in api.load_image(connect().get_image(IMAGE)) if "error" in e]
        yield engine
    finally:
        engine.stop()
        runtime.terminate()
        runtime.wait()
        for line in reversed(Path("/proc/mounts").read_text().splitlines()):
            if (place := line.split()[1]).startswith(f"{folder}/"):
                subprocess.run(["umount", "--lazy", place], check=True)
        shutil.rmtree(folder)
