"""The team's own checks, from what `init` proposes to what a patch scores."""

import json
import sys
from dataclasses import replace

import pytest

from gskill.checks.grade import grade_patch
from gskill.checks.runnable import require_runnable_checks
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment
from gskill.core.task import Splits, Task
from gskill.core.tree import Tree
from gskill.journal.blobs import FolderBlobs
from gskill.repository.linters import propose_checks
from gskill.tasks.store import decode_splits, encode_splits
from tests.support.cli import gskill
from tests.support.projects import make
from tests.support.repositories import changes_of, workspace_of

BUGGED = "def add(a, b):\n    return a - b\n"
FIXED = BUGGED.replace("-", "+")
UNTIDY = f"import os\n{FIXED}"
FILES = {
    "calc.py": BUGGED,
    "test_calc.py": "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
    "ci/lint.sh": "python -m ruff check --no-cache --select F calc.py",
}
CHECK = TestsCheck(TestSuite(), ("test_calc.py::test_add",), (), commands=("sh ci/lint.sh",))


@pytest.fixture
def grade(process_sandboxes):
    def graded(files, fix=FIXED):
        patch, reference = changes_of(files), changes_of({"calc.py": fix})
        return grade_patch(workspace_of(FILES), CHECK, patch, process_sandboxes, reference)

    return graded


def test_a_check_counts_where_the_reference_fix_passes_it(grade):
    assert grade({"calc.py": FIXED}).verdict == "all_passed"
    result = grade({"calc.py": UNTIDY})
    assert (result.status, result.verdict) == ("fail", "check_failed")
    assert "`sh ci/lint.sh` fails" in result.evidence and "F401" in result.evidence
    waived = grade({"calc.py": UNTIDY}, fix=UNTIDY)
    assert waived.status == "pass" and "does not count" in waived.evidence


def task_with(command, fix=FIXED, **more):
    check = replace(CHECK, commands=(command,))
    return Task("bug", "", workspace_of(FILES), (check,), changes_of({"calc.py": fix}), **more)


@pytest.mark.parametrize(
    "command",
    ["absent-linter .", "! absent-linter . | grep .", "python -m absent_linter", "sh ci/absent"],
)
def test_a_check_that_cannot_start_is_an_error_with_the_cure(process_sandboxes, command):
    with pytest.raises(InputError, match=r"cannot run .*absent.*`repository\.install`"):
        require_runnable_checks([task_with(command)], process_sandboxes)


def test_a_check_must_count_in_some_task(process_sandboxes):
    untidy = task_with("sh ci/lint.sh", UNTIDY)
    with pytest.raises(InputError, match=r"count in none.*F401"):
        require_runnable_checks([untidy], process_sandboxes)
    require_runnable_checks([untidy, task_with("sh ci/lint.sh")], process_sandboxes)


def test_past_work_may_be_older_than_a_checks_script(process_sandboxes):
    older = task_with("sh ci/new.sh", depth=1)
    newer = replace(
        older, workspace=workspace_of(FILES | {"ci/new.sh": ""}, Environment(path=["a"]))
    )
    require_runnable_checks([older, newer], process_sandboxes)


def test_a_patch_cannot_change_the_rules(grade):
    rules = '[lint.per-file-ignores]\n"*" = ["F401"]\n'
    planted = {"ruff.toml": rules, ".ruff.toml": rules, "ci/lint.sh": "true"}
    assert grade({"calc.py": UNTIDY, **planted}).verdict == "check_failed"
    assert grade({"calc.py": UNTIDY, "ruff.py": ""}).verdict == "check_failed"


def test_checks_change_a_digest_and_a_stored_task_only_when_set(tmp_path):
    plain = replace(CHECK, commands=())
    tasks = [Task(f"t{n}", "", checks=(check,)) for n, check in enumerate((plain, CHECK))]
    document = encode_splits(Splits(tuple(tasks), ()), FolderBlobs(tmp_path))
    assert ["commands" in row["checks"][0] for row in document["tasks"]] == [False, True]
    read = decode_splits(json.loads(json.dumps(document)), FolderBlobs(tmp_path)).train
    assert [task.tests for task in read] == [plain, CHECK]
    assert tasks[0].digest != tasks[1].digest
    assert tasks[0].digest == "2e175a2034bbbead0917130f4367f4b3fd107468e73f9a76255713c0ba96323e"


def test_init_keeps_the_proposals_that_pass_and_they_count_in_older_tasks(tmp_path, monkeypatch):
    hooks = "repos:\n- {repo: x, rev: v1.0, hooks: [{id: ruff, args: [--fix]}, {id: pylint}]}"
    make(tmp_path, FILES | {"calc.py": FIXED, ".pre-commit-config.yaml": hooks})
    monkeypatch.chdir(tmp_path)
    found = gskill("init", "--python", sys.executable, "--sandbox", "process", "--json").json
    assert found["checks"] == ["ruff check --no-fix calc.py"]
    assert found["failing_checks"] == ["pylint calc.py"]
    assert "pylint" not in (tmp_path / "gskill.yaml").read_text()

    bug = {"id": "a", "file": "calc.py", "old": "+", "new": "-", "fail_to_pass": "test_add"}
    patch = "--- a/calc.py\n+++ b/calc.py\n@@ -2 +2 @@\n-    return a - b\n+    return b + a\n"
    make(tmp_path, {"bugs.json": json.dumps([bug]), "patch": patch})
    gskill("tasks", "import", "bugs.json")
    assert gskill("tasks", "grade", "a", "--patch", "patch").code == 0
    config = tmp_path / "gskill.yaml"
    config.write_text(config.read_text().replace("checks: [", "checks: [grep -q '+ b' calc.py, "))
    assert gskill("tasks", "grade", "a", "--patch", "patch").out.startswith("check_failed")
    config.write_text(config.read_text().replace("checks: [", "checks: [absent-linter, "))
    assert gskill("tasks", "grade", "a", "--patch", "patch").code == 2


PRE_COMMIT = """\
repos:
- repo: somewhere/ruff-pre-commit
  rev: c60c980  # frozen: v0.15.9
  hooks: [{id: ruff-check, args: [--fix, --select, E]}, {id: ruff-format}]
- repo: somewhere/mirrors-mypy
  rev: v1.8.0
  hooks: [{id: mypy, args: [--strict], additional_dependencies: [types-six]}]
- repo: somewhere/pylint
  hooks: [{id: pylint, stages: [manual]}]
"""
WORKFLOW = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("language", "files", "commands", "packages"),
    [
        (
            "python",
            {".pre-commit-config.yaml": PRE_COMMIT},
            ["ruff check --no-fix --select E src", "ruff format --check src", "mypy --strict src"],
            "ruff==0.15.9 mypy==1.8.0 types-six",
        ),
        (
            "python",
            {
                WORKFLOW: "jobs: {a: {steps: [{run: ./check}, {run: 'flake8 ${{ matrix.x }}'}]}}",
                "check": '#!/bin/sh\nexport FILES="a b"\nuv run --frozen black $FILES # all\n',
                "uv.lock": '[[package]]\nname = "black"\nversion = "24.1.0"\n',
            },
            ["black --check a b"],
            "black==24.1.0",
        ),
        (
            "python",
            {
                "tox.ini": "[testenv:x]\ncommands =\n  python -m mypy \\\n   {posargs:lib}\n",
                "pyproject.toml": '[tool.tox.env.y]\ncommands = [["flake8", {replace = "a"}]]',
                "requirements-dev.txt": "Flake8==7.0.0",
            },
            ["flake8", "mypy lib"],
            "flake8==7.0.0 mypy",
        ),
        (
            "javascript",
            {"package.json": '{"scripts": {"lint": "eslint --fix . && prettier -w a && tsc"}}'},
            ["prettier --check a", "eslint ."],
            "",
        ),
        (
            "python",
            {"tox.ini": "commands = black src", "pyproject.toml": 'write_to = "src/_v.py"'},
            ["black --check src --extend-exclude src/_v.py"],
            "black",
        ),
        (
            "python",
            {
                ".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{entry: black}]}]",
                WORKFLOW: "a: {run: uv run --python 3.12 -- ruff check}",
                "pyproject.toml": '[dependency-groups]\nlint = ["ruff==0.4.1"]',
            },
            ["ruff check --no-fix", "black --check src"],
            "ruff==0.4.1 black",
        ),
        ("javascript", {WORKFLOW: "a: {run: yarn eslint .}"}, ["eslint ."], ""),
        ("go", {".gitlab-ci.yml": "a: {script: [gofmt -l .]}"}, ["! gofmt -l . | grep ."], ""),
        ("rust", {WORKFLOW: "[", ".pre-commit-config.yaml": "repos: 1"}, [], ""),
    ],
)
def test_proposals(language, files, commands, packages):
    proposed = propose_checks(Tree(changes_of(files)), language, ["src"])
    assert list(proposed.commands) == commands
    assert proposed.install.rpartition("pip install ")[2] == packages
