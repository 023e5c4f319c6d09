import subprocess

import pytest

from gskill.agents.skill_reads import skill_files_read
from gskill.core.skill import Skill
from gskill.core.transcript import Step
from gskill.disk.trees import write_changes
from tests.support.agents import SKILL

MAIN = "SKILL.md"
PAGE = "references/paging.md"
HEADER = "---\nname: kv-rules\ndescription: Use when fixing kvtools.\n---\n"
RULES = "".join(f"- Rule {number}: keep each page whole.\n" for number in range(200))
PAGES = {
    "long": HEADER + RULES,
    "short": HEADER + "Be polite.\n",
    "legacy": (HEADER + "Используйте, когда тесты падают.\r\n").encode("cp1251"),
}


def read_by(command, skill, folder):
    """Run the command for real, with P for the path of SKILL.md."""
    home = folder / "skills/kv-rules"
    write_changes(home, skill.files)
    command = command.replace("P", str(home / MAIN)).replace("DIR", str(home))
    done = subprocess.run(["bash", "-c", command], capture_output=True, cwd=folder)
    output = (done.stdout + done.stderr).decode(errors="replace")
    return skill_files_read(skill, "kv-rules", [Step("bash", command, output, done.returncode > 0)])


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize(
    "command",
    [
        *("ls P", "ls P 2>&1", "pwd && ls P", "ls -l P | head -3", "test -f P && echo there"),
        *("[ -e P ]", "cd DIR; ls SKILL.md", "echo P", "cat P | wc -l", "cat P > /dev/null"),
        *("cp P copy", "head -3 P", "grep description P", "sha256sum P", "cat P.bak"),
    ],
)
def test_a_command_that_shows_no_instruction_is_no_load(command, page, tmp_path):
    assert read_by(command, Skill.from_files({MAIN: PAGES[page]}), tmp_path) == ()


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize(
    "command",
    [
        *("cat P", "ls P && cat P", "cat P; false", "head -12 P", "sed -n 1,40p P", "cat -n P"),
        "cd DIR && cat SKILL.md",
    ],
)
def test_a_command_that_shows_the_instructions_is_a_load(command, page, tmp_path):
    assert read_by(command, Skill.from_files({MAIN: PAGES[page]}), tmp_path) == (MAIN,)


@pytest.mark.parametrize(
    ("command", "read"),
    [
        ("cat DIR/*.md", (MAIN,)),
        ("cat DIR/references/*", (PAGE,)),
        ("sh DIR/scripts/run.sh", ("scripts/run.sh",)),
        ("pwd; ls -l DIR/scripts/run.sh 2>&1", ()),
    ],
)
def test_other_files_and_patterns(command, read, tmp_path):
    skill = SKILL.changed(
        Skill.from_files({"scripts/run.sh": "echo 'all of it is done' >log"}).files
    )
    assert read_by(command, skill, tmp_path) == read


@pytest.mark.parametrize(
    ("step", "read"),
    [
        (Step("Skill", '{"skill": "kv-rules"}'), (MAIN,)),
        (Step("Read", "/home/.claude/skills/kv-rules/SKILL.md"), (MAIN,)),
        (Step("Read", "/skills/kv-rules-two/SKILL.md"), ()),
        (Step("Glob", "/skills/kv-rules/SKILL.md", "/skills/kv-rules/SKILL.md"), ()),
        (Step("Skill", '{"skill": "kv-rules-two"}'), ()),
        (Step("Skill", "kv-rules", "Unknown skill", True), ()),
    ],
)
def test_a_hosts_own_tools(step, read):
    assert skill_files_read(SKILL, "kv-rules", [step]) == read
