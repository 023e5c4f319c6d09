"""Find what a skill needs from its environment, and which of that no sandbox offers."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gskill.core.markdown import SHELL_LANGUAGES, code_blocks
from gskill.core.skill import Skill
from gskill.scripts.own_tests import is_among_tests, is_test_script
from gskill.skills.references import is_markdown

Kind = Literal["program", "package", "variable", "key", "network", "tool"]

_PROGRAM = re.compile(r"^(?:\$ )?(?:sudo )?([a-z][a-z0-9_-]{1,20})(?= |$)", re.MULTILINE)
_EVERYWHERE = frozenset(
    """
    awk bash case cat cd chmod cp date diff do done echo elif else env esac eval exit export fi
    find for grep head if ln local ls mkdir mv printf pwd read return rm sed set sh sleep sort
    source tail tee test then touch wc which while
    """.split()  # noqa: SIM905
)
_INTERPRETERS = {".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".rb": "ruby"}
_INSTALL = re.compile(r"\b(?:pip3?|npm|pnpm|yarn|uv) (?:install|add|i)((?: +[\w@/.=-]+)+)")
_VARIABLE = re.compile(
    r"(?:environ(?:\.get)?[\[(]|getenv\()[\"']([A-Z][A-Z0-9_]+)|process\.env\.([A-Z][A-Z0-9_]+)"
)
_KEY = re.compile(r"\b[A-Z][A-Z0-9]+(?:_[A-Z0-9]+)*_(?:KEY|TOKEN|SECRET|PASSWORD)\b")
_NETWORK = re.compile(
    r"\b(curl|wget|WebFetch|WebSearch|git (?:clone|push|pull|fetch)|gh (?:api|pr|issue|release)"
    r"|requests\.(?:get|post)|urlopen|httpx)\b"
)
_TOOL = re.compile(r"\bmcp__[\w-]+")
_MAX_BYTES = 200_000


@dataclass(frozen=True, order=True)
class EnvironmentNeed:
    kind: Kind
    name: str

    @property
    def unmet(self) -> bool:
        """Return whether no sandbox can meet this need.

        A sandbox has no network, keys or outside tools. The rest can be put into an image.
        """
        return self.kind in ("key", "network", "tool")

    def __str__(self) -> str:
        return (
            f"the network ({self.name})" if self.kind == "network" else f"{self.kind} {self.name}"
        )


def needs_of(skill: Skill) -> list[EnvironmentNeed]:
    found = set()
    for path, file in skill.files.items():
        if is_among_tests(path) or (is_test_script(path) and not is_markdown(path)):
            continue
        interpreter = _INTERPRETERS.get(posixpath.splitext(path)[1])
        if interpreter and path.startswith("scripts/"):
            found.add(EnvironmentNeed("program", interpreter))
        if (is_markdown(path) or path.startswith("scripts/")) and len(file.data) <= _MAX_BYTES:
            found.update(needs_in(file.text))
    return sorted(found)


def needs_in(text: str) -> Iterator[EnvironmentNeed]:
    for block in code_blocks(text):
        if block.language not in SHELL_LANGUAGES:
            continue
        # What follows << is a document, and not commands.
        names = _PROGRAM.findall(block.code.partition("<<")[0])
        yield from (EnvironmentNeed("program", name) for name in names if name not in _EVERYWHERE)
    for names in _INSTALL.findall(text):
        wanted = (name for name in names.split() if re.match(r"[\w@]", name))
        yield from (
            EnvironmentNeed("package", name) for name in wanted if not name.endswith(".txt")
        )
    variables = ("".join(groups) for groups in _VARIABLE.findall(text))
    yield from (EnvironmentNeed("variable", name) for name in variables if not _KEY.fullmatch(name))
    yield from (EnvironmentNeed("key", name) for name in _KEY.findall(text))
    yield from (EnvironmentNeed("network", name) for name in _NETWORK.findall(text))
    yield from (EnvironmentNeed("tool", name) for name in _TOOL.findall(text))


def first_unmet(text: str) -> EnvironmentNeed | None:
    return next((need for need in needs_in(text) if need.unmet), None)
