"""Trigger tests on real hosts, whose model is a scripted server on loopback."""

import json

import pytest

from tests.support.cli import gskill
from tests.support.evals import RULE, radio, statuses, text_of
from tests.support.installed import REAL_PROGRAMS, loading
from tests.support.model_server import model_server
from tests.support.sandboxes import IMAGE


@pytest.mark.docker
@pytest.mark.parametrize("program", REAL_PROGRAMS)
def test_a_host_chooses_among_decoys_and_parallel_runs_stay_apart(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    choices = {"Call station 9": "radio", "Tune my query": "sql-tuning", "Hail the ship": None}

    def answer(body):
        if not body.get("tools") or any(m["role"] == "tool" for m in body["messages"]):
            return "Done."
        (choice,) = [name for prompt, name in choices.items() if prompt in text_of(body)]
        return loading(program, choice) if choice else "Ahoy."

    triggers = [{"id": p[:4], "query": p, "should_trigger": "query" not in p} for p in choices]
    skill = radio(tmp_path / "radio", triggers_json=json.dumps(triggers))
    with model_server(answer) as server:
        done = gskill(
            *("eval", skill, "--agent", program, "--runs", 1, "--workers", 2, "--yes", "--json"),
            *("--model", "openai/made-up", "--api-base", server.url, "--no-ai-suggestions"),
            *("--sandbox", "docker", "--image", IMAGE),
        )
    assert statuses(done) == {"Call": "pass", "Tune": "pass", "Hail": "fail"}
    found = done.json["models"][0]["triggers"]
    assert (found["precision"], found["recall"]) == (1, 0.5) and program in found["chosen_by"]
    sent = [json.dumps(body) for body in server.requests if body.get("tools")]
    assert all("Use for radio calls" in body and "query plans" in body for body in sent)
    assert all("Call station 9" in body for body in sent if RULE in body)
