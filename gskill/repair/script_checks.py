"""What can be run to see whether a skill's scripts work, with no agent and no model."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gskill.checks.commands import CheckSetup, check_command
from gskill.core.cases import CommandCheck
from gskill.core.checks import CheckResult
from gskill.core.rollout import Attempt
from gskill.core.sandbox import Environment, Sandboxes, Workspace
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.core.tree import Tree
from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.index import Script, index_of
from gskill.scripts.own_tests import is_test_script

Kind = Literal["given", "suite", "documented", "load", "hint"]

SECONDS = 30.0
MOST_DOCUMENTED = 30
_SAME_EXAMPLE = 4  # lines between two commands
_MOST_STEPS = 3
_FILE_NAME = re.compile(r"\.[A-Za-z]\w{0,4}$")
_MOST_TESTS = 30  # with more, each file is one check

_LAUNCHERS = {"python": "python3", "javascript": "node", "shell": "bash"}
# Many scripts answer --help, or the lack of an argument, with their usage and a failing exit code.
_STARTS = """said=$({command} --help 2>&1); code=$?; printf '%s\\n' "$said"
case $said in *Traceback*|*"    at "*) exit $code;; *[Uu]sage*) exit 0;; esac; exit $code"""
# One that knows no --help may crash on it, and then only these show that it did not load.
_LOADS = """said=$({command} --help 2>&1); printf '%s\\n' "$said"
case $said in *SyntaxError*|*IndentationError*|*TabError*|*"syntax error"*|*NameError*|\\
*ImportError*|*ModuleNotFoundError*|*ReferenceError*|*MODULE_NOT_FOUND*) exit 1;; esac"""


@dataclass(frozen=True)
class ScriptCheck:
    kind: Kind
    task: Task
    script: str = ""  # the one that it runs, if that is known

    @property
    def name(self) -> str:
        return self.task.id

    @property
    def command(self) -> str:
        return "\n".join(c.command for c in self.task.checks if isinstance(c, CommandCheck))


def probe_of(kind: Kind, check: CommandCheck, script: str = "") -> ScriptCheck:
    return ScriptCheck(kind, Task(check.wording, checks=(check,), timeout=SECONDS), script)


def given_probe(command: str) -> ScriptCheck:
    """The user's own check, which may take as long as a suite's."""
    probe = probe_of("given", CommandCheck(wording=one_line(command), command=command))
    return replace(probe, task=replace(probe.task, timeout=None))


def documented_probes(skill: Skill) -> list[ScriptCheck]:
    """The documented commands that a reader could paste as they are."""
    probes: dict[str, ScriptCheck] = {}
    steps: list[str] = []  # the commands just above, one of which may write this one's input
    place = ("", 0)
    for command in documented_commands(skill):
        if not command.argv:
            continue
        if command.page != place[0] or command.line > place[1] + _SAME_EXAMPLE:
            steps = []
        text, place = shlex.join(command.argv), (command.page, command.last_line)
        files = [word.text for word in command.arguments if _FILE_NAME.search(word.text)]
        needed = steps[-_MOST_STEPS:] if any(name not in skill.files for name in files) else []
        script = "".join(f"{step} >/dev/null 2>&1\n" for step in needed) + text
        check = CommandCheck(wording=one_line(text), command=script)
        probes.setdefault(text, probe_of("documented", check, command.script))
        steps.append(text)
    return list(probes.values())


def own_test_probes(skill: Skill) -> list[ScriptCheck]:
    """Of the skill's test files. Each test is a check, so that a failing one hides no other."""
    scripts = [s for path, s in index_of(skill).scripts.items() if is_test_script(path)]
    commands = [command for script in scripts for command in _test_commands(script, each=True)]
    if len(commands) > _MOST_TESTS:
        commands = [command for script in scripts for command in _test_commands(script, each=False)]
    probes = [probe_of("suite", CommandCheck(wording=text, command=text)) for text in commands]
    return [replace(probe, task=replace(probe.task, timeout=None)) for probe in probes]


def start_check(skill: Skill, path: str, has_help: bool = True) -> CommandCheck | None:
    """That the script gets as far as reading its arguments. None if nothing here can start it."""
    script = index_of(skill).scripts.get(path)
    if script is None or not (script.language in _LAUNCHERS or skill.files[path].executable):
        return None
    command = f'{_LAUNCHERS.get(script.language, "")} "$SKILL_DIR"/{shlex.quote(path)}'
    wording, script_text = (f"{path} starts", _STARTS) if has_help else (f"{path} loads", _LOADS)
    return CommandCheck(wording=wording, command=script_text.format(command=command))


def run_checks(
    skill: Skill,
    checks: Sequence[CommandCheck],
    sandboxes: Sandboxes,
    place: Environment | Workspace,
) -> list[CheckResult]:
    """Each in a fresh sandbox, outside any journal."""
    workspace = place if isinstance(place, Workspace) else Workspace(environment=place)
    files = skill.set_aside.changed(skill.files)
    name = skill.folder_name or ""
    stage = CheckSetup(sandboxes, workspace, Attempt({}, ""), files, name, Tree(), SECONDS)
    return [check_command(check, stage) for check in checks]


def _test_commands(script: Script, each: bool) -> Iterator[str]:
    name, path = posixpath.basename(script.path), shlex.quote(f"./{script.path}")
    if "test" not in name.removeprefix("conftest") and "spec" not in name:
        return
    if b"AI_OUTPUT_FILE" in script.data:
        return  # it judges an agent's answer
    if script.language == "python":
        tests = [
            node.name.partition("#")[0].replace(".", "::")
            for node in script.nodes
            if node.kind == "function" and node.name.rpartition(".")[2].startswith("test")
        ]
        if not tests:
            yield f"python3 {path}"
        for target in [f"{path}::{test}" for test in tests] if each else [path][: len(tests)]:
            yield f"python3 -m pytest -q --tb=native {target}"
    elif script.language in _LAUNCHERS:
        yield f"{_LAUNCHERS[script.language]} {path}"
