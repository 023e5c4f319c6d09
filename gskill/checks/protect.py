"""What a patch may not change: the tests, and whatever decides how they run."""

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from gskill.checks.doctests import is_doctest
from gskill.checks.expected import expectations, folder_of_tests
from gskill.checks.linters import CONFIGURATION, program_names
from gskill.checks.results import home_of
from gskill.checks.runners import RUNNERS
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Workspace
from gskill.core.tree import Changes, File, is_safe_path
from gskill.syntax.rust import with_tests_of

# As in .gitignore, and in lower case, since some file systems ignore case.
_ANY = """
    .git tests/ /test/ /testing/ testdata/ .env .env.* makefile gnumakefile justfile
"""

_ANY_PROGRAM = ("junit", "tap")  # formats that any test framework may write

# A script or configuration that the command names, as in `sh ci/check.sh` or `-c ci/fast.ini`.
_NAMED_IN_COMMAND = re.compile(
    r"(?:^|[;&|]|\b(?:sh|bash|python[\d.]*|node|ruby)\s|\s(?:-[cr]|--config|--require|--import)[\s=])"
    r"\s*['\"]?(?:\./)?(\w[\w./-]*[./][\w-]+|(?<=\./)[\w-]+)"
)

# Imported by Python or pytest before any test, so that a new module of this name would run first.
_START_UP_MODULE = re.compile(
    r"_?pytest.*|gskill_pytest|py|pluggy|iniconfig|packaging|pygments|attrs?|tomli?|colorama|org"
    r"|exceptiongroup|typing_extensions|importlib_metadata|zipp|six|more_itertools|argcomplete"
    r"|xdist|execnet|coverage|_?hypothesis.*|anyio|mock|setuptools|pkg_resources|_distutils_hack"
)


def is_protected(path: str, suite: TestSuite) -> bool:
    """Whether `path` is a test, a test's data, the runner's configuration or a start-up hook."""
    return _spec(suite.runner, suite.command, tuple(suite.protect)).match_file(path.lower())


@cache
def _spec(runner: str, command: str, extra: tuple[str, ...]) -> GitIgnoreSpec:
    named = [f"/{path}" for path in _NAMED_IN_COMMAND.findall(command)]
    own = " ".join(x.protected for name, x in RUNNERS.items() if runner in (name, *_ANY_PROGRAM))
    patterns = [*_ANY.split(), *own.split(), *named, *extra]
    try:
        return GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)
    except (ValueError, re.error) as error:
        raise InputError(f"`protect`: {error}. Write each pattern as in .gitignore.") from None


def listed_files(check: TestsCheck) -> set[str]:
    """The files that hold the listed tests, whatever their names. A doctest's module is source,
    and so is a Rust file.
    """
    tests = (*check.fail_to_pass, *check.pass_to_pass)
    return {home_of(t) for t in tests if not is_doctest(t) and not home_of(t).endswith(".rs")}


def files_of_tests(paths: Iterable[str], check: TestsCheck, fix: Collection[str] = ()) -> set[str]:
    """Return those of `paths` that are tests, or their data or set-up."""
    listed = listed_files(check)
    source_folders = {"", *map(folder_of_tests, fix)}
    found = set()
    for path in paths:
        is_with_tests = (
            is_protected(path, check.suite) or folder_of_tests(path) not in source_folders
        )
        if path in listed or (is_with_tests and path not in fix):
            found.add(path)
    return found


def is_freed(path: str, suite: TestSuite) -> bool:
    """Whether the config's `protect` has a `!` pattern for it."""
    spec = _spec(suite.runner, suite.command, tuple(suite.protect))
    return spec.check_file(path.lower()).include is False


def allowed_changes(
    workspace: Workspace, check: TestsCheck, patch: Changes, fix: Changes | None = None
) -> Changes:
    """Return the part of `patch` that is graded. `fix` is the reference."""
    fix = fix or {}
    files = workspace.tree.files
    tests = listed_files(check)
    patch = {path: _with_own_tests(path, files.get(path), file) for path, file in patch.items()}
    allowed = {
        path: file
        for path, file in patch.items()
        if file != files.get(path)
        and is_safe_path(path)
        and path not in tests
        and not is_protected(path, check.suite)
    }
    freed = [path for path in allowed if is_freed(path, check.suite)]
    expected: set[str] = set()
    if allowed.keys() - fix.keys():
        of_tests = files_of_tests(files, check, fix)
        expected = expectations(files, allowed, fix, of_tests).difference(freed)
    rules = set(_rules(check.commands).match_files(allowed)).difference(freed, fix)
    for path in expected | rules | _shadows(workspace, check, allowed):
        del allowed[path]
    return _without_clashes(allowed, workspace)


def scripts_of(command: str) -> list[str]:
    """Return the paths of the scripts and the configuration that a command names."""
    return _NAMED_IN_COMMAND.findall(command)


def _rules(commands: tuple[str, ...]) -> GitIgnoreSpec:
    """What decides how the team's checks run."""
    named = [f"/{path}" for command in commands for path in scripts_of(command)]
    return GitIgnoreSpec.from_lines([*CONFIGURATION.split(), *named] if commands else [])


def _with_own_tests(path: str, old: File | None, new: File | None) -> File | None:
    """Rust keeps tests inside source files, which a patch must be free to change."""
    if not new or new.link or not path.endswith(".rs"):
        return new
    return replace(new, data=with_tests_of(old.data if old else b"", new.data))


def _shadows(workspace: Workspace, check: TestsCheck, changes: Changes) -> set[str]:
    """New top-level Python modules that would be imported in place of installed ones."""
    if check.suite.runner not in ("pytest", *_ANY_PROGRAM):
        return set()
    search_path = workspace.environment.variables.get("PYTHONPATH", "").split(":")
    files = workspace.tree.files
    named = [path for command in check.commands for path in _NAMED_IN_COMMAND.findall(command)]
    scripts = [*check.commands, *(files[path].text for path in named if path in files)]
    taken = {*sys.stdlib_module_names, *program_names(scripts)}
    found = set()
    for root in {"", "src/", "lib/", *(f"{PurePosixPath(entry)}/" for entry in search_path)}:
        own = {_module(path, root) for path in files if path.endswith(".py")}
        for path in changes.keys() - files.keys():
            name = _module(path, root)
            if name not in own and (name in taken or _START_UP_MODULE.fullmatch(name)):
                found.add(path)
    return found


def _module(path: str, root: str) -> str:
    return re.split(r"[./]", path.removeprefix(root))[0] if path.startswith(root) else ""


def _without_clashes(changes: dict[str, File | None], workspace: Workspace) -> Changes:
    """Without a file or link where a folder remains, or below one, as when `tests` is a link."""
    files = workspace.tree.changed(changes).files
    folders = {path[: slash.start()] for path in files for slash in re.finditer("/", path)}
    taken = folders & files.keys()
    return {
        path: file
        for path, file in changes.items()
        if not (file and any(f"{path}/".startswith(f"{clash}/") for clash in taken))
    }
