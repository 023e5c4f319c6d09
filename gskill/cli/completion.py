"""List the values that a shell offers after a flag, from the code that accepts them."""

from collections.abc import Callable
from typing import get_args


def choices_for(flag: str) -> Callable[[], list[str]] | None:
    def choices() -> list[str]:
        from gskill.agents.settings import AgentName
        from gskill.config.settings import Config
        from gskill.skills.hosts import HOSTS

        if flag == "host":
            return list(HOSTS)
        names = AgentName if flag == "agent" else Config.model_fields[flag].annotation
        return list(get_args(names))

    return choices if flag in ("agent", "host", "objective", "optimizer", "sandbox") else None
