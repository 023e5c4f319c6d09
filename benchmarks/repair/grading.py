"""The hidden checks. They run commands, and share no code with the static check that arms use."""

import re
from collections import Counter
from dataclasses import dataclass

from markdown_it import MarkdownIt

from benchmarks.repair.tasks import Checks
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment, Sandbox, Sandboxes, Workspace
from gskill.core.skill import Skill
from gskill.skills.frontmatter import read_main

SECONDS_PER_COMMAND = 30

_COMMAND = re.compile(r"(?:\$ )?((?:python3?|node|bash|sh|\./\S+) .*)")
_SYNOPSIS = re.compile(r"<[^<>]+>|\[[^\[\]]+\]")


@dataclass(frozen=True)
class Grade:
    behaviour: bool
    documentation: bool

    @property
    def passed(self) -> bool:
        return self.behaviour and self.documentation


def grade(skill: Skill, checks: Checks, sandboxes: Sandboxes, environment: Environment) -> Grade:
    with sandboxes.open(Workspace(skill, environment=environment)) as sandbox:
        wanted = checks.behaviour.items()
        behaviour = all(_printed(sandbox, command) == output for command, output in wanted)
        outputs = [_printed(sandbox, command) for command in _shown_commands(skill)]
    shown = Counter(checks.documentation) <= Counter(outputs)
    loads = {"name", "description"} <= read_main(skill).fields.keys()
    return Grade(behaviour, shown and loads and None not in outputs)


def _printed(sandbox: Sandbox, command: str) -> str | None:
    """None if the command fails."""
    done = sandbox.exec(["bash", "-c", command], timeout=SECONDS_PER_COMMAND)
    return None if done.exit_code or done.timed_out else done.output.strip()


def _shown_commands(skill: Skill) -> list[str]:
    """Those in the code blocks of SKILL.md that leave nothing to fill in."""
    try:
        tokens = MarkdownIt("commonmark").parse(skill.text("SKILL.md"))
    except InputError:
        return []
    blocks = [token.content for token in tokens if token.type in ("fence", "code_block")]
    lines = "\n".join(blocks).replace("\\\n", " ").split("\n")
    found = (_COMMAND.fullmatch(line.strip()) for line in lines)
    return [command[1] for command in found if command and not _SYNOPSIS.search(command[1])]
