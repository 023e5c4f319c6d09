"""The one way that a bug becomes a Task, wherever the bug came from."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, StringConstraints

from gskill.checks.ids import resolve_ids
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.core.tree import Changes
from gskill.tasks.sites import sites_of


def _listed(value: object) -> object:
    """SWE-bench writes its lists as JSON inside a string. People write one id without a list."""
    if isinstance(value, str):
        return json.loads(value) if value.lstrip().startswith("[") else [value] * bool(value)
    return value


TaskId = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]+$")]
TestIds = Annotated[list[str], BeforeValidator(_listed)]


def known_tests(written: Sequence[str], passing: Sequence[str]) -> list[str]:
    """The real ids of FAIL_TO_PASS tests, all of which must pass without the bug."""
    found, unknown = resolve_ids(written, passing)
    if unknown:
        raise InputError(f"No test {one_line(unknown[0], 160)} passes without the bug.")
    return list(found)


def bug_task(
    task_id: str,
    *,
    issue: str,
    tag: str,
    clean: Workspace,
    bug: Changes,
    suite: TestSuite,
    fail_to_pass: Sequence[str],
    passing: Sequence[str],
) -> Task:
    """`bug` put into `clean`. Of the `passing` tests, all that it does not break must pass too."""
    tree = clean.tree
    broken = set(fail_to_pass)
    others = tuple(sys.intern(test) for test in passing if test not in broken)
    return Task(
        id=task_id,
        prompt=issue,
        workspace=replace(clean, changes={**clean.changes, **bug}),
        checks=(TestsCheck(suite, tuple(fail_to_pass), others),),
        fix={path: tree.files.get(path) for path in bug},
        tags=(tag,),
        sites=sites_of(tree, bug),
    )
