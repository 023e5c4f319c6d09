"""The agents that have names."""

from typing import get_args

from gskill.agents.settings import AgentSettings, InstalledName
from gskill.core.rollout import Agent
from gskill.llm.settings import ModelSettings


def agent_obstacles(settings: AgentSettings) -> list[str]:
    """What stands in the way of using the agent, found without the network."""
    if settings.name == "mini-swe-agent":
        from gskill.agents.mini import missing_package

        return missing_package()
    if settings.name in get_args(InstalledName):
        from gskill.agents.installed.agent import obstacles

        return obstacles(settings)
    return []


def agent_for(settings: AgentSettings, model: ModelSettings) -> Agent:
    if settings.name == "one-call":
        from gskill.agents.one_call import OneCallAgent

        return OneCallAgent(settings.call_time)
    if settings.name == "mini-swe-agent":
        from gskill.agents.mini import MiniAgent

        return MiniAgent(settings, model)
    if settings.name in get_args(InstalledName):
        from gskill.agents.installed.agent import InstalledAgent

        return InstalledAgent(settings, model)
    from gskill.agents.shell import ShellAgent

    return ShellAgent(settings, model)
