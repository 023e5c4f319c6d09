"""Where each coding agent looks for skills."""

import os
from dataclasses import dataclass
from pathlib import Path

from gskill.core.errors import InputError


@dataclass(frozen=True)
class Host:
    """A coding agent that loads skills."""

    project: str  # the folder that holds skills/, below a project
    user: str  # the same, below the home folder
    moved_by: str = ""  # a variable that replaces the first part of `user`


HOSTS = {
    "claude": Host(".claude", ".claude", "CLAUDE_CONFIG_DIR"),
    "codex": Host(".agents", ".agents"),
    "gemini": Host(".gemini", ".gemini"),
    "cursor": Host(".cursor", ".cursor"),
    "copilot": Host(".github", ".copilot", "COPILOT_HOME"),
    "opencode": Host(".opencode", ".config/opencode", "XDG_CONFIG_HOME"),
}
PROJECT_SKILL_FOLDERS = tuple(f"{host.project}/skills/" for host in HOSTS.values())


def skills_folder(root: Path, host: str, user: bool) -> Path:
    """The folder of `host`'s skills. `root` is a project, or with `user` a home folder."""
    if host not in HOSTS:
        raise InputError(f"There is no host {host!r}. Choose one of: {', '.join(HOSTS)}.")
    layout = HOSTS[host]
    if not user:
        return root / layout.project / "skills"
    if root == Path.home() and (moved := os.environ.get(layout.moved_by)):
        return Path(moved, layout.user.partition("/")[2], "skills").expanduser()
    return root / layout.user / "skills"
