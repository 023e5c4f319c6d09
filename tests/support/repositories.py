"""Small repositories written inline, and grading them."""

from textwrap import dedent

from gskill.checks.grade import grade_patch
from gskill.checks.run import run_tests
from gskill.core.checks import TestsCheck
from gskill.core.sandbox import Environment, Workspace
from gskill.core.tree import File, Tree


def changes_of(files):
    return {p: File(dedent(c).encode()) if isinstance(c, str) else c for p, c in files.items()}


def workspace_of(files, environment=None):
    return Workspace(Tree(changes_of(files)), environment=environment or Environment())


def run_in(sandboxes, workspace, suite, only=None, **options):
    with sandboxes.open(workspace) as sandbox:
        return run_tests(sandbox, suite, only, **options)


def statuses(run):
    return {test: result.status for test, result in run.results.items()}


def grader(sandboxes, workspace, suite, fail_to_pass, pass_to_pass=(), fix=None):
    check = TestsCheck(suite, tuple(fail_to_pass), tuple(pass_to_pass))
    reference = changes_of(fix or {})
    return lambda files: grade_patch(workspace, check, changes_of(files), sandboxes, reference)


class Counted:
    """Sandboxes that count how many were opened."""

    def __init__(self, sandboxes):
        self.name = sandboxes.name
        self.opened = 0
        self._sandboxes = sandboxes

    def open(self, workspace):
        self.opened += 1
        return self._sandboxes.open(workspace)
