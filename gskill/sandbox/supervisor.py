"""The first process of a bubblewrap or process sandbox: it starts, limits and ends all others.

It is run as a script by the environment's interpreter, so it keeps to Python 3.8 and to modules
that load in no time. Its input is a socket, whose end, however gskill ended, ends the sandbox.
Each message there is one byte with descriptors:

    R  a socket that brings one request and takes its exit status, and the command's output
    D  a pipe that a background process still writes to, to be drained
"""

from __future__ import annotations

import _socket
import marshal
import os
import resource
import select
import sys
import time
import warnings  # noqa: F401 (or os.execvpe would load it again for each command)

TICK_SECONDS = 0.025
SIGINT, SIGKILL, SIGPIPE, SIGXFSZ = 2, 9, 13, 25
PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36


def read_proc(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def kill(pid: int) -> None:
    try:
        os.kill(pid, SIGKILL)
    except OSError:
        return


def lower_limit(kind: int, most: int) -> None:
    allowed = resource.getrlimit(kind)[1]
    most = most if allowed < 0 else min(most, allowed)
    resource.setrlimit(kind, (most, most))


class Process:
    def __init__(self, pid: int, stat: bytes) -> None:
        fields = stat.rpartition(b")")[2].split()
        self.pid = pid
        self.parent, self.session, self.threads = int(fields[1]), int(fields[3]), int(fields[17])
        self.resident = int(fields[21]) * resource.getpagesize()

    def own_memory(self) -> int:
        """With pages that forks share counted once in all. Exact, but slow to read."""
        after = read_proc(self.pid, "smaps_rollup").partition(b"\nPss:")[2]
        return int(after.split()[0]) * 1024 if after else self.resident


class Descendants:
    """This process's descendants. Orphans are handed to it, so none can slip away."""

    def __init__(self) -> None:
        self.strangers: set[int] = set()

    def members(self) -> list[Process]:
        if not sys.platform.startswith("linux"):
            return []
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self.strangers = self.strangers & pids | {0}
        stats = ((pid, read_proc(pid, "stat")) for pid in pids - self.strangers)
        processes = [Process(pid, stat) for pid, stat in stats if stat]
        for process in processes:
            if process.pid != os.getpid() and process.parent in self.strangers:
                self.strangers.add(process.pid)
        return descendants(processes, {os.getpid()})

    def kill(self, leader: int | None = None) -> None:
        """All of them, or what the command with this process id started."""
        if leader is None and os.getpid() == 1:
            return kill(-1)
        members = self.members()
        if leader is not None:
            session = [process for process in members if process.session == leader]
            members = session + descendants(members, {process.pid for process in session})
            kill(-leader)
        for process in members:
            if process.session != os.getsid(0):  # a command that has only just been forked
                kill(-process.session)
            kill(process.pid)
        return None


def descendants(processes: list[Process], parents: set[int]) -> list[Process]:
    found: list[Process] = []
    while parents:
        children = [process for process in processes if process.parent in parents]
        found += children
        parents = {child.pid for child in children}
    return found


class Supervisor:
    def __init__(self, memory: int, processes: int, kernel_counts: bool) -> None:
        self.memory, self.processes, self.kernel_counts = memory, processes, kernel_counts
        self.control = _socket.socket(fileno=0)
        self.family = Descendants()
        self.running: dict[int, tuple[int, float]] = {}  # process id to reply socket and deadline
        self.late: set[int] = set()
        self.leaders: list[int] = []
        self.drains: list[int] = []

    def serve(self) -> None:
        import _signal  # type: ignore[import-not-found]

        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.signal(SIGINT, _signal.SIG_DFL)
        for number in (SIGPIPE, SIGXFSZ):  # Python ignores these, and commands would inherit that
            _signal.signal(number, lambda *_: None)
        next_look = 0.0
        while True:
            for ready in select.select([0, woken, *self.drains], [], [], TICK_SECONDS)[0]:
                if ready == 0:
                    if not self.receive():
                        return
                elif not os.read(ready, 65536):
                    self.drains.remove(ready)
                    os.close(ready)
            self.reap()
            if time.monotonic() >= next_look:
                self.enforce_limits()
                next_look = time.monotonic() + TICK_SECONDS

    def receive(self) -> bool:
        kind, extras, _, _ = self.control.recvmsg(1, _socket.CMSG_SPACE(8))
        if not kind:
            return False
        descriptors = list(memoryview(extras[0][2]).cast("i"))
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if kind == b"D":
            self.drains += descriptors
        else:
            self.start(*descriptors)
        return True

    def start(self, reply: int, output: int) -> None:
        with open(reply, "rb", closefd=False) as request:
            command, variables, timeout = marshal.loads(request.read())
        pid = os.fork()
        if pid == 0:
            self.become(command, variables, output)
        os.close(output)
        self.running[pid] = (reply, time.monotonic() + timeout)
        self.leaders.append(pid)

    def become(self, command: list[bytes], variables: dict[bytes, bytes], output: int) -> None:
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(output, 1)
            os.dup2(output, 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            # Test runners keep what a test prints in a file, so a flood of it would fill the disk.
            lower_limit(resource.RLIMIT_FSIZE, self.memory)
            if self.kernel_counts:
                lower_limit(resource.RLIMIT_NPROC, self.processes)
            os.execvpe(command[0], command, variables)
        except (OSError, ValueError) as error:
            missing = isinstance(error, FileNotFoundError)
            os.write(2, command[0] + b": " + (b"not found" if missing else b"%a" % error) + b"\n")
            os._exit(127 if missing else 126)
        finally:
            os._exit(126)

    def reap(self) -> bool:
        """Answer for the commands that have ended. False once no process is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            if pid in self.running:
                reply, _ = self.running.pop(pid)
                signal = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
                code = 128 + signal if signal else os.WEXITSTATUS(status)
                try:
                    os.write(reply, bytes([code, pid in self.late]))
                except OSError:
                    kill(-pid)  # nobody waits for it any more
                self.late.discard(pid)
                os.close(reply)

    def enforce_limits(self) -> None:
        for pid, (_, deadline) in self.running.items():
            if time.monotonic() >= deadline:
                self.late.add(pid)
                self.family.kill(pid)
        members = self.family.members()
        if not self.kernel_counts and sum(member.threads for member in members) > self.processes:
            self.family.kill()
        elif sum(member.resident for member in members) > self.memory:
            sizes = sorted((member.own_memory(), member.pid) for member in members)
            while sum(size for size, _ in sizes) > self.memory:
                kill(sizes.pop()[1])

    def end(self) -> None:
        self.running.clear()  # a command that is cut short has no result
        deadline = time.monotonic() + 5
        while self.reap() and time.monotonic() < deadline:
            self.family.kill()
            time.sleep(0.001)
        if not sys.platform.startswith("linux"):
            for leader in self.leaders:
                kill(-leader)


def protect_self(user: int) -> None:
    if user:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)  # which also drops the capabilities, and bars tracing
    elif sys.platform.startswith("linux"):
        try:
            import ctypes
        except ImportError:
            return
        prctl = ctypes.CDLL(None).prctl
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def main() -> None:
    memory, processes, kernel_counts, user = map(int, sys.argv[1:5])
    protect_self(user)
    os.chdir(sys.argv[5])
    supervisor = Supervisor(memory, processes, bool(kernel_counts))
    try:
        supervisor.serve()
    finally:
        supervisor.end()
    os._exit(0)


if __name__ == "__main__":
    main()
