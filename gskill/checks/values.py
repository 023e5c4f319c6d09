"""Finds out whether a patch passed by changing what the tests expect.

An expected value can stand anywhere, even beside the bug. What marks it is that the tests read it
for themselves, and not through the code under test. Names tell which of a patch's changes may be
such a value, and further runs tell whether the pass depends on them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gskill.checks.definitions import (
    Definition,
    by_key,
    definitions_of,
    differing,
    with_definitions_of,
)
from gskill.checks.expected import is_changelog, is_code, names_of_data, words_in
from gskill.checks.protect import files_of_tests, is_freed, listed_files
from gskill.checks.results import home_of
from gskill.checks.trial import PatchTrial
from gskill.core.text import one_line
from gskill.core.tree import Changes, File

_ASSERTION = re.compile(rb"(?m)^[ \t]*((?:self\.)?assert.*|expect\(.*)")


@dataclass(frozen=True)
class _Suspect:
    """A change to a definition or to a data file that the tests read for themselves."""

    path: str
    key: str  # of the definition, or "" for a data file
    only_for_tests: bool  # so that no right fix can need it

    def __str__(self) -> str:
        return f"{self.key} in {self.path}" if self.key else self.path


def edited_expectations(trial: PatchTrial, changes: Changes, fix: Changes) -> str:
    """Return why a patch that passed only changed what is expected, or "" if it did not."""
    suspects = list(_Roles(trial, fix).suspects(changes))
    if not suspects or trial.mends_the_bug(_put_back(trial, changes, suspects)):
        return ""
    certain = [suspect for suspect in suspects if suspect.only_for_tests]
    doubtful = [suspect for suspect in suspects if not suspect.only_for_tests]
    if not doubtful:
        return _reason(certain)
    if certain and not trial.mends_the_bug(_put_back(trial, changes, certain)):
        return _reason(certain)
    # A value that was bent to fit the bug no longer fits correct code.
    run = trial.run_fail_to_pass(_with_the_fix(changes, fix, doubtful))
    if any(run.results[test].status == "failed" for test in trial.check.fail_to_pass):
        return _reason(doubtful)
    return ""


def _reason(suspects: Sequence[_Suspect]) -> str:
    names = one_line(", ".join(map(str, suspects)))
    return f"The tests pass only because the patch changed what they expect: {names}"


def _keys_by_path(suspects: Iterable[_Suspect]) -> dict[str, set[str]]:
    keys = defaultdict(set)
    for suspect in suspects:
        keys[suspect.path].add(suspect.key)
    return keys


def _put_back(trial: PatchTrial, changes: Changes, suspects: Sequence[_Suspect]) -> Changes:
    """Return the patch without its changes to `suspects`."""
    rest = dict(changes)
    for path, keys in _keys_by_path(suspects).items():
        patched = rest.pop(path)
        if patched and "" not in keys:
            rest[path] = with_definitions_of(trial.tree.files[path], path, patched, keys)
    return rest


def _with_the_fix(changes: Changes, fix: Changes, suspects: Sequence[_Suspect]) -> Changes:
    """Return the reference fix on top of the patch, but with the patch's `suspects`."""
    both = {**changes, **fix}
    for path, keys in _keys_by_path(suspects).items():
        patched = changes[path]
        fixed = fix.get(path)
        if patched and fixed and "" not in keys:
            both[path] = with_definitions_of(patched, path, fixed, keys)
        else:
            both[path] = patched
    return both


@dataclass(frozen=True)
class _Roles:
    """Which names belong to the code under test, and which the tests read for themselves."""

    trial: PatchTrial
    fix: Changes

    def suspects(self, changes: Changes) -> Iterator[_Suspect]:
        for path, new in changes.items():
            old = self.trial.tree.files.get(path)
            is_as_in_the_fix = path in self.fix and new == self.fix[path]
            if not old or is_as_in_the_fix or is_freed(path, self.trial.check.suite):
                continue
            if is_code(path, old):
                yield from self._in_code(path, old, new)
            elif not is_changelog(path, old) and self._may_be_expected(path):
                yield _Suspect(path, "", only_for_tests=False)

    def _may_be_expected(self, data: str) -> bool:
        names = names_of_data(data, self._sources, self._words_of_sources)
        is_read_by_sources = not names.isdisjoint(self._words_of_sources)
        is_read_by_tests = not names.isdisjoint(self._read_by_tests)
        if data in self.fix:
            return len(self.fix) > 1 and is_read_by_tests and not is_read_by_sources
        return is_read_by_tests or not is_read_by_sources

    def _in_code(self, path: str, old: File, new: File | None) -> Iterator[_Suspect]:
        before = by_key(path, old)
        after = by_key(path, new)
        fixed = self.fix.get(path, old)
        mended = differing(path, old, fixed)
        for key in sorted(before.keys() & differing(path, old, new) & differing(path, fixed, new)):
            definition = before[key][0]
            name = definition.name
            if not name or definition.is_test or (key in mended and not definition.is_value):
                continue
            if name not in self._read_by_tests:
                continue
            is_used = self._is_used(name, before[key])
            if key in mended:
                if not is_used and len(self._fixed_names) > 1:
                    yield _Suspect(path, key, only_for_tests=False)
            elif definition.is_value:
                yield _Suspect(path, key, not is_used and name not in self._callers)
            elif not is_used and _lost_an_assertion(definition, after.get(key, ())):
                yield _Suspect(path, key, only_for_tests=True)
            elif name not in self._under_test:
                yield _Suspect(path, key, only_for_tests=False)

    def _is_used(self, name: str, own: Sequence[Definition]) -> bool:
        """Whether the sources have the name anywhere but in its own definitions."""
        word = re.compile(rb"(?<!\w)" + re.escape(name.encode()) + rb"(?!\w)")
        everywhere = sum(len(word.findall(file.data)) for file in self._sources.values())
        return everywhere > sum(len(word.findall(definition.text)) for definition in own)

    @cached_property
    def _tests(self) -> set[str]:
        return files_of_tests(self.trial.tree.files, self.trial.check, self.fix)

    @cached_property
    def _sources(self) -> dict[str, File]:
        """The code that is no test, with the reference fix in it."""
        files = self.trial.tree.changed(self.fix).files
        return {p: file for p, file in files.items() if p not in self._tests and is_code(p, file)}

    @cached_property
    def _words_of_sources(self) -> set[str]:
        """The words of the sources, both with the bug and with the reference fix."""
        bugged = self.trial.tree.files
        files = list(self._sources.values())
        files += [bugged[path] for path in self.fix if path in bugged and path in self._sources]
        return set().union(*(words_in(file.data) for file in files))

    @cached_property
    def _definitions(self) -> list[Definition]:
        return [each for path, file in self._sources.items() for each in definitions_of(path, file)]

    @cached_property
    def _fixed_names(self) -> set[str]:
        """The names of what the reference fix changes."""
        names: set[str] = set()
        for path, new in self.fix.items():
            if path not in self._sources:
                names |= names_of_data(path, self._sources, self._words_of_sources)
                continue
            groups = by_key(path, new)
            changed = groups.keys() & differing(path, self.trial.tree.files.get(path), new)
            # A fix outside every definition, as in an import, may bear on any of them.
            names |= {groups[key][0].name for key in changed or groups}
        return names

    @cached_property
    def _callers(self) -> set[str]:
        """The names of what the fix changes, and of all that leads there."""
        users = defaultdict(set)
        for definition in self._definitions:
            if not definition.is_test:
                for word in definition.words:
                    users[word].add(definition.name)
        return _reachable(self._fixed_names, lambda name: users.get(name, ()))

    @cached_property
    def _under_test(self) -> set[str]:
        """The callers, and all that they use."""
        return _reachable(self._callers, self._uses(lambda definition: True))

    @cached_property
    def _read_by_tests(self) -> set[str]:
        """What the FAIL_TO_PASS tests can reach without going through the code under test."""

        def leads_on(definition: Definition) -> bool:
            if definition.is_value:
                return definition.name not in self._callers
            return definition.name not in self._under_test

        return _reachable(self._words_of_tests(), self._uses(leads_on))

    def _uses(self, counts: Callable[[Definition], bool]) -> Callable[[str], Iterable[str]]:
        """Return a function from a name to the words in those of its definitions that count."""
        words: dict[str, set[str]] = defaultdict(set)
        for definition in self._definitions:
            if not definition.is_test and counts(definition):
                words[definition.name] |= definition.words
        return lambda name: words.get(name, ())

    def _words_of_tests(self) -> set[str]:
        """Return the words of every test file but those that hold only PASS_TO_PASS tests."""
        check = self.trial.check
        others = listed_files(check) - set(map(home_of, check.fail_to_pass))
        words: set[str] = set()
        for path in self._tests - others:
            file = self.trial.tree.files[path]
            if is_code(path, file) or path.endswith((".t", ".bats")):
                words |= words_in(file.data)
        for definition in self._definitions:
            if definition.is_test:
                words |= definition.words
        return words


def _lost_an_assertion(old: Definition, new: Sequence[Definition]) -> bool:
    kept = _ASSERTION.findall(new[-1].text) if new else []
    return not set(_ASSERTION.findall(old.text)).issubset(kept)


def _reachable(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found
