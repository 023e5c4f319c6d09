"""The Node.js and the package manager that a project asks for, fetched from npm."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from gskill.core.tree import Tree
from gskill.repository.languages.javascript_packages import manifest, section
from gskill.repository.languages.launchers import write_launcher
from gskill.repository.sources import text_of
from gskill.repository.typed import typed_commands

_CHOOSE_NODE = Path(__file__).with_name("choose_node.cjs").read_text()
_LONG_TERM_LINES = {"gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_ENGINE_IN_A_LOCK = re.compile(r"""engines"?: \{\s*"?node"?: ['"]?([^'",}\n]+)""")
_NODE_IN_A_WORKFLOW = re.compile(r"\bnode(?:[-_]version)?:((?:\s+- \S+$)+|.*)", re.MULTILINE)
_PNPM_OF_LOCK = {"5": "7", "6": "8"}
_NPM_INSTALL = "npm install --no-audit --no-fund --loglevel=error"


@dataclass(frozen=True)
class Manager:
    program: str
    package: str = ""  # what npm installs for it, with its version
    install: str = ""


def manager_of(tree: Tree) -> Manager:
    """Tell the project's package manager by `packageManager`, its lock file, or its commands."""
    named = str(manifest(tree).get("packageManager", "")).partition("+")[0]
    program, _, version = named.partition("@")
    if program not in ("npm", "pnpm", "yarn"):
        program = _manager_by_files(tree)
        version = ""
    if program == "pnpm":
        lock = re.match(r"lockfileVersion: '?(\d+)", text_of(tree, "pnpm-lock.yaml"))
        version = version or _PNPM_OF_LOCK.get(lock[1] if lock else "", "10")
        install = "pnpm install --frozen-lockfile" if lock else "pnpm install"
        return Manager(program, f"pnpm@{version}", install)
    if program == "yarn":
        is_modern = ".yarnrc.yml" in tree.files or "__metadata:" in text_of(tree, "yarn.lock")
        version = version or ("4" if is_modern else "1")
        if version.partition(".")[0] == "1":
            return Manager(program, f"yarn@{version}", "yarn install --frozen-lockfile")
        return Manager(program, f"@yarnpkg/cli-dist@{version}", "yarn install")
    is_locked = tree.files.keys() & {"package-lock.json", "npm-shrinkwrap.json"}
    return Manager("npm", install="npm ci --no-audit --no-fund" if is_locked else "")


def _manager_by_files(tree: Tree) -> str:
    for program, signs in (
        ("npm", {"package-lock.json", "npm-shrinkwrap.json"}),
        ("pnpm", {"pnpm-lock.yaml", "pnpm-workspace.yaml"}),
        ("yarn", {"yarn.lock", ".yarnrc.yml"}),
    ):
        if signs & tree.files.keys():
            return program
    return "npm"


def pinned_node(tree: Tree) -> str:
    """Return the version, whole or in part, that a version manager's file names."""
    written = (text_of(tree, ".nvmrc") or text_of(tree, ".node-version")).strip().lower()
    written = written or section(tree, "volta").get("node", "")
    if line := _LONG_TERM_LINES.get(written.removeprefix("lts/")):
        return str(line)
    version = re.match(r"v?(\d+(\.\d+){0,2})", written)
    return version[1] if version else ""


def _node_of_ci(tree: Tree) -> str:
    """Return the range of versions that the team's workflows test with."""
    paths = [path for path in tree.files if path.startswith(".github/workflows/")]
    workflows = "\n".join(text_of(tree, path) for path in paths)
    written = " ".join(_NODE_IN_A_WORKFLOW.findall(workflows))
    ranges = set(re.findall(r"(?<![\d.])\d\d\b", written))
    if re.search(r"lts/\*|latest|current", written + text_of(tree, ".nvmrc")):
        ranges.add(f">={max(_LONG_TERM_LINES.values())}")
    return " || ".join(sorted(ranges))


def tool_folders(root: str) -> tuple[str, ...]:
    """Return the folders that come first on a sandbox's PATH."""
    return (f"{root}/launchers", f"{root}/node/node_modules/.bin")


def _yarn_variables(tree: Tree) -> dict[str, str]:
    """Return the variables that the install step and the sandboxes both need."""
    if manager_of(tree).package.startswith("@yarnpkg"):
        return {"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "0"}
    return {}


def fetch_tools(tree: Tree, root: str) -> str:
    """Return shell for before `install`, which leaves the right programs on PATH."""
    managers = f"{root}/managers"
    node = f"{root}/node"
    steps = [shlex.join(["mkdir", "-p", managers, node])]
    if packages := _manager_packages(tree):
        install = f"{_NPM_INSTALL} --prefix . {shlex.join(packages)}"
        steps.append(f"(cd {shlex.quote(managers)}; {install})")
    pinned = pinned_node(tree)
    needed = [section(tree, "engines").get("node", ""), pinned.partition(".")[0]]
    locks = text_of(tree, "pnpm-lock.yaml") + text_of(tree, "package-lock.json")
    of_dependencies = sorted(set(_ENGINE_IN_A_LOCK.findall(locks)))
    preferred = pinned or _node_of_ci(tree)
    asked = {
        "needed": [each for each in needed if each],
        "wishes": [[preferred, *of_dependencies], [preferred], of_dependencies, []],
        "managerManifest": f"{managers}/node_modules/{manager_of(tree).program}/package.json",
    }
    chooser = shlex.join(["node", "-e", _CHOOSE_NODE, node])
    wishes = shlex.quote(json.dumps(asked))
    steps.append(f'if npm=$(command -v npm); then {chooser} "$npm" {wishes}; fi')
    path = f"{node}/node_modules/.bin:{managers}/node_modules/.bin"
    steps.append(f'export PATH={shlex.quote(path)}:"$PATH"')
    steps += [f"export {name}={value}" for name, value in _yarn_variables(tree).items()]
    return "\n".join(steps)


def write_launchers(tree: Tree, root: str) -> str:
    """Return shell for after `install`. Offline, a real install would wreck node_modules."""
    folder = f"{root}/launchers"
    real = f"{root}/managers/node_modules/.bin"
    npm = f"{root}/managers/npm"
    is_modern = bool(_yarn_variables(tree))
    checks_the_lock = {
        "pnpm": {'"install "* | "i " | "i -"*': "--lockfile-only --ignore-scripts --offline"},
        "yarn": {'"install "* | " "': "--mode=update-lockfile" if is_modern else "--offline"},
    }
    only_says = {'"ci "* | "install " | "i "': "--dry-run --ignore-scripts"}
    launcher = write_launcher(f"{folder}/npm", npm, only_says)
    steps = [
        f"mkdir -p {shlex.quote(folder)}",
        f'if npm=$(command -v npm); then ln -s "$npm" {shlex.quote(npm)}; {launcher}; fi',
    ]
    for program in ("pnpm", "yarn", "just"):
        # Set here, since a task runner such as turbo passes few variables on.
        variables = {"pnpm_config_verify_deps_before_run": "false"} if program == "pnpm" else {}
        variables |= _yarn_variables(tree)
        options = checks_the_lock.get(program, {})
        launcher = write_launcher(f"{folder}/{program}", f"{real}/{program}", options, variables)
        steps.append(f"if [ -e {shlex.quote(f'{real}/{program}')} ]; then {launcher}; fi")
    return "\n".join(steps)


def _manager_packages(tree: Tree) -> list[str]:
    manager = manager_of(tree)
    packages = [manager.package] if manager.package else []
    typed = typed_commands(tree)
    for program, package in (("pnpm", "pnpm@10"), ("yarn", "yarn@1")):
        if program != manager.program and typed.names(program):
            packages.append(package)
    if any(path.lower().lstrip(".") == "justfile" for path in tree.files):
        packages.append("rust-just")
    return packages
