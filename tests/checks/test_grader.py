"""The checks of eval cases that need no model."""

import pytest

from gskill.checks.grader import Grader
from gskill.core.cases import (
    CommandCheck,
    FileCheck,
    PytestCheck,
    SkillLoadedCheck,
    TextCheck,
    TextPattern,
    TranscriptCheck,
    UnknownCheck,
)
from gskill.core.rollout import Attempt
from gskill.core.sandbox import Environment, Workspace
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.transcript import Step
from gskill.core.tree import File, Tree

SKILL = Skill.from_files(
    {
        "SKILL.md": "---\nname: charts\ndescription: Draws.\n---\nRun scripts/chart.py first.\n",
        "scripts/chart.py": "print('drawn')",
        "evals/data.txt": "fixture",
    }
)
JUDGE = "import os\ndef test_it():\n    assert open(os.environ['AI_OUTPUT_FILE']).read() == 'yes'\n"


def grade(kind, fields, sandboxes=None, *, skill=SKILL, task=None, files=None, **attempt):
    changes = {path: File(data) for path, data in (files or {}).items()}
    grader = Grader(home=SKILL, resources=Tree({"big.txt": File(b"resource")}))
    check, made = kind(wording="It holds", **fields), Attempt(changes, "", **attempt)
    return grader.grade(check, skill, task or Task("t"), made, sandboxes, meter=None)


@pytest.mark.parametrize(
    ("fields", "answer", "status"),
    [
        ({"match": TextPattern("Hi")}, "Hi there", "pass"),
        ({"match": TextPattern("hi")}, "Hi there", "fail"),
        ({"match": TextPattern("Hi", negate=True)}, "Hi there", "fail"),
        ({"match": TextPattern(r"\d", "regex", negate=True)}, "Hi there", "pass"),
        ({"valid_json": True}, '```json\n{"a": 1}\n```', "pass"),
        ({"valid_json": True}, 'Here: {"a": 1}', "fail"),
        ({"valid_json": True}, "NaN", "fail"),
        ({"valid_json": True}, "[" * 100_000, "fail"),
    ],
    ids=range(8),
)
def test_the_answer(fields, answer, status):
    assert grade(TextCheck, fields, answer=answer).status == status


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"glob": "out/*.json"}, "pass"),
        ({"glob": "*.png"}, "fail"),
        ({"glob": "*.png", "exists": False}, "pass"),
        ({"glob": "*.json", "exists": False}, "fail"),
        ({"glob": "*.json", "match": TextPattern("total")}, "pass"),
        ({"glob": "*.json", "match": TextPattern("total", negate=True)}, "fail"),
        ({"glob": "*.png", "match": TextPattern("total", negate=True)}, "fail"),
        ({"glob": "a.json", "valid_json": True}, "fail"),
        ({"glob": "b.json", "valid_json": True}, "pass"),
    ],
)
def test_files(fields, status):
    files = {"out/a.json": b"{", "out/b.json": '{"total": 1}\r\n'.encode("utf-16")}
    assert grade(FileCheck, fields, files=files).status == status


def test_reading_an_instruction_is_not_following_it():
    fields = {"match": TextPattern(r"scripts/chart\.py", "regex")}
    read = Step("Read", "/skills/charts/SKILL.md", "     5\tRun scripts/chart.py first.")
    ran = Step("bash", "python /skills/charts/scripts/chart.py", "drawn")
    assert grade(TranscriptCheck, fields, transcript=(read,)).status == "fail"
    assert grade(TranscriptCheck, fields, transcript=(read, ran)).status == "pass"


@pytest.mark.parametrize(
    ("fields", "loaded", "status"),
    [
        ({}, True, "pass"),
        ({"skill": "charts"}, False, "fail"),
        ({"expected": False}, False, "pass"),
        ({"expected": False}, None, "ungraded"),
        ({"skill": "other"}, True, "fail"),
        ({"skill": "other", "expected": False}, False, "ungraded"),
    ],
)
def test_loading(fields, loaded, status):
    assert grade(SkillLoadedCheck, fields, skill_loaded=loaded).status == status


def test_an_unknown_check_is_named():
    result = grade(UnknownCheck, {"type": "pixel_diff"})
    assert result.status == "ungraded" and "pixel_diff" in result.evidence


def test_a_script_finds_its_skill_its_resources_and_a_clean_folder(sandboxes, environment):
    command = (
        "python3 scripts/chart.py; cat {SKILL_DIR}/evals/data.txt {TESTRES_DIR}/big.txt; "
        "ls {WORK_DIR} | wc -l | tr -d ' \n'; touch {WORK_DIR}/left ./left; echo ' end' >&2"
    )
    fields = {"command": command, "match": TextPattern("drawn\nfixtureresource0 end", "exact")}
    task = Task("t", workspace=Workspace(environment=environment))
    for _ in range(2):
        result = grade(CommandCheck, fields, sandboxes, task=task)
        assert result.status == "pass", result.evidence


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"command": "echo fine"}, "pass"),
        ({"command": "python3 -c '1/0'"}, "fail"),
        ({"command": "no-such-program"}, "fail"),
        ({"command": "echo Usage; exit 2", "match": TextPattern("Usage")}, "pass"),
        ({"command": "echo Usage; exit 2", "match": TextPattern("Usage"), "exit_code": 0}, "fail"),
        ({"command": "exit 2", "exit_code": 2}, "pass"),
        ({"command": "echo ok; sleep 30", "match": TextPattern("ok")}, "fail"),
    ],
)
def test_a_crash_with_no_stated_expectation_fails(fields, status, process_sandboxes):
    task = Task("t", timeout=0.3 if "sleep" in fields["command"] else None)
    assert grade(CommandCheck, fields, process_sandboxes, task=task).status == status


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"command": "python3 scripts/summary.py", "match": TextPattern("summary")}, "fail"),
        ({"command": "bash scripts/summary.sh", "match": TextPattern("summary")}, "fail"),
        ({"command": "nosuchprog --version", "match": TextPattern("nosuchprog")}, "fail"),
        ({"command": "python3 missing.py | cat"}, "fail"),
        ({"command": "! nosuchlinter scripts"}, "fail"),
        ({"command": "nosuchprog || python3 scripts/chart.py"}, "pass"),
        ({"command": "nosuchprog", "exit_code": 127}, "pass"),
        ({"command": "cat absent.txt", "match": TextPattern("No such file")}, "pass"),
        ({"command": "echo noise", "match": TextPattern("", "exact")}, "fail"),
        ({"command": "true", "match": TextPattern("", "exact")}, "pass"),
    ],
)
def test_a_command_that_found_nothing_to_run_does_not_pass(fields, status, process_sandboxes):
    assert grade(CommandCheck, fields, process_sandboxes).status == status


def test_the_suites_own_skill_judges_every_arm(process_sandboxes):
    command = "python3 {SKILL_DIR}/scripts/chart.py && test -f made.txt"
    checker = {"command": command, "folder": "workspace"}
    files = {"made.txt": b""}
    assert (
        grade(CommandCheck, checker, process_sandboxes, skill=Skill(), files=files).status == "pass"
    )
    broken = SKILL.changed({"scripts/chart.py": File(b"1/0")})
    script = {"command": "python3 scripts/chart.py"}
    assert grade(CommandCheck, script, process_sandboxes, skill=broken).status == "fail"


def test_a_pytest_judge_reads_the_answer_and_none_of_the_agents_code(sandboxes, environment):
    fields = {"test_file": "evals/test_it.py", "source": JUDGE}
    task = Task("t", workspace=Workspace(environment=environment))
    files = {"conftest.py": b"raise SystemExit", "pytest.py": b"raise SystemExit"}
    results = [
        grade(PytestCheck, fields, sandboxes, task=task, files=files, answer=answer)
        for answer in ("yes", "no")
    ]
    assert [result.status for result in results] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (None, "ungraded"),
        ("x = 1", "ungraded"),
        ("import not_installed", "ungraded"),
        ("import pytest\ndef test_it():\n    pytest.skip()", "fail"),
    ],
)
def test_a_pytest_judge_that_judged_nothing_passes_nothing(source, status, process_sandboxes):
    quick = Environment(variables={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    task = Task("t", workspace=Workspace(environment=quick))
    fields = {"test_file": "test_it.py", "source": source}
    assert grade(PytestCheck, fields, process_sandboxes, task=task).status == status
