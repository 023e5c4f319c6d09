"""Python: a virtual environment, with the workspace ahead of it on the import path."""

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from gskill.core.sandbox import Environment
from gskill.core.tree import Tree
from gskill.repository.languages.base import (
    ASIDE,
    BuildPlace,
    InstallFallback,
    InstallScripts,
    Language,
)
from gskill.repository.languages.python_locks import (
    TEST_SETS,
    for_tests,
    get_uv,
    lock_file,
    manifests,
    sync_command,
    typed_extras,
    typed_groups,
)
from gskill.repository.languages.python_tools import (
    provide_tools,
    tool_variables,
    venv_links,
    wheel_variables,
)
from gskill.repository.languages.python_versions import choose_interpreter, image
from gskill.repository.settings import RepositorySettings
from gskill.repository.sources import is_below, subtree, text_of, toml_table, top_names
from gskill.sandbox.interpreter import find_interpreter

_NOT_MODULES = re.compile(r"(setup|conftest|noxfile|manage|versioneer|tests?|test_.*|.*_test)\.py")
_SCM_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)


def detect(tree: Tree) -> dict[str, Any]:
    return {
        "sources": _sources(tree),
        "install": _install(tree),
        "test": _test_command(tree),
        "runner": "pytest",
    }


def _table(tree: Tree, *keys: str) -> dict[str, Any]:
    """A table of pyproject.toml, empty if it is not there."""
    return toml_table(tree, "pyproject.toml", *keys)


def _sources(tree: Tree) -> list[str]:
    """Return the project's packages, and those of its workspace's members."""
    members = [path.removesuffix("/pyproject.toml") for path in manifests(tree)[1:]]
    if not members:
        return _packages(tree)
    found = [
        posixpath.normpath(f"{member}/{package}")
        for member in members
        for package in _packages(subtree(tree, member))
    ]
    own = Tree({p: f for p, f in tree.files.items() if not any(is_below(p, m) for m in members)})
    return [package for package in _packages(own) if package != "."] + found


def _packages(tree: Tree) -> list[str]:
    code = [path for path in tree.files if path.endswith(".py")]
    for parent in ("src/", "lib/", "python/", ""):
        if parent and f"{parent}__init__.py" in tree.files:
            continue
        inside = top_names(path.removeprefix(parent) for path in code if path.startswith(parent))
        names = [
            name
            for name in inside
            if name.removesuffix(".py").isidentifier()
            and name not in ASIDE
            and not _NOT_MODULES.fullmatch(name)
        ]
        packages = [name for name in names if f"{parent}{name}/__init__.py" in tree.files]
        if names:
            return [parent + name for name in (names if parent else packages or names)]
    return ["."]


def _install(tree: Tree, *, lean: bool = False) -> str:
    """Return the command for what the team's commands need, or if `lean` for the tests alone."""
    if not (sync := sync_command(tree, _extras(tree), lean=lean)):
        return _with_pip(tree, lean=lean)
    if "uv pip" in sync:  # that leaves out the project itself. pip keeps what is there.
        return f"{sync} && {_with_pip(tree, lean=True)}"
    rest = []
    if not re.search(r"--group|--extra|--with|--only (?!main$)", sync):
        rest = [word for path in _requirement_files(tree, True) for word in ("-r", path)]
    return f"{sync} && python -m pip install {shlex.join([*rest, 'pytest'])}"


def fallbacks(tree: Tree, date: str) -> list[InstallFallback]:
    lock = lock_file(tree)
    found = []
    if (lean := _install(tree, lean=True)) != _install(tree):
        found.append(InstallFallback(lean, "with only what the tests need"))
    if date:
        wanted = shlex.join(_wanted(tree, lean=bool(lock)))
        command = f"{get_uv(tree)} && uv pip install --exclude-newer {date} {wanted}"
        reason = f"with the packages of {date}"
        if lock:
            reason += f", in place of {lock}"
        found.append(InstallFallback(command, reason, mends_tests=not lock))
    if lock:
        found.append(InstallFallback(_with_pip(tree, lean=True), f"without {lock}"))
    return found


def _with_pip(tree: Tree, *, lean: bool) -> str:
    wanted = _wanted(tree, lean=lean)
    upgrade = "python -m pip install 'pip>=25.1' && " if "--group" in wanted else ""
    return f"{upgrade}python -m pip install {shlex.join(wanted)}"


def _wanted(tree: Tree, *, lean: bool) -> list[str]:
    """Return the arguments for `pip install`."""
    group = for_tests(_table(tree, "dependency-groups"))
    extra = for_tests(_extras(tree))
    extras = [extra] if extra else []
    groups = []
    if group and not (extra in TEST_SETS[:3] and group not in TEST_SETS[:3]):
        groups.append(group)
    needs_tool_tables = not groups and not extra
    if not lean:
        extras += typed_extras(tree, _extras(tree))
        groups += typed_groups(tree, _table(tree, "dependency-groups"))
    wanted: list[str] = []
    if _is_installable(tree):
        wanted += ["-e", f".[{','.join(dict.fromkeys(extras))}]" if extras else "."]
    else:
        wanted += _table(tree, "project").get("dependencies", [])
    for path in _requirement_files(tree, with_tests=not (group or extra)):
        wanted += ["-r", path]
    for name in dict.fromkeys(groups):
        wanted += ["--group", name]
    if needs_tool_tables:
        wanted += _tool_requirements(tree)
    return [*wanted, "pytest"]


def _extras(tree: Tree) -> list[str]:
    declared = [*_table(tree, "project", "optional-dependencies")]
    with suppress(configparser.Error):
        parser = configparser.RawConfigParser()
        parser.read_string(text_of(tree, "setup.cfg"))
        declared += parser.options("options.extras_require")
    in_script = text_of(tree, "setup.py").partition("extras_require")[2]
    return declared + re.findall(r"""(\w+)["']?\]?\s*[:=]""", in_script)


def _is_installable(tree: Tree) -> bool:
    if _table(tree, "tool", "poetry").get("package-mode") is False:
        return False
    if "setup.py" in tree.files or _table(tree, "build-system"):
        return True
    # With no build system, setuptools has to guess, and it refuses more than one package.
    return bool(_table(tree, "project")) and len(top_names(_sources(tree))) == 1


def _requirement_files(tree: Tree, with_tests: bool) -> Iterator[str]:
    base = ("requirements.txt", "requirements/base.txt")
    yield from [path for path in base if path in tree.files][:1]
    forms = ["requirements/{}", "requirements-{}", "requirements_{}", "{}-requirements"]
    forms += ["{}_requirements", "{}/requirements"]
    paths = [f"{form.format(name)}.txt" for name in TEST_SETS for form in forms]
    if with_tests:
        yield from [path for path in paths if path in tree.files][:1]


def _tool_requirements(tree: Tree) -> list[str]:
    """Test dependencies in the tables of Poetry, uv and Hatch, which pip does not read."""
    group = for_tests(_table(tree, "tool", "poetry", "group")) or "dev"
    poetry = _table(tree, "tool", "poetry", "group", group, "dependencies")
    hatch = for_tests(_table(tree, "tool", "hatch", "envs")) or "default"
    return [
        *(poetry or _table(tree, "tool", "poetry", "dev-dependencies")),
        *_table(tree, "tool", "uv").get("dev-dependencies", []),
        *_table(tree, "tool", "hatch", "envs", hatch).get("dependencies", []),
    ]


def _test_command(tree: Tree) -> str:
    settings = "".join(
        text_of(tree, path) for path in ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
    )
    tests = [path for path in tree.files if re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path)]
    if "testpaths" in settings or "python_files" in settings:
        return "python -m pytest"
    if not tests:  # pytest does not look in unittest's customary tests.py
        named = [path for path in tree.files if PurePosixPath(path).name in ("test.py", "tests.py")]
        return shlex.join(["python", "-m", "pytest", *named])
    # pytest loads a conftest.py even in a folder where it finds no test.
    homes = top_names([*tests, *(path for path in tree.files if path.endswith("/conftest.py"))])
    own = [home for home in homes if home.startswith("test") or home not in ASIDE]
    return shlex.join(["python", "-m", "pytest", *(own if own != homes else [])])


def import_roots(tree: Tree, sources: tuple[str, ...]) -> list[str]:
    """The folders that must be on the import path for the sources to be imported."""
    roots = []
    for source in map(PurePosixPath, sources):
        root = source.parent if source.suffix == ".py" else source
        while root.name and f"{root}/__init__.py" in tree.files:
            root = root.parent
        is_member = f"{root}/pyproject.toml" in tree.files
        if root.name not in ("", "src", "lib", "python") and not is_member:  # a namespace package
            named = [above for above in root.parents if above.name in ("src", "lib", "python")]
            root = named[0] if named else root.parent
        roots.append(str(root))
    return list(dict.fromkeys(roots))


def recipe(tree: Tree, settings: RepositorySettings, site: BuildPlace) -> InstallScripts:
    variables = {"PYTHONPATH": ":".join(import_roots(tree, settings.sources))}
    if not settings.install:
        if site.in_image or not settings.python:
            return InstallScripts(Environment(variables=variables))
        own = find_interpreter(settings.python)
        if Path(own.prefix, "pyvenv.cfg").exists():
            variables |= tool_variables(tree, own.prefix)
        return InstallScripts(Environment(python=own.executable, variables=variables))
    venv = f"{site.root}/venv"
    variables |= tool_variables(tree, venv) | wheel_variables(tree, site.root)
    environment = Environment(variables=variables, setup=venv_links(tree, venv))
    if site.in_image:
        create = "python -m venv --system-site-packages"
        environment = replace(environment, path=(f"{venv}/bin",))
        # A new environment would not see the packages of one that the image has active.
        before = f"""
            if python -c 'import sys; sys.exit(sys.prefix == sys.base_prefix)'
            then ln -s "$(python -c 'import sys; print(sys.prefix)')" {venv}
            else {create} {venv}; fi"""
    else:
        environment = replace(environment, python=f"{venv}/bin/python")
        base = choose_interpreter(tree, settings.python)
        before = shlex.join([base.executable, "-m", "venv", venv])
    activate = f"""export VIRTUAL_ENV={shlex.quote(venv)}
        export PATH="$VIRTUAL_ENV/bin:$PATH" UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV"
        export UV_PYTHON="$VIRTUAL_ENV/bin/python\""""
    before = f"{before}\n{activate}\n{_version_script(tree)}"
    return InstallScripts(environment, before, provide_tools(tree, site.root))


def _version_script(tree: Tree) -> str:
    """The install step sees no git history, so a build that takes its version from it is told."""
    written = "".join(text_of(tree, path) for path in (*manifests(tree), "setup.py", "setup.cfg"))
    if "PKG-INFO" in tree.files or not re.search(r"scm|-vcs|dynamic-versioning|pbr", written):
        return ""
    return "export " + " ".join(f'{name}="$GSKILL_VERSION"' for name in _SCM_VARIABLES)


LANGUAGE = Language(
    manifests=("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
    detect=detect,
    image=image,
    recipe=recipe,
    runners={"pytest": r"\bpy.?test\b"},
    build_inputs=r"pyproject\.toml|setup\.(py|cfg)|MANIFEST\.in|PKG-INFO|Pipfile|requirements/.*"
    r"|(hatch_|pdm_)?build\.py|[^/]*(requirements|constraints)[^/]*\.(txt|in)|pylock\.[^/]*",
    tripwire='raise RuntimeError("gskill")',
    fallbacks=fallbacks,
)
