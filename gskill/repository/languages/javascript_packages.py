"""Reading package.json files, and the members of a workspace."""

import json
import re
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

import yaml
from pathspec import GitIgnoreSpec

from gskill.core.errors import InputError
from gskill.core.tree import Tree
from gskill.repository.sources import text_of


def manifest(tree: Tree, folder: str = "") -> dict[str, Any]:
    path = f"{folder}/package.json".lstrip("/")
    try:
        found = json.loads(text_of(tree, path) or "{}")
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Correct it.") from None
    if not isinstance(found, dict):
        raise InputError(f"{path} must hold an object. Correct it.")
    return found


def section(tree: Tree, key: str, folder: str = "") -> dict[str, str]:
    found = manifest(tree, folder).get(key)
    return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}


def dependencies(tree: Tree, folder: str = "") -> dict[str, str]:
    return section(tree, "dependencies", folder) | section(tree, "devDependencies", folder)


def members(tree: Tree) -> list[str]:
    """Return the folders of the workspace's packages, each after those that it depends on."""
    # In a workspace's patterns, unlike git's, a name with no slash is still at the top.
    patterns = [
        re.sub(r"^(!?)(\./)?", r"\1/", str(pattern).rstrip("/"), count=1) + "/package.json"
        for pattern in _member_patterns(tree)
    ]
    listed = GitIgnoreSpec.from_lines(patterns)
    paths = [path for path in sorted(tree.files) if path.endswith("/package.json")]
    folders = [path.removesuffix("/package.json") for path in paths if listed.match_file(path)]
    needs = {folder: members_used_by(tree, folder, folders) for folder in folders}
    with suppress(CycleError):
        return list(TopologicalSorter(needs).static_order())
    return folders


def members_used_by(tree: Tree, folder: str, folders: list[str]) -> list[str]:
    names = dependencies(tree, folder)
    others = [each for each in folders if each != folder]
    return [each for each in others if str(manifest(tree, each).get("name")) in names]


def _member_patterns(tree: Tree) -> list[Any]:
    listed = manifest(tree).get("workspaces")
    if "pnpm-workspace.yaml" in tree.files:
        try:
            listed = yaml.safe_load(text_of(tree, "pnpm-workspace.yaml"))
        except yaml.YAMLError:
            raise InputError("pnpm-workspace.yaml is not valid YAML. Correct it.") from None
    if isinstance(listed, dict):
        listed = listed.get("packages")
    return listed if isinstance(listed, list) else []
