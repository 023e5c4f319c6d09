"""Two-way streams to a command in a sandbox. They need no network and no shared disk."""

import socket
from contextlib import suppress

from gskill.sandbox.engine import ContainerStream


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


class StreamChannel:
    def __init__(self, stream: ContainerStream) -> None:
        self._stream = stream

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            self._stream.send(data)

    def receive(self, timeout: float) -> bytes:
        return next(self._stream.frames(timeout), b"")

    def close(self) -> None:
        self._stream.close()
