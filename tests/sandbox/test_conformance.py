"""One suite that every kind of sandbox must pass."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from gskill.core.errors import Failure, Fault, InputError
from gskill.core.sandbox import SandboxLimits, Workspace
from gskill.core.tree import File, Tree
from tests.support.sandboxes import KINDS, environment_for, sandboxes_of

LIMITS = SandboxLimits(memory_mb=150, processes=40, output_bytes=2000)
TREE = Tree(
    {
        "a.txt": File(b"one"),
        "bin/run": File(b"#!/bin/sh\necho ran", executable=True),
        "empty": File(b""),
        "link": File(b"a.txt", link=True),
        "odd/-it's é\n$(x) *": File(bytes(range(256))),
        "long/" * 40 + "name": File(b"deep"),
    }
)


@pytest.fixture(scope="module", params=KINDS)
def sandbox_kind(request):
    return request.param


@pytest.fixture(scope="module")
def sandboxes(sandbox_kind):
    with sandboxes_of(sandbox_kind, limits=LIMITS) as chosen:
        yield chosen


@pytest.fixture(scope="module")
def box(sandboxes, sandbox_kind):
    """Shared by the tests that change no file in the workspace."""
    environment = environment_for(sandbox_kind, variables={"COLOUR": "red", "SIZE": "1"})
    with sandboxes.open(Workspace(TREE, environment=environment)) as sandbox:
        yield sandbox


def sh(box, script, timeout=30, **variables):
    return box.exec(["sh", "-c", script], timeout=timeout, variables=variables)


def python(box, code, timeout=30):
    return box.exec(["python", "-c", code], timeout=timeout)


def test_output_and_status(box):
    result = sh(box, "echo out; echo err >/dev/stderr; printf '\\377'; exit 3")
    assert (result.exit_code, result.output, result.timed_out) == (3, "out\nerr\n\ufffd", False)


def test_arguments_stay_text(box):
    words = ["$(id)", "a b", "", "'\"\n*"]
    assert box.exec(["printf", "%s|", *words], timeout=30).output == "|".join(words) + "|"


def test_commands_that_cannot_start_fail_as_in_a_shell(box):
    assert box.exec(["no-such-program"], timeout=30).exit_code == 127
    assert box.exec(["./a.txt"], timeout=30).exit_code == 126
    assert box.exec(["echo", "a\0b"], timeout=30).exit_code == 126
    assert box.exec(["echo", "x" * 3_000_000], timeout=30).exit_code == 126


def test_input_is_empty_and_signals_are_as_usual(box):
    assert sh(box, "cat; yes | head -n 1").output == "y\n"
    killed = sh(box, "kill -9 $$")
    assert (killed.exit_code, killed.timed_out) == (137, False)


def test_variables_are_the_environments_and_never_the_hosts(sandboxes, box, monkeypatch):
    assert sh(box, 'echo "$COLOUR $SIZE"', SIZE="2").output == "red 2\n"
    monkeypatch.setenv("MADE_UP_KEY", "hunter2")
    with sandboxes.open(Workspace()) as fresh:
        assert "hunter2" not in sh(fresh, "env; cat /proc/$PPID/environ").output


def test_python_has_pytest_and_leaves_no_bytecode(box):
    box.write({"m.py": File(b"import pytest")}, box.scratch + "/code")
    assert sh(box, f"cd {box.scratch}/code && python -c 'import m' && ls -A").output == "m.py\n"


def test_the_workspace_arrives_whole(box):
    assert box.read() == TREE
    assert sh(box, "pwd; bin/run; cat link").output == f"{box.workdir}\nran\none"
    assert list(box.read("bin").files) == ["run"]
    assert box.read("absent") == Tree()


def test_any_changes_give_the_tree_that_they_describe(box):
    rng, folder, tree = random.Random(0), box.scratch + "/random", Tree()
    for _ in range(5):
        names = {"/".join(rng.choices("abc", k=rng.randint(1, 3))) for _ in range(8)}
        leaves = sorted(n for n in names if not any(other.startswith(n + "/") for other in names))
        choices = [File(b"..", link=True), File(b"x", True), File(rng.randbytes(70_000))]
        wanted = Tree({name: rng.choice(choices) for name in leaves})
        box.write(tree.changes_to(wanted), folder)
        tree = box.read(folder)
        assert tree == wanted


def test_links_are_never_followed(box):
    folder = box.scratch + "/links"
    box.write({"kept/file": File(b"kept")}, folder)
    sh(box, f"cd {folder}; ln -s kept a; ln -s kept b; ln -s kept/file c; mkfifo pipe; ln c d")
    assert box.read(folder + "/a") == Tree()
    box.write({"a/file": None, "b/file": File(b"new"), "c": File(b"new"), "d": None}, folder)
    assert box.read(folder).files == {
        "a": File(b"kept", link=True),
        "b/file": File(b"new"),
        "c": File(b"new"),
        "kept/file": File(b"kept"),
    }
    with pytest.raises(InputError, match="not a relative path"):
        box.write({"../out": File(b"")})


def test_written_files_can_be_changed_by_commands(box):
    box.write({"new/file": File(b"a")}, box.scratch)
    assert (
        sh(box, f"cd {box.scratch}/new; printf b >>file; ln file twin; chmod 0 file").output == ""
    )
    assert box.read(box.scratch + "/new").files == {"file": File(b"ab"), "twin": File(b"ab")}


def test_a_timeout_ends_the_command_and_its_children(box):
    result = sh(box, "echo started; sleep 600 & echo $! >$PID; wait", 1, PID=box.scratch + "/pid")
    assert (result.timed_out, result.output) == (True, "started\n")
    gone = sh(box, f"while kill -0 $(cat {box.scratch}/pid); do sleep 0.05; done")
    assert not gone.timed_out


def test_a_flood_of_output_keeps_its_start_and_end(box):
    result = sh(box, "echo first; yes | head -c 20000000; echo last")
    assert result.output.startswith("first\n") and result.output.endswith("last\n")
    assert len(result.output) < LIMITS.output_bytes + 50
    assert box.exec(["yes"], timeout=0.3).timed_out


def test_memory_is_limited_for_all_processes_together(box):
    eat = "import time; data = b'x' * {} * 2**20; time.sleep({})"
    assert python(box, eat.format(60, 0.2)).exit_code == 0
    hog = python(box, eat.format(400, 20))
    assert (hog.exit_code, hog.timed_out) == (137, False)
    several = f"""
import os
for _ in range(3):
    if not os.fork():
        {eat.format(70, 20)}
print(os.wait()[1], flush=True)
os.killpg(0, 15)"""
    assert python(box, several).output.startswith("9\n")


def test_reserving_address_space_is_free(box):
    """Go and Node.js reserve far more than they use."""
    assert python(box, "import mmap; mmap.mmap(-1, 2**32, mmap.MAP_PRIVATE, 0)").exit_code == 0


def test_the_number_of_processes_is_limited(sandboxes):
    with sandboxes.open(Workspace()) as box:
        code = """
import os, time
try:
    for _ in range(150):
        if not os.fork():
            time.sleep(20)
            os._exit(0)
    time.sleep(10)
    print("all were started")
finally:
    print("stopped", flush=True)
    os.killpg(0, 9)"""
        result = python(box, code)
        assert "all were started" not in result.output and not result.timed_out


def test_files_can_be_read_while_background_processes_fill_the_limit(sandboxes):
    code = """
import os, time
if os.fork():
    time.sleep(0.3)
else:
    for _ in range(3000):
        try:
            if not os.fork():
                time.sleep(20)
                os._exit(0)
        except OSError:
            time.sleep(0.01)"""
    with sandboxes.open(Workspace(TREE)) as box:
        python(box, code)
        assert box.read() == TREE


def test_a_service_started_by_setup_serves_later_commands(sandboxes, environment):
    serve = b"""
import socket
server = socket.create_server(("127.0.0.1", 0))
open("port", "w").write(str(server.getsockname()[1]))
while True:
    client, _ = server.accept()
    print("a log line " * 50000, flush=True)
    client.sendall(b"hello")"""
    setup = "python serve.py & until [ -s port ]; do sleep 0.02; done"
    workspace = Workspace(Tree({"serve.py": File(serve)}), {}, replace(environment, setup=setup))
    ask = (
        "import socket; print(socket.create_connection(('localhost', open('port').read())).recv(5))"
    )
    with sandboxes.open(workspace) as box:
        assert [python(box, ask).output for _ in range(2)] == ["b'hello'\n"] * 2


def test_a_failed_setup_is_bad_input(sandboxes, environment):
    workspace = Workspace(environment=replace(environment, setup="echo no database; exit 4"))
    with (
        pytest.raises(InputError, match=r"exited with 4 \(no database\)"),
        sandboxes.open(workspace),
    ):
        pass


def test_sandboxes_at_once_share_nothing(sandboxes):
    def attempt(name):
        with sandboxes.open(Workspace(changes={name: File(b"")})) as box:
            return sh(box, f'ls; cd "${{TMPDIR:-/tmp}}"; touch {name}; ls -d [abc]').output

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(attempt, "abc")) == ["a\na\n", "b\nb\n", "c\nc\n"]


def test_closing_from_another_thread_is_a_fault_and_no_result(sandbox_kind):
    with sandboxes_of(sandbox_kind) as own, own.open(Workspace()) as box:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(sh, box, "touch started; sleep 600", 600)
            while not box.read().files:
                time.sleep(0.02)
            own.close()
        for use in (running.result, box.read, lambda: box.write(TREE.files), lambda: sh(box, ":")):
            with pytest.raises(Fault) as caught:
                use()
            assert caught.value.kind == Failure.SANDBOX_DOWN
