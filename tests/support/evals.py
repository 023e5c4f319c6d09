"""A small skill with suites, and a made-up model that follows it, judges and routes."""

import json
import re

import pytest

from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.projects import make

RULE = "End every answer with OVER."
SKILL_MD = f"---\nname: radio\ndescription: Talks on the radio. Use for radio calls.\n---\n{RULE}\n"
ROLES = {
    "You grade": "judge",
    "You score": "judge",
    "You compare": "blind",
    "You review": "adviser",
    "You are an assistant who can load": "router",
}


def has(text):
    return {"text": f"Says {text}", "check": {"type": "regex", "pattern": text}}


def case(name, goal=None, instruction=None, **more):
    assertions = {"goal": goal or [has("Roger")], "instruction": instruction or [has("OVER")]}
    return {"id": name, "prompt": f"Call station {name}", "assertions": assertions, **more}


def radio(folder, cases=None, **files):
    """The skill in `folder`. In a file's name, __ stands for a slash and _ for the last dot."""
    named = {".".join(n.replace("__", "/").rsplit("_", 1)): text for n, text in files.items()}
    suite = {"evals/evals.json": json.dumps({"evals": cases})} if cases else {}
    return make(folder, {"SKILL.md": SKILL_MD, **suite, **named})


def blocks(*cases):
    """A TEST.md."""
    return "\n".join(f"```yaml\n{json.dumps({'trigger': '', **c}, indent=0)}\n```" for c in cases)


def text_of(body):
    return "\n".join(str(message.get("content")) for message in body["messages"])


def role_of(body):
    opening = body["messages"][0]["content"]
    return next((role for start, role in ROLES.items() if start in opening), "solver")


def works_in(body):
    return re.findall(r"=== begin \w+ ===\n(.*?)\n=== end", text_of(body), re.DOTALL)


def solver(body):
    return "Roger that." + " OVER" * (RULE in text_of(body))


def judge(body):
    (work,) = works_in(body)
    good = "OVER" in work
    verdict = {"score": 8 * good} if "You score" in text_of(body) else {"holds": good}
    return json.dumps({"quote": work[-10:].split(" ", 1)[-1], "reason": "So it reads.", **verdict})


def blind(body):
    return json.dumps({"reason": "It signs off.", "better": "AB"["OVER" in works_in(body)[1]]})


def router(body):
    request = text_of(body).rpartition("[[ ## request ## ]]")[2]
    return json.dumps({"skill": "radio" if "station" in request else "none"})


def adviser(body):
    return json.dumps({"suggestions": ["Name the station."]})


def playing(**own):
    """A model server's answer: each role as usual, unless it is given."""
    usual = {"solver": solver, "judge": judge, "blind": blind, "router": router, "adviser": adviser}
    return lambda body: (usual | own)[role_of(body)](body)


def asked(server, role):
    return [body for body in server.requests if role_of(body) == role]


def evaluate(server, *arguments, runs=1):
    model = ["--model", "openai/made-up", "--api-base", server.url, "--runs", runs]
    return gskill("eval", *arguments, *model, "--sandbox", "process", "--yes", "--json")


def statuses(done):
    return {case["id"]: case["status"] for case in done.json["cases"]}


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(name="server")
def _server():
    with model_server(playing()) as running:
        yield running
