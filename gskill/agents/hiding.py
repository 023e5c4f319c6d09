"""What an agent is not shown of a repository: the tests that grade it, and traces of the fix."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gskill.agents.excise import excise
from gskill.core.checks import TestsCheck
from gskill.core.task import Task
from gskill.core.tree import Changes, File
from gskill.skills.hosts import PROJECT_SKILL_FOLDERS

# Bytecode and history may date from before the bug.
_OLDER_STATE = re.compile(r"(^|/)(__pycache__|\.git|\.hg|\.gskill)(/|$)")
_TEST_PATH = re.compile(r"test|spec", re.IGNORECASE)
_SHORTEST_COPY = 80  # shorter files are alike by chance


def without_answers(task: Task, show_failing_tests: bool = False) -> Changes:
    """The changes that turn the task's tree into the one that the agent gets."""
    files = task.workspace.tree.files
    fixed = {file.data for file in task.fix.values() if file and len(file.data) >= _SHORTEST_COPY}
    veil: dict[str, File | None] = {}
    for check in task.checks:
        if isinstance(check, TestsCheck) and not show_failing_tests:
            for path, names in _homes(check, files).items():
                left = excise(path, files[path].data, names)
                veil[path] = None if left is None else replace(files[path], data=left)
    for path, file in files.items():
        # An exported skill would reach both sides of every comparison.
        if (
            _OLDER_STATE.search(path)
            or path.startswith(PROJECT_SKILL_FOLDERS)
            or file.data in fixed
        ):
            veil[path] = None
    # A file that the fix changes is source, whatever it holds, and the agent must be free to edit.
    return {p: file for p, file in veil.items() if p not in task.fix and file != files[p]}


def _homes(check: TestsCheck, files: Mapping[str, File]) -> dict[str, set[str]]:
    """For each file that defines FAIL_TO_PASS tests, their names within it."""
    homes = defaultdict(set)
    for test in check.fail_to_pass:
        home, _, name = test.partition("::")
        if home in files:
            for path in _heirlooms(home, name, files) or [home]:
                homes[path].add(name)
        elif check.suite.runner == "go":
            for path in _go_homes(home, name.partition("/")[0], files):
                homes[path].add(name.partition("/")[0])
        else:
            for path, owner in _class_homes(home, files):
                homes[path].add("::".join([*owner, name]))
    return homes


def _heirlooms(home: str, name: str, files: Mapping[str, File]) -> list[str]:
    """The test files that define a Python test which a class in `home` only inherits."""
    owner, _, method = name.partition("[")[0].rpartition("::")
    definition = f"def {method}(".encode()
    if not owner or definition in files[home].data:
        return []
    tests = (path for path in files if path.endswith(".py") and _TEST_PATH.search(path))
    return [path for path in tests if definition in files[path].data]


def _go_homes(package: str, function: str, files: Mapping[str, File]) -> list[str]:
    declaration = re.compile(rb"^func\s+%s\s*\(" % re.escape(function.encode()), re.MULTILINE)
    found = [p for p, f in files.items() if p.endswith("_test.go") and declaration.search(f.data)]
    inside = [path for path in found if f"/{package}".endswith(f"/{posixpath.dirname(path)}")]
    return [max(inside, key=len)] if inside else [p for p in found if "/" not in p] or found


def _class_homes(dotted: str, paths: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """JUnit names a class or module, such as tests.test_x.TestY or com.shop.CartTest$Empty."""
    parts = re.split(r"[./\\$]", dotted)
    stems = {path: f"/{posixpath.splitext(path)[0]}" for path in paths if _TEST_PATH.search(path)}
    wanted = [(parts[:end], parts[end:]) for end in range(len(parts), 0, -1)]
    for module, owner in [*wanted, (parts[-1:], [])]:
        if found := [
            path for path, stem in stems.items() if stem.endswith("/".join(["", *module]))
        ]:
            yield from ((path, owner) for path in found)
            return
