"""The checks `ran` and `changed`, and the habits that every attempt on a repository shows."""

import pytest

from gskill.checks import habits
from gskill.checks.conduct import check_conduct
from gskill.core.conduct import Conduct, FileEdit, edits_to
from gskill.core.errors import InputError
from gskill.core.transcript import Step
from gskill.core.tree import File, Tree
from tests.support.suites import checks_of

WORK = Conduct(
    steps=(
        Step("Bash", f"echo {'x' * 5000} && ruff check src && echo {'y' * 5000}"),
        Step("Read", "docs/pytest.md"),
    ),
    edits=(
        FileEdit("src/a.py", ("def f(x: int) -> int:", "    return x")),
        FileEdit("tests/test_a.py", ("assert f(1)",)),
        FileEdit("old.txt", removed=3),
    ),
)


@pytest.mark.parametrize(
    "assertion, status",
    [
        ({"type": "ran", "pattern": "ruff check"}, "pass"),
        ({"type": "ran", "pattern": "RUFF"}, "fail"),
        ({"type": "ran", "pattern": "RUFF", "ignore_case": True}, "pass"),
        ({"type": "ran", "pattern": "pytest"}, "fail"),  # Reading a file is no command.
        ({"type": "ran", "pattern": "pytest", "negate": True}, "pass"),
        ({"type": "not_ran", "pattern": "ruff"}, "fail"),
        ({"type": "ran", "pattern": "ruff", "expected": False}, "fail"),
        ({"type": "changed", "glob": "*.py"}, "pass"),
        ({"type": "changed", "glob": "old.txt"}, "pass"),
        ({"type": "changed", "glob": "uv.lock", "negate": True}, "pass"),
        ({"type": "changed", "glob": "*.py", "pattern": "^    return"}, "pass"),
        ({"type": "changed", "glob": "tests/", "pattern": "return"}, "fail"),
        ({"type": "changed", "glob": "*.py", "pattern": "assert", "except": "tests/"}, "fail"),
        ({"type": "changed", "glob": "*.py", "pattern": "assert", "negate": True}, "fail"),
    ],
)
def test_a_suite_can_ask_what_was_run_and_changed(tmp_path, assertion, status):
    (check,), notes = checks_of(tmp_path, assertions=[assertion])
    assert not notes
    assert check_conduct(check, WORK).status == status


def test_an_edit_that_is_only_suspected_decides_nothing(tmp_path):
    (check,), _ = checks_of(tmp_path, assertions=[{"type": "changed", "glob": "CHANGELOG.md"}])
    suspected = Conduct(edits=(FileEdit("CHANGELOG.md", is_certain=False),))
    assert check_conduct(check, suspected).status == "ungraded"


def test_a_broken_pattern_is_the_authors_fault(tmp_path):
    with pytest.raises(InputError, match="not a valid regex"):
        checks_of(tmp_path, assertions=[{"type": "ran", "pattern": "ruff ("}])


def test_only_new_lines_are_added_ones_whatever_their_ends():
    tree = Tree({"a.py": File(b"one\r\ntwo\r\nthree\r\n")})
    (edit,) = edits_to(tree, {"a.py": File(b"one\r\n2\r\nthree\r\nfour\r\n")})
    assert edit == FileEdit("a.py", ("2", "four"), 1)


@pytest.mark.parametrize(
    "command, habit",
    [
        ("cd x && PYTHONPATH=. python -m pytest -q | tail", habits.RAN_TESTS),
        ("uv run --frozen pytest", habits.RAN_TESTS),
        ("pnpm -r test", habits.RAN_TESTS),
        ("go test ./...", habits.RAN_TESTS),
        (".venv/bin/ruff check .", habits.RAN_LINTERS),
        ("npm run lint", habits.RAN_LINTERS),
        ("grep -rn pytest pyproject.toml; cat ruff.toml", None),
    ],
)
def test_a_check_is_run_and_not_merely_named(command, habit):
    found = habits.habits_of(Conduct((Step("bash", command),)))
    assert [name for name, done in found.items() if done] == ([habit] if habit else [])


def test_habits_tell_tests_docs_and_the_changelog_apart():
    for path, habit in [
        ("pkg/a_test.go", habits.TESTS),
        ("docs/use.md", habits.DOCS),
        (".changeset/a.md", habits.CHANGELOG),
    ]:
        found = habits.habits_of(Conduct(edits=(FileEdit(path, ("x", "y"), 1),)))
        assert {name: n for name, n in found.items() if n} == {habit: 1, habits.SIZE: 3}


@pytest.mark.parametrize(
    "command, is_a_run",
    [
        ("python -m coverage run --data-file=/tmp/cov -m pytest -q | tail", 1),
        ("uv run coverage run -m pytest", 1),
        ("coverage run tool.py pytest", 0),
        ("UV_OFFLINE=1 uv run --no-project python -m pytest", 1),
        ("uv --offline run --extra dev --python 3.12 pytest", 1),
        ("uv run --with pytest python tool.py", 0),
        ("uv add pytest", 0),
        ("python -W error -m pytest", 1),
        ("python -m pip install pytest", 0),
        ("timeout -k 5 60 ~/.local/bin/poetry -C api run pytest", 1),
        ("pnpm --filter web exec vitest", 1),
        ("npm run test -- --watch=false", 1),
    ],
)
def test_tests_count_as_run_whatever_launches_them(command, is_a_run):
    assert habits.habits_of(Conduct((Step("bash", command),)))["tests_run"] == is_a_run
