"""Makes sure, before anything is spent, that the team's checks can run in the tasks' sandboxes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from gskill.checks.evidence import missing_program
from gskill.checks.linters import failing_on_reference
from gskill.checks.protect import scripts_of
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.sandbox import Sandboxes
from gskill.core.task import Task
from gskill.core.text import one_line

_CANNOT_START = re.compile(
    r"(?m)^\S*sh: .*(?:not found|Permission denied|No such file|cannot open|Can't open).*"
    r"|^.*(?:error: no such command|is not installed for the toolchain"
    r"|could not determine executable to run|Temporary failure in name resolution"
    r"|Network is unreachable|EAI_AGAIN).*"
    r"|^It exited with 12[67]\."
)
_OR_REMOVE = "Or take it out of `repository.checks`."


def require_runnable_checks(tasks: Iterable[Task], sandboxes: Sandboxes) -> None:
    """Raise InputError for a check that one of the tasks' environments lacks, or that never counts.

    It usually costs one run of the checks for each environment.
    """
    by_command = defaultdict(list)
    for task in tasks:
        for command in task.tests.commands if task.tests and task.fix else ():
            by_command[command].append(task)
    for command, holders in by_command.items():
        for group in _by_environment(holders):
            require_start(command, group, sandboxes)
        if all(_complaint(command, task, sandboxes) for task in holders):
            said = one_line(_complaint(command, holders[0], sandboxes), 200)
            raise InputError(
                f"The check `{command}` fails with the reference fix of every task, so it would "
                f"count in none. It said: {said} Change the command so that it passes on the "
                f"tasks' code. {_OR_REMOVE}"
            )


def require_start(command: str, tasks: Sequence[Task], sandboxes: Sandboxes) -> None:
    """Raise InputError if a check starts in none of `tasks`, which have one environment."""
    cause = ""
    for task in tasks:
        said = _complaint(command, task, sandboxes)
        if _is_older_than_its_script(command, task, said):
            continue
        found = _CANNOT_START.search(said)
        cause = missing_program(said) or (found[0] if found else "")
        if not cause:
            return
    if cause:
        raise InputError(
            f"The check `{command}` cannot run in the environment of task {tasks[0].id}: "
            f"{one_line(cause, 200).rstrip('.')}. A task keeps the environment that it was made "
            "in, with no network. Add what the check needs to `repository.install`, run "
            "`gskill init`, delete .gskill/tasks.json and .gskill/task-files, and make the tasks "
            f"again. {_OR_REMOVE}"
        )


def _is_older_than_its_script(command: str, task: Task, said: str) -> bool:
    """Past work may come from before a check's script, which is no fault of the environment."""
    if not task.depth:
        return False
    files = task.workspace.tree.files
    return any(path not in files and path in said for path in scripts_of(command))


def _complaint(command: str, task: Task, sandboxes: Sandboxes) -> str:
    """Return what the check says if it fails with the task's reference fix, or else ""."""
    check = task.tests
    if check is None:
        return ""
    job = (check.commands, check.suite.timeout, sandboxes)
    return failing_on_reference(task.workspace, task.fix, *job).get(command, "")


def _by_environment(tasks: Iterable[Task]) -> list[list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        groups[digest_json(asdict(task.workspace.environment))].append(task)
    return list(groups.values())
