"""On what the pinned programs printed in test_real_programs.py, less their ids and prompts."""

from pathlib import Path

import pytest

from gskill.agents.installed.agent import PROGRAMS
from gskill.agents.skill_reads import skill_files_read
from tests.support.agents import SKILL

each_program = pytest.mark.parametrize("program", PROGRAMS)


def recorded(program, name):
    return (Path(__file__).with_name("recorded") / f"{program}-{name}.txt").read_text()


@each_program
def test_the_answer_and_the_usage_are_read(program):
    report = PROGRAMS[program].parse(recorded(program, "fix"))
    assert (report.answer, report.error) == ("The bug is fixed.", "")


@pytest.mark.parametrize("program", ["claude-code", "codex", "opencode"])
def test_the_steps_are_read(program):
    steps = PROGRAMS[program].parse(recorded(program, "fix")).steps
    assert [step.failed for step in steps] == [False, True, False, False]
    assert steps[1].input == "cat no-such-file" and "No such file" in steps[1].output
    assert steps[2].input.startswith('cat > kvtools/config.py <<\'END\'\n"""Settings')
    assert "26 passed" in steps[3].output
    assert all(step.said.count("I will use") == 1 for step in steps)
    assert skill_files_read(SKILL, "kv-rules", steps) == ("SKILL.md",)
    assert skill_files_read(SKILL, "kv-rules", steps[1:]) == ()


@each_program
def test_an_error_is_not_taken_for_an_answer(program):
    report = PROGRAMS[program].parse(recorded(program, "error"))
    assert "too long" in report.error or "context" in report.error.lower()
    assert report.answer == ""


@each_program
def test_warnings_and_a_sudden_end_lose_nothing_before_them(program):
    output, parse = recorded(program, "fix"), PROGRAMS[program].parse
    assert parse(f'warning: "{{x}}"\n[1]\n{output}bye\n') == parse(output)
    counts = [len(parse(output[:end]).steps or ()) for end in range(0, len(output), 37)]
    assert counts == sorted(counts)
