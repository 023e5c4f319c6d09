"""Run the commands that a skill or instructions name, to see which the sandbox cannot."""

import re
import shlex
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from gskill.agents.settings import AgentSettings
from gskill.agents.terminal import run_in_shell
from gskill.agents.workplace import open_workplace
from gskill.core.sandbox import CommandResult, Sandboxes
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.skills.instructions import Instructions
from gskill.skills.page_rules import PageRule
from gskill.untestable.causes import NO_NETWORK, cause_in_imports, cause_in_output, cause_in_words
from gskill.untestable.commands import Command, commands_in

# A command that lacks something says so at once. One that is still running has started well.
_SECONDS = 15
# These print nothing while they wait for a network that never answers.
_INSTALLS = re.compile(r"(p?npm|yarn|bun) (install|i|ci|dlx|create)\b|yarn$|.*\bpip3? install\b")
_NOT_THERE = re.compile(
    r"No rule to make target|[Mm]issing script|does not contain recipe|No such file"
    r"|file or directory not found|Couldn't find a script"
)
# tox and nox run in the project's one environment here, without what a session would install.
_SESSION_FAILED = re.compile(r"^\s*evaluation failed :\(|^nox > Session \S+ failed", re.MULTILINE)
_OWN_PACKAGES = "fails here, where tox and nox install no packages of their own"
_NEWER_THAN_TASKS = "does not exist yet in the older tasks' trees"


@dataclass(frozen=True)
class CommandProbe:
    """Tries commands where the agent would run them: in a fresh sandbox of a repository's task."""

    skill: Skill
    tasks: Sequence[Task]
    sandboxes: Sandboxes
    workers: int = 1

    def failures(self, rules: Iterable[PageRule]) -> dict[str, str]:
        """Return why each command of these rules cannot work here, for those that cannot."""
        named = (command for rule in rules for command in commands_in(rule.text))
        commands = list(dict.fromkeys(named))
        with ThreadPoolExecutor(self.workers) as pool:
            causes = list(pool.map(self.cause_of, commands))
        return {str(c): cause for c, cause in zip(commands, causes, strict=True) if cause}

    def cause_of(self, command: Command) -> str:
        """Return why the command cannot work here. A fault of its own is no such cause."""
        if cause := cause_in_words(command):
            return cause
        # Without isolation, a deploy that the page names would really happen.
        if not self.sandboxes.isolated:
            return ""
        oldest = min(self.tasks, key=lambda task: task.depth)
        newest = max(self.tasks, key=lambda task: task.depth)
        result = self._run(command, oldest)
        if not result.exit_code:
            return ""
        if cause := cause_in_output(result.output):
            return cause
        if _SESSION_FAILED.search(result.output):
            return _OWN_PACKAGES
        if cause := cause_in_imports(result.output):
            return cause
        if result.timed_out:
            return NO_NETWORK if _INSTALLS.match(str(command)) else ""
        if newest is not oldest and _NOT_THERE.search(result.output):
            is_there_later = not _NOT_THERE.search(self._run(command, newest).output)
            return _NEWER_THAN_TASKS if is_there_later else ""
        return ""

    def _run(self, command: Command, task: Task) -> CommandResult:
        # With the fix and every test in place, nothing fails because the task is yet to be done.
        workspace = replace(task.workspace, changes={**task.workspace.changes, **task.fix})
        solved = replace(task, workspace=workspace)
        skill = Skill() if isinstance(self.skill, Instructions) else self.skill
        settings = AgentSettings(show_failing_tests=True)
        with open_workplace(skill, solved, self.sandboxes, settings) as place:
            words = [
                f"{place.skill_folder}/{word}" if word.removeprefix("./") in skill.files else word
                for word in command.words
            ]
            line = shlex.join(words)
            if command.variables:
                line = f"export {shlex.join(command.variables)}; {line}"
            if command.folder:
                # The folder may be one that the reader has just cloned the repository into.
                line = f"cd {shlex.quote(command.folder)} 2>/dev/null; {line}"
            return run_in_shell(place.sandbox, line, _SECONDS, place.variables)
