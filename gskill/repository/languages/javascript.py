"""JavaScript and TypeScript: node_modules is installed once, and sandboxes get links into it."""

import posixpath
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.sandbox import Environment
from gskill.core.tree import Tree
from gskill.repository.languages.base import (
    ASIDE,
    BuildPlace,
    InstallFallback,
    InstallScripts,
    Language,
    find_program,
)
from gskill.repository.languages.javascript_packages import (
    dependencies,
    manifest,
    members,
    members_used_by,
    section,
)
from gskill.repository.languages.javascript_tools import (
    fetch_tools,
    manager_of,
    pinned_node,
    tool_folders,
    write_launchers,
)
from gskill.repository.settings import RepositorySettings
from gskill.repository.sources import is_below, subtree, top_names
from gskill.syntax.languages import PROJECT_SUFFIXES

# Every kind of sandbox keeps its scratch folder beside the workspace, so links that lead through
# this one are the same for all of them, and so is the snapshot.
INSTALLED = "../scratch/installed"

_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_UNLOCKED = "npm install --no-audit --no-fund --no-package-lock"
_RUNNERS = {
    "vitest": r"\bvitest\b",
    "jest": r"\bjest\b",
    "node": r"\b(node|tsx)\s(.*\s)?--test\b",
}
_DEFAULTS = {"vitest": "vitest run", "jest": "jest", "node": "node --test"}
_OTHER_RUNNERS = r"\b(mocha|uvu|jasmine|karma)\b"
_TAP = r"(?:\w+=\S+ )*(ava|tape?)(?![\w./-])"
_COMPILERS = r"(tsc|tsup|babel|rollup|esbuild|unbuild)\b(?!.*--noEmit)"
# Vitest's type check writes into node_modules, which is read-only in a sandbox.
_UNWANTED = (
    r"^(c8|nyc|cross-env)( (-r|--reporter|--include|--exclude) \S+| -\S+( \d+(?= ))?)* "
    r"| --(coverage|typecheck)\S*| --watch\w*(=\S+)?"
)
_IN_EVERY_MEMBER = r"^(turbo|nx|lerna|pnpm (-r|--recursive)|yarn workspaces)\b| --workspaces\b"
_MOCHA_REPORT = "mocha-report.xml"


def detect(tree: Tree) -> dict[str, Any]:
    folders = members(tree)
    if not folders and any(each.startswith("workspace:") for each in dependencies(tree).values()):
        raise InputError(
            "This package is part of a workspace. Run `gskill init` at the workspace's root."
        )
    found = {"install": manager_of(tree).install or _UNLOCKED}
    own_tests = _scripted_tests(tree)
    folders = [folder for folder in folders if folder.partition("/")[0] not in ASIDE]
    if not folders or (own_tests and "src" in _sources(tree)):
        return {"sources": _sources(tree), **found, **(own_tests or _usual_tests(tree))}
    tests = own_tests or _tests_of_members(tree, folders) or _usual_tests(tree)
    return {"sources": _workspace_sources(tree, folders), **found, **tests}


def fallbacks(tree: Tree, date: str) -> list[InstallFallback]:
    # npm cannot link the packages of another manager's workspace.
    if not date or (members(tree) and manager_of(tree).program != "npm"):
        return []
    locked = not tree.files.keys().isdisjoint(_LOCKS)
    dated = f"{_UNLOCKED} --before {date}T23:59:59Z"
    return [InstallFallback(dated, f"with the packages of {date}", not locked)]


def _steps(script: str, scripts: dict[str, str], depth: int = 5) -> list[str]:
    """The script's commands, with the scripts that it calls written out."""
    steps = []
    for step in map(str.strip, script.split("&&")):
        call = re.fullmatch(r"(?:npm|pnpm|yarn)(?: run)? (\S+)", step)
        if call and call[1] in scripts and depth:
            steps += _steps(scripts[call[1]], scripts, depth - 1)
        else:
            steps.append(re.sub(_UNWANTED, "", step))
    return steps


def _test_steps(tree: Tree) -> list[str]:
    scripts = section(tree, "scripts")
    names = sorted((name for name in scripts if re.match("test|unit", name)), key=len)
    called = [name for name in ("pretest", *names) if name in scripts]
    return [step for name in called for step in _steps(scripts[name], scripts)]


def _scripted_tests(tree: Tree) -> dict[str, str] | None:
    """The runner's step and any build before it: no linter or coverage threshold may decide."""
    build = ""
    for step in _test_steps(tree):
        if re.search(_IN_EVERY_MEMBER, step):
            return None
        if runner := LANGUAGE.runner_in(step):
            step = re.sub(r"\bvitest( run| watch| dev)?\b(?![./-])", "vitest run", step, count=1)
            return {"runner": runner, "test": build + step}
        if re.search(r"\b_?mocha\b", step):
            step = re.sub(r" (--reporter|-R)[ =]\S+| --bail| -b\b", "", step)
            command = f"{build}{step} --reporter xunit --reporter-option output={_MOCHA_REPORT}"
            return {"runner": "junit", "test": command, "report": _MOCHA_REPORT}
        if speaker := re.match(_TAP, step):
            flag = {"ava": " --tap", "tap": " --reporter=tap", "tape": ""}[speaker[1]]
            rest = re.sub(r" (--tap|--verbose|-v|--fail-fast)\b| *\|.*", "", step[speaker.end() :])
            return {"runner": "tap", "test": build + speaker[0] + flag + rest}
        if re.match(_COMPILERS, step):
            build += f"{step} && "
    return None


def _usual_tests(tree: Tree) -> dict[str, str]:
    """Guess from the dependencies, where no script starts a runner that gskill knows."""
    runner = next((name for name in _RUNNERS if name in section(tree, "devDependencies")), "node")
    if runner == "node" and (other := re.search(_OTHER_RUNNERS, " ".join(_test_steps(tree)))):
        return {"runner": "junit", "test": other[1]}
    return {"runner": runner, "test": _DEFAULTS[runner]}


def _tests_of_members(tree: Tree, folders: list[str]) -> dict[str, str] | None:
    """Join the tests of the members that use the commonest runner, after the builds they need."""
    scripted = {folder: _scripted_tests(subtree(tree, folder)) for folder in folders}
    found = {name: each for name, each in scripted.items() if each and each["runner"] in _RUNNERS}
    if not found:
        return None
    runner = Counter(each["runner"] for each in found.values()).most_common(1)[0][0]
    manager = manager_of(tree).program
    used = {other for folder in folders for other in members_used_by(tree, folder, folders)}
    commands = [
        (folder, f"{manager} run build")
        for folder in folders
        if folder in used and _is_used_as_built(tree, folder)
    ]
    for folder, each in found.items():
        if each["runner"] == runner:
            # Only npm and Yarn put every member's programs at the root.
            start = "pnpm exec " if manager == "pnpm" else ""
            command = re.sub(r"(^|&& )((?:\w+=\S+ )*)(?!node )", rf"\1\2{start}", each["test"])
            commands.append((folder, command))
    test = " && ".join(f"(cd {shlex.quote(folder)} && {command})" for folder, command in commands)
    return {"runner": runner, "test": test}


def _is_used_as_built(tree: Tree, folder: str) -> bool:
    """Tell whether a package's entry points are all files that only its build makes."""
    described = manifest(tree, folder)
    entries = str([described.get(key) for key in ("main", "module", "exports")])
    paths = re.findall(r"[\w./-]+\.[cm]?[jt]sx?(?![\w])", entries)
    there = [path for path in paths if posixpath.normpath(f"{folder}/{path}") in tree.files]
    return bool(paths and not there and "build" in section(tree, "scripts", folder))


def _workspace_sources(tree: Tree, folders: list[str]) -> list[str]:
    found = [
        f"{folder}/{source}"
        for folder in sorted(folders)
        for source in _sources(subtree(tree, folder))
        if source != "."
    ]
    own = [name for name in _sources(tree) if not any(is_below(each, name) for each in folders)]
    return [name for name in own if name == "src"] + found or ["."]


def _sources(tree: Tree) -> list[str]:
    code = [path for path in tree.files if path.endswith(PROJECT_SUFFIXES["javascript"])]
    aside = re.compile(r"^[._]|^(test|bench)|\.(config|test|spec|d|test-d)\.|file\.js$")
    names = [name for name in top_names(code) if name not in ASIDE and not aside.search(name)]
    return ["src"] if "src" in names else names or ["."]


def image(tree: Tree) -> str:
    return f"node:{pinned_node(tree).partition('.')[0] or 'lts'}"


def recipe(tree: Tree, settings: RepositorySettings, site: BuildPlace) -> InstallScripts:
    toolchain = () if site.in_image else _toolchain()
    variables = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    path = ("node_modules/.bin", *toolchain[:1])
    if not settings.install:
        return InstallScripts(Environment(variables=variables, path=path, mounts=toolchain))
    if "turbo" in dependencies(tree):
        variables |= {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    environment = Environment(
        variables=variables,
        setup=f"ln -s {shlex.quote(site.root)}/project {INSTALLED}",
        path=(*tool_folders(site.root), *path),
        mounts=toolchain,
    )
    before = [f'export PATH={shlex.quote(folder)}:"$PATH"' for folder in toolchain[:1]]
    before.append(fetch_tools(tree, site.root))
    return InstallScripts(environment, "\n".join(before), write_launchers(tree, site.root))


def _toolchain() -> tuple[str, ...]:
    """Asked of the program itself, since what is on PATH may be a version manager's shim."""
    program = find_program("node")
    asked = subprocess.run([program, "-p", "process.execPath"], capture_output=True, text=True)
    folder = Path(asked.stdout.strip() or program).parent
    return (str(folder), str(folder.with_name("lib")))


LANGUAGE = Language(
    manifests=("package.json",),
    detect=detect,
    image=image,
    recipe=recipe,
    runners=_RUNNERS,
    build_inputs=r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-[^/]*\.yaml|\.npmrc"
    r"|\.yarnrc[^/]*|patches/[^/]*\.patch|\.nvmrc|\.node-version",
    program="node",
    tripwire=';throw new Error("gskill");',
    fallbacks=fallbacks,
)
