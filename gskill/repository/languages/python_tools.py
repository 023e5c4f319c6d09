"""What a Python team's own commands need, beyond the project's dependencies, to run offline."""

import re
import shlex

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gskill.core.tree import Tree
from gskill.repository.languages.launchers import write_launcher
from gskill.repository.languages.python_locks import (
    lock_file,
    manifests,
    pinned_versions,
    uv_requirement,
)
from gskill.repository.sources import toml_table
from gskill.repository.typed import TypedCommands, typed_commands
from gskill.sandbox.base import WORKDIR

# Only known programs are installed: a word in a page is no reason to run a stranger's package.
_PACKAGE_OF = {
    **{name: name for name in ("ruff", "black", "isort", "flake8", "pylint", "codespell")},
    **{name: name for name in ("mypy", "basedpyright", "ty", "pyrefly", "bandit", "coverage")},
    "pyright": "pyright[nodejs]",
    "poe": "poethepoet",
    "pre-commit": "pre-commit",
    "twine": "twine",
}
_PLUGIN_OF = {
    r"pytest\b.* --cov\b": "pytest-cov",
    r"pytest\b.* -n ?(?:auto|\d)": "pytest-xdist",
    r"python3? -m build\b": "build",
    r"(?<![\w./-])tox(?![\w./-])": "tox-current-env",
    r"(?<![\w./-])nox(?![\w./-])": "nox",
}
# These have many dependencies of their own, so they are kept apart from the project's.
_MANAGERS = ("poetry", "pdm")
_LAUNCHERS = {
    "uv": {
        '"sync "*--inexact*': "--no-install-local",
        '"sync "*--frozen* | "sync "*--locked*': "--no-install-local --inexact",
        '"sync "*--upgrade* | "sync "*-U*': "--no-install-local --inexact",
        '"sync "*': "--no-install-local --inexact --frozen",
    },
    "poetry": {'"install "*': "--no-root"},
    "pdm": {'"install "* | "sync "*': "--no-self"},
}
_BUILDS = r"(?:uv|pdm|poetry|-m) build\b"
_ONE_OFF = (
    r"(?:uvx|uv tool run)(?: --?(?!from|with|p\b|python)[\w-]+| (?:--with|--python|-p) \S+)*"
    r"""(?: --from)? ['"]?(\w[^\s'";&|)]*)"""
)
_ADDED = r"""uvx? .*?--with[ =]['"]?(\w[^\s'";&|)]*)"""

# An editable install names the folder where it was made, which is then removed.
_POINT_AT_THE_WORKSPACE = r"""
import os, pathlib, re, sys, sysconfig
made_in = pathlib.Path.cwd()
old = "(%s|%s)(?![\\w.-])" % (re.escape(str(made_in)), re.escape(made_in.as_uri()[7:]))
packages = pathlib.Path(sysconfig.get_path("purelib"))
for pattern in ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json"):
    for file in packages.glob(pattern):
        text = os.fsdecode(file.read_bytes())
        if re.search(old, text):
            file.unlink()  # it may be a hard link into the installer's cache
            file.write_bytes(os.fsencode(re.sub(old, sys.argv[1], text)))
"""


def tool_variables(tree: Tree, venv: str) -> dict[str, str]:
    """Return the variables that make the team's package manager use the environment as it is."""
    typed = typed_commands(tree)
    variables: dict[str, str] = {}
    if _uses(tree, typed, "uv"):
        variables |= {"UV_PROJECT_ENVIRONMENT": venv, "UV_PYTHON": f"{venv}/bin/python"}
        variables |= {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}
    if _uses(tree, typed, "pdm"):
        variables |= {"PDM_PYTHON": f"{venv}/bin/python", "PDM_CHECK_UPDATE": "false"}
    if typed.names("tox"):
        variables["TOX_CURRENT_ENV"] = "true"
    if typed.names("nox"):
        variables["NOX_DEFAULT_VENV_BACKEND"] = "none"
    return variables | {"VIRTUAL_ENV": venv}


def wheel_variables(tree: Tree, root: str) -> dict[str, str]:
    """Return the variables that lead installers to the wheels that were put by."""
    if not _wheels(tree, typed_commands(tree)):
        return {}
    wheels = f"{root}/wheels"
    return {"UV_FIND_LINKS": wheels, "PIP_FIND_LINKS": wheels, "PIP_NO_INDEX": "1"}


def venv_links(tree: Tree, venv: str) -> str | None:
    """Return shell that puts the environment where commands such as `.venv/bin/pytest` look."""
    folders = typed_commands(tree).find(r"(?<![\w.-])(\.?venv)/bin/")
    links = [f"[ -e {name} ] || ln -s {shlex.quote(venv)} {name}" for name in folders]
    return "\n".join(links) or None


def provide_tools(tree: Tree, root: str) -> str:
    """Return shell for after `install`. A tool that cannot be had is left out."""
    typed = typed_commands(tree)
    steps = [shlex.join(["python", "-c", _POINT_AT_THE_WORKSPACE, WORKDIR])]
    steps += _add_to_environment(tree, typed)
    steps += _put_wheels_by(tree, typed, f"{root}/wheels")
    tools = f"{root}/tools"
    for name in _MANAGERS:
        if _uses(tree, typed, name):
            pip = shlex.quote(f"{tools}/bin/pip")
            create = f"[ -e {pip} ] || python -m venv {shlex.quote(tools)}"
            launcher = write_launcher(
                f"{root}/venv/bin/{name}", f"{tools}/bin/{name}", _LAUNCHERS[name]
            )
            steps.append(f"{create}\nif {pip} install -q {name}; then {launcher}; fi")
    if _uses(tree, typed, "uv"):
        uv = f"{root}/venv/bin/uv"
        move = shlex.join(["mv", uv, f"{root}/uv"])
        launcher = write_launcher(uv, f"{root}/uv", _LAUNCHERS["uv"])
        steps.append(f"if {move}; then {launcher}; fi")
    return "\n".join(steps)


def _uses(tree: Tree, typed: TypedCommands, manager: str) -> bool:
    if manager == "uv" and typed.names("uvx"):
        return True
    return lock_file(tree) == f"{manager}.lock" or typed.names(manager)


def _add_to_environment(tree: Tree, typed: TypedCommands) -> list[str]:
    """Install each missing tool, at its pinned version, and change no version that is there."""
    pins = pinned_versions(tree)
    packages = [package for program, package in _PACKAGE_OF.items() if typed.names(program)]
    packages += [package for sign, package in _PLUGIN_OF.items() if typed.find(sign)]
    if any(path.lower().lstrip(".") == "justfile" for path in tree.files):
        packages.append("rust-just")
    if _uses(tree, typed, "uv"):
        packages.append(uv_requirement(tree))
    if not packages:
        return []
    installed = '"$VIRTUAL_ENV/installed.txt"'
    steps = [f"python -m pip list --format freeze --exclude-editable >{installed} || true"]
    for package in packages:
        name = Requirement(package).name
        wanted = f"{package}=={pins[name]}" if name in pins else package
        install = f"python -m pip install -q -c {installed} {shlex.quote(wanted)}"
        steps.append(f"grep -qi '^{name.replace('-', '.')}==' {installed} || {install} || true")
    return steps


def _wheels(tree: Tree, typed: TypedCommands) -> list[str]:
    """Return what commands would download as they run: build backends and one-off tools."""
    wanted = typed.find(_ONE_OFF) + typed.find(_ADDED)
    wanted = [each.removesuffix("@latest").replace("@", "==") for each in wanted]
    for path in manifests(tree):
        # To check a lock file, uv builds the metadata that is not written out.
        is_dynamic = toml_table(tree, path, "project").get("dynamic") and _uses(tree, typed, "uv")
        if is_dynamic or typed.find(_BUILDS):
            backend = toml_table(tree, path, "build-system").get("requires", ["setuptools"])
            wanted += [*backend, "editables", "wheel"]
    return sorted(set(filter(_is_from_the_index, wanted)))


def _is_from_the_index(requirement: str) -> bool:
    try:
        return not Requirement(requirement).url
    except (InvalidRequirement, TypeError):
        return False


def _put_wheels_by(tree: Tree, typed: TypedCommands, folder: str) -> list[str]:
    """Download wheels, which runs none of their code."""
    if not (wanted := _wheels(tree, typed)):
        return []
    quoted = shlex.quote(folder)
    download = f"python -m pip download -q --only-binary :all: --dest {quoted}"
    steps = [f"mkdir -p {quoted}"]
    steps += [f"{download} {shlex.quote(requirement)} || true" for requirement in wanted]
    # A release of the project itself would give its fixes away.
    for path in manifests(tree):
        project = toml_table(tree, path, "project") or toml_table(tree, path, "tool", "poetry")
        name = re.sub(r"\W", "_", canonicalize_name(str(project.get("name", ""))))
        steps.append(f"find {quoted} -iname '{name}-*' -delete")
    return steps
