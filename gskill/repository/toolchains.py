"""Programs that the config's commands start, and that a sandbox would not find in the system."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gskill.core.sandbox import Environment
from gskill.core.tree import Tree
from gskill.repository.typed import typed_commands
from gskill.sandbox.interpreter import find_interpreter
from gskill.sandbox.local import SYSTEM_PATH

_PROGRAM = re.compile(r"(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*([A-Za-z][\w.+-]*)(?![^\s;&|)])")
# The rest of a prefix, such as etc/ or share/, may hold credentials.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "conf", "boot", "jmods", "release")
_MANAGERS = ("rustup", "mise", "asdf", "rbenv", "nodenv", "goenv", "jenv", "plenv")
# Tools that build and check code. Others that a page names, such as a cloud's client, stay out.
_TOOLS = """
    make just uv uvx node npm npx bun deno go cargo cmake ninja shellcheck shfmt typos rg jq
    golangci-lint staticcheck goimports gofumpt gotestsum poetry pdm pnpm yarn tox nox
"""


def typed_tools(tree: Tree) -> tuple[str, ...]:
    """Return the development tools that the team's own commands name."""
    typed = typed_commands(tree)
    named = [name for name in _TOOLS.split() if typed.names(name)]
    # The word is too common to go by.
    if any(path.lower().startswith("taskfile.") for path in tree.files):
        named.append("task")
    return tuple(named)


def with_toolchains(
    environment: Environment, commands: Iterable[str], provided: Iterable[str]
) -> Environment:
    """With each such program shown, read-only. `provided` names those that `install` brought."""
    python = find_interpreter(environment.python).folder
    seen = ":".join([*(p for p in environment.path if p.startswith("/")), python, SYSTEM_PATH])
    names = {name for command in commands for name in _PROGRAM.findall(command)}
    path, mounts = [], []
    for name in sorted(names - {"python", "python3", *provided}):
        if not shutil.which(name, path=seen) and (program := _real_program(name)):
            path.append(str(program.parent))
            mounts += _parts_of(program)
    if not path:
        return environment
    # A toolchain may bring a Python of its own. The environment's folder stays the last mount.
    return replace(
        environment,
        path=tuple(dict.fromkeys([*environment.path, python, *path])),
        mounts=tuple(dict.fromkeys([*mounts, *environment.mounts])),
    )


def _real_program(name: str) -> Path | None:
    """Past a version manager's shim, which needs the manager's whole folder. None for Python's
    tools, which would run in an environment that is not the repository's.
    """
    if not (found := shutil.which(name)):
        return None
    program = Path(found).absolute()
    hints = f"{program} {program.resolve().name} {'rustup' * program.with_name('rustup').exists()}"
    for manager in (manager for manager in _MANAGERS if manager in hints):
        with suppress(OSError):
            asked = subprocess.run([manager, "which", name], capture_output=True, text=True)
            program = program if asked.returncode else Path(asked.stdout.strip())
    with program.open("rb") as file:
        if re.match(rb"#![^\n]*python", file.read(300)) or "pyenv" in hints:
            return None
    return program.resolve() if program.resolve().name == name else program


def _parts_of(program: Path) -> list[str]:
    prefix = program.parent.parent
    is_shared = prefix in (Path.home(), Path.home() / ".local") or (prefix / "pyvenv.cfg").exists()
    if program.parent.name != "bin" or is_shared:
        return [str(program)]
    return [str(prefix / part) for part in _PARTS if (prefix / part).exists()]
