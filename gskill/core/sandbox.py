"""The seam to places where untrusted commands run."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from gskill.core.tree import Changes, Tree


@dataclass(frozen=True)
class Environment:
    """What a workspace's commands need around them. It is part of a task's identity."""

    image: str | None = None  # for Docker
    python: str | None = None  # the host interpreter behind `python`, for the other sandboxes
    variables: Mapping[str, str] = field(default_factory=dict)
    setup: str | None = None  # a shell command, run once in each new sandbox
    workdir: str | None = None  # where the image expects the workspace; what it has there is hidden
    path: Sequence[str] = ()  # first on PATH; as in PYTHONPATH, relative to the workspace
    mounts: Sequence[str] = ()  # host folders that bubblewrap shows, read-only, at the same path
    hidden: Sequence[str] = ()  # paths that isolated sandboxes cover, such as an installed copy


@dataclass(frozen=True)
class Workspace:
    """A pinned snapshot of a repository, and what one task changes in it."""

    snapshot: Tree = field(default_factory=Tree)
    changes: Changes = field(default_factory=dict)
    environment: Environment = field(default_factory=Environment)

    @property
    def tree(self) -> Tree:
        return self.snapshot.changed(self.changes)


@dataclass(frozen=True)
class SandboxLimits:
    memory_mb: int = 2048
    processes: int = 512
    output_bytes: int = 1_000_000


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    output: str  # stdout and stderr together, with the middle cut out past the limit
    timed_out: bool = False


class Channel(Protocol):
    """The input and output of a running command, with no limit on time or size."""

    def send(self, data: bytes) -> None:
        """Dropped if the command has ended, which `receive` tells."""

    def receive(self, timeout: float) -> bytes:
        """What has come, or nothing at the end. After a TimeoutError it can only be closed."""

    def close(self) -> None:
        """The command sees the end of its input."""


class Sandbox(Protocol):
    """Relative paths start at `workdir`. A dead sandbox raises Fault(SANDBOX_DOWN)."""

    @property
    def workdir(self) -> str:
        """Where the workspace is, as commands see it."""

    @property
    def scratch(self) -> str:
        """A writable folder outside the workspace, as commands see it."""

    @property
    def read_only(self) -> str:
        """A folder outside the workspace that commands cannot change, if they are isolated."""

    def exec(
        self, command: Sequence[str], *, timeout: float, variables: Mapping[str, str] | None = None
    ) -> CommandResult:
        """Run in `workdir` with no input. What it leaves in the background lives until closing."""

    def connect(self, command: Sequence[str]) -> Channel:
        """Start a command in `workdir` to talk with. What it writes to stderr is dropped."""

    def read(self, folder: str = ".") -> Tree:
        """Every file below `folder`. Links are returned as links, never followed."""

    def write(self, changes: Changes, folder: str = ".") -> None: ...


class Sandboxes(Protocol):
    """One kind of sandbox. Safe to use from many threads."""

    @property
    def name(self) -> str: ...

    @property
    def isolated(self) -> bool: ...

    def open(
        self, workspace: Workspace, read_only: Tree | None = None
    ) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox that holds the workspace's tree, with its setup command done."""

    def close(self) -> None:
        """End every sandbox that is still open, whichever thread is using it."""
