"""What gskill's own agent is told. A skill gets no credit for what any agent is told anyway."""

import re
from collections.abc import Sequence

from gskill.agents.hiding import visible_tests
from gskill.agents.workplace import AgentSandbox, folder_name
from gskill.core.checks import TestsCheck
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.skills.frontmatter import body, read_main, text_field

_ROLE = """\
You are a careful software engineer working in a shell. {protocol}
Each command starts afresh in {workdir}: `cd` and variables do not carry over. Commands cannot \
ask for input, and there is no network. Nobody can answer questions, so use your own judgement."""

_BUG = """\
Fix this issue in the repository in the current folder.

<issue>
{issue}
</issue>

1. Find the code involved, and read it and its callers.
2. Reproduce the problem and work out its cause.
3. Make the smallest change to the source that fixes the cause, in the style of the code around \
it. Keep other behaviour as it is, and mind the edge cases.
4. Check the fix, and run the tests near it. The whole suite runs with: {command}

{judges} will judge your change.{hidden} Changes to tests and their configuration are ignored. \
Leave your change in the working tree, and remove any scratch files."""
# How to test and which style to follow are for the repository's instructions to say.
_CHANGE = "Make this change:\n\n{request}"
_HIDDEN = " Those that fail now were taken out of this copy, even if the issue names them."
_PARTLY_HIDDEN = " Some that fail now were taken out of this copy, even if the issue names them."
_PYTEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PAST_ERRORS = "--continue-on-collection-errors"


def system_prompt(protocol: str, place: AgentSandbox) -> str:
    return _ROLE.format(protocol=protocol, workdir=place.sandbox.workdir)


def task_prompt(task: Task, show_failing_tests: bool) -> str:
    """Return what the agent is asked. Only a planted bug comes with a way of working."""
    prompt = task.prompt or ""
    tests = task.tests
    if tests is None:
        return prompt
    if tests.added:
        return _CHANGE.format(request=prompt)
    visible = tests.fail_to_pass if show_failing_tests else visible_tests(task)
    hidden = ""
    if len(visible) < len(tests.fail_to_pass):
        hidden = _PARTLY_HIDDEN if visible else _HIDDEN
    # Which checks those are is for the agent, or its skill, to know.
    judges = "Tests and the repository's usual checks" if tests.commands else "Tests"
    command = suite_command(task, tests)
    return _BUG.format(issue=prompt, command=command, judges=judges, hidden=hidden)


def suite_command(task: Task, tests: TestsCheck) -> str:
    """The test command as it works in a plain shell, without what grading adds to it."""
    command = tests.suite.command
    if tests.suite.runner == "junit":
        return f"{command}\n   It writes its results to {tests.suite.report}."
    # One file that does not load stops pytest from running any. Such a file has no listed test.
    listed = {test.partition("::")[0] for test in (*tests.fail_to_pass, *tests.pass_to_pass)}
    unlisted = task.workspace.tree.files.keys() - listed
    if tests.suite.runner != "pytest" or not any(map(_PYTEST_FILE.search, unlisted)):
        return command
    if re.search(r"\bpy.?test\b[^;&|<>#\n]*\Z", command):
        return f"{command} {_PAST_ERRORS}"
    return f"export PYTEST_ADDOPTS={_PAST_ERRORS}; {command}"


def skill_offer(place: AgentSandbox) -> str:
    """As a host offers a skill: by its description, leaving the agent to open it or not."""
    return (
        "A skill is a folder of instructions. If the description of this one fits your task, "
        "read its file before anything else, and follow it. Paths in it start at its folder.\n"
        f"{_listed(place.skill, place)}{_placeholders(place)}"
    )


def other_skills(place: AgentSandbox, skills: Sequence[Skill]) -> str:
    """Offer the skills that stand beside the one on trial."""
    lead = "If the description of one of these skills fits your task, read its file and follow it."
    return "\n".join([lead, *(_listed(skill, place) for skill in skills)])


def _listed(skill: Skill, place: AgentSandbox) -> str:
    name = folder_name(skill)
    description = one_line(text_field(read_main(skill).fields, "description"), 1536)
    return f"- {name}: {description} (file: {place.sandbox.read_only}/{name}/{skill.main_path})"


def _placeholders(place: AgentSandbox) -> str:
    """Those that are no variables of the shell's, and that a host would have filled in."""
    text, folder = body(place.skill), place.skill_folder
    meanings = {"{baseDir}": folder, "{SKILL_DIR}": folder, "$ARGUMENTS": "what you are asked"}
    return "".join(
        f"\nIn it, {name} stands for {to}." for name, to in meanings.items() if name in text
    )


def skill_text(place: AgentSandbox) -> str:
    """The skill's instructions themselves, for an agent that is given no choice."""
    text = body(place.skill).strip()
    files = f" The files it names are in {place.skill_folder}." * (len(place.skill.files) > 1)
    text = text.replace("${CLAUDE_SKILL_DIR}", place.skill_folder or "")
    told = f"Follow this skill where it applies.{files}\n<skill>\n{text}\n</skill>"
    return told + _placeholders(place) if text else ""
