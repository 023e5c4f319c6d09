"""Runs that gskill 0.1.0 recorded. Every later release must read them: never record them again."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.engine.test_resume import cut_copy
from tests.support import toy
from tests.support.cli import gskill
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
def test_the_search_cut_short_resumes_along_its_own_path_and_repays_nothing(share):
    cut_copy(Path("search"), Path("cut"), share)
    resumed = gskill("resume", "cut", "--json").json
    assert resumed["best_digest"] == gskill("status", "search", "--json").json["best_digest"]
    for kind in ("rollout", "proposal"):
        old, new = ([e["key"] for e in toy.events(Path(run), kind)] for run in ("search", "cut"))
        assert new == old


def test_the_evaluation_opens_and_reports():
    status = gskill("status", "eval", "--json").json
    assert (status["verdict"], status["summary"]["pass"]) == ("ship", 1)
    assert gskill("report", "eval").code == 0
    assert "Says OVER" in gskill("report", "eval", "--format", "md").out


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
    manual = (DOCS / "runs.md").read_text()
    for path in RECORDED.glob("*/journal.jsonl"):
        for event in map(json.loads, path.read_text().splitlines()):
            names = [event["event"], *(event if event["event"] != "evaluation" else ())]
            assert [name for name in names if f"`{name}`" not in manual] == []
