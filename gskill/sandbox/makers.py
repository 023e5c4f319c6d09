"""Which process made a container, so that one whose gskill is dead can be told from one in use."""

import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from gskill.core.digest import digest_json

MAKER = "gskill.maker"
_LONGEST_START = 60


@cache
def _machine() -> str:
    """Process ids mean the same wherever this is the same."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
    return digest_json(marks)[:12]


def maker_label(batch: str = "") -> str:
    return f"{_machine()}.{os.getpid()}.{batch}"


def is_abandoned(container: Mapping[str, Any]) -> bool:
    """A container ends with its connection, but only once it has started."""
    in_use = container["State"] in ("running", "paused")  # it is paused while it becomes an image
    if not in_use and time.time() - container["Created"] > _LONGEST_START:
        return True
    match container["Labels"].get(MAKER, "").split("."):
        case [machine, pid, _] if machine == _machine() and pid.isdecimal():
            return not _is_alive(int(pid))
    return False


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
