"""Runs a task's tests on some changes, each time in a fresh sandbox."""

from dataclasses import dataclass, replace
from functools import cached_property

from gskill.checks.doctests import rewritten_doctests
from gskill.checks.protect import listed_files
from gskill.checks.results import TestResult, TestRun
from gskill.checks.run import run_plan
from gskill.checks.runners.base import TestSelection
from gskill.core.checks import TestsCheck
from gskill.core.sandbox import Sandboxes, Workspace
from gskill.core.tree import Changes, Tree


@dataclass(frozen=True)
class PatchTrial:
    """A task's tree and tests, and the sandboxes in which patches are tried on them."""

    workspace: Workspace
    check: TestsCheck
    sandboxes: Sandboxes

    @cached_property
    def tree(self) -> Tree:
        return self.workspace.tree

    @property
    def tests(self) -> tuple[str, ...]:
        """Every listed test, with FAIL_TO_PASS first."""
        return tuple(dict.fromkeys((*self.check.fail_to_pass, *self.check.pass_to_pass)))

    def run(self, changes: Changes, plan: TestSelection) -> TestRun:
        listed = listed_files(self.check)
        watch = [path for path in self.tree.files if path in listed or path.endswith("conftest.py")]
        # The patch goes in after the setup command, so that it can neither break nor steer it.
        # With no such command, it goes in with the tree, which saves a round trip to a container.
        workspace = self.workspace
        has_setup = bool(workspace.environment.setup)
        if not has_setup:
            workspace = replace(workspace, changes={**workspace.changes, **changes})
        with self.sandboxes.open(workspace) as sandbox:
            if has_setup:
                sandbox.write(changes)
            run = run_plan(sandbox, self.check.suite, plan, watch=watch)
        for test in rewritten_doctests(self.tree, changes, plan.only or ()):
            run.add(test, TestResult("failed", "The patch changed this doctest's examples."))
        return run

    def run_fail_to_pass(self, changes: Changes) -> TestRun:
        return self.run(changes, TestSelection(tuple(self.check.fail_to_pass)))

    def mends_the_bug(self, changes: Changes) -> bool:
        """Whether every FAIL_TO_PASS test passes with `changes`."""
        run = self.run_fail_to_pass(changes)
        return all(map(run.has_passed, self.check.fail_to_pass))
