"""Where an install step runs: in a container that becomes an image, or in gskill's cache."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gskill.core.sandbox import CommandResult, Sandbox, SandboxLimits, Workspace
from gskill.core.tree import Changes, File, Tree
from gskill.disk.trees import read_tree, write_changes
from gskill.sandbox.images import ImageBuilder
from gskill.sandbox.installing import INSTALL_SECONDS, install_variables, read_ca_bundle
from gskill.sandbox.process import ProcessSandboxes

_ROOMY = SandboxLimits(memory_mb=2**20, processes=2**15)
_HOST_SETTINGS = ("HOME", "PIP_FIND_LINKS", "PIP_NO_INDEX", "PIP_CONFIG_FILE", "SSH_AUTH_SOCK")


class HostBuilder:
    """Installs as the user would by hand, with their home folder but not their variables."""

    def __init__(self, sandbox: Sandbox, ca_bundle: bytes) -> None:
        self._sandbox = sandbox
        sandbox.write({"ca.pem": File(ca_bundle)}, sandbox.scratch)
        bundle = f"{sandbox.scratch}/ca.pem" if ca_bundle else None
        own = {name: value for name, value in os.environ.items() if name in _HOST_SETTINGS}
        self._lent = own | install_variables(bundle)

    def install(self, script: str, variables: Mapping[str, str] | None = None) -> CommandResult:
        """Run a shell script with the network, stopping at its first error."""
        merged = {**self._lent, **(variables or {})}
        return self._sandbox.exec(["sh", "-ec", script], timeout=INSTALL_SECONDS, variables=merged)

    def read(self, folder: str) -> Tree:
        return read_tree(Path(folder))

    def write(self, changes: Changes, folder: str) -> None:
        write_changes(Path(folder), changes)


Builder = HostBuilder | ImageBuilder


@contextmanager
def building_here(ca_bundle: Path | None) -> Iterator[HostBuilder]:
    with ProcessSandboxes(_ROOMY).open(Workspace()) as sandbox:
        yield HostBuilder(sandbox, read_ca_bundle(ca_bundle))
