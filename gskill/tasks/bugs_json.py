"""bugs.json: bugs written by hand as one replaced passage each."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict, Field

from gskill.core.checks import TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.text import text_or_nothing
from gskill.core.tree import File
from gskill.tasks.bug import TaskId, TestIds, bug_task, known_tests
from gskill.tasks.rows import read_rows


class Bug(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: TaskId
    convention: str = "imported"
    file: str
    old: str = Field(min_length=1)
    new: str
    issue: str = ""
    fail_to_pass: TestIds = Field(min_length=1)

    def task(self, clean: Workspace, suite: TestSuite, passing: Sequence[str]) -> Task:
        path = PurePosixPath(self.file.replace("\\", "/")).as_posix()
        file = clean.tree.files.get(path)
        if not file:
            raise InputError(f"The repository has no file {self.file}.")
        return bug_task(
            self.id,
            issue=self.issue,
            tag=self.convention,
            clean=clean,
            bug={path: self._put_into(file)},
            suite=suite,
            fail_to_pass=known_tests(self.fail_to_pass, passing),
            passing=passing,
        )

    def _put_into(self, file: File) -> File:
        ending = b"\r\n" if b"\r\n" in file.data else b"\n"
        old, new = (
            text.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\n", ending)
            for text in (self.old, self.new)
        )
        if (count := file.data.count(old)) != 1:
            raise InputError(f"`old` occurs {count} times in {self.file}, and must occur once.")
        if old == new:
            raise InputError("`new` is the same as `old`.")
        return replace(file, data=file.data.replace(old, new))


def load_bugs(
    path: Path, workspace: Workspace, suite: TestSuite, passing: Sequence[str]
) -> list[Task]:
    """A task for each bug in the file. `passing` lists the tests that pass on the clean tree."""
    clean = without_answers(workspace, path)
    tasks = []
    for row in read_rows(path):
        try:
            tasks.append(row.read_as(Bug).task(clean, suite, passing))
        except InputError as error:
            raise InputError(f"{path}, {row.place}: {error}") from None
    return tasks


def without_answers(workspace: Workspace, rows: Path | None = None) -> Workspace:
    """Without any file of bugs, such as `rows`, in which an agent could look up the fix."""
    copy = rows.read_bytes() if rows and rows.is_file() else None
    answers = [
        path
        for path, file in workspace.snapshot.files.items()
        if file.data == copy or (path.endswith((".json", ".jsonl")) and _lists_bugs(file))
    ]
    return replace(workspace, snapshot=workspace.snapshot.changed(dict.fromkeys(answers)))


def _lists_bugs(file: File) -> bool:
    text = text_or_nothing(file.data)
    return '"fail_to_pass"' in text.lower() and ('"old"' in text or '"patch"' in text)
