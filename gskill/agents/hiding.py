"""What an agent is not shown of a repository: the tests that grade it, and traces of the fix."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from gskill.agents.excise import excise, rust_tests, script_tests
from gskill.agents.leftovers import without_leftovers
from gskill.core.diff import differences
from gskill.core.task import Task
from gskill.core.tree import Changes, File
from gskill.skills.hosts import PROJECT_SKILL_FOLDERS
from gskill.syntax.rust import with_tests_of
from gskill.syntax.trees import text_of

# Bytecode and history may date from before the bug.
_OLDER_STATE = re.compile(r"(^|/)(__pycache__|\.git|\.hg|\.gskill)(/|$)")
_TEST_PATH = re.compile(r"test|spec", re.IGNORECASE)
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_SHORTEST_COPY = 80  # shorter files are alike by chance


def without_answers(task: Task, show_failing_tests: bool = False) -> Changes:
    """The changes that turn the task's tree into the one that the agent gets."""
    files = task.workspace.tree.files
    fixed = {file.data for file in task.fix.values() if file and len(file.data) >= _SHORTEST_COPY}
    veil = {} if show_failing_tests else _without_tests(task)[0]
    for path, file in files.items():
        # An exported skill would reach both sides of every comparison.
        if path not in task.fix and (
            _OLDER_STATE.search(path)
            or path.startswith(PROJECT_SKILL_FOLDERS)
            or file.data in fixed
        ):
            veil[path] = None
    return veil


def visible_tests(task: Task) -> list[str]:
    """The FAIL_TO_PASS tests that cannot be taken out, such as doctests."""
    return _without_tests(task)[1]


def source_of(test: str, runner: str, files: Mapping[str, File]) -> str:
    """The lines that hiding the test takes out. Empty where it cannot be told from its file."""
    for path, name in _places(test, runner, files):
        lines = files[path].text.splitlines()
        if _SCRIPT.search(path) and (calls := script_tests(path, files[path].data, name)):
            return "\n".join(map(text_of, calls))
        if (left := excise(path, files[path].data, [name])) is not None:
            parts = differences(lines, File(left).text.splitlines())
            return "\n".join(line for gone, _ in parts for line in lines[gone]).strip("\n")
    return ""


def unveiled(changes: Changes, veiled: Mapping[str, File]) -> dict[str, File | None]:
    """An agent's changes as they apply to the true tree. `veiled` is what it was not shown."""
    kept = {path: file for path, file in changes.items() if path not in veiled}
    for path, file in changes.items():
        if file and path in veiled and _is_rust_source(path):
            kept[path] = replace(file, data=with_tests_of(veiled[path].data, file.data))
    return kept


def _is_rust_source(path: str) -> bool:
    return path.endswith(".rs") and not re.search(r"(^|/|_)tests?(/|\.rs$)", path)


def _without_tests(task: Task) -> tuple[dict[str, File | None], list[str]]:
    if not (check := task.tests):
        return {}, []
    if check.added:
        return {path: task.workspace.snapshot.files.get(path) for path in check.added}, []
    files, suite = task.workspace.tree.files, check.suite
    places = {test: list(_places(test, suite.runner, files)) for test in check.fail_to_pass}
    names = defaultdict(set)
    for path, name in chain.from_iterable(places.values()):
        names[path].add(name)
    veil: dict[str, File | None] = {}
    for path in names:
        left = excise(path, files[path].data, names[path])
        if left:
            left = without_leftovers(path, left, files)
        # A file that the fix changes is source, whatever it holds, and the agent must be free to
        # edit it. Only Rust's tests can be put back into an edited file.
        if not left if _is_rust_source(path) else path in task.fix:
            continue
        if left is None and path in suite.command:  # or the command would no longer start
            left = b""
        if left != files[path].data:
            veil[path] = None if left is None else replace(files[path], data=left)
    return veil, [test for test in places if not any(path in veil for path, _ in places[test])]


def _places(test: str, runner: str, files: Mapping[str, File]) -> Iterable[tuple[str, str]]:
    """The files that define a test, each with the test's name within it."""
    home, _, name = test.partition("::")
    if home in files and home.endswith(".rs"):
        return _rust_places(home, name, files) or [(home, name)] * (not _is_rust_source(home))
    if home in files:
        return [(path, name) for path in _heirlooms(home, name, files) or [home]]
    if runner == "go":
        function = name.partition("/")[0]
        return [(path, function) for path in _go_homes(home, function, files)]
    classes = _class_homes(home, files) if runner != "tap" else ()
    by_class = [(path, "::".join([*owner, name])) for path, owner in classes]
    return by_class or _titled(name, files)


def _rust_places(root: str, name: str, files: Mapping[str, File]) -> list[tuple[str, str]]:
    """Each module of the name may be a file of its own, or be written in its parent's."""
    parts, folder = name.split("::"), posixpath.dirname(root)
    places = [(root, name)]
    for depth in range(1, len(parts)):
        stem, rest = posixpath.join(folder, *parts[:depth]), "::".join(parts[depth:])
        places += [(f"{stem}.rs", rest), (f"{stem}/mod.rs", rest)]
    return [(path, n) for path, n in places if path in files and rust_tests(files[path].data, n)]


def _titled(name: str, files: Mapping[str, File]) -> list[tuple[str, str]]:
    """Where a report names no file: the scripts that define a test with this title."""
    scripts = [p for p in files if _SCRIPT.search(p) and _TEST_PATH.search(p) and not files[p].link]
    # The last parts may be assertions, and the first a file.
    for title in reversed(re.split(" [>\u203a] ", name)):
        if found := [path for path in scripts if script_tests(path, files[path].data, title)]:
            return [(path, title) for path in found]
    return []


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
