"""A Python team's own commands run offline, with the real programs, on the patched code."""

import sys

import pytest

from gskill.core.tree import File
from gskill.repository.detect import detect_settings
from gskill.repository.languages.python_versions import choose_interpreter
from tests.support.cli import gskill
from tests.support.projects import CALC, make
from tests.support.repositories import workspace_of
from tests.support.sandboxes import ISOLATED_KINDS

BACKEND = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
SHOP = {
    "pyproject.toml": f"""{BACKEND}
[project]
name = "shop"
version = "1"
requires-python = ">=3.9"
dependencies = ["money"]
optional-dependencies = {{ old = ["six"] }}
scripts = {{ shop = "shop:main" }}
[dependency-groups]
dev = ["pytest"]
lint = ["pyflakes"]
[tool.uv]
workspace.members = ["packages/*"]
sources.money.workspace = true
""",
    "src/shop/__init__.py": "import money\n\n\ndef main():\n    print('unit', money.UNIT)\n",
    "packages/money/pyproject.toml": f'{BACKEND}[project]\nname = "money"\nversion = "1"\n',
    "packages/money/money/__init__.py": "UNIT = 3\n",
    "tests/test_shop.py": "import money\n\n\ndef test_unit():\n    assert money.UNIT == 4\n",
    "justfile": "test:\n    uv sync\n    uv run pytest\n",
}
UV_COMMANDS = [
    "uv run pytest",
    "uv run --frozen pytest",
    "uv run --locked --group lint pyflakes src",
    "uv run --extra old python -c 'import six'",
    "uv run --package money pytest",
    "uv sync",
    "uv sync --locked --all-extras",
    "uv run --with iniconfig pytest",
    "uvx pycodestyle src",
    "uv build",
    "just test",
    "ruff check src",
    "pytest",
    ".venv/bin/pytest",
    "shop | grep 'unit 4'",
    "python -I -c 'import money; assert money.UNIT == 4'",
]


def page(commands):
    return "".join(f"- Run `{command}`.\n" for command in commands)


def failures(project, patch, commands, warnings=True):
    with project.sandboxes.open(project.workspace) as box:
        box.write({path: File(text.encode()) for path, text in patch.items()})
        results = {command: box.exec(["sh", "-c", command], timeout=120) for command in commands}
    return {
        command: result.output
        for command, result in results.items()
        if result.exit_code or (warnings and "warning" in result.output.lower())
    }


@pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS)
def test_the_commands_of_a_uv_workspace(prepare, tmp_path):
    project = prepare(make(tmp_path, SHOP | {"AGENTS.md": page(UV_COMMANDS)}), detect=True)
    assert project.sources == ("src/shop", "packages/money/money")
    assert list(failures(project, {}, ["uv run pytest"])) == ["uv run pytest"]
    patch = {"packages/money/money/__init__.py": "UNIT = 4\n"}
    assert failures(project, patch, UV_COMMANDS) == {}
    assert project.missing_tools() == []


@pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS[:1])
def test_the_commands_of_poetry_pdm_and_tox(prepare, tmp_path):
    commands = ["poetry run pytest", "pdm run pytest", "pdm run check", "tox -e py"]
    manifest = '[project]\nname = "calc"\nversion = "1"\n[tool.pdm.scripts]\ncheck = "pytest"\n'
    files = {
        "pyproject.toml": BACKEND + manifest,
        "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n",
        "CLAUDE.md": page(commands),
        "src/calc/__init__.py": "def add(left, right):\n    return 0\n",
    }
    project = prepare(make(tmp_path, CALC | files), detect=True)
    assert failures(project, CALC, commands) == {}


@pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS[:1])
def test_no_release_of_the_project_itself_is_put_by(prepare, tmp_path):
    files = {
        "pyproject.toml": '[project]\nname = "pycodestyle"\nversion = "1"\n',
        "AGENTS.md": page(["uvx pycodestyle@2.12.1 .", "uvx pyflakes ."]),
    }
    project = prepare(make(tmp_path, CALC | files), "python", sources="src/calc", install="true")
    commands = ["uvx pycodestyle@2.12.1 --version", "uvx pyflakes src"]
    assert list(failures(project, {}, commands)) == commands[:1]


def test_the_python_that_the_project_pins_is_found_among_pyenvs(tmp_path, monkeypatch):
    program = tmp_path / "versions/3.40.2/bin/python3.40"
    answer = f'["\'$0\'", "{tmp_path}", "{tmp_path}", [], "3.40.2"]'
    make(program.parent, {program.name: f"#!/bin/sh\necho '{answer}'\n"})
    program.chmod(0o755)
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    pinned = workspace_of({".python-version": "3.40.1\n"}).tree
    assert choose_interpreter(pinned, None).executable == str(program)
    (tmp_path / "python3.40").symlink_to(program)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert choose_interpreter(pinned, None).executable == str(program)
    assert choose_interpreter(workspace_of({}).tree, None).executable == sys.executable


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project]\nname = "calc"\nrequires-python = ">=3.40"\n'},
        {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.40"\n'},
        {".python-version": "3.40\n"},
    ],
)
def test_a_python_that_is_not_here_stops_init_before_any_build(files, tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, CALC | files))
    done = gskill("init", "--sandbox", "process")
    assert done.code == 2 and "Building" not in done.err
    assert "3.40" in done.err and "`repository.python`" in done.err


def test_checks_come_from_task_files_and_mypy_gets_its_paths(tmp_path):
    files = {
        "Makefile": "RUN = uv run\nlint:\n\t@$(RUN) ruff check --fix\n\tpython devtools/lint.py\n",
        "devtools/lint.py": 'run(["codespell", "--write-changes", *PATHS])\n',
        "AGENTS.md": "Check types with `uv run mypy`. We left `black` behind.\n",
    }
    assert detect_settings(make(tmp_path, CALC | files)).checks == (
        "ruff check --no-fix",
        "codespell src/calc",
        "mypy src/calc",
    )


def test_benchmarks_are_no_part_of_the_tests(tmp_path):
    found = detect_settings(make(tmp_path, CALC | {"benchmarking/conftest.py": ""}))
    assert found.test == "python -m pytest tests"
