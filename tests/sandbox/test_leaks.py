"""Nothing outlives its sandbox, or the gskill that opened it."""

import os
import pkgutil
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gskill.core.errors import Failure, Fault
from gskill.core.sandbox import SandboxLimits, Workspace
from gskill.sandbox.base import owner_label
from gskill.sandbox.disk import FOLDER_PREFIX, sweep_folders
from gskill.sandbox.engine import LABEL, connect
from gskill.sandbox.local import LocalSandbox
from gskill.sandbox.makers import MAKER, maker_label
from gskill.sandbox.select import sweep
from tests.support.sandboxes import IMAGE, sandboxes_of

HOLD_A_SANDBOX = """
import sys
from gskill.core.sandbox import Environment, Workspace
from gskill.sandbox.select import choose_sandboxes
kind, image, owner = sys.argv[1:]
with choose_sandboxes(kind, Environment(image), owner=owner).open(Workspace()) as box:
    box.exec(["sh", "-c", "setsid sh -c 'sleep 600; :' daemon-$0 &", owner], timeout=30)
    print("ready", flush=True)
    if input() == "stay":
        box.exec(["sleep", "600"], timeout=600)
"""


def leftovers(kind, owner, folder):
    found = list(folder.iterdir())
    if kind == "docker":
        return found + connect().containers(
            all=True, filters={"label": f"{LABEL}={owner_label(owner)}"}
        )
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (f"daemon-{owner}".encode() in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("ending", ["close", "kill -9"])
def test_nothing_is_left(sandbox_kind, sandboxes, ending, tmp_path):
    owner = uuid.uuid4().hex
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_SANDBOX, sandbox_kind, IMAGE, owner],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    ) as driver:
        assert driver.stdout.readline() == b"ready\n"
        assert leftovers(sandbox_kind, owner, tmp_path)
        os.write(driver.stdin.fileno(), b"go\n" if ending == "close" else b"stay\n")
        if ending == "kill -9":
            driver.kill()
    deadline = time.monotonic() + 60
    while leftovers(sandbox_kind, owner, tmp_path) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not leftovers(sandbox_kind, owner, tmp_path)


@pytest.mark.parametrize("inside", ["workspace", "."])
def test_a_sweep_takes_abandoned_folders_and_spares_live_ones(tmp_path, monkeypatch, inside):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    abandoned = tmp_path / f"{FOLDER_PREFIX}old"
    (abandoned / inside).mkdir(parents=True)
    with sandboxes_of("process") as sandboxes, sandboxes.open(Workspace()) as box:
        assert sweep_folders() == [str(abandoned)]
        assert Path(box.workdir).exists() and not abandoned.exists()


@pytest.mark.parametrize("step", ["os.open", "fcntl.flock"])
def test_a_sandbox_starts_though_a_sweep_takes_its_new_folder(tmp_path, monkeypatch, step):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    swept = []

    def after_a_sweep(*arguments):
        interruption.undo()
        swept.extend(sweep_folders())
        return pkgutil.resolve_name(step)(*arguments)

    with pytest.MonkeyPatch.context() as interruption:
        interruption.setattr(step, after_a_sweep)
        box = LocalSandbox("owner", SandboxLimits())
    assert len(swept) == 1 and list(tmp_path.iterdir()) == [box.folder]
    assert not sweep_folders()
    box.close()


@pytest.mark.docker
def test_a_sweep_takes_its_owners_containers_and_their_death_is_a_fault(docker_sandboxes):
    owner = uuid.uuid4().hex
    with (
        sandboxes_of("docker", owner=owner) as owned,
        owned.open(Workspace()) as box,
        docker_sandboxes.open(Workspace()) as other,
    ):
        assert f"container {box.id[:12]}" in sweep(owner)
        assert other.exec(["true"], timeout=30).exit_code == 0
        with pytest.raises(Fault) as caught:
            box.exec(["true"], timeout=30)
    assert caught.value.kind == Failure.SANDBOX_DOWN


@pytest.mark.docker
def test_a_run_takes_along_a_container_that_a_killed_one_never_started():
    def created(maker):
        return connect().create_container(IMAGE, ["true"], labels={LABEL: "", MAKER: maker})["Id"]

    script = "from gskill.sandbox.makers import maker_label; print(maker_label())"
    dead = created(subprocess.check_output([sys.executable, "-c", script], text=True).strip())
    starting = created(maker_label())
    with sandboxes_of("docker") as sandboxes, sandboxes.open(Workspace()):
        pass
    left = {container["Id"] for container in connect().containers(all=True)}
    connect().remove_container(starting)
    assert left & {dead, starting} == {starting}


@pytest.mark.docker
def test_a_container_that_dies_under_a_command_is_not_a_failed_command(docker_sandboxes):
    with docker_sandboxes.open(Workspace()) as box, ThreadPoolExecutor(1) as pool:
        running = pool.submit(box.exec, ["sh", "-c", "touch started; sleep 600"], timeout=600)
        while not box.read().files:
            time.sleep(0.02)
        connect().kill(box.id)
        with pytest.raises(Fault):
            running.result()
