"""What bubblewrap and Docker keep out of reach, tried on files and servers that the test makes."""

import socket
from dataclasses import replace
from pathlib import Path

import pytest

import gskill
from gskill.core.sandbox import Environment, Workspace
from gskill.core.tree import File, Tree
from gskill.disk.trees import write_changes
from tests.support.sandboxes import ISOLATED_KINDS

each_kind = pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS)


def sh(box, script):
    return box.exec(["sh", "-c", script], timeout=30)


@each_kind
def test_the_host_is_out_of_reach(sandboxes, tmp_path):
    (tmp_path / "note").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server, sandboxes.open(Workspace()) as box:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in box.exec(["python", "-c", connect], timeout=30).output
        assert sh(box, f"test -e {tmp_path}/note").exit_code == 1
        assert sh(box, f"test -e {Path(gskill.__file__)}").exit_code == 1
        status = dict(
            line.split(":\t") for line in sh(box, "cat /proc/self/status").output.splitlines()
        )
        assert (int(status["CapEff"], 16), status["NoNewPrivs"]) == (0, "1")


@each_kind
def test_a_command_that_kills_all_it_can_does_not_end_the_sandbox(sandboxes):
    """Otherwise a careless agent would turn a failed task into an error that is never scored."""
    with sandboxes.open(Workspace()) as box:
        assert int(sh(box, "ls -d /proc/[0-9]* | wc -l").output) < 20  # sees only its own
        sh(box, "kill -9 -1")
        assert sh(box, "echo alive").output == "alive\n"


@each_kind
def test_the_read_only_folder_can_be_run_but_not_changed(sandboxes):
    skill = Tree({"a/run": File(b"#!/bin/sh\necho ran", executable=True)})
    with sandboxes.open(Workspace(), skill) as box:
        sh(box, f"cd {box.read_only}; chmod -R a+w .; echo x >>a/run; touch new; rm -r a")
        assert (box.read(box.read_only), box.read()) == (skill, Tree())
        assert sh(box, f"{box.read_only}/a/run").output == "ran\n"


def test_mounts_are_read_only_and_hidden_paths_are_empty(bubblewrap_sandboxes, tmp_path):
    names = ("lib/shown", "lib/copy/a.py", "lib/single.py", "beside")
    write_changes(tmp_path, dict.fromkeys(names, File(b"text ")))
    lib = tmp_path / "lib"
    lib.chmod(0o777)
    environment = Environment(mounts=(str(lib),), hidden=(f"{lib}/copy", f"{lib}/single.py"))
    with bubblewrap_sandboxes.open(Workspace(environment=environment)) as box:
        assert sh(box, f"cd {tmp_path}; cat {' '.join(names)} 2>/dev/null").output == "text "
        assert "Read-only" in sh(box, f"touch {lib}/new").output


@pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS[1:])
def test_the_workspace_hides_what_the_image_has_in_its_place(sandboxes, environment):
    workspace = Workspace(
        changes={"a": File(b"")}, environment=replace(environment, workdir="/var")
    )
    with sandboxes.open(workspace) as box:
        assert sh(box, "pwd; ls -A").output == "/var\na\n"
