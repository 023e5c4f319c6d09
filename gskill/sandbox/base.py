"""What every kind of sandbox shares: opening and closing, variables, and bounded output."""

import posixpath
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from gskill.core.digest import digest_bytes
from gskill.core.errors import Failure, Fault, InputError
from gskill.core.sandbox import CommandResult, Environment, Sandbox, SandboxLimits, Workspace
from gskill.core.text import one_line
from gskill.core.tree import Tree

WORKDIR = "/workspace"
SCRATCH = "/scratch"
READ_ONLY = "/skills"
SETUP_SECONDS = 600
KILLED = 137
# The sandbox enforces each timeout. This long after it, gskill stops waiting for the news.
GRACE_SECONDS = 15

VARIABLES = {
    "LANG": "C.UTF-8",
    # Bytecode is trusted by size and whole seconds, so it would hide a quick one-letter edit.
    "PYTHONDONTWRITEBYTECODE": "1",
}
# A command can take away its owner's right to read a file, which must not hide the file.
MAKE_READABLE = (
    r'find "$0" \( -type d ! -perm -500 -o -type f ! -perm -400 \) -exec chmod u+rX {} \;'
)


class OpenSandbox(Sandbox, Protocol):
    def close(self) -> None:
        """End it. May be called twice, and from any thread."""


class BaseSandboxes(ABC):
    name: str
    isolated: bool

    def __init__(self, limits: SandboxLimits | None = None, owner: str = "") -> None:
        self.limits = limits or SandboxLimits()
        self.owner = owner_label(owner)
        self.description = self.name
        self._open: set[OpenSandbox] = set()
        self._lock = threading.Lock()

    @abstractmethod
    def _start(self, environment: Environment) -> OpenSandbox: ...

    @contextmanager
    def open(self, workspace: Workspace, read_only: Tree | None = None) -> Iterator[Sandbox]:
        sandbox = self._start(workspace.environment)
        try:
            with self._lock:
                self._open.add(sandbox)
            sandbox.write(workspace.tree.files)
            if read_only:
                sandbox.write(read_only.files, sandbox.read_only)
            if workspace.environment.setup:
                _set_up(sandbox, workspace.environment.setup)
            yield sandbox
        finally:
            with self._lock:
                self._open.discard(sandbox)
            sandbox.close()

    def close(self) -> None:
        with self._lock:
            sandboxes = list(self._open)
        for sandbox in sandboxes:
            sandbox.close()


def _set_up(sandbox: Sandbox, command: str) -> None:
    result = sandbox.exec(["sh", "-c", command], timeout=SETUP_SECONDS)
    if result.timed_out:
        raise InputError(
            f"The setup command ran for over {SETUP_SECONDS} s. Start services in the background."
        )
    if result.exit_code:
        raise InputError(
            f"The setup command exited with {result.exit_code} ({one_line(result.output[-300:])}). "
            "Correct `setup` in the config; it runs with no network."
        )


def owner_label(owner: str) -> str:
    """A form of any text that suits both a folder's name and a container's label."""
    return digest_bytes(owner.encode(errors="replace"))[:12]


def base_variables(environment: Environment, workdir: str) -> dict[str, str]:
    variables = {**VARIABLES, **environment.variables}
    if entries := variables.get("PYTHONPATH"):
        variables["PYTHONPATH"] = ":".join(anchored(entries.split(":"), workdir))
    return variables


def anchored(paths: Iterable[str], workdir: str) -> list[str]:
    """As absolute paths, which still hold after a test has changed its folder."""
    return [posixpath.normpath(posixpath.join(workdir, path)) for path in paths]


def down(message: str) -> Fault:
    return Fault(Failure.SANDBOX_DOWN, message)


def unreachable(message: str) -> Fault:
    """No sandbox can start for now, whatever the task, so a run waits."""
    fault = down(message)
    fault.outage = True
    return fault


class BoundedOutput:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self, limit: int) -> None:
        self._half = max(limit // 2, 1)
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > 4 * self._half:
            self._trim()

    def finish(self, exit_code: int, timed_out: bool = False) -> CommandResult:
        self._trim()
        if self._dropped:
            self._kept[self._half : self._half] = b"\n[... %d bytes cut ...]\n" % self._dropped
        return CommandResult(exit_code, self._kept.decode(errors="replace"), timed_out)

    def _trim(self) -> None:
        self._dropped += max(len(self._kept) - 2 * self._half, 0)
        del self._kept[self._half : -self._half]
