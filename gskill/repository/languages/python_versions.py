"""Which Python a project asks for, and where this machine has it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from gskill.core.errors import InputError
from gskill.core.tree import Tree
from gskill.repository.sources import text_of, toml_table
from gskill.sandbox.interpreter import Interpreter, find_interpreter

# The versions that most packages have wheels for come first.
_PREFERRED = ("3.12", "3.13", "3.11", "3.14", "3.10", "3.9", "3.8")


def image(tree: Tree) -> str:
    """Name the full image, since dependencies may need a compiler and agents need git."""
    allowed = _allowed(tree)
    fitting = [version for version in _PREFERRED if f"{version}.99" in allowed]
    return f"python:{[*map(_minor, _pinned(tree)), *fitting, '3'][0]}"


def choose_interpreter(tree: Tree, named: str | None) -> Interpreter:
    """Return the Python to build the environment from, or say which one is missing."""
    allowed = _allowed(tree)
    if named:
        interpreter = find_interpreter(named)
        if interpreter.version not in allowed:
            raise InputError(
                f"The project needs Python {allowed}, and {named} is {interpreter.version}. "
                "Name another in `repository.python`."
            )
        return interpreter
    pinned = _pinned(tree)
    minors = [_minor(version) for version in pinned]
    own = find_interpreter(None)
    if own.version in allowed and (not pinned or _minor(own.version) == minors[0]):
        return own
    for minor in minors or [*_PREFERRED, "3.1[5-9]"]:
        fitting = [each for each in _installed(minor, own) if each.version in allowed]
        exact = [each for each in fitting if each.version in pinned]
        if fitting:
            return (exact or fitting)[0]
    wanted = f"{minors[0]} (.python-version)" if pinned else f"{allowed}"
    raise InputError(
        f"The project needs Python {wanted}, which is not on PATH, nor among pyenv's or uv's. "
        "Install it, use --sandbox docker, or name an interpreter in `repository.python`."
    )


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _pinned(tree: Tree) -> list[str]:
    """Return the versions in .python-version, apart from any that the project itself refuses."""
    listed = re.findall(
        r"(?m)^(?:cpython[-@])?(3\.\d+(?:\.\d+)?)", text_of(tree, ".python-version")
    )
    allowed = _allowed(tree)
    return [each for each in listed if each in allowed or f"{_minor(each)}.99" in allowed]


def _allowed(tree: Tree) -> SpecifierSet:
    written = toml_table(tree, "pyproject.toml", "project").get("requires-python")
    if not written:
        poetry = toml_table(tree, "pyproject.toml", "tool", "poetry", "dependencies")
        written = str(poetry.get("python", "")).replace("^", ">=")
        written = re.sub(r"^~(3\.\d+)$", r"~=\1.0", written)
    if not written:
        written = "".join(re.findall(r'(?m)^requires-python = "(.*)"', text_of(tree, "uv.lock")))
    try:
        return SpecifierSet(str(written))
    except InvalidSpecifier:
        return SpecifierSet()


def _installed(minor: str, own: Interpreter) -> Iterator[Interpreter]:
    """Yield the interpreters of one minor version, which may be written as a glob."""
    if _minor(own.version) == minor:
        yield own
    home = Path.home()
    data = Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share")
    managers = (
        Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python"),
        Path(os.environ.get("PYENV_ROOT") or home / ".pyenv", "versions"),
        data / "mise/installs/python",
        home / ".asdf/installs/python",
    )
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).name != "shims"]
    for manager in managers:
        folders += sorted(manager.glob("*/bin"), reverse=True)
    for folder in folders:
        with suppress(InputError, OSError):
            for program in sorted(folder.glob(f"python{minor}")):
                # A sandbox is not shown the folder of a link to it.
                yield find_interpreter(str(program.resolve()))
