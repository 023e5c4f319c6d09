"""The values that a shell offers after a flag, from the code that accepts them."""

from typing import get_args


def _of_config(key: str) -> list[str]:
    from gskill.config.settings import Config

    return list(get_args(Config.model_fields[key].annotation))


def sandboxes() -> list[str]:
    return _of_config("sandbox")


def optimizers() -> list[str]:
    return _of_config("optimizer")


def objectives() -> list[str]:
    return _of_config("objective")


def agents() -> list[str]:
    from gskill.agents.settings import AgentName

    return list(get_args(AgentName))


def hosts() -> list[str]:
    from gskill.skills.hosts import HOSTS

    return list(HOSTS)
