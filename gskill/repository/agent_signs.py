"""Which coding agent a repository is set up for, by the files that only that agent reads."""

from dataclasses import dataclass
from pathlib import Path

# With as many signs for two agents, the earlier one is taken.
_SIGNS = {
    "claude-code": ("CLAUDE.md", "CLAUDE.local.md", ".claude/", ".claude-plugin/"),
    "codex": (".codex/", "AGENTS.override.md"),
    "opencode": ("opencode.json", "opencode.jsonc", ".opencode/"),
}


@dataclass(frozen=True)
class AgentChoice:
    name: str
    reason: str  # follows "since"


def agent_of(root: Path) -> AgentChoice:
    """Name the agent with the most signs, or gskill's own where there is none."""
    found = {
        agent: [sign for sign in signs if (root / sign).exists()] for agent, signs in _SIGNS.items()
    }
    best = max(found, key=lambda agent: len(found[agent]))
    if not found[best]:
        if (root / "AGENTS.md").exists():
            return AgentChoice("shell", "many agents read AGENTS.md, and no file points to one")
        return AgentChoice("shell", "no file points to Claude Code, Codex or OpenCode")
    reason = f"the repository has {' and '.join(found[best])}"
    if others := [agent for agent in found if found[agent] and agent != best]:
        reason += f" (it is also set up for {' and '.join(others)})"
    return AgentChoice(best, reason)
