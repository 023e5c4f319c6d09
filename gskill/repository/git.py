"""The git program."""

import os
import re
import subprocess
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.text import one_line

# In a hook these name another repository or index. Config stays, since it may set safe.directory.
_STEERING = re.compile("GIT_(?!CONFIG_)")


def git(folder: Path, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
    """Its output. A failure is an InputError in git's own words."""
    inherited = {name: value for name, value in os.environ.items() if not _STEERING.match(name)}
    try:
        result = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments],
            input=given,
            capture_output=True,
            env=inherited | {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"} | variables,
            check=False,
        )
    except FileNotFoundError:
        raise InputError("This needs the program `git`. Install it.") from None
    if result.returncode:
        said = result.stderr.decode(errors="replace").replace("error: ", "").replace("fatal: ", "")
        raise InputError(one_line("; ".join(said.strip().splitlines()[:2]), 200).rstrip("."))
    return result.stdout


def ask_git(folder: Path, *arguments: str) -> str:
    """Empty if git is missing or fails, as it does outside a repository."""
    try:
        return os.fsdecode(git(folder, *arguments))
    except (InputError, OSError):
        return ""
