import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gskill.scripts.commands.documented import documented_commands
from gskill.scripts.commands.mismatches import mismatches
from tests.support.skills import make_skill

RUN = """import argparse
parser = argparse.ArgumentParser()
parser.add_argument("input")
parser.add_argument("--out", required=True)
parser.add_argument("--json", action="store_true")
parser.parse_args()
"""


def skill_with(body, **files):
    return make_skill(body, files={"scripts/run.py": RUN, **files})


def block(text):
    return f"```sh\n{text}\n```\n"


def faults(body, **files):
    return [f"{m.kind} {m.subject}" for m in mismatches(skill_with(body, **files))]


@pytest.mark.parametrize(
    ("text", "argv"),
    [
        ("python scripts/run.py a", "python scripts/run.py a"),
        ("$ python3 -u ./scripts/run.py 'a b'  # remark", "python3 -u scripts/run.py 'a b'"),
        ("uv run --with x scripts/run.py a > log 2>&1", "uv run --with x scripts/run.py a"),
        ("./scripts/run.py a \\\n  --out b && ls", "./scripts/run.py a --out b"),
        ("python ${CLAUDE_SKILL_DIR}/scripts/run.py", "python scripts/run.py"),
        ('python "{baseDir}/scripts/run.py"', "python scripts/run.py"),
        ("python SKILL_DIR/scripts/run.py", "python scripts/run.py"),
        ("python ~/.claude/skills/demo/scripts/run.py", "python scripts/run.py"),
        ("cd scripts\npython run.py", "python scripts/run.py"),
        ("python -m scripts.run a", "python -m scripts.run a"),
        ("python scripts/run.py '{\n\"a\": 1}'", "python scripts/run.py '{\n\"a\": 1}'"),
        ("python scripts/run.py <file>", None),
        ("python scripts/run.py a [--json]", None),
        ('python scripts/run.py "$FILE"', None),
        ("python scripts/run.py path/to/file", None),
        ("cat a | python scripts/run.py", None),
        ("KEY=1 python scripts/run.py", None),
        ("python scripts/run.py < a", None),
    ],
)
def test_a_command_is_found_and_can_be_run_unless_something_is_left_to_fill_in(text, argv):
    [command] = documented_commands(skill_with(block(text)))
    assert (command.script, command.exists) == ("scripts/run.py", True)
    assert command.argv == (argv and shlex.split(argv))


@pytest.mark.parametrize(
    "body",
    [
        "See `scripts/run.py` and scripts/run.py --bad.",
        block("scripts/run.py  - does the work"),
        block("scripts/run.py Main entry\nscripts/run.py does the work\nscripts/run.py   helper"),
        block("cat scripts/run.py --bad"),
        block("uv run pytest scripts/run.py --bad"),
        block("python -m py_compile scripts/run.py"),
        block("python ~/.claude/skills/other/scripts/run.py --bad"),
        block("cat <<EOF\npython scripts/run.py --bad\nEOF"),
        block("# Wrong:\npython scripts/run.py --bad"),
        "Never run this:\n" + block("python scripts/run.py --bad"),
        "```python\npython scripts/run.py --bad\n```",
        "<!--\n" + block("python scripts/run.py --bad") + "-->",
    ],
)
def test_mentions_and_counterexamples_are_not_commands(body):
    assert documented_commands(skill_with(body)) == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_lines_are_those_of_the_page(end):
    page = "\ufeff# A\n\n1. Run:\n   ```\n   ls\n   python scripts/run.py \\\n    a\n   ```\n"
    page += "Or `python scripts/run.py b`.\n"
    found = documented_commands(skill_with("", **{"references/a.md": page.replace("\n", end)}))
    assert [(c.line, c.last_line, c.text, c.inline) for c in found] == [
        (6, 7, "python scripts/run.py a", False),
        (9, 9, "python scripts/run.py b", True),
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("<input> --out <file> [--json]", []),
        ("<input> --out <file> [--yaml]", ["flag --yaml"]),
        ("a --out=b --js", []),
        ("a", ["argument --out"]),
        ("--out b", ["argument INPUT"]),
        ("a --out", ["argument --out"]),
        ("--help", []),
        ("[options]", []),
        ("$ARGUMENTS", []),
        ('"$@"', []),
        ("a ...", []),
        ("... --yaml", ["flag --yaml"]),
        ("a [--out b | --json]", []),
        ("a --out b | jq --raw", []),
        ("a\n    --out b", []),
        ("'--not a flag' --out b", []),
        ("--out b -- --input", []),
    ],
)
def test_a_synopsis_is_read_as_people_mean_it(arguments, expected):
    assert faults(block(f"python scripts/run.py {arguments}")) == expected


def test_a_command_in_prose_may_be_cut_short():
    assert faults("Use `python scripts/run.py --json`.") == []
    assert faults("Use `scripts/run.py --yaml`.") == ["flag --yaml"]


@pytest.mark.parametrize(
    ("path", "missing"),
    [
        ("{baseDir}/scripts/other.py", "scripts/other.py"),
        (".claude/skills/demo/other.py", "other.py"),
        ("scripts/runs.py", "scripts/runs.py"),
        ("scripts/run.sh", "scripts/run.sh"),
        ("scripts/convert_all.py", None),  # may be the project's
        ("src/run.py", None),
        ("manage.py", None),
        ("{baseDir}/dist/cli.js", None),
        ("{baseDir}/scripts/<name>.py", None),
        ("${CLAUDE_PLUGIN_ROOT}/scripts/other.py", None),
    ],
)
def test_a_script_is_missing_only_if_it_is_meant_as_the_skills(path, missing):
    assert faults(block(f"python {path}")) == ([f"script {missing}"] if missing else [])


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.py", "import argparse\ndef ("), ("a.rb", "puts ARGV"), ("a.js", "process.argv ((")],
)
def test_a_script_that_cannot_be_read_is_not_judged(name, text):
    assert faults(block(f"./scripts/{name} --bad"), **{f"scripts/{name}": text}) == []


PIECES = ["python ", "scripts/run.py ", "```", "\n", "--out", "\\", "cd ", *" `'\"<>[]{}()|&;#$-="]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_read_and_each_finding_is_one_line_of_the_page(text):
    body = f"```\npython scripts/run.py {text}"
    for mismatch in mismatches(skill_with(body)):
        assert "\n" not in mismatch.message
        assert 6 <= mismatch.command.line <= mismatch.command.last_line <= 5 + body.count("\n")
