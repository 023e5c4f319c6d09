"""From one merged change to a verified task, or to the reason why it makes none."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestsCheck
from gskill.core.errors import InputError
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.tree import Changes
from gskill.repository.fallbacks import commit_date
from gskill.repository.git import git
from gskill.repository.project import Project
from gskill.repository.sources import source_files
from gskill.tasks.author import BugWriter
from gskill.tasks.git import tree_at
from gskill.tasks.past import demands
from gskill.tasks.past.environments import PastEnvironments
from gskill.tasks.past.halves import half_passes
from gskill.tasks.past.history import MergedChange
from gskill.tasks.past.interface import Interface, interface_of, private_names
from gskill.tasks.past.otherwise import written_otherwise
from gskill.tasks.past.request import (
    ChangeProse,
    request_of,
    says_enough,
    surplus_cases,
    written_by,
)
from gskill.tasks.past.runs import ChangeRuns, WrongEnvironment
from gskill.tasks.past.sides import ChangeSides
from gskill.tasks.past.words import SourceWords

PAST_WORK = "past-work"
_MOST_FILES = 12
_MOST_LINES = 500
_MOST_ENTRIES = 3
_MOST_NEEDS = 15
_MOST_NEEDS_WITH_HELPERS = 20  # what the tests share does not go with any one of them
_NO_FAIR_TEST = "has only tests that demand what no request could say"


class Unfit(Exception):
    """Why a change makes no task."""


@dataclass(frozen=True)
class ChangePoser:
    project: Project
    environments: PastEnvironments
    author: BugWriter | None

    def task(self, change: MergedChange) -> Task:
        """What needs no test run is tried first, and what needs a model last."""
        sides = self._sides(change)
        said = ChangeProse(sides).own_words(change.messages)
        if not (self.author or says_enough(said, sides)):
            raise Unfit("says too little of itself")
        date = commit_date(self.project.root, change.commit)
        for built in self.environments.for_tree(sides.posed.changed(sides.fix), date):
            snapshot = built.generated.changed(sides.before.files)
            workspace = Workspace(snapshot, sides.tests, built.environment)
            with suppress(WrongEnvironment):
                return self._posed(change, _Draft(self.project, sides, workspace), said)
        raise Unfit("has tests that do not run")

    def _posed(self, change: MergedChange, draft: "_Draft", said: str) -> Task:
        """The whole suite runs only once the change's own tests have proved fit."""
        draft.leave_out_private_tests()
        draft.find_failing_tests()
        draft.leave_out_unstated_tests(said)
        if not (draft.request(said) or self.author):
            raise Unfit("says too little of itself")
        draft.refuse_half_a_fix()
        check = draft.reliable_check()
        words = draft.request(said)
        if self.author:
            words = written_by(self.author, draft.graded, said, str(draft.interface))
            if not words:
                raise Unfit("has tests that demand what its request does not say")
        return Task(
            change.id,
            f"{words}\n\n{draft.interface}".strip(),
            draft.workspace,
            (check,),
            draft.sides.fix,
            (PAST_WORK,),
            depth=int(git(self.project.root, "rev-list", "--count", change.commit)),
        )

    def _sides(self, change: MergedChange) -> ChangeSides:
        repository = self.project.repository
        try:
            before = tree_at(repository, change.parents[0])
            after = tree_at(repository, change.commit)
        except InputError:
            raise Unfit("is not whole in this clone") from None
        # Go builds nothing without one, and older code has none.
        if module := "go.mod" not in after.files and repository.snapshot.tree.files.get("go.mod"):
            before = before.changed({"go.mod": module})
            after = after.changed({"go.mod": module})
        sides = ChangeSides.of(before, after, self.project.suite)
        if not (sides.code and sides.new_in_tests):
            raise Unfit("does not change both code and tests")
        if len(sides.code) > _MOST_FILES or sides.new_in_code.count("\n") > _MOST_LINES:
            raise Unfit("is too large")
        if len(re.findall(r"(?m)^[-*+] ", sides.changelog)) > _MOST_ENTRIES:
            raise Unfit("bundles several changes")
        return sides


class _Draft:
    """A task in the making, which loses its unfair tests step by step."""

    def __init__(self, project: Project, sides: ChangeSides, workspace: Workspace) -> None:
        self.sides = sides
        self.workspace = workspace
        self.graded = sides  # as if the tests that are left out had never been written
        self.interface = Interface()
        self._suite = project.suite
        self._runs = ChangeRuns(project)
        self._passing = self._runs.own_passing(workspace, sides)  # of the change's own files
        self._failing: tuple[str, ...] = ()
        self._left_out: list[str] = []
        anywhere = project.repository.settings.model_copy(update={"sources": (".",)})
        paths = source_files(sides.before, anywhere)
        self._old = SourceWords.of(sides.before.files[path] for path in paths)
        self._private = private_names(sides, self._old)
        self._private_with_helpers = demands.with_helpers(self._private, sides)
        replaced = filter(None, map(sides.before.files.get, sides.code))
        self._in_changed_files = SourceWords.of(replaced).names
        self._earlier = cache(partial(demands.text_of, tree=sides.before, suite=self._suite))
        self._sources = {t: demands.text_of(t, sides.after, self._suite) for t in self._passing}

    def leave_out_private_tests(self) -> None:
        """These are cut from their files, since one of them can keep the rest from loading."""
        users = self._using_private_names(self._passing)
        tests = [test for test in users if self._sources[test] != self._earlier(test)]
        new = self._private_with_helpers - self._in_changed_files
        self.sides = demands.without_tests(self.sides, tests, self._suite, new)
        self.workspace = replace(self.workspace, changes=self.sides.tests)
        self._leave_out(tests)

    def find_failing_tests(self) -> None:
        self._failing = self._runs.failing(self.workspace, {}, self._passing)
        if not self._failing and not self._left_out:
            raise Unfit("has no test that fails without it")

    def leave_out_unstated_tests(self, said: str) -> None:
        """Leave out each test that a solution of the request could fail."""
        self._leave_out([t for t in self._failing if demands.is_snapshot(self._sources[t])])
        self._leave_out(self._using_private_names(self._failing))
        # An older test's title does not tell what it has come to demand as well.
        if self._new_tests():
            self._leave_out(self._edited_tests())
        self._leave_out(surplus_cases(self._new_tests()))
        self._state_needs()
        if len(self.interface.needs) > _MOST_NEEDS:
            sources = {test: self._sources[test] for test in self._failing}
            self._leave_out(demands.too_needy(sources, self.interface.needs, _MOST_NEEDS))
            self._state_needs()
        request = f"{self.request(said)}\n\n{self.interface}"
        other = written_otherwise(self.sides, request, self._private - self._in_changed_files)
        other = {**other, **demands.recorded_outputs(self.sides)}
        if other != self.sides.fix:
            self._leave_out(self._runs.failing(self.workspace, other, self._failing))
            self._state_needs()
        if len(self.interface.needs) > _MOST_NEEDS_WITH_HELPERS:
            raise Unfit(_NO_FAIR_TEST)

    def request(self, said: str) -> str:
        sources = {test: self._sources[test] for test in self._new_tests()}
        return request_of(said, ChangeProse(self.sides).behaviours(sources), self.interface)

    def refuse_half_a_fix(self) -> None:
        tests = self._passing

        def passes(fix: Changes) -> bool:
            plan = TestSelection(tests, first=self._failing, stop=True)
            return all(map(self._runs.run(self.workspace, fix, plan).has_passed, tests))

        if half_passes(self.sides, passes):
            raise Unfit("has tests that half of its fix passes")

    def reliable_check(self) -> TestsCheck:
        """The tests that grade the task. Each has acted alike in two runs."""
        failing = self._runs.failing(self.workspace, {}, self._failing)
        passing = self._runs.all_passing(self.workspace, self.sides)
        # Grading moves tests to the front, so each has to pass in another order too.
        plan = TestSelection(passing, first=passing[::-1])
        again = self._runs.run(self.workspace, self.sides.fix, plan)
        if failing != self._failing or not all(map(again.has_passed, failing)):
            raise Unfit("has flaky tests")
        others = demands.except_for(filter(again.has_passed, passing), {*failing, *self._left_out})
        return TestsCheck(self._suite, failing, others, added=tuple(self.sides.tests))

    def _using_private_names(self, tests: Sequence[str]) -> list[str]:
        private = self._private_with_helpers
        return [test for test in tests if demands.names_in(self._sources[test]) & private]

    def _new_tests(self) -> list[str]:
        return [test for test in self._failing if self._sources[test] and not self._earlier(test)]

    def _edited_tests(self) -> list[str]:
        return [t for t in self._failing if self._earlier(t) not in ("", self._sources[t])]

    def _leave_out(self, tests: Sequence[str]) -> None:
        self._left_out += tests
        self._passing = demands.except_for(self._passing, tests)
        self._failing = demands.except_for(self._failing, tests)

    def _state_needs(self) -> None:
        """Work out the names and wording that the remaining tests need."""
        # An unchanged test fails too if its file does not load, but it shows nothing of the change.
        written = [t for t in self._failing if self._sources[t] != self._earlier(t)]
        unread = [test for test in self._failing if not self._sources[test]]
        if not self._failing or (self._left_out and not written and not unread):
            raise Unfit(_NO_FAIR_TEST)
        # The cases of one function share its source, which stays while any of them does.
        staying = {self._sources[test] for test in self._failing}
        gone = [test for test in self._left_out if self._sources[test] not in staying]
        graded = demands.without_tests(self.sides, gone, self._suite)
        after = graded.after.changed(demands.recorded_outputs(graded))
        self.graded = ChangeSides.of(graded.before, after, self._suite)
        self.interface = interface_of(self.graded, self._old)
