import time

import pytest

from gskill.core.errors import Failure, Fault
from gskill.core.model import Usage
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.evolve.optimizers.registry import optimizer_named
from gskill.evolve.own_tasks import begin_or_match, splits_of
from gskill.evolve.proposers.function import FunctionProposer
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.search.driver import Search, run_search
from gskill.journal import events
from gskill.journal.journal import open_journal
from tests.support import toy


def search(evaluate, budget, folder=None, workers=1, optimizer=None):
    splits = splits_of(toy.tasks("train", 40), toy.tasks("val", 8), toy.tasks("test", 8))
    scoring = Scoring(lambda skill, task, repeat, meter: evaluate(skill, task.value, meter))
    optimizer = optimizer or optimizer_named("gskill")
    proposer = FunctionProposer(toy.propose)
    plan = Search(toy.start(), splits, scoring, proposer, optimizer, budget, workers=workers)
    with open_journal(folder) as journal:
        begin_or_match(journal, plan, "")
        run_search(plan, journal)
        return SearchSummary(journal)


def costing(dollars):
    def evaluate(skill, task, meter):
        meter.reserve(2 * dollars(task))
        time.sleep(0.001)
        meter.settle(2 * dollars(task), Usage(10, 1, dollars(task)))
        return toy.evaluate(skill, task)

    return evaluate


@pytest.mark.parametrize("workers", [1, 4, 16])
def test_a_cap_on_dollars_holds_and_still_pays_for_the_gate_and_the_verdict(workers):
    summary = search(costing(lambda _: 0.01), Budget(max_cost=1.2), workers=workers)
    assert summary.usage.cost <= 1.2
    # On so small a budget, workers that learn the same rule at once leave others unlearned.
    assert summary.verdict == "improved" or workers > 1
    assert summary.passed_gate and summary.test.higher and summary.test.tasks == 8


@pytest.mark.parametrize("workers", [1, 16])
def test_a_cap_on_dollars_holds_when_the_estimate_is_wrong(workers, tmp_path):
    evaluate = costing(lambda task: 0.001 if task["split"] == "train" else 0.1)
    stopped = search(evaluate, Budget(200, max_cost=0.6), tmp_path, workers)
    assert stopped.usage.cost <= 0.6
    assert stopped.journal.of_kind(events.HaltEvent) and stopped.verdict != "improved"
    again = search(evaluate, Budget(200, max_cost=0.6), tmp_path, workers)
    assert len(again.journal.events) == len(stopped.journal.events)
    assert search(evaluate, Budget(600, max_cost=50), tmp_path, workers).verdict == "improved"


def test_a_cap_on_time_ends_an_endless_search_with_a_verdict():
    def endless(run, rng):
        while True:
            run.evaluate(run.best, run.train[:1])

    summary = search(costing(lambda _: 0), Budget(10**9, max_time=0.3), optimizer=endless)
    assert summary.verdict == "no_improvement"


def test_spending_before_a_kill_still_counts(tmp_path):
    def killed(skill, task, meter):
        costing(lambda _: 0.2)(skill, task, meter)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search(killed, Budget(max_cost=1), tmp_path)
    summary = search(costing(lambda _: 0.01), Budget(max_cost=1), tmp_path)
    assert summary.usage.cost == pytest.approx(0.2 + 0.01 * len(summary.rollouts))
    assert summary.usage.cost <= 1


def failing(kind):
    def evaluate(skill, task, meter):
        if task["split"] == "train" and task["n"] == 0:
            raise Fault(kind, "It went wrong.")
        return toy.evaluate(skill, task)

    return evaluate


def first_task(run, rng):
    run.evaluate(run.best, run.train[:1])


@pytest.mark.parametrize(("kind", "score"), [(Failure.REFUSAL, 0), (Failure.UNKNOWN, None)])
def test_the_table_of_failures_decides_the_score(kind, score):
    summary = search(failing(kind), Budget(100), optimizer=first_task)
    assert (summary.rollouts[0]["score"], summary.rollouts[0]["verdict"]) == (score, kind)


@pytest.mark.parametrize("kind", [Failure.BAD_KEY, Failure.SANDBOX_DOWN, Failure.RATE_LIMIT])
def test_an_outage_stops_the_run_and_records_no_score(kind, tmp_path):
    with pytest.raises(Fault):
        search(failing(kind), Budget(100), tmp_path, 2, first_task)
    assert toy.events(tmp_path, "rollout") == []
