"""Find documented commands that the skill's own scripts would refuse."""

import os
from collections.abc import Iterator
from pathlib import Path

from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.scripts.commands.documented import DocumentedCommand, documented_commands
from gskill.scripts.commands.mismatches import mismatches, unbundled
from gskill.skills.findings import Finding


def command_findings(folder: Path, skill: Skill) -> Iterator[Finding]:
    commands = documented_commands(skill)
    commands = [c for c in commands if c.exists or not _is_on_disk(folder, c)]
    missing = set()
    for mismatch in mismatches(skill, commands):
        command, rule = mismatch.command, f"skill-command-{mismatch.kind}"
        subject = f"{command.line} {mismatch.subject}"  # each command is a fault of its own
        yield Finding(rule, command.page, command.line, mismatch.message, subject)
        missing.add(command.script)
    for command in unbundled(skill, commands):
        if command.script not in missing:
            message = (
                f"{one_line(command.script, 120)} is not among the skill's scripts. Add it, or "
                "correct the path, unless it is a script of the user's project."
            )
            place = command.page, command.line
            yield Finding("skill-command-not-bundled", *place, message, f"{command.line}")


def _is_on_disk(folder: Path, command: DocumentedCommand) -> bool:
    """Return whether the command's script exists on disk.

    It may be in a part of the skill that is not loaded, or in the repository around it.
    """
    above = () if command.rooted else Path(os.path.abspath(folder)).parents  # noqa: PTH100
    for base in (folder, *above):
        if os.path.lexists(base / command.script):
            return True
        if os.path.exists(base / ".git"):  # noqa: PTH110
            break
    return False
