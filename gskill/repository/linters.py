"""The checks that `init` proposes: known linters that the team runs, in forms that fix nothing."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gskill.core.tree import Tree
from gskill.repository import scripts
from gskill.repository.languages.python_locks import lock_file, pinned_versions
from gskill.repository.sources import text_of, toml_table
from gskill.repository.typed import typed_commands


@dataclass(frozen=True)
class _Linter:
    language: str
    start: str  # of its command
    hooks: str = ""  # its ids in pre-commit
    only_reports: str = ""  # the option that keeps it from changing files
    needs: str = ""  # a regex that the command must match to be a check at all
    needs_paths: bool = False


_LINTERS = (
    _Linter("python", "ruff check", "ruff ruff-check", "--no-fix"),
    _Linter("python", "ruff format", "ruff-format", "--check"),
    _Linter("python", "black", "black", "--check", needs_paths=True),
    _Linter("python", "isort", "isort", "--check", needs_paths=True),
    *(_Linter("python", name, name) for name in ("flake8", "codespell")),
    *(_Linter("python", name, name, needs_paths=True) for name in ("pylint", "mypy")),
    *(_Linter("python", name) for name in ("basedpyright", "ty check")),
    _Linter("javascript", "prettier", only_reports="--check"),
    _Linter("javascript", "oxfmt", only_reports="--check"),
    *(_Linter("javascript", name, needs="--noEmit") for name in ("tsc", "tsgo")),
    *(_Linter("javascript", name) for name in ("eslint", "xo", "standard", "oxlint", "tsd")),
    *(_Linter("javascript", f"biome {verb}") for verb in ("check", "lint", "ci")),
    _Linter("rust", "cargo fmt", only_reports="--check"),
    _Linter("rust", "cargo clippy"),
    _Linter("go", "go vet"),
    _Linter("go", "gofmt", needs=r" -[ld]\b"),
    *(_Linter("go", name) for name in ("staticcheck", "golangci-lint run")),
)
_FIXING = re.compile(
    r" (--(fix|fix-only|write|write-changes|unsafe-fixes|show-fixes|exit-non-zero-on-fix|exit-zero"
    r"|cache)|-w)(?!\S)"
)
_PINNING = re.compile(
    r"pyproject\.toml|setup\.(cfg|py)|tox\.|\.github/workflows/|\.gitlab-ci|.*requirements.*\.txt"
)
_VERSION_FILE = re.compile(r"""(?:version[-_]file|write_to) *= *["']([^"']+)""")
_EXCLUDING = dict.fromkeys(("ruff check", "black", "flake8"), "--extend-exclude")
_EXCLUDING |= {"ruff format": "--exclude"}
# What the mypy hook passes when the config names no arguments.
_HOOK_DEFAULTS = {"mypy": ("--ignore-missing-imports", "--scripts-are-modules")}


@dataclass(frozen=True)
class ProposedChecks:
    commands: tuple[str, ...]
    install: str  # what follows the project's own install command to bring their programs


def propose_checks(tree: Tree, language: str, sources: Sequence[str]) -> ProposedChecks:
    known = [*scripts.commands(tree), *scripts.typed(tree)]
    written = [command for command in known if not re.search(r"[$`|;<>]|\{\w+\}", command)]
    hooks = list(scripts.hooks(tree))
    commands = []
    packages: dict[str, str] = {}
    for linter in (linter for linter in _LINTERS if linter.language == language):
        hook = next((hook for hook in hooks if hook.id in linter.hooks.split()), None)
        if command := next(_commands(tree, linter, written, hook, sources), None):
            commands.append(_only_reporting(linter, command) + _past_generated(tree, linter))
            if language == "python":
                packages |= _packages(tree, linter.start.split()[0], hook)
    install = f" && python -m pip install {shlex.join(packages.values())}" if packages else ""
    return ProposedChecks(tuple(commands), install)


def _commands(
    tree: Tree,
    linter: _Linter,
    written: Sequence[str],
    hook: scripts.Hook | None,
    sources: Sequence[str],
) -> Iterator[str]:
    """Yield the ways in which the team runs a linter, the surest first."""
    for command in written:
        is_run = f"{command} ".startswith(f"{linter.start} ") and "--version" not in command
        if is_run and re.search(linter.needs, command):
            # A hook of the repository's own is handed its files.
            is_bare = all(word.startswith("-") for word in command.split()[1:])
            if is_bare and linter.needs_paths and not _lists_its_files(tree, linter):
                yield f"{command} {shlex.join(sources)}"
            else:
                yield command
    if hook:
        arguments = hook.arguments or _HOOK_DEFAULTS.get(hook.id, ())
        yield f"{linter.start} {shlex.join([*arguments, *sources])}"
    if linter.language == "python" and _is_started_by_a_script(tree, linter):
        yield f"{linter.start} {shlex.join(sources)}"


def _lists_its_files(tree: Tree, linter: _Linter) -> bool:
    settings = "\n".join(text_of(tree, path) for path in ("mypy.ini", ".mypy.ini"))
    in_table = toml_table(tree, "pyproject.toml", "tool", "mypy").keys() & {"files", "packages"}
    listed = in_table or re.search(r"(?m)^(files|packages) *=", settings)
    return linter.start == "mypy" and bool(listed)


def _is_started_by_a_script(tree: Tree, linter: _Linter) -> bool:
    """Tell whether a Python script of the team's has the linter at the start of a command list."""
    words = r",\s*".join(f"[\"']{word}[\"']" for word in linter.start.split())
    paths = typed_commands(tree).find(r"(?:\./)?([\w/-]+\.py)\b")
    return any(re.search(rf"\[\s*{words}", text_of(tree, path)) for path in paths)


def _only_reporting(linter: _Linter, command: str) -> str:
    rest = _FIXING.sub("", command.removeprefix(linter.start))
    if linter.start == "gofmt":  # it exits with 0 whatever it finds
        return f"! gofmt{rest} | grep ."
    reports = linter.only_reports in rest or (linter.start == "prettier" and " -c " in rest)
    return f"{linter.start}{'' if reports else f' {linter.only_reports}'}{rest}"


def _past_generated(tree: Tree, linter: _Linter) -> str:
    """A build writes this file among the sources. Hooks never see it, since git does not."""
    written = _VERSION_FILE.search(text_of(tree, "pyproject.toml"))
    if not written or written[1] in tree.files or linter.start not in _EXCLUDING:
        return ""
    return f" {_EXCLUDING[linter.start]} {shlex.quote(written[1])}"


def _packages(tree: Tree, program: str, hook: scripts.Hook | None) -> dict[str, str]:
    """Requirements by name, at the locked version, the hook's, or one that is pinned."""
    pins = pinned_versions(tree)
    is_locked = lock_file(tree) and program in pins
    texts = "\n".join(text_of(tree, path) for path in sorted(tree.files) if _PINNING.match(path))
    if pinned := re.search(rf"(?<![\w-]){program}(?:\[\w+\])? *== *([\d.]*\d)(?![\w.*])", texts):
        pins.setdefault(program, pinned[1])
    if hook and hook.version and not is_locked:
        pins[program] = hook.version
    stubs = [name for name in pins if program == "mypy" and name.startswith("types-")]
    found = {name: f"{name}=={pins[name]}" if name in pins else name for name in (program, *stubs)}
    return found | {each: each for each in (hook.dependencies if hook else ())}
