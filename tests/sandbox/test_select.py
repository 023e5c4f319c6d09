import http.server
import os
import shutil
import subprocess
import sys
import threading
import uuid

import pytest

from gskill.core.errors import Failure, Fault, InputError
from gskill.core.sandbox import Environment, Workspace
from gskill.sandbox import pytest_only
from gskill.sandbox.engine import connect, pin_image
from gskill.sandbox.images import REPOSITORY, read_image_folder
from gskill.sandbox.pytest_only import pytest_environment
from gskill.sandbox.select import choose_sandboxes, missing_for
from tests.support.sandboxes import IMAGE


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/gone")


@pytest.fixture
def nothing(no_engine, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)


@pytest.mark.docker
def test_auto_takes_docker_when_there_is_an_image():
    assert choose_sandboxes("auto", Environment(IMAGE)).description == "docker"
    assert "docker: no image" in choose_sandboxes("auto", Environment()).description


def test_auto_says_why_it_passed_over_docker(bubblewrap_sandboxes, no_engine):
    chosen = choose_sandboxes("auto", Environment(IMAGE), needs_isolation=True)
    assert chosen.name == "bubblewrap" and "gone does not answer" in chosen.description


def test_the_plain_process_says_what_it_is_and_is_never_taken_for_isolation(nothing):
    assert "not isolation" in choose_sandboxes("auto", Environment()).description
    with pytest.raises(Fault, match=r"No sandbox works .*bubblewrap is not installed"):
        choose_sandboxes("auto", Environment(), needs_isolation=True)


def test_what_is_missing_is_told_offline(nothing):
    assert missing_for("auto") == missing_for("process") == []
    [lack] = missing_for("auto", needs_isolation=True)
    assert "Docker engine" in lack and "bwrap" in lack


def test_a_dead_engine_is_one_line(no_engine):
    with pytest.raises(
        Fault, match=r"^The Docker engine at \S+ does not answer. Start it"
    ) as caught:
        choose_sandboxes("docker", Environment(IMAGE))
    assert caught.value.kind == Failure.SANDBOX_DOWN


def test_a_bubblewrap_that_cannot_start_is_passed_over_with_its_words(
    no_engine, tmp_path, monkeypatch
):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert "bwrap: No permissions" in choose_sandboxes("auto", Environment()).description


@pytest.mark.parametrize(
    ("kind", "python", "words"),
    [
        ("podman", None, "no sandbox 'podman'"),
        ("process", "/no/python", "Cannot run the interpreter"),
    ],
)
def test_bad_choices_are_named(kind, python, words):
    with pytest.raises(InputError, match=words):
        choose_sandboxes(kind, Environment(python=python))


def test_python_is_the_named_interpreter_whatever_its_name(bubblewrap_sandboxes, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (tmp_path / "notes.txt").touch()
    named = tmp_path / "bin/other"
    named.symlink_to(os.path.realpath(sys.executable))
    for usual in tmp_path.glob("bin/python*"):
        usual.unlink()
    with bubblewrap_sandboxes.open(Workspace(environment=Environment(python=str(named)))) as box:
        code = "import os, sys; print(sys.prefix, os.path.exists(sys.prefix + '/notes.txt'))"
        assert box.exec(["python", "-c", code], timeout=30).output == f"{tmp_path} False\n"


@pytest.mark.docker
def test_an_image_that_cannot_be_pulled_is_bad_input():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as registry:
        registry.RequestHandlerClass = type(
            "Empty",
            (http.server.BaseHTTPRequestHandler,),
            {"do_GET": lambda self: self.send_error(404), "timeout": 0.2},
        )
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        with pytest.raises(InputError, match="Cannot pull the image"):
            pin_image(f"127.0.0.1:{registry.server_port}/absent")
        registry.shutdown()


@pytest.mark.docker
def test_the_demos_image_is_built_once(monkeypatch, docker_sandboxes):
    key = uuid.uuid4().hex
    monkeypatch.setattr(pytest_only, "PYTHON_IMAGE", IMAGE)
    monkeypatch.setattr(pytest_only, "_KEY", key)
    environment = pytest_environment("docker")
    assert environment == pytest_environment("auto")
    assert "os-release" in read_image_folder(environment.image, "/etc").files
    connect().remove_image(f"{REPOSITORY}:{key}", force=True)
