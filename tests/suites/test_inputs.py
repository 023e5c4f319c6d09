import pytest

from gskill.core.errors import InputError
from gskill.suites.load import load_suite
from tests.support.suites import suite_of, write


def case_with(folder, files):
    return suite_of(folder, [{"prompt": "A", "expected": "B", "files": files}]).cases[0]


def test_input_files_are_the_workspace(tmp_path):
    write(tmp_path, {"evals/files/a.csv": "1", "evals/repo/b.py": "2", "evals/repo/.env": "3"})
    inline = [{"path": "c.txt", "content": "4"}, {"path": "__init__.py", "content": ""}]
    names = ["evals\\files\\a.csv", "repo/", "evals/**/*.py", "gone.txt"]
    case = case_with(tmp_path, [*names, *inline])
    assert {path: file.data for path, file in case.task.workspace.tree.files.items()} == {
        "evals/files/a.csv": b"1",
        "evals/repo/b.py": b"2",
        "repo/b.py": b"2",
        "repo/.env": b"3",
        "c.txt": b"4",
        "__init__.py": b"",
    }
    assert case.missing_files == ("gone.txt",)


def test_neither_the_answers_nor_the_authors_secrets_are_inputs(tmp_path):
    write(tmp_path, {".env": "KEY=made-up", ".git/config": "", "a.txt": ""})
    (tmp_path / "alias").symlink_to(".env")
    case = case_with(tmp_path, [".", ".env", "alias", "evals/evals.json"])
    assert list(case.task.workspace.tree.files) == ["a.txt"]


def test_a_file_is_withheld_for_its_own_path_and_not_for_its_name(tmp_path):
    write(tmp_path, {"evals/files/evals.json": "{}", "app/fixtures/.env": "", "app/.env": ""})
    files = case_with(tmp_path, ["evals", "app"]).task.workspace.tree.files
    assert list(files) == ["app/fixtures/.env", "evals/files/evals.json"]


@pytest.mark.parametrize(
    "entry",
    [
        *("../secret", "a/../../secret", "..\\secret", "ABSOLUTE", "~/secret", "C:\\secret"),
        *("link", "up/secret", "inner", "up/*", {"path": "../new", "content": "x"}),
    ],
)
def test_no_path_leaves_the_skill(tmp_path, entry):
    secret = write(tmp_path, {"secret": "s", "skill/SKILL.md": "", "skill/inner/a": "a"}) / "secret"
    skill = tmp_path / "skill"
    (skill / "link").symlink_to(secret)
    (skill / "inner/link").symlink_to("../../secret")
    (skill / "up").symlink_to("..")
    with pytest.raises(InputError, match="leaves the skill's folder"):
        case_with(skill, [str(secret) if entry == "ABSOLUTE" else entry])
    listed = load_suite(skill / "evals/evals.json")
    assert "outside-path" in [note.rule for note in listed.notes]
    assert set(listed.tasks[0].workspace.tree.files) <= {"inner/a"}


def test_a_pytest_judge_cannot_leave_the_skill(tmp_path):
    judge = {"type": "pytest", "test_file": "../test_a.py"}
    with pytest.raises(InputError, match="leaves the skill's folder"):
        suite_of(tmp_path, [{"prompt": "A", "judge": judge}])


def test_a_loop_of_links_is_a_missing_file(tmp_path):
    (tmp_path / "a").symlink_to("b")
    (tmp_path / "b").symlink_to("a")
    assert case_with(tmp_path, ["a"]).missing_files == ("a",)


def test_huge_inputs_are_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(InputError, match="larger than 50,000,000 bytes"):
        case_with(tmp_path, ["big"])
