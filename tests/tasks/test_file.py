from concurrent.futures import ThreadPoolExecutor

import pytest

from gskill.core.errors import InputError
from gskill.core.task import Task
from gskill.tasks.file import TaskFile


def test_edits_at_the_same_time_lose_nothing(tmp_path):
    def add(number):
        with TaskFile(tmp_path).editing() as contents:
            contents.record("search", [Task(str(number), str(number))], {}, seed=number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(24)))
    contents = TaskFile(tmp_path).read()
    assert len(list(contents.splits)) == len(contents.searches["search"]) == 24


def test_twins_and_taken_ids_are_refused_and_a_repeat_is_harmless(tmp_path):
    with TaskFile(tmp_path).editing() as contents:
        tasks = [Task("a", "x"), Task("a", "x"), Task("b", "x"), Task("a", "y")]
        assert contents.add(tasks, 0) == {
            2: "is the same as another task",
            3: "has the id of another task",
        }
    assert [task.prompt for _, task in TaskFile(tmp_path).read().splits] == ["x"]


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 2}', "newer gskill"), ('{"format": 1, "tas', "damaged"), ("[]", "damaged")],
)
def test_a_file_that_cannot_be_read_is_not_overwritten(tmp_path, content, message):
    file = TaskFile(tmp_path)
    file.path.parent.mkdir()
    file.path.write_text(content)
    with pytest.raises(InputError, match=message), file.editing():
        pass
    assert file.path.read_text() == content
