"""A Dask scheduler and workers, each a real process on loopback, with no dashboard."""

import asyncio
import signal
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import Process, until


def _serve(scheduler, threads):
    from distributed import Scheduler, Worker

    async def serve():
        where = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        if scheduler:
            node = Worker(scheduler, nthreads=threads, memory_limit=0, **where)
        else:
            node = Scheduler(port=0, **where)
        async with node:
            Path("address.new").write_text(node.address)
            Path("address.new").rename("address")
            await node.finished()

    asyncio.run(serve())


class LoopbackCluster:
    """Each process has a home of its own, so nothing reaches a worker by way of the disk."""

    def __init__(self, folder):
        self._folder, self.nodes = folder, []
        self.scheduler = self._start(None, 0)
        self.address = self.scheduler.address

    def add_worker(self, threads=2, **variables):
        return self._start(self.address, threads, **variables)

    def _start(self, scheduler, threads, **variables):
        home = self._folder / f"node-{len(self.nodes)}"
        self.nodes.append(node := Process(home, _serve, scheduler, threads, **variables))
        until(lambda: (home / "address").exists() or not node.running, "a node to start")
        assert node.running, node.said
        node.home, node.address = home, (home / "address").read_text()
        return node


@contextmanager
def loopback_cluster(folder):
    cluster = LoopbackCluster(folder)
    try:
        yield cluster
    finally:
        for node in cluster.nodes:
            node.send(signal.SIGKILL).wait()
