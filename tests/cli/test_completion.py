import subprocess

import pytest

from tests.support.cli import on_path

# Loads the script that --install-completion would, and presses Tab after the words given.
TAB = """
eval "$(_GSKILL_COMPLETE=source_bash gskill)"
COMP_WORDS=(gskill "$@") COMP_CWORD=$#
"$(complete -p gskill | awk '{print $(NF - 1)}')" gskill
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("repo", "report"),
        ("export run --host co", "codex copilot"),
        ("evolve --agent c", "claude-code codex command"),
        ("demo --sandbox b", "bubblewrap"),
    ],
)
def test_bash_completes(typed, offered):
    command = ["bash", "-c", TAB, "bash", *typed.split()]
    assert subprocess.check_output(command, env=on_path(), text=True).strip() == offered
