"""`gskill eval` as a CI job: a required verdict, chosen cases, and several skills at once."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gskill.evaluate.feedback import remarks_in
from tests.support.cli import gskill
from tests.support.evals import (  # noqa: F401
    _at_home,
    _server,
    asked,
    blocks,
    case,
    evaluate,
    has,
    playing,
    radio,
    statuses,
)
from tests.support.model_server import model_server
from tests.support.projects import make

NEEDLESS = case("easy", instruction=[has("that")])


@pytest.fixture(name="skills")
def _skills():
    radio(Path("skills/useful"), [case("a1"), case("a2")])
    radio(Path("skills/team/needless"), [NEEDLESS])
    radio(Path("skills/bare"))
    return Path("skills")


def junit(done):
    root = ElementTree.parse(Path(done.json["run_dir"], "junit.xml")).getroot()
    return {suite.get("name"): int(suite.get("failures")) for suite in root}


def of_each(done, field):
    return {skill["name"]: skill[field] for skill in done.json["skills"]}


def test_a_required_verdict_decides_the_exit_code_and_the_junit_report(server, skills):
    needless = skills / "team/needless"
    assert evaluate(server, needless).code == 0
    done = evaluate(server, needless, "--require", "ship")
    assert (done.code, done.json["verdict"], junit(done)) == (1, "delete", {"radio": 1})
    assert "--require ship is not met" in gskill("status", done.json["run_dir"]).out
    assert evaluate(server, skills / "useful", "--require", "ship").code == 1
    done = evaluate(server, skills / "useful", "--require", "ship", runs=3)
    assert (done.code, junit(done)) == (0, {"radio": 0})


def test_an_evaluation_that_runs_nothing_fails_unless_another_skill_ran(skills):
    for path in (skills / "useful", skills):
        done = gskill("eval", path, "--skip-agent")
        assert done.code == 2 and "Nothing is run" in done.complaint
    suite = blocks({"id": "hi", "script_cmd": "echo hello", "expected_output": "hello"})
    radio(skills / "scripted", TEST_md=suite)
    assert gskill("eval", skills, "--skip-agent", "--sandbox", "process").code == 0


def test_cases_are_chosen_by_id_or_name_and_an_idle_pattern_is_named(server):
    folder = radio(
        Path("radio"), [case("a1"), case("a2"), case("b") | {"name": "Night call"}, case("c")]
    )
    done = evaluate(server, folder, "--case", "a*", "--case", "night*", "--case", "z")
    assert list(statuses(done)) == ["a1", "a2", "b"] and len(asked(server, "solver")) == 6
    assert "No case matches --case z." in done.json["warnings"]
    listed = gskill("eval", folder, "--list", "--case", "c", "--json").json["cases"]
    assert [each["id"] for each in listed] == ["c"]


def test_a_folder_of_skills_gets_one_report(server, skills):
    done = evaluate(server, skills, runs=3)
    assert of_each(done, "verdict") == {"bare": None, "needless": "delete", "useful": "ship"}
    assert done.code == 0 and junit(done) == {"bare": 0, "needless": 0, "useful": 0}
    report = Path(done.json["report"]).read_text()
    assert "| useful | 2 of 2 | 100% | 50% | ship |" in report and "no suite" in report
    assert "3 skills: 1 skipped, 2 passed." in gskill("status", done.json["run_dir"]).out
    assert gskill("report", done.json["run_dir"]).code == 0
    calls = len(server.requests)
    done = evaluate(server, skills, "--require", "ship", "--run-dir", done.json["run_dir"], runs=3)
    assert done.code == 1 and junit(done) == {"bare": 1, "needless": 1, "useful": 0}
    assert len(server.requests) == calls
    chosen = evaluate(
        server, skills / "useful", skills / "team", "--case", "a1", "--require", "ship", runs=5
    )
    assert chosen.code == 0 and len(gskill("eval", skills, "--list", "--json").json["cases"]) == 3


def test_a_broken_suite_does_not_keep_the_other_skills_from_running(server, skills):
    make(skills / "bare", {"evals/evals.json": "{"})
    shutil.copytree(skills / "useful", skills / "team/useful")
    done = evaluate(server, skills)
    codes = {"bare": 2, "needless": 0, "team-useful": 0, "useful": 0}
    assert (done.code, of_each(done, "exit_code")) == (2, codes)
    assert "not valid JSON" in of_each(done, "problem")["bare"]


def test_each_skill_is_compared_with_its_own_earlier_self(server, skills):
    shutil.copytree(skills, "before")
    first = evaluate(server, skills).json["run_dir"]
    page = skills / "useful/SKILL.md"
    page.write_text(page.read_text().replace("OVER", "a smile"))
    for earlier in (first, "before"):
        done = evaluate(server, skills, "--against", earlier)
        assert of_each(done, "exit_code") == {"bare": 0, "needless": 0, "useful": 1}
    assert evaluate(server, skills / "useful", "--against", first).json["dropped"] == ["a1", "a2"]
    assert of_each(evaluate(server, "--rerun", first), "verdict")["needless"] == "delete"


def test_the_skills_share_one_budget_and_the_run_can_be_resumed(skills):
    Path("gskill.yaml").write_text(
        "model: {name: openai/made-up, max_tokens: 50, prices: {input: 1000, output: 1000}}"
    )
    with model_server(playing()) as server:
        done = evaluate(server, skills, "--max-cost", "0.55", "--no-ai-suggestions")
        spent = sum(skill.get("cost") or 0 for skill in done.json["skills"])
        assert done.code == 3 and 0 < spent <= 0.55
        again = gskill("resume", done.json["run_dir"], "--max-cost", "9", "--json")
    assert again.code == 0 and len(asked(server, "solver")) == 6


def test_remarks_may_be_typed_with_comments_and_a_last_comma(server, skills):
    run = Path(evaluate(server, skills / "useful").json["run_dir"])
    (run / "feedback.json").write_text('// Mine\n{"eval-a1": "Too curt.", "eval-a2": "",}')
    assert remarks_in(run) == {"a1": "Too curt."}
