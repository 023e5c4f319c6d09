"""Sandboxes that are Docker containers."""

import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gskill.core.errors import Fault, InputError
from gskill.core.sandbox import Environment, SandboxLimits
from gskill.sandbox.base import GRACE_SECONDS, BaseSandboxes
from gskill.sandbox.container import Container
from gskill.sandbox.engine import LABEL, connect, engine_faults, pin_image
from gskill.sandbox.makers import MAKER, is_abandoned, maker_label


class DockerSandboxes(BaseSandboxes):
    """Starting a container is most of its cost, so the next one is started ahead of time."""

    name = "docker"
    isolated = True

    def __init__(
        self, limits: SandboxLimits | None = None, owner: str = "", image: str | None = None
    ) -> None:
        super().__init__(limits, owner)
        self._default_image = image
        self._pinned: dict[str, str] = {}
        self._batch = uuid.uuid4().hex[:12]
        self._starter = ThreadPoolExecutor(1)
        self._last: Environment | None = None
        self._spare: Future[Container] | None = None  # an unused container for `_last`

    def _start(self, environment: Environment) -> Container:
        name = environment.image or self._default_image
        if not name:
            raise InputError("Docker needs an image. Run `gskill init`, or name one with --image.")
        if name not in self._pinned:
            self._pinned[name] = pin_image(name)  # a tag that moves later changes no run
        environment = replace(environment, image=self._pinned[name])
        with self._lock:
            spare, again = self._spare, environment == self._last
            if again and spare and not spare.done():
                spare = None  # left for a later call, so that threads do not queue for spares
            else:
                self._last = environment
                self._spare = self._starter.submit(self._create, environment) if again else None
        if again and spare and not spare.exception():
            return spare.result()
        _discard(spare)
        return self._create(environment)

    def _create(self, environment: Environment) -> Container:
        image = str(environment.image)
        with engine_faults():
            return Container(image, environment, self.limits, self.owner, self._batch)

    def close(self) -> None:
        super().close()
        with self._lock:
            spare, self._spare, self._last = self._spare, None, None
        _discard(spare)
        own = maker_label(self._batch)  # not by id, which an engine that went down never told
        with suppress(Fault):
            if self._pinned:
                remove_containers(lambda it: it["Labels"].get(MAKER) == own or is_abandoned(it))


def _discard(spare: Future[Container] | None) -> None:
    if spare and not spare.exception():
        spare.result().close()


def remove_containers(unwanted: Callable[[Mapping[str, Any]], bool]) -> list[str]:
    """Remove the unwanted among gskill's containers, wait until they are gone, and name them."""
    from docker.errors import APIError

    with engine_faults():
        api = connect()
        found = api.containers(all=True, filters={"label": LABEL})
        ids = [container["Id"] for container in found if unwanted(container)]
        for container in ids:
            try:
                api.remove_container(container, force=True, v=True)
            except APIError:  # it is gone, or on its way
                with suppress(APIError):
                    api.wait(container, timeout=GRACE_SECONDS, condition="removed")
    return ids
