"""The commands that a team runs on its code: in CI, tox, package scripts and pre-commit."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from gskill.core.errors import InputError
from gskill.core.text import text_or_nothing
from gskill.core.tree import Tree
from gskill.repository.sources import toml_table
from gskill.repository.typed import typed_commands

PRE_COMMIT = ".pre-commit-config.yaml"

_CI = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml")
_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:export )?(\w+)=["']?([^"'$`\n]*)["']?\s*$""")
_LAUNCHER = re.compile(
    r"^(?:(?:uv|poetry|pdm|pipenv|hatch|pipx) run"
    r"(?: --(?:group|extra|with|python) \S+| --[\w=.-]*)*"
    r"|uvx|npx|pnpm(?: exec)?|yarn|(?:python3?|\{envpython\}) -I?m|[\w,!-]+:) "
)
_PACKAGE_SCRIPT = re.compile(r"(pre|post)?(test|lint|check|types?|typecheck|format|fmt)\b(?!.*fix)")


@dataclass(frozen=True)
class Hook:
    """One of pre-commit's."""

    id: str
    version: str  # of the repository that it comes from, where that looks like one
    arguments: tuple[str, ...]
    dependencies: tuple[str, ...]


def commands(tree: Tree) -> Iterator[str]:
    """Each on one line, without what only launches it."""
    for script in _scripts(tree):
        for command in _split(script):
            yield command
            named = command.removeprefix("sh ").removeprefix("bash ").removeprefix("./")
            if _text(tree, named).startswith("#!"):
                yield from _split(_text(tree, named))


def typed(tree: Tree) -> Iterator[str]:
    """Yield the commands of instructions and task files, in the same form."""
    for line in typed_commands(tree).lines:
        # A lone word in a page may only be a tool's name.
        if " " in line:
            yield from _split(line)


def hooks(tree: Tree) -> Iterator[Hook]:
    text = _text(tree, PRE_COMMIT)
    frozen = dict(re.findall(r"rev: *['\"]?(\w+)['\"]? *# *frozen: *(\S+)", text))
    for repository in _values(_yaml(text), "repos"):
        for entry in repository if isinstance(repository, list) else ():
            revision = str(next(_values(entry, "rev"), ""))
            version = re.fullmatch(r"v?(\d+(\.\d+)+)", frozen.get(revision, revision))
            for hook in (hook for listed in _values(entry, "hooks") for hook in listed or ()):
                if isinstance(hook, dict) and "entry" not in hook and not _is_manual(hook):
                    yield Hook(
                        str(hook.get("id")),
                        version[1] if version else "",
                        tuple(map(str, hook.get("args") or ())),
                        tuple(map(str, hook.get("additional_dependencies") or ())),
                    )


def _is_manual(hook: dict[str, Any]) -> bool:
    return hook.get("stages") == ["manual"]


def _scripts(tree: Tree) -> Iterator[str]:
    for path in sorted(filter(_CI.fullmatch, tree.files)):
        for found in _values(_yaml(_text(tree, path)), "run", "script", "command"):
            yield from map(str, found if isinstance(found, list) else [found])
    yield from re.findall(r"(?m)^commands *=(.*(?:\n[ \t]+.*)*)", _text(tree, "tox.ini"))
    with suppress(InputError):
        tox = [toml_table(tree, "tox.toml"), toml_table(tree, "pyproject.toml", "tool", "tox")]
        for listed in _values(tox, "commands"):
            for words in (words for words in listed if isinstance(words, list)):
                yield shlex.join(word for word in words if isinstance(word, str))
    with suppress(ValueError, AttributeError):
        scripts = json.loads(_text(tree, "package.json")).get("scripts", {})
        yield from (str(text) for name, text in scripts.items() if _PACKAGE_SCRIPT.match(name))
    yield from map(str, _values(_yaml(_text(tree, PRE_COMMIT)), "entry"))


def _split(script: str) -> Iterator[str]:
    # Of a variable that is set twice, the first value is the one that holds by default.
    known = dict(reversed(_ASSIGNMENT.findall(script)))
    script = re.sub(r"\$\{?(\w+)\}?", lambda name: known.get(name[1], name[0]), script)
    script = re.sub(r"\{posargs:?([^}]*)\}", r"\1", script.replace("\\\n", " "))
    for command in re.split(r"\n|&&", script):
        yield _LAUNCHER.sub("", " ".join(command.partition(" #")[0].split()))


def _values(document: Any, *keys: str) -> Iterator[Any]:
    """Of these keys, at any depth."""
    pairs = document.items() if isinstance(document, dict) else ()
    for key, value in enumerate(document) if isinstance(document, list) else pairs:
        if key in keys and not isinstance(value, dict):
            yield value
        else:
            yield from _values(value, *keys)


def _yaml(text: str) -> Any:
    """Other tools' files only give suggestions, so one that cannot be read gives none."""
    with suppress(yaml.YAMLError, ValueError):
        return yaml.safe_load(text)


def _text(tree: Tree, path: str) -> str:
    return text_or_nothing(tree.files[path].data) if path in tree.files else ""
