"""The cost objective, through `gskill.optimize`."""

import time
from collections import Counter
from statistics import fmean

import pytest

import gskill
from gskill.evolve.optimizers.registry import OPTIMIZERS
from gskill.evolve.simulation.strong import StrongShape, StrongWorld
from tests.support import costly, toy
from tests.support.cli import gskill as command
from tests.support.reports import text_of

KEPT = "- Never skip the audit. <!-- gskill: keep -->\n"


def body(result):
    return result.best.text("SKILL.md").removeprefix(toy.HEADER)


def test_it_learns_from_passes_and_reports_money(tmp_path):
    propose = toy.counted(costly.proposing("- Take the shortcut.", "- Do the chore."))
    result = costly.optimize(propose=propose, run_dir=tmp_path)
    assert (body(result), result.verdict) == ("- Take the shortcut.\n", "improved")
    assert result.saving == pytest.approx(0.3, abs=0.04)
    evidence = propose.calls[0][1]
    assert {item.score for item in evidence} == {1}
    assert min(item.cost for item in evidence[::2]) >= max(item.cost for item in evidence[1::2])
    status = command("status", tmp_path, "--json").json
    saving, spent = status["saving"], sum(e["dollars"] for e in toy.events(tmp_path, "spend"))
    assert saving["interval"][0] < saving["share"] == result.saving < saving["interval"][1]
    saved = status["baseline"]["cost_per_task"] - status["best"]["cost_per_task"]
    assert saving["pays_back_after"] == pytest.approx(spent / saved, abs=1)
    assert command("report", tmp_path).code == 0
    page = text_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    for told in (command("status", tmp_path).out, page):
        assert "Pass rate: 100% to 100%, +0.0 points (90% interval" in told and "pays back" in told


def test_the_users_dear_line_is_dropped_with_its_price_and_a_kept_one_stays(tmp_path):
    evaluate = toy.counted(costly.evaluator({"chore": 1.4, "audit": 2, "shortcut": 0.7}))
    start = f"- Do the chore.\n{KEPT}- Take the shortcut.\n"
    result = costly.optimize(start, evaluate=evaluate, run_dir=tmp_path)
    assert body(result) == f"{KEPT}- Take the shortcut.\n"
    assert all(KEPT in skill.text("SKILL.md") for skill, _ in evaluate.calls)
    (dropped,) = command("status", tmp_path, "--json").json["dropped"]
    assert dropped["text"] == "- Do the chore." and dropped["share"] == pytest.approx(0.4, abs=0.1)
    assert "cannot see every benefit" in command("status", tmp_path).out


@pytest.mark.parametrize("seed", range(4))
def test_a_dear_line_that_some_tasks_need_stays(seed):
    factors = {"convention": 1.1, "chore": 1.4}
    needs = costly.evaluator(factors, lambda text, task: "convention" in text or task["n"] % 4)
    result = costly.optimize(
        "- A convention.\n- Do the chore.\n", evaluate=needs, propose=costly.proposing(), seed=seed
    )
    assert body(result) == "- A convention.\n"


@pytest.mark.parametrize("optimizer", [*OPTIMIZERS, costly.gating("- Give up.\n")])
def test_giving_up_does_not_win_however_cheap(optimizer):
    toy.installable(optimizer)
    evaluate = costly.evaluator({"Give up": 0.1}, lambda t, task: "Give" not in t or task["n"] % 2)
    result = costly.optimize(
        evaluate=evaluate, propose=costly.proposing("- Give up."), optimizer=optimizer
    )
    assert (body(result), result.verdict, result.saving) == ("", "no_improvement", None)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_can_lower_cost(optimizer):
    toy.installable(optimizer)
    result = costly.optimize(propose=costly.proposing("- Take the shortcut."), optimizer=optimizer)
    assert result.verdict == "improved" and result.rollouts <= 200


def test_an_equal_cost_does_not_pass_the_gate():
    result = costly.optimize(evaluate=costly.evaluator(noise=0), optimizer=costly.gating("- Idle."))
    assert body(result) == ""


@pytest.mark.parametrize("favour", ["a warm cache", "running later"])
def test_neither_side_profits_from(favour, tmp_path):
    seen = Counter()

    def evaluate(skill, task):
        seen[str(task)] += 1
        warm = 0.5 if seen[str(task)] % 2 == 0 else 1
        return gskill.Outcome(1, cost=warm if favour == "a warm cache" else 0.99 ** seen.total())

    def optimizer(run, rng):
        run.evaluate(run.best, run.val * 2)  # old, dear scores, which the gate must not reuse
        run.gate(toy.start("- Idle.\n"))

    result = costly.optimize(evaluate=evaluate, optimizer=optimizer, run_dir=tmp_path)
    (gate,) = toy.events(tmp_path, "gate")
    before, after = map(sum, zip(*gate["costs"], strict=True))
    assert after == pytest.approx(before, rel=0.002) and result.verdict != "improved"


def test_a_second_look_measures_both_sides_again(tmp_path):
    first = costly.optimize(run_dir=tmp_path)
    cheap = costly.evaluator({"shortcut": 0.7, "lane": 0.5, "name: toy": 0.1})
    second = costly.optimize(
        evaluate=cheap, propose=costly.proposing("- Fast lane."), run_dir=tmp_path, max_rollouts=400
    )
    assert (first.saving, second.saving) == pytest.approx((0.3, 0.65), abs=0.04)


def test_time_needs_no_cost():
    def evaluate(skill, task):
        time.sleep(0.001 if "shortcut" in skill.text("SKILL.md") else 0.03)
        return gskill.Outcome(1)

    result = costly.optimize(evaluate=evaluate, objective="time", max_rollouts=80)
    assert result.objective == "time" and "shortcut" in body(result)


def test_auto_goes_by_the_opening():
    assert costly.optimize(objective="auto").objective == "cost"
    failing = toy.optimize(objective="auto")
    assert (failing.objective, failing.verdict, failing.saving) == ("score", "improved", None)
    unpriced = costly.optimize(objective="auto", evaluate=lambda *_: gskill.Outcome(1))
    assert unpriced.objective == "score"


@pytest.mark.parametrize("cost", [None, -0.01, float("nan"), float("inf"), "0.1", True])
def test_a_missing_or_bad_cost_is_named_and_the_run_can_go_on(cost, tmp_path):
    with pytest.raises(gskill.GskillError, match="cost"):
        costly.optimize(evaluate=lambda *_: gskill.Outcome(1, cost=cost), run_dir=tmp_path)
    assert costly.optimize(run_dir=tmp_path).verdict == "improved"


def test_another_objective_is_refused(tmp_path):
    with pytest.raises(ValueError, match="score, cost, time, auto"):
        costly.optimize(objective="cheap")
    costly.optimize(run_dir=tmp_path, max_rollouts=30)
    with pytest.raises(ValueError, match="another objective"):
        costly.optimize(run_dir=tmp_path, objective="time")


@pytest.mark.parametrize("workers", [1, 4, 12])
def test_a_trial_cut_anywhere_resumes_and_repays_nothing(workers, tmp_path):
    options = {"workers": workers, "max_rollouts": 120}
    exact = costly.evaluator(noise=0)
    whole = costly.optimize("- Old.\n", evaluate=exact, run_dir=tmp_path / "whole", **options)
    for share in (0.05, 0.3, 0.6, 0.8, 1):
        paid = toy.cut_copy(tmp_path / "whole", folder := tmp_path / str(share), share)
        evaluate = toy.counted(exact)
        resumed = costly.optimize("- Old.\n", evaluate=evaluate, run_dir=folder, **options)
        assert len(evaluate.calls) + paid == resumed.rollouts <= 120
        assert resumed == whole or (workers > 4 and resumed.verdict == "improved")


@pytest.mark.parametrize("budget", [10, 13, 20, 31, 50])
@pytest.mark.parametrize("tasks", [1, 20])
def test_a_tiny_budget_or_split_ends_cleanly_and_says_why(budget, tasks):
    splits = {name: toy.tasks(name, tasks) for name in ("train", "val", "test")}
    result = costly.optimize(max_rollouts=budget, **splits)
    assert result.rollouts <= budget and ("shortcut" in body(result) or "budget" in result.note)


@pytest.mark.parametrize("rate", [1, 0.95])
def test_under_score_a_run_that_nearly_always_passes_stops_and_points_to_cost(rate):
    slips = iter(n % 20 >= 20 * (1 - rate) for n in range(1, 999))
    result = costly.optimize(
        objective="score",
        train=toy.tasks("train", 40),
        evaluate=lambda *_: gskill.Outcome(float(next(slips))),
        max_rollouts=300,
    )
    assert result.rollouts <= 40 and 'objective="cost"' in result.note


def test_the_true_saving_in_a_noisy_world():
    savings = []
    for seed in range(6):
        world = StrongWorld(StrongShape(inherited=(3, 4, 9)), seed)
        given = {name: getattr(world, name) for name in ("train", "val", "evaluate", "propose")}
        best = gskill.optimize(world.start, **given, objective="cost", seed=seed).best
        (old_rate, old_cost), (rate, cost) = world.truth(world.start), world.truth(best)
        savings.append(1 - cost / rate / (old_cost / old_rate))
    assert fmean(savings) > 0.3
