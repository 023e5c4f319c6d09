"""Cost and time are the agent's own."""

import time
from dataclasses import replace

import pytest

from gskill.agents.answer import AnswerAgent
from gskill.agents.registry import agent_for
from gskill.agents.settings import AgentSettings
from gskill.core.checks import CheckResult
from gskill.core.model import Reply, Request, Usage
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.engine.effort import MeasuredModel
from gskill.engine.rollout import AgentEvaluator
from gskill.llm.gateway import Gateway
from gskill.llm.settings import ModelSettings
from tests.support.agents import Script, calling, kvtools_tasks, tab
from tests.support.model_server import completion, error, model_server

HELLO = Request([{"role": "user", "content": "Hello."}])


def attempt_through_the_gateway(replies, calls):
    with model_server(replies) as server:
        model = MeasuredModel(Gateway(ModelSettings(name="gpt-4o-mini", api_base=server.url)))
        meter = tab()
        for _ in range(calls):
            model.ask(HELLO, meter)
        return model.effort(), meter.usage.cost


def cached(tokens, of):
    reply = completion("Hi.", tokens=(of, 10))
    reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": tokens}
    return reply


def test_a_cache_that_another_attempt_warmed_gives_no_discount_but_its_own_does():
    cold, cold_bill = attempt_through_the_gateway([cached(0, 2000), cached(2000, 3000)], 2)
    warm, warm_bill = attempt_through_the_gateway([cached(1900, 2000), cached(2900, 3000)], 2)
    _, uncached_bill = attempt_through_the_gateway([cached(0, 2000), cached(0, 3000)], 2)
    assert warm_bill < cold_bill < uncached_bill
    assert warm.dollars == pytest.approx(cold.dollars) == cold_bill


def test_a_failed_call_and_the_pause_after_it_are_not_the_agents_time():
    replies = iter([error(503, retry_after=1), completion("Hi.")])
    started = time.monotonic()
    effort, _ = attempt_through_the_gateway(lambda _: next(replies), 1)
    assert effort.tokens == 120 and effort.seconds <= time.monotonic() - started - 1


def test_a_reply_that_counts_no_tokens_leaves_the_cost_unknown():
    effort, _ = attempt_through_the_gateway([completion("Hi."), completion("Hi.", tokens=None)], 2)
    assert (effort.dollars, effort.tokens) == (None, None)


def test_the_judge_is_paid_for_but_is_not_the_agents_cost(process_sandboxes):
    class Judging:
        def grade(self, check, skill, task, attempt, sandboxes, meter):
            meter.reserve(5)
            meter.settle(5, Usage(900, 90, 5))
            return CheckResult("pass", "pass", "Good.")

    model, meter = Script([Reply("Hi.", Usage(10, 1, 0.25))]), tab()
    evaluate = AgentEvaluator(AnswerAgent(), model, process_sandboxes, Judging())
    effort = evaluate(Skill(), replace(kvtools_tasks()[0], prompt="Hello."), 0, meter).effort
    assert (effort.dollars, effort.tokens, meter.usage.cost) == (0.25, 11, 5.25)


def test_each_step_bears_its_share_of_the_call_that_asked_for_it(bubblewrap_sandboxes):
    replies = [calling("ls", "pwd", usage=Usage(8, 2, 1)), calling("false", usage=Usage(9, 1, 3))]
    model = Script([*replies, Reply("Done.", Usage(9, 1, 4))])
    agent = agent_for(
        AgentSettings(max_cost=9), ModelSettings(name="openai/made-up", tool_calls=True)
    )
    outcome = AgentEvaluator(agent, model, bubblewrap_sandboxes)(
        Skill(), Task("t", "Go."), 0, tab()
    )
    assert [step.effort.dollars for step in outcome.transcript] == [0.5, 0.5, 3]
    assert outcome.effort.dollars == 8
