"""Have a model derive checks from the request, without seeing the code. They can be wrong."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from gskill.core.cases import CommandCheck, TextPattern
from gskill.core.skill import Skill
from gskill.core.text import clip, one_line
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.requirements import stated_in
from gskill.scripts.commands.documented import documented_commands
from gskill.skills.validate import EditPolicy

_LONGEST_COMMAND = 4000


class _Guess(NamedTuple):
    command: str
    expected: str
    exit_code: int


def derive_checks(asker: RepairQuestions, skill: Skill, request: str) -> list[CommandCheck]:
    """Return the model's checks, less those that name none of the skill's scripts."""
    package = RepairableSkill(skill, EditPolicy())
    guess = _one_by_one if asker.size.stepwise else _all_at_once
    names = [posixpath.basename(path) for path in package.index.scripts]
    checks = []
    for command, expected, exit_code in dict.fromkeys(guess(asker, package, request)):
        if len(command) > _LONGEST_COMMAND or not any(name in command for name in names):
            continue
        match = TextPattern(expected.strip()) if expected.strip() else None
        wording = one_line(command)
        check = CommandCheck(wording=wording, command=command, match=match, exit_code=exit_code)
        checks.append(check)
    return checks[: asker.size.derived_checks]


def _one_by_one(asker: RepairQuestions, package: RepairableSkill, request: str) -> Iterator[_Guess]:
    examples = "\n".join(command.text for command in documented_commands(package.skill))
    usage = clip(examples or package.usage(), 1200)
    for requirement in stated_in(request)[: asker.size.derived_checks]:
        if answer := asker.ask("DeriveCheck", usage=usage, requirement=requirement[:600]):
            yield _Guess(answer["command"], answer["expected"], 0)


def _all_at_once(
    asker: RepairQuestions, package: RepairableSkill, request: str
) -> Iterator[_Guess]:
    documentation, left_out = package.documentation(request, asker.room)
    asker.note(left_out)
    usage = package.usage()
    answer = asker.ask("DeriveChecks", request=request, documentation=documentation, usage=usage)
    if answer:
        for hint in answer["checks"]:
            yield _Guess(hint.command, hint.expected, hint.exit_code)
