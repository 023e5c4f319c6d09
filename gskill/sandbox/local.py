"""A sandbox on this machine: a temporary folder, and a supervisor that runs commands there."""

import marshal
import os
import selectors
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gskill.core.errors import Fault, InputError
from gskill.core.sandbox import Channel, CommandResult, Environment, SandboxLimits
from gskill.core.text import one_line
from gskill.core.tree import Changes, Tree
from gskill.disk.trees import read_tree, remove_folder, write_changes
from gskill.sandbox.base import (
    GRACE_SECONDS,
    KILLED,
    MAKE_READABLE,
    BoundedOutput,
    anchored,
    base_variables,
    down,
)
from gskill.sandbox.disk import check_room, claimed_folder, disk_fault
from gskill.sandbox.interpreter import find_interpreter

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

_SUPERVISOR = Path(__file__).with_name("supervisor.py").read_text()
# The shell outlives a killed gskill, and so can still remove the folder.
_THEN_TIDY = '"$@"; rm -rf "$0" 2>/dev/null || { chmod -R u+rwX "$0"; rm -rf "$0"; }'


@dataclass(frozen=True)
class SandboxPaths:
    """Where commands see each part of the sandbox's folder."""

    workspace: str
    scratch: str
    tmp: str
    home: str
    bin: str
    read_only: str


@dataclass(frozen=True)
class Confinement:
    """What sets bubblewrap and a plain process apart."""

    layout: SandboxPaths
    wrapper: Sequence[str] = ()  # the program that the supervisor runs under
    system_path: str = SYSTEM_PATH
    user: int | None = None  # whom root hands the sandbox to
    kernel_counts_processes: bool = False


class LocalSandbox:
    def __init__(self, owner: str, limits: SandboxLimits) -> None:
        self._limits = limits
        try:
            self.folder, self._claim = claimed_folder(owner)
        except OSError as error:
            raise disk_fault(error) from None
        self._control, self._far_end = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Around all that comes before its first use, so that a failure leaves nothing."""
        try:
            check_room(self.folder)
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise disk_fault(error) from None
            raise

    def start(self, environment: Environment, confinement: Confinement) -> None:
        python, layout = find_interpreter(environment.python), confinement.layout
        self.workdir, self.scratch = layout.workspace, layout.scratch
        self.read_only = layout.read_only
        self._layout, self._user = layout, confinement.user
        path = [
            *anchored(environment.path, self.workdir),
            layout.bin,
            python.folder,
            confinement.system_path,
        ]
        self._variables = {
            **python.variables,
            "HOME": layout.home,
            "TMPDIR": layout.tmp,
            "PATH": ":".join(path),
            **base_variables(environment, self.workdir),
        }
        for part in vars(layout):
            (self.folder / part).mkdir()
            if self._user:
                os.chown(self.folder / part, self._user, self._user)
        write_changes(self.folder / "bin", python.shims(), user=self._user)
        settings = (
            self._limits.memory_mb * 2**20,
            self._limits.processes,
            int(confinement.kernel_counts_processes),
            self._user or 0,
            self.workdir,
        )
        supervisor = [python.executable, "-I", "-S", "-c", _SUPERVISOR, *map(str, settings)]
        with self._far_end:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _THEN_TIDY, self.folder, *confinement.wrapper, *supervisor],
                stdin=self._far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env={"PATH": SYSTEM_PATH},
                start_new_session=True,  # Ctrl-C is gskill's to handle
            )

    def exec(
        self, command: Sequence[str], *, timeout: float, variables: Mapping[str, str] | None = None
    ) -> CommandResult:
        request = _request(command, {**self._variables, **(variables or {})}, timeout)
        reply, far_reply = socket.socketpair()
        pipe, far_pipe = os.pipe()
        try:
            with far_reply, os.fdopen(far_pipe, "wb"):
                if self._user:
                    os.fchown(far_pipe, self._user, self._user)  # or /dev/stdout would not open
                self._send(b"R", far_reply.fileno(), far_pipe)
            reply.sendall(request)
            reply.shutdown(socket.SHUT_WR)
            result = self._collect(reply, pipe, time.monotonic() + timeout + GRACE_SECONDS)
            check_room(self.folder)
            return result
        except OSError:
            raise self._death() from None
        finally:
            reply.close()
            os.close(pipe)

    def connect(self, command: Sequence[str]) -> Channel:
        # The output is a socket, so it can serve as the input too.
        wrapped = ["sh", "-c", 'exec "$@" 0<&1 2>/dev/null', "sh", *command]
        reply, far_reply = socket.socketpair()
        stream, far_stream = socket.socketpair()
        try:
            with reply, far_reply, far_stream:
                self._send(b"R", far_reply.fileno(), far_stream.fileno())
                reply.sendall(_request(wrapped, self._variables, float("inf")))
        except OSError:
            stream.close()
            raise self._death() from None
        return SocketChannel(stream)

    def read(self, folder: str = ".") -> Tree:
        root, inner = self._locate(folder)

        def elsewhere(path: str) -> bool:
            return not (path.startswith(inner) or (path.endswith("/") and inner.startswith(path)))

        try:
            found = read_tree(root, skip=elsewhere)
        except InputError:
            self.exec(["sh", "-c", MAKE_READABLE, *anchored([folder], self.workdir)], timeout=60)
            found = read_tree(root, skip=elsewhere)
        self._check_alive()
        return Tree({path.removeprefix(inner): file for path, file in found.files.items()})

    def write(self, changes: Changes, folder: str = ".") -> None:
        root, inner = self._locate(folder)
        try:
            with self._lock:
                write_changes(root, {inner + p: f for p, f in changes.items()}, user=self._user)
        except OSError as error:
            self._check_alive()
            raise disk_fault(error) from None

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._far_end.close()
            self._control.close()
            if self._process:
                with suppress(subprocess.TimeoutExpired):
                    self._process.communicate(timeout=GRACE_SECONDS)
            remove_folder(self.folder)
            os.close(self._claim)

    def _send(self, kind: bytes, *descriptors: int) -> None:
        with self._lock:
            socket.send_fds(self._control, [kind], descriptors)

    def _collect(self, reply: socket.socket, pipe: int, deadline: float) -> CommandResult:
        output = BoundedOutput(self._limits.output_bytes)
        with selectors.PollSelector() as selector:
            selector.register(reply, selectors.EVENT_READ)
            selector.register(pipe, selectors.EVENT_READ)
            while reply not in [key.fileobj for key, _ in selector.select(1)]:
                if time.monotonic() > deadline:
                    return output.finish(KILLED, timed_out=True)
                if pipe in selector.get_map() and not _pump(pipe, output):
                    selector.unregister(pipe)
        status = reply.recv(2)
        if not status:
            raise self._death()
        if _pump(pipe, output) and _pump(pipe, output):
            self._send(b"D", pipe)  # closing it would kill a service at its next log line
        return output.finish(status[0], timed_out=bool(status[1]))

    def _locate(self, folder: str) -> tuple[Path, str]:
        """The part's own folder, which commands cannot replace, and the path's prefix inside it."""
        self._check_alive()
        wanted = anchored([folder], self.workdir)[0] + "/"
        for part, seen in vars(self._layout).items():
            if wanted.startswith(seen + "/"):
                return self.folder / part, wanted.removeprefix(seen + "/")
        raise InputError(f"{folder} is outside the sandbox's workspace and scratch folder.")

    def _check_alive(self) -> None:
        if self._closed or not self._process or self._process.poll() is not None:
            raise self._death()

    def _death(self) -> Fault:
        cause = "it was closed"
        with self._lock, suppress(subprocess.TimeoutExpired):
            if self._process and not self._closed:
                complaint = self._process.communicate(timeout=5)[1].decode(errors="replace")
                cause = one_line(complaint[-300:]) or "it was killed"
        return down(f"The sandbox is gone ({cause}). Run `gskill doctor`, then try again.")


class SocketChannel:
    def __init__(self, stream: socket.socket) -> None:
        self._socket = stream

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        try:
            return self._socket.recv(2**20)
        except ConnectionError:
            return b""

    def close(self) -> None:
        self._socket.close()


def _request(command: Sequence[str], variables: Mapping[str, str], timeout: float) -> bytes:
    encoded = {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
    return marshal.dumps(([*map(os.fsencode, command)], encoded, float(timeout)), 2)


def _pump(pipe: int, output: BoundedOutput) -> bool:
    """Take what the pipe holds now. False once nothing can write to it."""
    os.set_blocking(pipe, False)
    try:
        data = os.read(pipe, 2**20)
    except BlockingIOError:
        return True
    output.add(data)
    return bool(data)
