"""The team's own checks, such as a linter: shell commands that a patch must not break."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from gskill.checks.evidence import scrub
from gskill.checks.memory import Memory
from gskill.core.digest import digest_json
from gskill.core.sandbox import Sandboxes, Workspace
from gskill.core.text import clip
from gskill.core.tree import Changes

_SHOWN = 1500
# What a linter would read its rules from, as in .gitignore and in lower case.
CONFIGURATION = """
    .* ruff.toml mypy.ini pylintrc* pyrightconfig.json ty.toml *.config.*js *.config.*ts
    biome.json* clippy.toml rustfmt.toml staticcheck.conf
"""

# The shell's own words. A pipe or a `!` can hide them behind an exit code of 0.
_NOT_FOUND = re.compile(r"(?m)^\S*sh: (?:line )?(?:\d+: )?\S+: (?:command )?not found$")

_on_reference: Memory[dict[str, str]] = Memory()


def failing_checks(
    workspace: Workspace,
    changes: Changes,
    commands: Sequence[str],
    timeout: float,
    sandboxes: Sandboxes,
) -> dict[str, str]:
    """What each check that fails said. The sandbox is fresh, so no test has run in it."""
    failures = {}
    with sandboxes.open(workspace) as sandbox:
        sandbox.write(changes)
        for command in commands:
            result = sandbox.exec(["sh", "-c", command], timeout=timeout)
            if result.timed_out:
                failures[command] = f"It did not finish within {timeout:g} s."
            elif result.exit_code or _NOT_FOUND.search(result.output):
                said = scrub(result.output, sandbox.workdir, sandbox.scratch).strip()
                failures[command] = clip(said, _SHOWN) or f"It exited with {result.exit_code}."
    return failures


def failing_on_reference(
    workspace: Workspace,
    fix: Changes,
    commands: Sequence[str],
    timeout: float,
    sandboxes: Sandboxes,
) -> dict[str, str]:
    """Those that do not count. Bugs in one tree share their reference, so it is checked once."""
    fixed = workspace.tree.changed(fix)
    environment = asdict(workspace.environment)
    key = digest_json([fixed.digest, environment, list(commands), timeout, sandboxes.name])
    look = partial(failing_checks, workspace, fix, commands, timeout, sandboxes)
    return _on_reference.recall_or(key, look)


def program_names(commands: Sequence[str]) -> set[str]:
    """Words that may name a Python module which a check starts."""
    pattern = r"(?m)(?:^|[;&|]|\s-I?m)\s*([\w-]+)"
    return {name.replace("-", "_") for command in commands for name in re.findall(pattern, command)}
