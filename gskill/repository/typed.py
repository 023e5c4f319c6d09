"""The commands that a team types, as its instructions and its task files give them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gskill.core.text import text_or_nothing
from gskill.core.tree import Tree
from gskill.scripts.commands.passages import passages
from gskill.skills.instructions import is_instructions

_TASK_FILE = re.compile(r"(?i)(gnu)?makefile|\.?justfile|taskfile\.ya?ml")
_MAKE_VARIABLE = re.compile(r"(?m)^(?:export )?(\w+) *[?:]?= *(.*)$")
_VARIABLE_USE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")
_SHELL_SCRIPT = re.compile(rb"#![^\n]*\b(ba|z)?sh\b")
_SCRIPTS_OF_A_PACKAGE = re.compile(r'"scripts"\s*:\s*\{((?:\s*"(?:[^"\\]|\\.)*"\s*[:,]?)*)')
_JSON_VALUE = re.compile(r':\s*"((?:[^"\\]|\\.)*)"')
_TASK_TABLE = re.compile(r"(?ms)^\[tool\.(?:poe\.tasks|pdm\.scripts|taskipy\.tasks).*?(?=^\[|\Z)")


@dataclass(frozen=True)
class TypedCommands:
    """Shell lines. They only suggest what to install, and none of them is run."""

    lines: tuple[str, ...]

    def find(self, pattern: str) -> list[str]:
        """Return each different match of a regex, or of its one group, in a fixed order."""
        return sorted({found for line in self.lines for found in re.findall(pattern, line)})

    def names(self, program: str) -> bool:
        """Tell whether a line has these words, other than as part of a path or a longer name."""
        return bool(self.find(rf"(?:(?<![\w./-])|(?<=bin/)){re.escape(program)}(?![\w./:-])"))


def typed_commands(tree: Tree) -> TypedCommands:
    """Collect them from instructions, task files, and the shell scripts that those name."""
    lines = [line for path in sorted(tree.files) for line in _lines_of(tree, path)]
    words = {word.removeprefix("./") for line in lines for word in re.findall(r"[\w./-]+", line)}
    for path in sorted(words & tree.files.keys()):
        if _SHELL_SCRIPT.match(tree.files[path].data):
            lines += _script_lines(text_or_nothing(tree.files[path].data))
    return TypedCommands(tuple(lines))


def _lines_of(tree: Tree, path: str) -> Iterator[str]:
    data = tree.files[path].data
    if path.endswith((".md", ".mdc", ".cursorrules")) and is_instructions(path):
        yield from _page_lines(data)
    elif _TASK_FILE.fullmatch(path):
        yield from _script_lines(text_or_nothing(data))
    elif path == "package.json":
        for scripts in _SCRIPTS_OF_A_PACKAGE.findall(text_or_nothing(data)):
            yield from _JSON_VALUE.findall(scripts)
    elif path == "pyproject.toml":
        for table in _TASK_TABLE.findall(text_or_nothing(data)):
            yield from _script_lines(table)


@lru_cache(maxsize=64)
def _page_lines(page: bytes) -> list[str]:
    found = passages(text_or_nothing(page), lambda text: True)
    return [_one_line(passage.text) for passage in found]


def _script_lines(script: str) -> list[str]:
    """Return the lines without comments, and with the script's own variables written out."""
    script = script.replace("\\\n", " ")
    values = dict(reversed(_MAKE_VARIABLE.findall(script)))

    def value_of(use: re.Match[str]) -> str:
        return str(values.get(use[1] or use[2], use[0])).strip("\"'")

    lines = map(_one_line, _VARIABLE_USE.sub(value_of, script).splitlines())
    return [line.lstrip("@-") for line in lines if line and not line.startswith("#")]


def _one_line(command: str) -> str:
    return " ".join(command.replace("\\\n", " ").partition(" #")[0].split())
