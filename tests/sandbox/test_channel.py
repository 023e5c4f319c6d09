import random
from contextlib import closing
from dataclasses import replace

import pytest

from gskill.core.errors import Fault
from gskill.core.sandbox import Workspace
from gskill.sandbox.engine import connect
from gskill.sandbox.programs import with_folder


def drain(channel):
    return b"".join(iter(lambda: channel.receive(60), b""))


def test_bytes_go_both_ways_unchanged_and_past_the_limit_on_output(sandboxes, environment):
    noise = random.Random(0).randbytes(30_000)
    with (
        sandboxes.open(Workspace(environment=environment)) as sandbox,
        closing(sandbox.connect(["sh", "-c", "echo complaint >&2; exec cat"])) as channel,
    ):
        for _ in range(40):
            channel.send(noise)
            echoed = b""
            while len(echoed) < len(noise):
                echoed += channel.receive(60)
            assert echoed == noise
        with pytest.raises(TimeoutError):
            channel.receive(0.01)


def test_the_command_has_the_folder_and_variables_of_any_other(sandboxes, environment):
    environment = replace(environment, variables={"COLOUR": "teal"}, path=("tools",))
    command = ["sh", "-c", 'echo "$PWD $COLOUR $PATH"; command -v python']
    with sandboxes.open(Workspace(environment=environment)) as sandbox:
        with closing(sandbox.connect(command)) as channel:
            said = drain(channel).decode()
            channel.send(b"too late")
        assert said == sandbox.exec(command, timeout=60).output


def test_closing_the_sandbox_ends_the_stream(sandboxes, environment):
    with sandboxes.open(Workspace(environment=environment)) as sandbox:
        with closing(sandbox.connect(["sh", "-c", "echo up; sleep 600"])) as channel:
            assert channel.receive(60) == b"up\n"
            sandboxes.close()
            assert drain(channel) == b""
        with pytest.raises(Fault):
            sandbox.connect(["true"])


def test_a_folder_of_programs_is_added_once(sandboxes, environment, tmp_path):
    folder = tmp_path / f"hello-{random.getrandbits(64)}"
    folder.mkdir()
    (folder / "hello").write_text("#!/bin/sh\necho hello\n")
    (folder / "hello").chmod(0o755)
    extended, path = with_folder(environment, folder)
    try:
        assert with_folder(environment, folder) == (extended, path)
        with sandboxes.open(Workspace(environment=extended)) as sandbox:
            assert sandbox.exec([f"{path}/hello"], timeout=60).output == "hello\n"
    finally:
        sandboxes.close()
        if extended.image:
            connect().remove_image(extended.image, force=True)
