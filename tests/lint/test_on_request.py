"""The checks that reach beyond the skill's folder: URLs, and the model's checklist."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request

import pytest

from gskill.core.model import Reply
from gskill.lint.run import lint
from gskill.lint.urls import _GuardedRedirects, may_request
from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.skills import make_skill, skill_md
from tests.support.suites import write


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(int(self.path[1:]))
        self.send_header("Location", "/404")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_urls_are_requested_only_on_request(tmp_path, site):
    body = "[a](U/200) [b](U/200#x) U/403\nSee U/410.\n\n<U/302>\n`U/500`\n".replace("U", site.url)
    folder = write(tmp_path / "demo", {"SKILL.md": skill_md(body)})
    lint([folder])
    assert site.asked == []
    rows = lint([folder], urls=True, disable=["skill-no-evals"]).findings
    assert [(row.rule, row.line) for row in rows] == [("skill-dead-url", 6), ("skill-dead-url", 8)]
    assert sorted(site.asked) == ["/200", "/302", "/403", "/404", "/410"]


@pytest.mark.parametrize(
    "url",
    ["file:///a", "http://10.0.0.1/", "http://localhost:3000", "https://api.example.com/a"],
)
def test_samples_and_private_addresses_are_left_alone(url):
    assert not may_request(url)


def test_no_other_host_redirects_to_this_machine(site):
    request = Request("https://public.example/")  # never sent
    assert _GuardedRedirects().redirect_request(request, None, 302, "", {}, site.url) is None


def answer(has_fault, quote=""):
    return json.dumps({"has_fault": has_fault, "quote": quote, "remedy": "Ask first."})


def test_an_opinion_needs_a_real_quote():
    from gskill.lint.checklist import checklist_findings

    replies = [answer(True, "Delete  the branch"), answer(True, "made up"), "?"]

    class Reviewer:
        def ask(self, request, meter):
            return Reply(replies.pop(0) if replies else answer(False))

    findings = checklist_findings(make_skill("Go on.\nDelete the\nbranch."), Reviewer(), None)
    assert [(found.rule, found.line) for found in findings] == [
        ("skill-checklist", 6),
        *[("skill-checklist-ungraded", 1)] * 2,
    ]


def test_the_checklist_asks_the_chosen_model(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "demo", {"SKILL.md": skill_md("Delete the branch.")}))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert "needs a model" in gskill("lint", "--checklist").complaint
    with model_server([answer(True, "Delete the branch"), answer(False)]) as server:
        model = ["--model", "openai/fake", "--api-base", server.url]
        report = gskill("lint", "--checklist", *model, "--yes", "--json").json
    assert [row["rule"] for row in report["findings"]] == ["skill-no-evals", "skill-checklist"]
    assert len(server.requests) == 5
