"""Which folders a Python interpreter on this machine needs, and how it comes to be `python`."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.text import one_line
from gskill.core.tree import File

_QUESTION = """
import json, site, sys
assert sys.version_info >= (3, 8), "it is older than Python 3.8"
user = [site.getuserbase(), site.getusersitepackages()] if site.ENABLE_USER_SITE else []
version = "%d.%d.%d" % sys.version_info[:3]
print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, user, version]))
"""
# A prefix may be a checkout or ~/.local, so only the parts that belong to Python are shown.
_PARTS = ("bin", "lib", "lib64", "include", "ssl", "pyvenv.cfg")


@dataclass(frozen=True)
class Interpreter:
    executable: str
    paths: tuple[str, ...]
    variables: dict[str, str]
    version: str  # such as 3.12.1
    prefix: str

    @property
    def folder(self) -> str:
        return str(Path(self.executable).parent)

    def shims(self) -> dict[str, File]:
        """Scripts for the names that would otherwise be missing, or mean another Python."""
        script = f'#!/bin/sh\nexec {shlex.quote(self.executable)} "$@"\n'
        return {
            name: File(os.fsencode(script), executable=True)
            for name in ("python", "python3")
            if Path(self.folder, name).resolve() != Path(self.executable).resolve()
        }


@cache
def find_interpreter(python: str | None) -> Interpreter:
    """The named interpreter, or gskill's own."""
    python = python or sys.executable
    try:
        answer = subprocess.run(
            [python, "-E", "-c", _QUESTION], capture_output=True, text=True, timeout=60, cwd="/"
        )
        executable, prefix, base, user, version = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unusable(python, getattr(error, "strerror", "it does not answer")) from None
    except (ValueError, IndexError):
        raise _unusable(python, one_line(answer.stderr[-200:]) or "it is not Python") from None
    prefixes = {Path(prefix), Path(base), *(hop.parent.parent for hop in _hops(Path(executable)))}
    paths = {str(root / part) for root in prefixes for part in _PARTS if (root / part).exists()}
    if user and Path(user[1]).is_dir():
        variables = {"PYTHONUSERBASE": user[0]}
        return Interpreter(executable, (*sorted(paths), user[1]), variables, version, prefix)
    return Interpreter(executable, tuple(sorted(paths)), {}, version, prefix)


def _hops(path: Path) -> list[Path]:
    if not path.is_symlink():
        return [path, path.resolve()]
    return [path, *_hops(Path(os.path.normpath(path.parent / path.readlink())))]


def _unusable(python: str, cause: str) -> InputError:
    return InputError(
        f"Cannot run the interpreter {python} ({cause}). Name another with --python, or run "
        "`gskill init` to build the environment again."
    )
