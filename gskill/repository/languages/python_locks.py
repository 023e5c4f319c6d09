"""Installing a Python project at the versions in its lock file, with the tool that wrote it."""

import re
import shlex
from collections.abc import Collection
from fnmatch import fnmatch
from typing import Any

from packaging.utils import canonicalize_name

from gskill.core.tree import Tree
from gskill.repository.sources import text_of, toml_table
from gskill.repository.typed import typed_commands

# Best first: a development set often pulls in much that tests do not need.
TEST_SETS = ("test", "tests", "testing", "dev", "develop", "development")

_PYLOCKS = ("pylock.test.toml", "pylock.tests.toml", "pylock.dev.toml", "pylock.toml")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", *_PYLOCKS)
_PIN = re.compile(r"(?m)^([\w.-]+)(?:\[.*\])? *== *([\w.!+]+)")
_GROUP_OPTION = r"(?:--group|--only-group|--with|--only|-d?G)[ =]([\w,.-]+)"
_EXTRA_OPTION = r"(?:--extras?[ =]|-E |\.\[)([\w,.-]+)"


def lock_file(tree: Tree) -> str | None:
    return next((name for name in _LOCKS if name in tree.files), None)


def for_tests(names: Collection[str]) -> str | None:
    """Pick the group or extra that holds the tests' dependencies."""
    return next((name for name in TEST_SETS if name in names), None)


def uv_requirement(tree: Tree) -> str:
    """Return `uv`, with the versions that the project allows."""
    settings = toml_table(tree, "uv.toml") or _table(tree, "tool", "uv")
    version = str(settings.get("required-version", ""))
    return f"uv=={version}" if version[:1].isdigit() else f"uv{version}"


def get_uv(tree: Tree) -> str:
    """uv has no dependencies, and keeps Poetry's and PDM's apart from the project's."""
    return f"python -m pip install {shlex.quote(uv_requirement(tree))}"


def manifests(tree: Tree) -> list[str]:
    """Return the project's pyproject.toml, and then those of its uv workspace's members."""
    workspace = _table(tree, "tool", "uv", "workspace")

    def is_among(folder: str, key: str) -> bool:
        patterns = [str(pattern).strip("./") for pattern in workspace.get(key, ())]
        alike = [each for each in patterns if "**" in each or each.count("/") == folder.count("/")]
        return any(fnmatch(folder, pattern) for pattern in alike)

    found = ["pyproject.toml"]
    for path in sorted(tree.files):
        folder, _, name = path.rpartition("/")
        is_manifest = folder and name == "pyproject.toml"
        if is_manifest and is_among(folder, "members") and not is_among(folder, "exclude"):
            found.append(path)
    return found


def typed_groups(tree: Tree, declared: Collection[str]) -> list[str]:
    """Return those of the groups that the team's commands ask for."""
    return _asked_for(tree, declared, _GROUP_OPTION, "--all-groups")


def typed_extras(tree: Tree, declared: Collection[str]) -> list[str]:
    """Return those of the extras that the team's commands ask for."""
    return _asked_for(tree, declared, _EXTRA_OPTION, "--all-extras")


def _asked_for(tree: Tree, declared: Collection[str], option: str, every: str) -> list[str]:
    typed = typed_commands(tree)
    named = ",".join(typed.find(option)).split(",")
    return sorted({name for name in declared if name in named or typed.names(every)})


def sync_command(tree: Tree, extras: Collection[str], *, lean: bool = False) -> str | None:
    """Return the command that installs what the team has, or if `lean` only what tests need."""
    lock = lock_file(tree)
    if lock == "uv.lock" or (not lock and _is_run_with_uv(tree)):
        command = _with_uv(tree, extras, lean)
    elif lock == "poetry.lock":
        command = _with_poetry(tree, extras, lean)
    elif lock == "pdm.lock":
        command = _with_pdm(tree, lean)
    elif lock:
        command = f"uv pip install -r {lock}"
    else:
        return None
    return f"{get_uv(tree)} && {command}"


def _table(tree: Tree, *keys: str) -> dict[str, Any]:
    return toml_table(tree, "pyproject.toml", *keys)


def _is_run_with_uv(tree: Tree) -> bool:
    """Many libraries are, and commit no lock file."""
    if len(manifests(tree)) > 1:
        return True
    return bool(_table(tree, "project") and typed_commands(tree).find(r"\buv (run|sync)\b"))


def _options(option: str, values: Collection[str | None]) -> list[str]:
    return [word for value in dict.fromkeys(values) if value for word in (option, value)]


def _with_uv(tree: Tree, extras: Collection[str], lean: bool) -> str:
    paths = manifests(tree)
    groups = [name for path in paths for name in toml_table(tree, path, "dependency-groups")]
    if "dev-dependencies" in _table(tree, "tool", "uv"):
        groups.append("dev")
    extras = [*extras]
    for path in paths[1:]:
        extras += toml_table(tree, path, "project", "optional-dependencies")
    words = _options("--group", [for_tests(groups), *([] if lean else typed_groups(tree, groups))])
    words += _options("--extra", [for_tests(extras), *([] if lean else typed_extras(tree, extras))])
    if len(paths) > 1:
        words.append("--all-packages")
    if lean:
        words.append("--no-default-groups")
    frozen = " --frozen" if lock_file(tree) else ""
    return f'uv sync{frozen} --inexact --python "$VIRTUAL_ENV" {shlex.join(words)}'.rstrip()


def _with_poetry(tree: Tree, extras: Collection[str], lean: bool) -> str:
    groups = [*_table(tree, "dependency-groups"), *_table(tree, "tool", "poetry", "group")]
    if _table(tree, "tool", "poetry", "dev-dependencies"):
        groups.append("dev")
    extras = [*extras, *_table(tree, "tool", "poetry", "extras")]
    if lean:
        # It refuses a group that is empty.
        needs = set(_table(tree, "tool", "poetry", "dependencies")) - {"python"}
        has_main = needs or for_tests(extras) or _table(tree, "project").get("dependencies")
        only = ["main" if has_main else None, for_tests(groups)]
        words = _options("--only", only) + _options("--extras", [for_tests(extras)])
    else:
        words = _options("--with", [for_tests(groups), *typed_groups(tree, groups)])
        words += _options("--extras", [for_tests(extras), *typed_extras(tree, extras)])
    return f"uv tool run poetry install --no-interaction {shlex.join(words)}".rstrip()


def _with_pdm(tree: Tree, lean: bool) -> str:
    # It refuses a group that was not locked.
    locked = toml_table(tree, "pdm.lock", "metadata").get("groups", ())
    words = _options("--group", [for_tests(locked), *([] if lean else typed_groups(tree, locked))])
    listing = '"$VIRTUAL_ENV/locked.txt"'
    export = shlex.join(["uv", "tool", "run", "pdm", "export", *words, "--without-hashes"])
    return f"{export} --output {listing} && uv pip install -r {listing}"


def pinned_versions(tree: Tree) -> dict[str, str]:
    """By package, from the lock file, or else from files of requirements."""
    paths = [p for p in sorted(tree.files) if re.search(r"(requirements|constraints).*\.txt$", p)]
    pins = [pin for path in paths for pin in _PIN.findall(text_of(tree, path))]
    if lock := lock_file(tree):
        document = toml_table(tree, lock)
        packages = document.get("package") or document.get("packages") or ()
        pins += [(each["name"], each["version"]) for each in packages if "version" in each]
    return {canonicalize_name(name): version for name, version in pins}
