"""Outages and rate limits, against a real HTTP server. Pauses are cut a thousandfold."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from gskill.agents.limits import LimitedMeter
from gskill.agents.settings import AgentSettings
from gskill.core.errors import Failure, Fault
from gskill.core.model import Request
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter, Stopped, UsageMeter
from gskill.journal.journal import Journal
from gskill.llm.gateway import Gateway
from gskill.llm.settings import ModelSettings
from gskill.llm.traffic import CallThrottle
from tests.support.model_server import error, model_server

HELLO = Request([{"role": "user", "content": "Hello"}])


class HastyWallet(BudgetMeter):
    def __init__(self, max_outage=3600):
        super().__init__(Journal(), Budget(), max_outage)
        self.pauses = []

    def pause(self, seconds, reason):
        self.pauses.append(seconds)
        super().pause(seconds / 1000, reason)


def gateway(server):
    return Gateway(ModelSettings(name="openai/made-up", api_base=server.url, retries=1))


def is_probe(body):
    return body["messages"][0]["content"] == "Say OK."


@pytest.mark.parametrize("failure", [error(503), error(429)])
def test_an_outage_is_waited_out_with_back_off_and_costs_the_agent_nothing(failure):
    replies = iter(["Hi", *[failure] * 9, "Back"])
    with model_server(lambda body: failure if is_probe(body) else next(replies)) as server:
        model, wallet = gateway(server), HastyWallet()
        meter = LimitedMeter(wallet, AgentSettings(max_steps=2))
        assert [model.ask(HELLO, meter).text for _ in range(2)] == ["Hi", "Back"]
    assert [*filter(None, wallet.pauses)] == [0.5, 1, 2, 4, 8, 16, 32, 60, 60]


def test_a_request_that_always_fails_is_given_up_unless_only_probes_get_through():
    cursed = Request([{"role": "user", "content": "Cursed"}])

    def failure_of(request):
        with pytest.raises(Fault) as caught:
            model.ask(request, LimitedMeter(wallet, AgentSettings(max_steps=1)))
        return caught.value.kind

    with model_server(lambda body: error(500) if "Cursed" in str(body) else "Hi") as server:
        model, wallet = gateway(server), HastyWallet()
        wallet.patience = lambda _: 3600 * (sum(map(is_probe, server.requests)) < 10)
        model.ask(HELLO, wallet)
        assert failure_of(cursed) is Failure.UNKNOWN
        assert Counter(map(is_probe, server.requests[1:])) == {False: 12, True: 4}
        model._traffic._given_up = 4
        assert failure_of(cursed) is Failure.PROVIDER_DOWN


@pytest.mark.parametrize(("first", "max_outage"), [(error(503), 3600), ("Hi", 0.05)])
def test_a_model_that_never_answered_or_stays_down_is_given_up(first, max_outage):
    with model_server([first, error(503)]) as server, pytest.raises(Fault) as caught:
        model, wallet = gateway(server), HastyWallet(max_outage)
        for _ in range(2):
            model.ask(HELLO, wallet)
    assert caught.value.kind is Failure.PROVIDER_DOWN


def test_calls_at_once_settle_near_what_the_provider_allows():
    room, refused = threading.Semaphore(3), []

    def answer(body):
        if not room.acquire(blocking=False):
            refused.append(body)
            return error(429)
        time.sleep(0.15)
        room.release()
        return "Hi"

    with model_server(answer) as server, ThreadPoolExecutor(16) as pool:
        model, wallet = gateway(server), HastyWallet()
        model.ask(HELLO, wallet)
        assert set(pool.map(lambda _: model.ask(HELLO, wallet).text, range(32))) == {"Hi"}
    assert len(refused) < 48  # with no limit, each of 13 threads is refused many times a round


def send(traffic, kind=None):
    try:
        with traffic.asking(None), traffic.sending(None):
            if kind:
                raise Fault(kind, "No.")
    except Fault:
        pass


def test_one_burst_of_refusals_halves_the_limit_once_and_replies_grow_it_back():
    traffic, together = CallThrottle(), threading.Barrier(16)

    def refused(_):
        with pytest.raises(Fault), traffic.asking(None), traffic.sending(None):
            together.wait()
            raise Fault(Failure.RATE_LIMIT, "No.")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(refused, range(16)))
    assert traffic.limit == 8
    for _ in range(100):
        send(traffic)
    assert 16 < traffic.limit < 17


def test_in_an_outage_one_call_goes_out_and_the_rest_queue_until_the_run_stops():
    traffic, wallet = CallThrottle(), HastyWallet()
    for _ in range(8):
        send(traffic, Failure.PROVIDER_DOWN)
    meter = LimitedMeter(UsageMeter(wallet), AgentSettings())
    wallet.stopping.set()
    with traffic.sending(None), pytest.raises(Stopped), traffic.sending(meter):
        pytest.fail("a second call went out")
    assert meter.stalled >= 1
    assert traffic.limit > 1000
