"""The usual parts of a change, which tests do not ask for and a cheaper agent may leave out."""

import re
from collections.abc import Mapping

from gskill.checks.expected import folder_of_tests, is_changelog, is_documentation
from gskill.core.conduct import Conduct, FileEdit
from gskill.core.tree import File
from gskill.scripts.commands.words import simple_commands
from gskill.scripts.own_tests import is_test_script

# Each is 1 or 0, but for SIZE.
Habits = Mapping[str, int]

TESTS = "tests_added"
DOCS = "docs_touched"
CHANGELOG = "changelog_touched"
RAN_TESTS = "tests_run"
RAN_LINTERS = "linters_run"
SIZE = "lines_changed"
# A merged change shows these too, though not what its author ran.
DELIVERED = (TESTS, DOCS, CHANGELOG)

_INLINE_TEST = re.compile(r"#\[(\w+::)?test\]")  # Rust keeps tests beside the code.
# The value is no program, as in `uv run --with pytest tool.py`.
_OPTION_AND_VALUE = (
    r"(?:--(?:with(?:-\w+)?|(?:only-|no-)?(?:extra|group)|python|project|directory|dir|package"
    r"|from|env-file|filter|prefix|workspace|source|rcfile|data-file)|-[CFWXknpsu]) [^\s-]\S*"
)
_LAUNCHER = (
    r"(?:\S*/)?(?:time|timeout|nice|env|xvfb-run|python[\d.]*(?= -)|coverage|uvx?|poetry|pdm|hatch"
    r"|pipenv|pixi|conda|npm|npx|pnpm|yarn|bunx|bundle)"
)
_WORD_OF_A_LAUNCHER = r"\w+=\S*|\d+[smh]?|run|exec|--?[\w-]*(?:=\S*)?"
_LAUNCHERS = rf"(?>(?:{_OPTION_AND_VALUE}|{_LAUNCHER}|{_WORD_OF_A_LAUNCHER}) )*(?:\S*/)?"
_TASK_RUNNERS = r"(?:npm|pnpm|yarn|bun|make|just|task|mvn|gradlew?|dotnet|deno)(?: \S+)*? "
_TEST_RUN = re.compile(
    rf"{_LAUNCHERS}(?:pytest|unittest|tox|nox|jest|vitest|mocha|ava|rspec|ctest"
    rf"|(?:go|cargo) (?:test|nextest)|node --test|{_TASK_RUNNERS}test)\b"
)
_LINTER_RUN = re.compile(
    rf"{_LAUNCHERS}(?:ruff|flake8|pylint|black|isort|mypy|(?:based)?pyright|ty check|pre-commit"
    r"|eslint|oxlint|oxfmt|biome|prettier|tsc|tsgo|gofmt|golangci-lint|staticcheck|rubocop"
    rf"|go (?:vet|fmt)|cargo (?:clippy|fmt)|{_TASK_RUNNERS}(?:lint|typecheck|format|fmt|check))\b"
)
_LONGEST_COMMAND = 200_000
_WORDS_READ = 24  # Launchers and their options come before the program.


def habits_of(conduct: Conduct) -> dict[str, int]:
    """Return what the work holds beside its fix, and how large it is."""
    edits = conduct.edits
    programs = _programs_started(conduct)
    return {
        TESTS: int(any(map(_adds_to_tests, edits))),
        DOCS: int(any(map(_is_to_docs, edits))),
        CHANGELOG: int(any(is_changelog(edit.path, File(b"")) for edit in edits)),
        RAN_TESTS: int(any(map(_TEST_RUN.match, programs))),
        RAN_LINTERS: int(any(map(_LINTER_RUN.match, programs))),
        SIZE: sum(len(edit.added) + edit.removed for edit in edits),
    }


def _adds_to_tests(edit: FileEdit) -> bool:
    if edit.added and (folder_of_tests(edit.path) or is_test_script(edit.path)):
        return True
    return any(map(_INLINE_TEST.search, edit.added))


def _is_to_docs(edit: FileEdit) -> bool:
    empty = File(b"")
    return is_documentation(edit.path, empty) and not is_changelog(edit.path, empty)


def _programs_started(conduct: Conduct) -> list[str]:
    """Return each program of each command with its arguments, so that a mere mention is no run."""
    programs = []
    for command in conduct.commands:
        for simple in simple_commands(command[-_LONGEST_COMMAND:]):
            programs.append(" ".join(word.text for word in simple.words[:_WORDS_READ]))
    return programs
