import json
import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import gskill as api
from gskill.evolve.report.listing import _passages
from gskill.journal.journal import open_journal
from gskill.report.markdown import markdown
from gskill.report.page import Code, Headline, Page, Section
from tests.support import toy
from tests.support.cli import gskill
from tests.support.reports import HOSTILE, cut_before, text_of


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page_of(run):
    done = gskill("report", run, "--json")
    assert done.code == 0, done.err
    return text_of(Path(done.json["report"]).read_text(encoding="utf-8"))


def test_the_verdict_comes_first_and_its_command_deploys(tmp_path):
    toy.optimize(run_dir="my run")
    page = page_of("my run")
    order = ["Improved", "+100 points", "90% interval", "gskill export", "Cost", "Mind alpha."]
    places = [page.index(words) for words in order]
    assert places == sorted(places)
    assert page.count("still needed when taken out") == 4
    command = shlex.split(re.search("gskill export.*", page)[0])
    assert gskill(*command[1:]).code == 0
    assert "Mind alpha" in (tmp_path / ".claude/skills/toy/SKILL.md").read_text()


@pytest.mark.parametrize(
    ("options", "says", "deploys"),
    [
        ({"test": toy.tasks("test", 3)}, "could be chance", True),
        ({"test": None}, "no test task confirms", True),
        ({"test": toy.tasks("test", 6, ["zulu"])}, "did not carry over", False),
        ({"propose": lambda *_: "no edits"}, "skill-edits-unparsable", False),
    ],
)
def test_a_weaker_result_is_not_dressed_up(options, says, deploys):
    toy.optimize(run_dir="run", **options)
    for report in (page_of("run"), gskill("report", "run", "--format", "md").out):
        assert says in report and "--require" not in report and "beyond chance" not in report
        assert ("gskill export" in report) == deploys


def test_a_run_reports_at_every_event_of_its_life(tmp_path):
    toy.optimize(run_dir="run", max_rollouts=40, test=toy.tasks("test", 2))
    path = tmp_path / "run/journal.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    kinds = [json.loads(line)["event"] for line in lines]
    for count in sorted({kinds.index(kind) + 1 for kind in kinds} - {len(lines)}):
        path.write_text("".join(lines[:count]) + '{"event":"torn')
        assert "Stopped" in page_of("run")
        assert "stopped before the end" in gskill("status", "run").out


def test_status_from_elsewhere_shows_where_a_running_search_stands(tmp_path):
    replies = iter(["no edits"])
    toy.optimize(run_dir="run", propose=lambda *shown: next(replies, None) or toy.propose(*shown))
    cut_before(tmp_path / "run", "unseal")
    with open_journal(tmp_path / "run"):
        text, document = gskill("status", "run").out, gskill("status", "run", "--json").json
        assert "Running" in page_of("run")
    assert (document["running"], document["verdict"]) == (True, None)
    assert document["seconds_left"] >= 0
    assert f"Budget: {document['rollouts']} of at most 200 rollouts" in text
    assert "Best: 100% on 8 held-out tasks" in text and "Time left: up to" in text
    assert "Edits rejected: skill-edits-unparsable 1" in text and "a new best" in text
    assert not gskill("status", "run", "--json").json["running"]


def test_evidence_goes_to_the_new_line_and_not_to_an_old_one_that_reads_the_same():

    old, new = [b"a", b"", b"b"], [b"a", b"", b"b", b"a", b"", b"c"]
    evidence = {("f", b"a"): "why", ("f", b"c"): "why"}
    assert list(_passages("f", old, new, evidence)) == [("a\n\nb", ""), ("a\n\nc", "why")]


def test_what_a_model_wrote_stays_text_in_markdown_and_the_terminal():
    def propose(skill, evidence):
        return toy.append(f"- Mind {evidence[0].task['needs']}. {HOSTILE}")

    assert toy.optimize(run_dir="run", propose=propose).verdict == "improved"
    source = gskill("report", "run", "--format", "md").out
    rendered = MarkdownIt("commonmark").enable("table").render(source)
    allowed = "h1 h2 p ul li table thead tbody tr th td pre code details summary"
    assert set(re.findall(r"<(\w+)", rendered)) == set(allowed.split())
    assert "<script>window.broken = 1</script>" in text_of(rendered)
    assert "@octocat" not in re.sub("<pre>.*?</pre>", "", rendered, flags=re.DOTALL)
    assert not set("\x1b\u202e") & set(source + gskill("status", "run").out + page_of("run"))


def test_markdown_fits_a_pull_request_whatever_the_skill():

    sections = [Section("Big", [Code("x" * 50_000)] * 9), Section("Small", ["The last words."])]
    text = markdown(Page("Search", "toy", "", Headline("Improved", "good", ""), [], sections))
    assert len(text) < 65_536 and "The last words." in text and "left out" in text


def test_where_the_report_goes(tmp_path):
    toy.optimize(run_dir="run", max_rollouts=30)
    assert gskill("report", "run").out == "Report: run/report.html\n"
    assert gskill("report", "run", "--output", "new/pr.md").code == 0
    assert (tmp_path / "new/pr.md").read_text() == gskill("report", "run", "--format", "md").out
    document = gskill("report", "run", "--json").json
    assert document.pop("report") == str(tmp_path / "run/report.html")
    assert document | {"exported": None} == gskill("status", "run", "--json").json

    journal = (tmp_path / "run/journal.jsonl").read_bytes()
    for output in ("run/journal.jsonl", "run/blobs/x", "new", "new/pr.md/below"):
        assert "another --output" in gskill("report", "run", "--output", output).complaint
    assert (tmp_path / "run/journal.jsonl").read_bytes() == journal
    assert "No run was started" in gskill("report", "nowhere").complaint
    assert "such as run" in gskill("report", ".").complaint
    assert gskill("report", "run", "--format", "pdf").code == 2


def test_a_rollout_that_failed_or_lost_its_blob_does_not_lose_the_report(tmp_path):
    def evaluate(skill, task):
        if task == {"split": "test", "n": 0, "needs": "alpha"}:
            raise RuntimeError("the rig fell over")
        return api.Outcome(toy.evaluate(skill, task).score, "some output")

    toy.optimize(run_dir="run", evaluate=evaluate)
    digest = toy.events(tmp_path / "run", "rollout")[0]["details"]
    (tmp_path / "run/blobs" / digest[:2] / digest[2:]).unlink()
    assert "Not scored: 2 rollouts, e.g. RuntimeError: the rig fell over" in page_of("run")
