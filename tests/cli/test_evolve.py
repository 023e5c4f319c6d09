import json
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support import toy
from tests.support.cli import gskill
from tests.support.model_server import completion, error, model_server, stand_in
from tests.support.sandboxes import IMAGE

DEMO = ["demo", "--model", "scripted", "--sandbox", "process"]
KEY = "made-up-key-0123456789"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    options = ["--run-dir", folder / "run", "--export-skill", folder, "--control", "--json"]
    return folder, gskill(*DEMO, *options)


def test_the_demo_learns_and_exports(finished):
    folder, done = finished
    result = done.json
    assert (done.code, result["verdict"], result["stand_in"]) == (0, "improved", True)
    assert [result[arm][split] for arm in ("baseline", "best") for split in ("val", "test")] == [
        0,
        0,
        1,
        1,
    ]
    assert result["against_control"]["control"] == 0
    text = (folder / ".claude/skills/kvtools-fixer/SKILL.md").read_text()
    assert len(result["rules"]) == 4 and all(rule["text"] in text for rule in result["rules"])
    assert (result["objective"], result["saving"], result["versus"]) == ("score", None, None)
    assert "prove a gain of 50 points" in done.err and "not isolation" in done.err


def test_status_and_resume_of_a_finished_run_repeat_its_result(finished):
    folder, done = finished
    assert gskill("resume", folder / "run", "--json").json == done.json
    assert gskill("status", folder / "run", "--json").json == done.json | {"exported": None}
    text = gskill("status", folder / "run").out
    assert "not results" in text and "generic advice" in text


def test_export_keeps_provenance_beside_the_skill_and_spares_an_edited_one(finished, tmp_path):
    run = finished[0] / "run"
    done = gskill("export", run, "--to", tmp_path, "--host", "codex", "--json")
    skill = tmp_path / ".agents/skills/kvtools-fixer"
    assert done.json == {"path": str(skill), "review": []}
    provenance = json.loads(skill.with_suffix(".gskill.json").read_text())["provenance"]
    assert provenance["digest"] == finished[1].json["best_digest"]
    (skill / "SKILL.md").write_text("mine")
    refused = gskill("export", run, "--to", tmp_path, "--host", "codex")
    assert (refused.code, (skill / "SKILL.md").read_text()) == (2, "mine")
    assert "--force" in refused.complaint
    assert gskill("export", run, "--to", tmp_path, "--host", "codex", "--force").code == 0


def test_too_few_test_tasks_prove_nothing_and_export_can_require_more(tmp_path):
    started = gskill(
        *DEMO, "--max-rollouts", 18, "--candidates", 1, "--seed", 6, "--run-dir", "run"
    )
    assert "can never be `improved`" in started.err and "cannot prove much" in started.out
    done = gskill("export", "run", "--to", "out", "--require", "improved")
    assert (done.code, (tmp_path / "out").exists()) == (1, False)
    assert "inconclusive" in done.complaint


def test_a_budget_can_only_grow(finished):
    assert "can only grow" in gskill("resume", finished[0] / "run", "--max-rollouts", 20).complaint


@pytest.mark.docker
def test_the_demo_in_real_containers(tmp_path):
    config = "model: scripted\nagent: one-call\nbudget: {candidates: 1}\nsandbox: docker\n"
    (tmp_path / "c.yaml").write_text(f"{config}repository: {{image: {IMAGE}}}")
    done = gskill("demo", "--config", "c.yaml", "--json")
    assert "Sandbox: docker" in done.err
    assert (done.json["baseline"]["test"], done.json["best"]["test"]) == (0, 0.25)


def hosted(server, *options):
    model = ["--model", "openai/gpt-4o-mini", "--api-base", server.url]
    return gskill("demo", *model, "--sandbox", "process", "--run-dir", "run", *options)


def test_garbled_replies_are_counted_and_nothing_is_exported(tmp_path):
    with model_server([completion("\x1b[2J<EDITS>{ not json")]) as server:
        done = hosted(server, "--yes", "--candidates", 2, "--export-skill", "out")
    assert done.code == 0 and "\x1b" not in done.out + done.err
    assert "skill-edits-unparsable 2" in done.out and "nothing to export" in done.out
    assert not (tmp_path / "out").exists()
    assert gskill("export", "run").code == 1


def test_a_paid_run_needs_a_yes(tmp_path):
    with model_server(stand_in) as server:
        done = hosted(server)
    assert (done.code, server.requests, list(tmp_path.iterdir())) == (2, [], [])
    assert "--yes" in done.complaint


def test_a_refused_key_stops_the_run_and_resume_goes_on(tmp_path):
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
    refusing = True

    def answer(body):
        late = refusing and len(server.requests) > 3
        return error(401, f"Incorrect key {KEY}") if late else stand_in(body)

    with model_server(answer) as server:
        stopped = hosted(server, "--yes", "--candidates", 1)
        refusing = False
        resumed = gskill("resume", "run", "--json").json
    assert stopped.code == 3 and "refused the key" in stopped.complaint
    assert "gskill resume run" in stopped.complaint and KEY not in stopped.err
    assert set(server.keys) == {KEY}
    assert len(server.requests) == resumed["rollouts"] + resumed["proposals"] + 1
    assert resumed["best"]["test"] == 0.25 and resumed["cost"] > 0
    assert not any(
        KEY.encode() in f.read_bytes() for f in (tmp_path / "run").rglob("*") if f.is_file()
    )


def test_later_runs_are_told_that_the_test_split_was_scored_before(tmp_path):
    with model_server(["no"]) as server:
        for looks in (0, 1):
            shutil.rmtree("run", ignore_errors=True)
            assert (
                hosted(server, "--yes", "--candidates", 1, "--json").json["earlier_looks"] == looks
            )


def test_a_dry_run_needs_no_network_docker_or_key(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    model = ["--provider", "anthropic", "--model", "claude-haiku-4-5"]
    done = gskill("demo", *model, "--sandbox", "docker", "--dry-run", "--json")
    assert (done.code, list(tmp_path.iterdir())) == (0, [])
    assert done.json["likely_cost"] > 0 and "ANTHROPIC_API_KEY" in done.json["missing"][0]
    assert {item["endpoint"] for item in done.json["sends"]} == {"the anthropic API"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo", "--model", "anthropic/claude-haiku-4-5", "--yes"], "needs ANTHROPIC_API_KEY"),
        (["demo", "--model", "nonsense"], "provider/model"),
        (["demo", "--model", "missing.gguf"], "no GGUF file"),
        (
            ["demo", "--model", "openai/x", "--api-base", "http://127.0.0.1:9", "--max-cost", 1],
            "prices",
        ),
        ([*DEMO, "--max-rollouts", 6], "Allow at least 10"),
        ([*DEMO, "--max-time", "90"], "such as 45s, 90m or 8h"),
        ([*DEMO, "--optimizer", "best"], "'best-of-n'"),
        ([*DEMO, "--skill", "nowhere"], "nowhere"),
        ([*DEMO, "--objective", "cheap"], "'cost'"),
        ([*DEMO, "--versus", "anthropic/claude-haiku-4-5"], "needs ANTHROPIC_API_KEY"),
        (["evolve"], "gskill init"),
        (["resume", "nowhere"], "No run was started"),
        (["compare", "--optimizers", "gskill,gpa"], "Choose from"),
    ],
)
def test_bad_usage_gets_one_line_and_leaves_nothing(arguments, message, tmp_path):
    done = gskill(*arguments)
    assert (done.code, list(tmp_path.iterdir())) == (2, [])
    assert message in done.complaint


def test_a_dead_engine_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    done = gskill("demo", "--model", "scripted", "--sandbox", "docker", "--json")
    assert done.code == 3 and "Docker" in done.complaint and "Docker" in done.json["error"]


def test_a_starting_skill_that_already_works_is_called_too_easy(tmp_path):
    rules = "Ranges are half-open. Raise ConfigError. Round up. A missing value is None."
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/SKILL.md").write_text(toy.HEADER + rules)
    done = gskill(*DEMO, "--skill", "toy", "--json")
    assert "too easy" in done.err and "--objective cost" in done.json["note"]
    assert (done.json["verdict"], done.json["proposals"]) == ("no_improvement", 0)
    assert done.json["rollouts"] == 8


def test_help_imports_nothing_heavy():
    code = "import sys, gskill.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "litellm", "dspy", "rich", "docker", "libcst"} & set(loaded)
