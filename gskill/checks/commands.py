"""Checks that run something: a suite's shell commands and its pytest judges."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gskill.checks.evidence import explain, missing_program
from gskill.checks.run import run_tests
from gskill.checks.scripted import GRADER_FAILED, UNCHECKABLE, decided, matched, ungraded
from gskill.core.cases import CommandCheck, PytestCheck
from gskill.core.checks import CheckResult, TestSuite
from gskill.core.rollout import Attempt
from gskill.core.sandbox import Sandbox, Sandboxes, Workspace
from gskill.core.text import clip, one_line
from gskill.core.tree import File, Tree

DEFAULT_SECONDS = 120.0

_PLACEHOLDER = re.compile(r"\$?\{(SKILL_DIR|TESTRES_DIR|REGRESSION_DIR|WORK_DIR)\}")
_IN_FOLDER = 'cd "$0" && exec "$(command -v bash || echo sh)" "$1"'
_SHOWN = 2000
# This is how the check's own shell, or an interpreter, says that it found nothing to run.
_NEVER_STARTED = re.compile(
    r"^\S*check\.sh: (line )?\d+: .*: (command not found|not found|No such file or directory)$"
    r"|^\S*python[\d.]*: can't open file "
    r"|^(ba)?sh: (\d+: cannot open |\S+: No such file or directory$)"
    r"|^  code: 'MODULE_NOT_FOUND',\n  requireStack: \[\]",
    re.MULTILINE,
)


@dataclass(frozen=True)
class CheckSetup:
    """What a check finds in its sandbox, which is never the one that the agent worked in."""

    sandboxes: Sandboxes
    workspace: Workspace
    attempt: Attempt
    skill: Tree  # with its eval files
    skill_name: str
    resources: Tree
    seconds: float
    beside: Tree = field(default_factory=Tree)

    @contextmanager
    def open(self) -> Iterator[tuple[Sandbox, dict[str, str]]]:
        """A fresh sandbox, and the variables that say where things are in it."""
        with self.sandboxes.open(self.workspace) as sandbox:
            name = re.sub(r"[^\w-]", "-", self.skill_name, flags=re.ASCII) or "skill"
            places = {
                "SKILL_DIR": f"{sandbox.scratch}/skills/{name}",
                "CLAUDE_SKILL_DIR": f"{sandbox.scratch}/skills/{name}",
                "TESTRES_DIR": f"{sandbox.scratch}/testres",
                "REGRESSION_DIR": f"{sandbox.scratch}/testres",
                "WORK_DIR": sandbox.workdir,
                "AI_OUTPUT_FILE": f"{sandbox.scratch}/answer.txt",
            }
            sandbox.exec(["mkdir", "-p", places["SKILL_DIR"], places["TESTRES_DIR"]], timeout=60)
            sandbox.write(self.attempt.changes)
            if self.beside.files:
                sandbox.write(self.beside.files, f"{sandbox.scratch}/skills")
            sandbox.write(self.skill.files, places["SKILL_DIR"])
            sandbox.write(self.resources.files, places["TESTRES_DIR"])
            sandbox.write({"answer.txt": _file(self.attempt.answer)}, sandbox.scratch)
            yield sandbox, places


def check_command(check: CommandCheck, stage: CheckSetup) -> CheckResult:
    with stage.open() as (sandbox, places):
        script = _PLACEHOLDER.sub(lambda name: places[name[1]], check.command)
        sandbox.write({"check.sh": _file(script)}, sandbox.scratch)
        folder = places["SKILL_DIR" if check.folder == "skill" else "WORK_DIR"]
        command = ["sh", "-c", _IN_FOLDER, folder, f"{sandbox.scratch}/check.sh"]
        ran = sandbox.exec(command, timeout=stage.seconds, variables=places)
    output = ran.output.strip()
    printed = f"It printed: {clip(output, _SHOWN)}" if output else "It printed nothing."
    if ran.timed_out:
        return decided(False, f"The command did not end within {stage.seconds:g} s. {printed}")
    ending = f"The command exited with {ran.exit_code}"
    wanted = check.exit_code if check.match or check.exit_code is not None else 0
    if wanted is not None and ran.exit_code != wanted:
        return decided(False, f"{ending}, not {wanted}. {printed}")
    if _has_not_started(check, output):
        return decided(False, f"{ending}, but a program or a file was not found. {printed}")
    if check.match is None:
        return decided(True, f"{ending}. {printed}")
    result = matched(check.match, output, f"{ending}, and its output")
    # A traceback's cause is at its end, which the evidence may not reach.
    lacking = missing_program(output) if result.status == "fail" else ""
    return decided(False, f"{result.evidence} It said: {lacking}") if lacking else result


def _has_not_started(check: CommandCheck, output: str) -> bool:
    """Return whether the command found nothing to run.

    Its error could match the expected text, and a pipe or a `!` would hide its exit code.
    """
    expects_a_failure = bool(check.exit_code)
    has_a_fallback = "||" in check.command
    return not expects_a_failure and not has_a_fallback and bool(_NEVER_STARTED.search(output))


def check_pytest(check: PytestCheck, stage: CheckSetup) -> CheckResult:
    if check.source is None:
        return ungraded(UNCHECKABLE, f"The test file {check.test_file} is not there.")
    with stage.open() as (sandbox, places):
        sandbox.write({check.test_file: _file(check.source)}, places["SKILL_DIR"])
        # From the skill's folder, so that no module or conftest.py of the agent's is imported.
        folder, path = shlex.quote(places["SKILL_DIR"]), shlex.quote(f"./{check.test_file}")
        suite = TestSuite(
            command=f"cd {folder} && python3 -m pytest --rootdir . {path}", timeout=stage.seconds
        )
        run = run_tests(sandbox, suite, variables=places)
    if not run.started:
        return ungraded(GRADER_FAILED, f"pytest did not start: {one_line(run.output[-300:])}")
    if run.errors or not run.results:
        cause = one_line(" ".join(run.errors.values())) or "it holds no test"
        return ungraded(GRADER_FAILED, f"{check.test_file} could not judge the answer: {cause}")
    if others := [test for test in run.results if not run.has_passed(test)]:
        return decided(False, explain(run, others))
    return decided(True, f"Every test in {check.test_file} passed ({len(run.results)}).")


def _file(text: str) -> File:
    return File(text.encode(errors="replace"))
