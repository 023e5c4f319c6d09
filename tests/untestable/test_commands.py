"""Which commands a rule names, and what their words and output say of the sandbox."""

import pytest

from gskill.core.skill import Skill
from gskill.core.transcript import Step
from gskill.untestable.causes import cause_in_output, cause_in_words
from gskill.untestable.commands import commands_in
from gskill.untestable.ledger import UntestableCommands


@pytest.mark.parametrize(
    ("rule", "commands"),
    [
        ("- Test with `uv run pytest -q`.", ["uv run pytest -q"]),
        ("- Never run `make deploy`; it fails.", ["make deploy"]),
        ("- Run make deploy before you finish.", ["make deploy"]),
        ("- One file: `pytest <file> -x`, or `pytest path/to/test.py`.", ["pytest"]),
        ("- Run `frobnicate`.", ["frobnicate"]),
        ("- Lint with `shellcheck -x tools/a.sh`.", ["shellcheck -x tools/a.sh"]),
        ("- `./tools/release.sh` publishes.", ["./tools/release.sh"]),
        ("- `python ${CLAUDE_SKILL_DIR}/scripts/a.py FILE`", ["python scripts/a.py FILE"]),
        ("Set up:\n~~~sh\nCI=1 seed-db && serve | tee log  # both\n~~~", ["seed-db", "serve"]),
        ("- Code is in `src/app.py`; use `Cart.total()`, `uv` and `import os`.", []),
        ("Layout:\n```\nsrc/\n  app.py  the app\n```", []),
        ("```python\nmake = 1\n```", []),
        ("- Maintains running task count against a limit; `curl` is not used.", []),
        ("```sh\n# Run mypy type checker\nmypy src\n```", ["mypy src"]),
        ("- Avoid running make deploy.", ["make deploy"]),
    ],
)
def test_commands_are_told_from_paths_and_symbols(rule, commands):
    assert [str(command) for command in commands_in(rule)] == commands


def test_a_command_keeps_its_folder_and_variables():
    (command,) = commands_in("`cd web && CI=1 npm test`")
    assert (command.words, command.variables, command.folder) == (("npm", "test"), ("CI=1",), "web")


@pytest.mark.parametrize(
    ("line", "is_outside"),
    [
        ("git push origin main", True),
        ("docker compose up -d", True),
        ("npm install left-pad", True),
        ("curl https://example.com/schema.json", True),
        ("git diff", False),
        ("npm install", False),
        ("curl http://localhost:8000", False),
    ],
)
def test_some_commands_need_no_trial(line, is_outside):
    (command,) = commands_in(f"`{line}`")
    assert bool(cause_in_words(command)) == is_outside


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("bash: line 1: just: command not found", "needs just"),
        ("sh: 1: turbo: not found", "needs turbo"),
        ("make: sphinx-build: No such file or directory", "needs sphinx-build"),
        ("error: Failed to spawn: `mkdocs`", "needs mkdocs"),
        ("npm error code EAI_AGAIN", "network"),
        ("psql: error: connection to server failed: Connection refused", "service"),
        ("KeyError: 'STRIPE_KEY'", "login"),
        ("make: *** No rule to make target 'lint'.  Stop.", None),
        ("FAILED tests/test_a.py::test_b - assert 1 == 2", None),
        ("cat: notes.txt: No such file or directory", None),
    ],
)
def test_only_what_the_sandbox_lacks_is_a_cause(output, named):
    cause = cause_in_output(output)
    assert named in cause if named else not cause


def watching():
    return UntestableCommands(Skill.from_files({"SKILL.md": "- Run `make check`.\n"}), {})


def test_attempts_show_a_failure_that_a_pipe_hides_and_a_hosts_shell_wraps():
    commands = watching()
    refused = "curl: (6) Could not resolve host: example.com"
    assert not commands.observe([Step("Bash", "make check 2>&1 | tail", refused)])
    assert "make check" in commands.observe([Step("exec", "/bin/bash -lc 'make check'", refused)])
    assert "network" in commands.why("- Run `make check`.")


def test_another_commands_failure_and_a_rare_one_are_not_laid_on_the_rule():
    commands = watching()
    steps = [Step("bash", "make check; tree", "ok\nbash: line 1: tree: command not found")] * 3
    steps += [Step("bash", "make check URL=x", "Could not resolve host: x")] * 2
    assert not commands.observe(steps)
