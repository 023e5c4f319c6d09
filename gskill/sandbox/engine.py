"""The connection to a Docker engine, and its streams."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gskill.core.errors import Fault, GskillError, InputError
from gskill.core.text import one_line
from gskill.sandbox.base import down, unreachable

if TYPE_CHECKING:
    from docker import APIClient

LABEL = "gskill.owner"
_DEFAULT_HOST = "unix:///var/run/docker.sock"


def engine_address() -> str:
    """As the `docker` program would choose it: Docker Desktop and Colima set only a context."""
    if host := os.environ.get("DOCKER_HOST"):
        return host
    if Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "contexts").is_dir():
        from docker.context import ContextAPI

        with suppress(Exception):
            return str(ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT")).Host)
    return _DEFAULT_HOST


def missing_socket() -> str | None:
    """The engine's socket, if it should be on this machine and is not."""
    scheme, _, path = engine_address().partition("://")
    return path if scheme == "unix" and not Path("/", path).exists() else None


def connect(timeout: int = 120) -> "APIClient":
    with engine_faults():
        return _client(engine_address(), timeout)


@cache
def _client(address: str, timeout: int) -> "APIClient":
    from docker import APIClient
    from docker.utils import kwargs_from_env

    settings = kwargs_from_env(environment={**os.environ, "DOCKER_HOST": address})
    client = APIClient(**settings, timeout=10)
    client.timeout = timeout
    return client


@contextmanager
def engine_faults() -> Iterator[None]:
    """Whatever goes wrong with the engine is a fault of the sandbox, never a failed command."""
    from docker.errors import APIError, DockerException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except GskillError:
        raise
    except APIError as error:
        said = str(error.explanation or error)
        raise full_disk(said) or down(
            f"Docker refused ({one_line(said, 200)}). Run `gskill doctor`, then try again."
        ) from None
    except (DockerException, HTTPError, OSError) as error:
        denied = "Permission denied" in str(error)
        raise (down if denied else unreachable)(
            f"The Docker engine at {engine_address()} "
            + ("denies access. Join its group" if denied else "does not answer. Start it")
            + ", or choose another --sandbox."
        ) from None


def full_disk(said: str) -> Fault | None:
    """The outage, if that is what the engine's words report."""
    if "no space left on device" not in said.lower():
        return None
    return unreachable(
        f"The Docker engine has no space left ({one_line(said[-200:])}). "
        "Free some: `docker system df` shows what takes it."
    )


def engine_version() -> str:
    with engine_faults():
        return f"Docker {connect().version()['Version']} at {engine_address()}"


def find_image(name: str) -> str | None:
    """The id of the image, which is a digest of its content, if the engine has it."""
    return describe_image(name).get("Id")


def describe_image(name: str) -> dict[str, Any]:
    """Empty if the engine lacks it."""
    from docker.errors import APIError

    with engine_faults():
        try:
            return dict(connect().inspect_image(name))  # type: ignore[no-untyped-call]
        except APIError as error:
            if error.is_server_error():
                raise
            return {}


def pin_image(name: str) -> str:
    """The id of the image, which is pulled if the engine lacks it."""
    from docker.errors import APIError

    if found := find_image(name):
        return found
    if name.startswith("sha256:"):
        raise InputError(f"The image {name[:19]} is gone. Run `gskill init` to build it again.")
    with engine_faults():
        try:
            events = list(connect().pull(name, stream=True, decode=True))
            cause = next((event["error"] for event in events if "error" in event), "")
        except APIError as error:
            cause = str(error.explanation)
    if found := find_image(name):
        return found
    raise full_disk(cause) or InputError(
        f"Cannot pull the image {name} ({one_line(cause, 160)}). "
        "Name one that the engine has with --image, or choose another --sandbox."
    )


class ContainerStream:
    """The two-way connection to a process in a container."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection  # holds the HTTP response, whose end would close the socket
        self._socket: socket.socket = getattr(connection, "_sock", connection)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def frames(self, patience: float) -> Iterator[bytes]:
        """Output as it comes. TimeoutError after `patience` seconds of silence."""
        self._socket.settimeout(patience)
        while len(header := self._take(8)) == 8:
            yield self._take(struct.unpack(">4xL", header)[0])

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if response := getattr(self._connection, "_response", None):
            response.close()
        self._connection.close()
        self._socket.close()

    def _take(self, size: int) -> bytes:
        data = b""
        with suppress(ConnectionResetError):
            while len(data) < size and (more := self._socket.recv(size - len(data))):
                data += more
        return data


class ContainerChannel(ContainerStream):
    """The stream as a Channel, which drops what is sent to a command that has ended."""

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            super().send(data)

    def receive(self, timeout: float) -> bytes:
        return next(self.frames(timeout), b"")
