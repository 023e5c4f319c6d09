"""What gskill needs to know about a language."""

import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.sandbox import Environment
from gskill.core.tree import Tree
from gskill.repository.settings import RepositorySettings

# Folders at the top of a repository that hold code, though not the code under test.
ASIDE = frozenset(
    {"bench", "benchmark", "benchmarking", "benchmarks", "build", "coverage", "demo", "dist"}
    | {"doc", "docs"}
    | {"example", "examples", "scripts", "spec", "test", "testing", "tests", "tools", "types"}
)


@dataclass(frozen=True)
class BuildPlace:
    """Where an environment is built, and later found."""

    root: str
    in_image: bool


@dataclass(frozen=True)
class InstallScripts:
    """Shell scripts that go around the config's install command, and what tests then run in."""

    environment: Environment
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class InstallFallback:
    """Another install command, for when the detected one fails."""

    command: str
    reason: str  # follows "Trying again"
    mends_tests: bool = False  # whether it is also worth a try when tests fail


@dataclass(frozen=True)
class Language:
    manifests: tuple[str, ...]  # any of these at the top marks a repository
    detect: Callable[[Tree], dict[str, Any]]  # values for RepositorySettings
    image: Callable[[Tree], str]  # a public base image
    recipe: Callable[[Tree, RepositorySettings, BuildPlace], InstallScripts]
    runners: Mapping[str, str] = field(default_factory=dict)  # a regex that shows each in a command
    build_inputs: str = ""  # a regex for the names of files that decide what is installed
    program: str = ""  # what this machine must have, when no image is used
    tripwire: str = ""  # put at the end of a source file, it fails whatever loads the file
    # Given the commit's date, as YYYY-MM-DD or empty. The best come first.
    fallbacks: Callable[[Tree, str], list[InstallFallback]] = lambda tree, date: []

    def runner_in(self, command: str) -> str | None:
        return next((name for name, mark in self.runners.items() if re.search(mark, command)), None)


def find_program(name: str) -> Path:
    if found := shutil.which(name):
        return Path(found).resolve()
    raise InputError(f"There is no `{name}` on PATH. Install it, or use --sandbox docker.")
