"""A plan's estimate, its revision, and what a run says of its progress."""

import json
import math
from pathlib import Path
from random import Random

import pytest

from benchmarks import plan_replay
from gskill.agents.settings import AgentSettings
from gskill.core.estimate import PaidAttempt, next_attempt, noise_in
from gskill.journal.journal import Journal
from gskill.llm.settings import ModelSettings
from gskill.report.progress import RunProgress
from gskill.runs.prior import conversation
from tests.support import evals, forging
from tests.support.cli import gskill
from tests.support.evals import _at_home, radio  # noqa: F401
from tests.support.model_server import error, model_server

PRICED = "sandbox: process\nmodel: {{name: openai/x, api_base: '{}', retries: 0, prices: {}}}\n"
EVAL = ["eval", "radio", "--runs", 3, "--no-ai-suggestions", "--yes"]
A_CALL = 0.012  # The server's replies count 120 tokens.


def test_the_range_holds_the_true_mean_about_nine_times_in_ten():
    rng = Random(0)
    true_mean = math.exp((0.6**2 + 0.15**2) / 2)
    held = 0
    for _ in range(500):
        costs = [rng.lognormvariate(0, math.hypot(0.6, 0.15)) for _ in range(8)]
        estimate = next_attempt([PaidAttempt(str(n), cost, cost) for n, cost in enumerate(costs)])
        held += estimate.low <= true_mean <= estimate.high
    assert 0.85 < held / 500 < 0.98


def test_noise_is_what_is_left_when_the_tasks_are_told_apart():
    rng = Random(0)
    attempts = []
    for task in [*range(1, 101)] * 3:
        attempts.append(PaidAttempt(str(task), 1, task * rng.lognormvariate(0, 0.15)))
    assert noise_in(attempts) == pytest.approx(0.15, abs=0.02)
    assert noise_in(attempts[:100]) is None


def test_a_first_estimate_counts_the_cache_and_thinking():
    agent = AgentSettings(name="claude-code")
    sonnet = "anthropic/claude-sonnet-5-6"
    usual = conversation(ModelSettings(name=sonnet), agent, 13_000)
    uncached = ModelSettings(name=sonnet, prices={"input": 2, "output": 10})
    unthinking = ModelSettings(name=sonnet, reasoning_effort="none")
    assert usual.low < 0.063 < usual.high  # This is what real attempts cost, without thinking.
    assert conversation(uncached, agent, 13_000).likely > 2 * usual.likely
    assert conversation(unthinking, agent, 13_000).likely < 0.8 * usual.likely


@pytest.fixture
def server():
    usual = forging.playing()

    def answer(body):
        return error(401) if len(server.requests) > server.most else usual(body)

    with model_server(answer) as server:
        server.most = math.inf
        Path("gskill.yaml").write_text(PRICED.format(server.url, "{input: 100, output: 100}"))
        yield server


def test_an_evaluation_revises_its_estimate_and_the_next_plan_goes_by_it(server):
    radio(Path("radio"), [evals.case(name) for name in "abcd"])
    first = gskill(*EVAL, "--dry-run", "--json").json
    low, high = first["cost_range"]
    assert first["earlier_attempts"] == 0 and low < first["likely_cost"] < high

    said = gskill(*EVAL).err
    assert "Revised after 8 attempts: about $0.29 (" in said
    assert "vary in cost by 0%" in said
    assert "24 of at most 24 rollouts, $0.29; So far: 12 of 12 passed with skill, 0 of 12" in said

    Path(".gskill/costs/damaged.json").write_text('{"attempts": 1}')
    second = gskill(*EVAL, "--dry-run", "--json").json
    assert second["likely_cost"] == pytest.approx(24 * A_CALL)
    assert "from: 24 earlier attempts in this project" in gskill(*EVAL, "--dry-run").out
    other = gskill(*EVAL, "--dry-run", "--json", "--model", "openai/gpt-5").json
    assert other["earlier_attempts"] == 0


def test_status_says_how_far_a_stopped_run_has_got(server):
    radio(Path("radio"), [evals.case(name) for name in "abcd"])
    server.most = 10
    assert gskill(*EVAL, "--run-dir", "run").code == 3
    progress = gskill("status", "run", "--json").json["progress"]
    assert (progress["done"], progress["total"], progress["revised"]) == (10, 24, True)
    assert progress["likely_cost"] == pytest.approx(24 * A_CALL)
    assert "Budget: 10 of at most 24 rollouts, $0.12\nSo far: 5 of 5" in gskill("status", "run").out
    manual = (Path(__file__).parents[2] / "docs/runs.md").read_text()
    assert all(f"`{field}`" in manual for field in progress)

    server.most = math.inf
    assert "24 of at most 24 rollouts" in gskill("resume", "run").err
    assert "progress" not in gskill("status", "run", "--json").json


def test_a_search_says_what_more_would_buy_and_revises_after_its_opening(server):
    forging.without_the_rule(radio(Path("radio"), forging.cases(30)))
    words = ["evolve", "--skill", "radio", "--max-rollouts", 60, "--yes"]
    said = gskill(*words).err
    assert "\nWith --max-rollouts 120 (about $" in said and "it could try about" in said
    assert said.index("The starting skill passes") < said.index("Revised after")
    assert gskill(*words, "--dry-run", "--json").json["earlier_attempts"] > 0


def test_a_long_skill_leaves_room_for_fewer_new_lines(server):
    def new_lines(rules):
        forging.without_the_rule(radio(Path(f"radio-{rules}", "radio"), forging.cases(30)))
        page = Path(f"radio-{rules}", "radio", "SKILL.md")
        page.write_text(page.read_text() + "".join(f"- Rule {n}.\n" for n in range(rules)))
        words = ["evolve", "--skill", page.parent, "--objective", "cost", "--max-rollouts", 100]
        return gskill(*words, "--dry-run", "--json").json["prospects"][0]["edits"]

    assert (new_lines(0), new_lines(40)) == (8, 4)


def test_an_audit_says_what_more_would_buy_and_goes_by_the_measured_noise(server):
    radio(Path("radio"), [evals.case(name) for name in "abcd"])
    words = ["audit", "radio", "--suite", "radio/evals/evals.json"]
    first = gskill(*words, "--dry-run").out
    assert "vary by 30%" in first and "\nWith --max-rollouts 80 (about $" in first
    gskill(*words, "--yes")
    assert "vary by 1%" in gskill(*words, "--dry-run").out


def progress_of(costs, **plan):
    batch = {"name": "", "rollouts": 100, "each": [0.1, 1, 10]}
    fields = {"batches": [batch], "beside_each": [0, 0, 0], "provable": None, "budget": {}}
    events = [{"event": "plan", "at": 0, **fields, **plan}]
    for number, cost in enumerate(costs):
        work = {"key": "", "task": str(number % 8), "score": 1, "usage": {"cost": cost}}
        events.append({"event": "rollout", "at": number, **work})
    return RunProgress(Journal(events))


def test_a_cap_on_dollars_bounds_the_count_the_time_and_the_estimate():
    progress = progress_of([0.25] * 8, budget={"max_cost": 5})
    assert (progress.total, progress.seconds_left, progress.estimate.high) == (20, 12, 5)


def test_less_noise_than_was_planned_for_proves_a_smaller_saving():
    progress = progress_of([1] * 8 + [math.exp(0.15 * math.sqrt(2))] * 8, provable=[0.19, 0.3])
    said = progress.revision_of_noise()
    assert "by 15%, where the plan took 30%" in said and "saving of about 10%" in said


def test_the_replay_prices_each_attempt_and_can_miss(tmp_path):
    path = tmp_path / "attempts.jsonl"
    lines = []
    for number in range(20):
        tokens = 1_000_000 if number >= 8 else 1000
        lines.append({"task": str(number), "prompt": "Fix.", "score": 1, "calls": [[tokens, 0]]})
    path.write_text("\n".join(map(json.dumps, lines)))
    model = ModelSettings(name="openai/x", prices={"input": 1, "output": 1})
    replay = plan_replay.of_attempts(path, 0, tmp_path, model)
    cost, _, holds, _, after, ratio, _ = plan_replay.figures(replay, orders=5)
    assert (cost, holds, after, ratio) == ("$12.01", "no", "8", "0.00")
