"""A change's files, sorted into its tests, its fix and what it wrote about itself."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from gskill.checks.expected import folder_of_tests, is_changelog, is_code, is_documentation
from gskill.checks.protect import is_protected
from gskill.core.checks import TestSuite
from gskill.core.diff import differences
from gskill.core.tree import Changes, File, Tree
from gskill.syntax.rust import with_tests_of
from gskill.tasks.notes import new_passages


def is_test(path: str, suite: TestSuite) -> bool:
    return is_protected(path, suite) or bool(folder_of_tests(path))


def is_asking(path: str, file: File | None) -> bool:
    """A lock file or a build's settings are protected with the tests, but ask for nothing."""
    return bool(file and (is_code(path, file) or folder_of_tests(path)))


@dataclass(frozen=True)
class ChangeSides:
    before: Tree
    tests: Changes  # with their data and set-up
    fix: Changes
    notes: Changes

    @classmethod
    def of(cls, before: Tree, after: Tree, suite: TestSuite) -> "ChangeSides":
        sorted_out: list[dict[str, File | None]] = [{}, {}, {}]
        tests, fix, notes = sorted_out
        for path, new in before.changes_to(after).items():
            old = before.files.get(path)
            if is_test(path, suite):
                tests[path] = new
            elif is_documentation(path, new or old or File(b"")):
                notes[path] = new
            elif old and new and path.endswith(".rs"):  # its tests are inside it
                tested = replace(old, data=with_tests_of(new.data, old.data))
                tests |= {path: tested} if tested != old else {}
                fix |= {path: new} if tested != new else {}
            else:
                fix[path] = new
        return cls(before, tests, fix, notes)

    @cached_property
    def posed(self) -> Tree:
        return self.before.changed(self.tests)

    @cached_property
    def after(self) -> Tree:
        return self.posed.changed(self.fix).changed(self.notes)

    @cached_property
    def code(self) -> dict[str, File]:
        """The source files that the fix writes."""
        return {path: file for path, file in self.fix.items() if file and is_code(path, file)}

    @cached_property
    def new_in_tests(self) -> str:
        asking = {path: file for path, file in self.tests.items() if file and is_asking(path, file)}
        return "\n".join(added(self.before, asking))

    @cached_property
    def new_in_code(self) -> str:
        return "\n".join(added(self.posed, self.code))

    @cached_property
    def gone_from_code(self) -> str:
        old = {path: self.posed.files[path] for path in self.fix if path in self.posed.files}
        return "\n".join(added(self.after, old))

    @cached_property
    def changelog(self) -> str:
        """The entries that the change adds, each one whole."""
        entries = []
        for path, file in self.notes.items():
            if file and is_changelog(path, file):
                entries += new_passages(self.before.files.get(path, File(b"")), file)
        return "\n\n".join(entries)


def added(tree: Tree, files: Mapping[str, File]) -> Iterator[str]:
    """Each passage that is new. Lines that only moved are not."""
    for path, file in files.items():
        old, new = (each.text.split("\n") for each in (tree.files.get(path, File(b"")), file))
        known = set(map(str.strip, old))
        for _, part in differences(old, new):
            if not known.issuperset(map(str.strip, new[part])):
                yield "\n".join(new[part])
