"""Runs that gskill 0.1.0 recorded. Every later release must read them: never record them again."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support import evals, forging, repair, toy
from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.projects import make
from tests.support.reports import text_of

RECORDED = Path(__file__).parent / "format-1"
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def _among_copies(tmp_path, monkeypatch):
    shutil.copytree(RECORDED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_the_search_opens_reports_and_exports():
    status = gskill("status", "search", "--json").json
    assert (status["verdict"], status["rollouts"]) == ("inconclusive", 26)
    assert (status["baseline"]["test"], status["best"]["test"]) == (0, 0.5)
    assert gskill("resume", "search", "--json").json["best_digest"] == status["best_digest"]
    assert gskill("report", "search").code == gskill("export", "search").code == 0
    page = text_of(Path("search/report.html").read_text(encoding="utf-8"))
    skill = Path(".claude/skills/kvtools-fixer/SKILL.md").read_text()
    assert len(status["rules"]) == 2
    for rule in status["rules"]:
        assert rule["text"] in skill and rule["text"] in page and rule["evidence"] in page


@pytest.mark.parametrize("share", [0.3, 0.6, 0.85])
def test_the_search_cut_short_goes_on_and_pays_for_no_attempt_twice(share):
    toy.cut_copy(Path("search"), Path("cut"), share)
    resumed = gskill("resume", "cut", "--json").json
    assert resumed["finished"] and resumed["rules"]
    assert _is_each_attempt_made_once(Path("cut"))


def _is_each_attempt_made_once(run):
    made = [(e["skill"], e["task"], e["repeat"]) for e in toy.events(run, "rollout")]
    return len(set(made)) == len(made)


def test_the_audit_opens_and_reports():
    status = gskill("status", "audit", "--json").json
    assert (status["finished"], status["rollouts"]) == (True, 24)
    assert [(part["line"], part["verdict"]) for part in status["parts"]] == [
        (3, "helps"),
        (4, "hurts"),
        (5, "unclear"),
    ]
    assert gskill("report", "audit").code == 0
    page = text_of(Path("audit/report.html").read_text(encoding="utf-8"))
    assert "Read all of the source" in page


def test_the_evaluation_opens_and_reports():
    status = gskill("status", "eval", "--json").json
    assert status["summary"]["pass"] == 1
    assert status["models"][0]["comparison"]["after"] == 1
    assert gskill("report", "eval").code == 0
    assert "Says OVER" in gskill("report", "eval", "--format", "md").out


def test_the_evaluation_goes_on_and_says_first_what_it_pays_for_again():
    folder = evals.radio(Path("radio"), [evals.case("a")])
    with model_server(forging.playing()) as server:
        done = forging.run(server, "eval", folder, "--runs", 1, "--run-dir", "eval")
    assert done.code == 0 and "Up to 2 attempts" in done.err


def test_the_repair_opens_reports_and_goes_on():
    assert gskill("status", "repair", "--json").json["status"] == "repaired"
    assert "len(values)" in gskill("report", "repair", "--format", "md").out
    folder = make(Path("demo"), repair.files(**{"TEST.md": repair.TEST_MD}))
    with model_server(repair.Told().over_http) as server:
        flags = ["--request", repair.REQUEST, "--run-dir", "repair"]
        again = forging.run(server, "repair", folder, *flags).json
    assert again["changed"] == ["scripts/calc.py"]


@pytest.mark.parametrize("share", [0.4, 0.8, 1])
def test_the_search_on_a_suite_opens_reports_and_goes_on_paying_only_for_the_rest(share):
    whole = gskill("status", "suite-search", "--json").json
    assert (whole["verdict"], whole["rollouts"]) == ("improved", 67)
    assert evals.RULE in gskill("report", "suite-search", "--format", "md").out
    toy.cut_copy(Path("suite-search"), Path("cut"), share)
    path = Path("cut/journal.jsonl")
    with model_server(forging.playing()) as server:
        path.write_text(path.read_text().replace("http://models.example/v1", server.url))
        resumed = gskill("resume", "cut", "--json").json
    assert resumed["best_digest"] == whole["best_digest"]
    assert _is_each_attempt_made_once(Path("cut"))


def test_the_grown_suite_keeps_its_cases_and_their_splits():
    shutil.copytree("suites", ".gskill/suites")
    folder = forging.without_the_rule(evals.radio(Path("radio"), forging.cases(28)))
    with model_server(forging.playing()) as server:
        forging.run(server, "evolve", "--skill", folder, "--candidates", 1, "--run-dir", "new")
    assert not any("You write one test case" in str(body) for body in server.requests)
    old, new = (toy.events(Path(run), "start")[0]["splits"] for run in ("suite-search", "new"))
    assert new == old


def test_the_forging_opens_reports_and_goes_on():
    status = gskill("status", "forge", "--json").json
    assert (status["kind"], status["tokens"]) == ("forge", 24 * 120)
    assert gskill("report", "forge").code == 0
    assert "--run-dir forge" in gskill("resume", "forge").complaint
    folder = evals.radio(Path("radio"))
    with model_server(forging.playing()) as server:
        flags = ["--from-skill", folder, "--cases", 2, "--run-dir", "forge"]
        again = forging.run(server, "forge", *flags).json
    assert len(again["kept"]) == 22


@pytest.mark.parametrize(
    ("run", "line", "new", "named"),
    [
        ("search", '"event":"rollout"', '"scose"', "Line 3 .* `score` is missing"),
        ("search", '"event":"gate"', None, "missing, that of the gate"),
        ("search", '"task":"in-window"', None, "missing, that of an attempt at in-window"),
        ("suite-search", '"event":"spend"', None, "missing, that of a model call"),
    ],
)
def test_a_damaged_or_missing_line_is_named(run, line, new, named):
    path = Path(run, "journal.jsonl")
    lines = path.read_text().splitlines(keepends=True)
    at = next(number for number, text in enumerate(lines) if line in text)
    lines[at] = lines[at].replace('"score"', new) if new else ""
    path.write_text("".join(lines))
    done = gskill("status", run)
    assert done.code == 2 and re.search(named, done.complaint)


def test_empty_lines_do_no_harm_and_a_skill_that_lost_its_name_is_named():
    before, path = gskill("status", "eval", "--json").json, Path("eval/journal.jsonl")
    path.write_text(text := path.read_text().replace("\n", "\n \n") + "\n")
    assert gskill("status", "eval", "--json").json == before
    path.write_text(text.replace('"name":"radio"', '"name":null'))
    assert "`skill` is wrong" in gskill("status", "eval").complaint


def test_what_a_later_release_adds_to_this_format_is_passed_over():
    before, path = gskill("status", "search", "--json").json, Path("search/journal.jsonl")
    first, *rest = (json.loads(line) | {"new": 1} for line in path.read_text().splitlines())
    events = [first, {"event": "unheard of", "at": 0}, *rest]
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    assert gskill("status", "search", "--json").json == before
    assert gskill("report", "search").code == 0


@pytest.mark.parametrize("command", ["status", "report", "export", "resume"])
def test_a_newer_format_is_refused_by_every_command(command):
    path = Path("search/journal.jsonl")
    path.write_text(newer := path.read_text().replace('"format":1', '"format":999', 1))
    done = gskill(command, "search")
    assert done.code == 2 and re.search("format 999.*Upgrade gskill", done.complaint)
    assert path.read_text() == newer


def test_the_manual_names_every_recorded_event_and_field():
    manual = (DOCS / "journal.md").read_text()
    for path in RECORDED.glob("*/journal.jsonl"):
        for event in map(json.loads, path.read_text().splitlines()):
            listed = event if event["event"] not in ("evaluation", "repair") else ()
            names = [event["event"], *listed]
            assert [name for name in names if f"`{name}`" not in manual] == []
