"""Reading a change's tests one by one, and taking out those that no request could state."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from gskill.agents.excise import excise
from gskill.agents.hiding import source_of, without_answers
from gskill.checks.expected import is_code
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.tree import Changes, File, Tree
from gskill.syntax.python import ast_or_none
from gskill.tasks.past.interface import Need
from gskill.tasks.past.sides import ChangeSides, is_asking
from gskill.tasks.past.words import NAME, SourceWords
from gskill.tasks.sites import functions

_SNAPSHOT = re.compile(
    r"\bto\w*Snapshot\(|\b(?:t|assert)\.(?:file)?[sS]napshot\(|\bassert_\w*snapshot!|\bexpect!"
    r"|== snapshot\w*|\bsnapshot\w*\.assert_match|_regression\.check|\bsnaps\.Match"
)
_EXPECTED_OUTPUT = re.compile(r"golden|expected|snap|baseline|approved", re.IGNORECASE)
_NAMED_AS_A_TEST = re.compile(r"test|spec|__init__")
_SETTINGS = (".toml", ".cfg", ".ini", "package.json")


def text_of(test: str, tree: Tree, suite: TestSuite) -> str:
    """The test's source in this tree. It is empty if the test is not there, or cannot be found."""
    path, _, name = test.partition("::")
    if not (path.endswith(".py") and path in tree.files):
        return source_of(test, suite.runner, tree.files)
    # This way parses the file once for all its tests.
    file = tree.files[path]
    dotted = name.partition("[")[0].replace("::", ".")
    for function in functions(path, file.data):
        if function.name == dotted:
            return "\n".join(file.text.split("\n")[function.first_line - 1 : function.last_line])
    return ""


def is_snapshot(source: str) -> bool:
    return bool(_SNAPSHOT.search(source))


def recorded_outputs(sides: ChangeSides) -> Changes:
    """The tests' data that may be a record of what the fix prints, as it was before the change."""
    earlier = {}
    for path, file in sides.tests.items():
        if not file or not is_asking(path, file) or path.endswith(_SETTINGS):
            continue
        is_named_so = bool(_EXPECTED_OUTPUT.search(path))
        if is_code(path, file):
            is_record = is_named_so and not _NAMED_AS_A_TEST.search(posixpath.basename(path))
        else:
            is_record = is_named_so or path in sides.before.files
        if is_record:
            earlier[path] = sides.before.files.get(path)
    return earlier


def with_helpers(names: Collection[str], sides: ChangeSides) -> set[str]:
    """These names, and those of the test files' functions that use one, however indirectly."""
    uses = {}
    for path, file in sides.tests.items():
        if file and path not in sides.fix:
            lines = file.text.split("\n")
            for function in functions(path, file.data):
                body = "\n".join(lines[function.first_line - 1 : function.last_line])
                if "." not in function.name:  # a method's name may be any object's
                    uses[function.name] = names_in(body)
    found = set(names)
    while more := {name for name in uses.keys() - found if uses[name] & found}:
        found |= more
    return found


def names_in(source: str) -> set[str]:
    """The names that code uses, with those that a mock gives as a string."""
    words = SourceWords.of([File(source.encode())])
    dotted = " ".join(text for text in words.strings if "." in text or text.startswith("_"))
    return words.names | set(NAME.findall(dotted))


def without_tests(
    sides: ChangeSides, tests: Sequence[str], suite: TestSuite, private: Collection[str] = ()
) -> ChangeSides:
    """The change as it would be without these tests, and with no import of a private name."""
    present = tuple(test for test in tests if text_of(test, sides.after, suite))
    check = TestsCheck(suite, present, ())
    cut = without_answers(Task("", workspace=Workspace(sides.after), checks=(check,)))
    files = {}
    for path, whole in sides.tests.items():
        if whole and (file := cut.get(path) or sides.after.files[path]):
            data = file.data
            if private and path.endswith(".py"):
                data = _without_imports(data, private)
            elif private and path.endswith("_test.go"):  # its helpers have to compile too
                data = excise(path, data, private) or data
            files[path] = replace(file, data=data)
    return ChangeSides.of(sides.before, sides.after.changed(files), suite)


def too_needy(sources: dict[str, str], needs: Sequence[Need], most: int) -> list[str]:
    """The tests to leave out so that the others have at most this many needs between them."""
    needs_of = {}
    for test, source in sources.items():
        needs_of[test] = {need for need in needs if any(clue in source for clue in need.clues)}
    stated: set[Need] = set()
    left_out = []
    for test in sorted(sources, key=lambda test: len(needs_of[test])):
        if len(stated | needs_of[test]) <= most:
            stated |= needs_of[test]
        else:
            left_out.append(test)
    return left_out


def except_for(tests: Iterable[str], left_out: Collection[str]) -> tuple[str, ...]:
    """The other tests, less any suite that would fail with a test that is left out."""
    kept = []
    for test in tests:
        inside = (f"{test} > ", f"{test}/")
        if test not in left_out and not any(other.startswith(inside) for other in left_out):
            kept.append(test)
    return tuple(kept)


def _without_imports(source: bytes, private: Collection[str]) -> bytes:
    """One such import at the top of a Python file would keep all its tests from loading."""
    module = ast_or_none(source)
    lines = source.split(b"\n")
    for node in reversed(module.body if module else []):
        if isinstance(node, ast.ImportFrom):
            wanted = [alias for alias in node.names if alias.name not in private]
            if len(wanted) < len(node.names):
                node.names = wanted
                rest = [ast.unparse(node).encode()] if wanted else []
                lines[node.lineno - 1 : node.end_lineno] = rest
    return b"\n".join(lines)
