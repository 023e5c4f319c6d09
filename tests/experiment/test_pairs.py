"""Arms, and the one function that runs them side by side."""

from random import Random

import pytest

from gskill.agents.equipped import EquippedAgent
from gskill.agents.registry import agent_for
from gskill.agents.settings import AgentSettings
from gskill.core.rollout import AgentResources, Outcome
from gskill.core.task import Task
from gskill.core.tree import File, Tree
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.dispatch import dispatching
from gskill.engine.jobs import JobScheduler
from gskill.engine.meter import BudgetMeter
from gskill.evaluate.report.verdict import verdict_by_rates
from gskill.experiment.arm import NOTHING, Arm
from gskill.experiment.objective import HigherScore, LowerCost
from gskill.experiment.pairs import PairRunner
from gskill.experiment.results import PairedResult, compare_scores
from gskill.journal.journal import Journal
from gskill.llm.settings import ModelSettings
from tests.support.agents import SKILL, Script, calling, tab
from tests.support.toy import start

TOOLS = Tree({"greet": File(b"#!/bin/sh\necho hello\n", executable=True)})


def test_an_arm_with_one_skill_digests_as_that_skill():
    assert Arm((SKILL,)).digest == SKILL.digest
    others = [Arm((SKILL, start())), Arm((SKILL,), tools=TOOLS), Arm()]
    assert len({SKILL.digest, *(arm.digest for arm in others)}) == 4
    assert Arm((SKILL, start())).trying(NOTHING).neighbours == (start(),)


def test_sides_take_turns_from_task_to_task_and_within_each():
    def evaluate(skill, task, repeat, meter):
        order.append(skill == SKILL)
        return Outcome(float(skill == SKILL))

    order = []
    journal = Journal()
    arms = [Arm((SKILL,)), Arm()]
    with dispatching(journal, BudgetMeter(journal, Budget()), 2, 1, print) as dispatcher:
        pairs = PairRunner(dispatcher, {Arm(): Scoring(evaluate)})
        for name in "abab":
            job = pairs.run(arms, Task(name, value=name), "test")
            assert [each.score for each in JobScheduler(dispatcher, 1).finish(job)] == [1, 0]
    assert order[::2] == [True, False, False, True]
    assert [event["event"] for event in journal.events].count("pair") == 4


def test_an_arms_tools_and_neighbours_reach_the_agent(bubblewrap_sandboxes):
    model = ModelSettings(name="openai/made-up", tool_calls=True, context_tokens=200_000)
    agent = EquippedAgent(agent_for(AgentSettings(), model), (start(),), TOOLS)
    script = Script([calling("greet; ls /skills"), "Done."])
    resources = AgentResources(script, tab(), bubblewrap_sandboxes, 0)
    (step,) = agent.attempt(SKILL, Task("t", "Say hello."), resources).transcript
    assert step.output.split()[0] == "hello"
    assert len(step.output.split()) == 3


@pytest.mark.parametrize("seed", range(150))
def test_no_verdict_stands_beside_an_interval_that_contradicts_it(seed):
    rng = Random(seed)
    pairs = []
    for _ in range(rng.randint(2, 14)):
        size = rng.lognormvariate(0, 1)
        scores = [rng.choice([0, 0.9, 1, 1, 1, 1]), rng.choice([0.95, 1, 1, 1])]
        costs = [size * rng.lognormvariate(0, 0.2), size * rng.lognormvariate(-0.1, 0.2)]
        pairs.append(PairedResult(str(rng.randrange(9)), *scores, *costs))
    assert (HigherScore().verdict(pairs) == "improved") == (compare_scores(pairs).interval[0] > 0)
    saving = LowerCost().saving(pairs)
    if saving.interval:
        assert (saving.p_value <= 0.05) == (saving.interval[0] > 0)
        assert saving.interval[0] <= saving.share <= saving.interval[1]


def ships(rng, cases, runs, before, after):
    pairs = [
        PairedResult(str(case), float(rng.random() < before), float(rng.random() < after))
        for case in range(cases)
        for _ in range(runs)
    ]
    return verdict_by_rates(compare_scores(pairs), None).word == "ship"


def test_ship_is_seldom_false_and_a_small_suite_can_earn_it():
    rng = Random(0)
    assert sum(ships(rng, 3, 3, 0.7, 0.7) for _ in range(400)) <= 20
    assert sum(ships(rng, 3, 3, 0.2, 0.95) for _ in range(400)) >= 320
