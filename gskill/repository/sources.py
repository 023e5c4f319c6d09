"""Which files are the code under test, and which decide what gets installed."""

import re
from collections.abc import Iterable

from gskill.checks.protect import is_protected
from gskill.core.text import decode
from gskill.core.tree import Tree
from gskill.repository.settings import RepositorySettings

SUFFIXES = {
    "python": (".py",),
    "go": (".go",),
    "javascript": (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    "other": ("",),
}
_NOT_SOURCE = re.compile(r"(^|/)(node_modules|vendor|testdata)/|\.d\.[cm]?ts$|\.min\.js$")

_BUILD_INPUT = re.compile(
    r"""(?x)(^|/)(
        pyproject\.toml | setup\.(py|cfg) | MANIFEST\.in | PKG-INFO | Pipfile
      | (hatch_|pdm_)?build\.py | pnpm-[^/]*\.yaml
      | [^/]*(requirements|constraints)[^/]*\.(txt|in) | requirements/.* | [^/]*\.lock
      | go\.(mod|sum|work|work\.sum) | package(-lock)?\.json | npm-shrinkwrap\.json
      | \.npmrc | \.yarnrc[^/]* | patches/[^/]*\.patch
      | Makefile | CMakeLists\.txt | meson\.build | Cargo\.toml | pom\.xml | Gemfile
      | [^/]*\.(c|cc|cpp|h|hpp|pyx|pxd|rs|proto|gyp|gradle)
    )$"""
)


def is_below(path: str, source: str) -> bool:
    return source in (".", path) or path.startswith(f"{source}/")


def source_files(tree: Tree, settings: RepositorySettings) -> list[str]:
    suite = settings.suite
    return [
        path
        for path, file in tree.files.items()
        if path.endswith(SUFFIXES[settings.language])
        and any(is_below(path, source) for source in settings.sources)
        and not (file.link or _NOT_SOURCE.search(path) or is_protected(path, suite))
    ]


def build_inputs(tree: Tree, commands: str) -> Tree:
    """Manifests, lock files, code that is compiled, and files that `commands` name."""
    named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}
    return Tree({p: f for p, f in tree.files.items() if p in named or _BUILD_INPUT.search(p)})


def text_of(tree: Tree, path: str) -> str:
    """Empty if there is no such file."""
    return decode(tree.files[path].data, path) if path in tree.files else ""


def top_names(paths: Iterable[str]) -> list[str]:
    return sorted({path.partition("/")[0] for path in paths})
