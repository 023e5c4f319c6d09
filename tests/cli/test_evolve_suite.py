import json
from pathlib import Path

from gskill.core import retry
from gskill.journal import events
from gskill.journal.journal import read_journal
from tests.support.cli import gskill
from tests.support.evals import RULE, _at_home, blocks, case, radio, text_of  # noqa: F401
from tests.support.forging import cases, playing, run, without_the_rule, words
from tests.support.model_server import error, model_server


def splits_of(done):
    return read_journal(Path(done.json["run_dir"])).events[0]["splits"]


def home_of(splits, name):
    return next(split for split, ids in splits.items() if name in ids)


def test_a_small_suite_is_grown_and_wins_its_rule_back(tmp_path):
    own = cases(4)
    own.append(case("reworded") | {"prompt": own[0]["prompt"] + " now"})
    own.append(case("declared", variant_of="c1"))
    folder = without_the_rule(radio(tmp_path / "radio", own))
    with model_server(playing()) as server:
        plan = run(server, "evolve", "--skill", folder, "--dry-run").json
        assert not server.requests and "26 cases" in plan["warnings"][0]
        first = run(server, "evolve", "--skill", folder, "--export-skill", "out")
        asked = [text_of(body) for body in server.requests]
        again = run(server, "evolve", "--skill", folder, "--seed", 5)
    assert first.json["verdict"] == "improved"
    assert RULE in Path("out/.claude/skills/radio/SKILL.md").read_text()
    splits, authors = splits_of(first), first.json["test_by_author"]
    assert sum(map(len, splits.values())) == 32 and splits == splits_of(again)
    assert again.json["earlier_looks"] == 1
    assert home_of(splits, "reworded") == home_of(splits, "c0")
    assert home_of(splits, "declared") == home_of(splits, "c1")
    assert authors["own"]["tasks"] + authors["model_written"]["tasks"] == len(splits["test"])
    held_out = [c["prompt"] for c in own if c["id"] not in splits["train"]]
    editing = [text for text in asked if "You write one" in text or "You maintain" in text]
    assert held_out and editing and not any(p in text for p in held_out for text in editing)
    assert [path.name for path in (folder / "evals").iterdir()] == ["evals.json"]


def test_splits_from_a_newer_release_are_not_called_damaged(tmp_path):
    folder = radio(tmp_path / "radio", cases(30))
    with model_server(playing()) as server:
        run(server, "evolve", "--skill", folder, "--max-rollouts", 20)
        next(Path(".gskill").rglob("splits.json")).write_text('{"format": 99}')
        assert "Upgrade gskill" in run(server, "evolve", "--skill", folder).complaint


def test_growth_draws_on_the_runs_budget(tmp_path):
    folder = without_the_rule(radio(tmp_path / "radio", cases(4)))
    with model_server(playing()) as server:
        done = run(server, "evolve", "--skill", folder, "--max-rollouts", 70)
    attempts = [body for body in server.requests if text_of(body).startswith("You are a helpful")]
    assert len(attempts) == done.json["rollouts"] + 26 <= 70


def test_a_gain_that_breaks_a_passing_case_is_turned_away(tmp_path):
    quiet = {"text": "Stays quiet", "check": {"type": "not_contains", "value": "OVER"}}
    own = cases(28) + cases(3, start=28, instruction=[quiet])
    folder = without_the_rule(radio(tmp_path / "radio", own))
    with model_server(playing()) as server:
        done = run(server, "evolve", "--skill", folder, "--optimizer", "greedy", "--candidates", 2)
    gates = read_journal(Path(done.json["run_dir"])).of_kind(events.GateEvent)
    assert done.json["verdict"] == "no_improvement"
    assert gates and {name for gate in gates for name in gate["broken"]} <= {"c28", "c29", "c30"}


def test_trigger_cases_evolve_the_description(tmp_path):
    def router(body):
        listing, _, request = text_of(body).rpartition("[[ ## request ## ]]")
        return json.dumps(
            {"skill": "radio" if "masts" in listing and "mast" in request else "none"}
        )

    def reflector(body):
        assert "Only a change to the description" in text_of(body)
        edit = {"path": "SKILL.md", "old": "radio calls.", "new": "radio calls and masts."}
        return json.dumps({"rationale": "Masts count.", "edits": [edit]})

    queries = [
        {"query": f"{'mast' if n % 3 else 'paint'} {words(1000 + n)}", "should_trigger": n % 3 > 0}
        for n in range(36)
    ]
    folder = radio(tmp_path / "radio", triggers_json=json.dumps(queries))
    with model_server(playing(router=router, reflector=reflector)) as server:
        done = run(server, "evolve", "--skill", folder)
    assert done.json["best"]["test"] == 1 > done.json["baseline"]["test"]


def test_a_run_on_a_named_suite_resumes_without_its_files(tmp_path):
    folder = without_the_rule(radio(tmp_path / "radio"))
    rows = [{"trigger": c["prompt"], "expected_agent_response": "Signs off"} for c in cases(30)]
    script = {"script_cmd": "test -f SKILL.md"}
    Path("TEST.md").write_text(blocks(*rows, script))
    with model_server(playing()) as server:
        done = run(server, "evolve", "--skill", folder, "--suite", "TEST.md", "--max-rollouts", 99)
        Path("TEST.md").unlink()
        more = gskill("resume", done.json["run_dir"], "--max-rollouts", 130, "--json")
    assert done.json["best"]["test"] == more.json["best"]["test"] == 1


def test_a_persons_remarks_reach_the_reflector(tmp_path):
    folder = without_the_rule(radio(tmp_path / "radio", cases(30)))
    with model_server(playing()) as server:
        feedback = Path(run(server, "eval", folder, "--runs", 1).json["run_dir"], "feedback.json")
        feedback.write_text(json.dumps(dict.fromkeys(json.loads(feedback.read_text()), "Too curt")))
        run(server, "evolve", "--skill", folder, "--feedback", feedback.parent)
    assert any(
        "Too curt" in text_of(body) for body in server.requests if "You maintain" in text_of(body)
    )


def test_a_case_that_the_provider_always_fails_is_left_unscored(tmp_path, monkeypatch):
    monkeypatch.setattr(retry, "_LONGEST_PAUSE", 0)
    Path("gskill.yaml").write_text("max_outage: 20s")
    folder, usual = without_the_rule(radio(tmp_path / "radio", cases(30))), playing()
    seen = []

    def answer(body):
        if text_of(body).startswith("You are a helpful"):
            seen.append(body["messages"][-1])
        cursed = seen[1:] and body["messages"][-1] == seen[1]
        return error(500) if cursed else usual(body)

    with model_server(answer) as server:
        done = run(server, "evolve", "--skill", folder, "--max-rollouts", 60)
    assert done.json["verdict"] == "improved" and done.json["unscored_rollouts"]


def test_scripts_that_may_change_take_the_chosen_sandbox_though_no_case_does(tmp_path):
    folder = radio(tmp_path / "radio", cases(30))
    words = ["evolve", "--skill", folder, "--model", "scripted", "--sandbox", "process"]
    assert "Sandbox:" not in gskill(*words, "--max-rollouts", 12).err
    Path("gskill.yaml").write_text("skill: {editable: ['*.md', 'scripts/**']}")
    assert "Sandbox:" in gskill(*words, "--max-rollouts", 12).err


def test_a_paid_judge_beside_a_free_agent_is_in_the_cost_and_needs_a_yes(tmp_path):
    folder = radio(tmp_path / "radio", cases(30, goal=["It acknowledges"]))
    words = ["evolve", "--skill", folder, "--model", "scripted", "--json"]
    with model_server(playing()) as server:
        judge = {"name": "openai/x", "api_base": server.url, "prices": {"input": 1, "output": 1}}
        Path("gskill.yaml").write_text(json.dumps({"judge_model": judge}))
        assert gskill(*words, "--dry-run").json["likely_cost"] > 0
        assert "--yes" in gskill(*words).complaint and not server.requests
