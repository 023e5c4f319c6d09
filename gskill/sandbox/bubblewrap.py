"""Sandboxes made of Linux namespaces: no network, and a read-only view of the system's programs."""

import itertools
import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from gskill.core.sandbox import Environment
from gskill.sandbox.base import READ_ONLY, SCRATCH, WORKDIR, BaseSandboxes, down
from gskill.sandbox.interpreter import find_interpreter
from gskill.sandbox.local import Confinement, LocalSandbox, SandboxPaths

_LAYOUT = SandboxPaths(WORKDIR, SCRATCH, "/tmp", "/home/sandbox", "/run/gskill", READ_ONLY)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# The rest of /etc may hold credentials.
_ETC = re.compile(
    r"alternatives|ld\.so\.cache|localtime|mime\.types|os-release|protocols|services"
    r"|fonts|java.*|python3.*"
)
# No limit on processes binds root, so root's sandboxes each take an id that systemd leaves unused.
_SPARE_USERS = range(60578, 61184)
_turns = itertools.count(os.getpid() * 37)


class BubblewrapSandboxes(BaseSandboxes):
    name = "bubblewrap"
    isolated = True

    def _start(self, environment: Environment) -> LocalSandbox:
        program = shutil.which("bwrap")
        if not program:
            raise down("bubblewrap is not installed. Install it, or choose another --sandbox.")
        user = None if os.geteuid() else _SPARE_USERS[next(_turns) % len(_SPARE_USERS)]
        host_view = list(_host_view(environment))
        namespaces = _namespaces(program, as_root=user is not None)
        counted = user is not None or _counts_per_namespace()
        sandbox = LocalSandbox(self.owner, self.limits)
        with sandbox.starting():
            wrapper = [
                program,
                *namespaces,
                *_own_folders(sandbox.folder, user or os.getuid()),
                *host_view,
                *("--remount-ro", "/dev", "--remount-ro", "/"),
            ]
            confinement = Confinement(_LAYOUT, wrapper, user=user, kernel_counts_processes=counted)
            sandbox.start(environment, confinement)
        return sandbox


@cache
def _namespaces(program: str, as_root: bool) -> tuple[str, ...]:
    flags = "--unshare-ipc --unshare-pid --unshare-net --unshare-uts --unshare-cgroup-try"
    flags += " --hostname sandbox --new-session --as-pid-1 --cap-drop ALL"
    if as_root:
        flags += " --cap-add CAP_SETUID --cap-add CAP_SETGID"  # the supervisor's first and last use
    elif b"--disable-userns" in subprocess.run([program, "--help"], capture_output=True).stdout:
        flags += " --unshare-user --disable-userns"
    return tuple(flags.split())


def _counts_per_namespace() -> bool:
    """Before Linux 5.14 the limit on processes would count all of the user's, browser included."""
    return [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]


def _own_folders(folder: Path, user: int) -> Iterator[str]:
    yield from ("--proc", "/proc", "--dev", "/dev")
    for part, seen in vars(_LAYOUT).items():
        bind = "--ro-bind" if seen == READ_ONLY else "--bind"
        yield from ("--dir", str(Path(seen).parent), bind, str(folder / part), seen)
    # On disk, since files in memory would escape the limit on memory.
    (folder / "shm").mkdir()
    (folder / "shm").chmod(0o1777)
    yield from ("--bind", str(folder / "shm"), "/dev/shm")
    etc = {
        "passwd": f"sandbox:x:{user}:{user}::{_LAYOUT.home}:/bin/sh\n",
        "group": f"sandbox:x:{user}:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    }
    yield from ("--dir", "/etc")
    for name, text in etc.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
        yield from ("--ro-bind", str(folder / name), f"/etc/{name}")


def _host_view(environment: Environment) -> Iterator[str]:
    wanted = [*_system_paths(), *find_interpreter(environment.python).paths, *environment.mounts]
    # An installed gskill carries the demo's clean repository and its answers, even if editable.
    own = [Path(__file__).parents[1], Path(sysconfig.get_path("purelib"), "gskill")]
    hidden = [*own, *map(Path, environment.hidden)]
    shown = [Path(path) for path in wanted]
    # A virtual environment's lib64 is a link to its lib, and so a second way in.
    hidden += [
        link / path.resolve().relative_to(link.resolve())
        for link in shown
        for path in hidden
        if link.is_symlink() and path.resolve().is_relative_to(link.resolve())
    ]
    plan = dict.fromkeys(shown, True) | dict.fromkeys(hidden, False)
    made: set[Path] = set()
    for path in sorted(plan):
        inherited = next((plan[parent] for parent in path.parents if parent in plan), False)
        if plan[path] == inherited or not path.exists():
            continue
        if plan[path]:
            # bubblewrap would make the folders above it for their owner alone.
            for parent in sorted(set(path.parents[:-1]) - made):
                made.add(parent)
                yield from ("--dir", str(parent))
            yield from ("--ro-bind", str(path), str(path))
        elif path.is_dir():
            yield from ("--tmpfs", str(path))
        else:
            yield from ("--ro-bind", os.devnull, str(path))


@cache
def _system_paths() -> list[str]:
    etc = [str(path) for path in Path("/etc").iterdir() if _ETC.fullmatch(path.name)]
    return [*_SYSTEM, *etc, "/etc/ssl/certs", "/etc/ssl/openssl.cnf"]
