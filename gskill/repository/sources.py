"""Which files are the code under test, and which decide what gets installed."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any

from gskill.checks.protect import is_protected
from gskill.core.errors import InputError
from gskill.core.text import decode
from gskill.core.tree import Tree
from gskill.repository.settings import RepositorySettings
from gskill.syntax.languages import PROJECT_SUFFIXES

_NOT_SOURCE = re.compile(r"(^|/)(node_modules|vendor|testdata)/|\.d\.[cm]?ts$|\.min\.js$")

_BUILD_INPUT = (
    r"[^/]*\.lock|Makefile|CMakeLists\.txt|meson\.build|Cargo\.toml|pom\.xml|Gemfile"
    r"|[^/]*\.(c|cc|cpp|h|hpp|pyx|pxd|rs|proto|gyp|gradle)"
)


def is_below(path: str, source: str) -> bool:
    return source in (".", path) or path.startswith(f"{source}/")


def source_files(tree: Tree, settings: RepositorySettings) -> list[str]:
    suite = settings.suite
    return [
        path
        for path, file in tree.files.items()
        if path.endswith(PROJECT_SUFFIXES[settings.language])
        and any(is_below(path, source) for source in settings.sources)
        and not (file.link or _NOT_SOURCE.search(path) or is_protected(path, suite))
    ]


def build_inputs(tree: Tree, commands: str, manifests: Iterable[str]) -> Tree:
    """Manifests, lock files, code that is compiled, and files that `commands` name."""
    named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}
    known = re.compile(f"(^|/)({'|'.join(filter(None, [_BUILD_INPUT, *manifests]))})$")
    return Tree({p: f for p, f in tree.files.items() if p in named or known.search(p)})


def text_of(tree: Tree, path: str) -> str:
    """Empty if there is no such file."""
    return decode(tree.files[path].data, path) if path in tree.files else ""


def toml_table(tree: Tree, path: str, *keys: str) -> dict[str, Any]:
    """Empty if it is not there."""
    try:
        value: Any = tomllib.loads(text_of(tree, path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML ({error}). Correct it.") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def subtree(tree: Tree, folder: str) -> Tree:
    """Return the files below a folder, by their paths from it."""
    inside = [path for path in tree.files if path.startswith(f"{folder}/")]
    return Tree({path.removeprefix(f"{folder}/"): tree.files[path] for path in inside})


def top_names(paths: Iterable[str]) -> list[str]:
    return sorted({path.partition("/")[0] for path in paths})
