import socket
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from gskill.core.errors import GskillError
from gskill.core.evidence import Evidence, ProposalBrief
from gskill.core.model import Request
from gskill.core.progress import Progress
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter, UsageMeter
from gskill.evolve.proposers.rule_writer import RuleWriter
from gskill.journal.journal import Journal
from gskill.llm.gateway import Gateway
from gskill.llm.models import open_model, serving
from gskill.llm.settings import ModelSettings
from gskill.llm.weights import ensure_weights
from gskill.skills.edits import parse_edits
from tests.support import toy

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Recorded(Progress):
    def __init__(self):
        self.finished = set()

    def advance(self, label, done, total, detail=""):
        if done >= total:
            self.finished.add(label)


@pytest.mark.real_model
def test_a_real_model_is_fetched_once_served_asked_and_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("GSKILL_CACHE_DIR", str(tmp_path))
    first, second = Recorded(), Recorded()
    weights = ensure_weights(first, SMALLEST)
    assert ensure_weights(second, SMALLEST) == weights
    assert (first.finished, second.finished) == (
        {"Downloading the model", "Converting the model"},
        set(),
    )

    meter = UsageMeter(BudgetMeter(Journal(), Budget()))
    question = Request(
        [{"role": "user", "content": "What is the capital of France?"}], max_tokens=16
    )
    failure = Evidence("The sum is odd.", 0, "assert -1 == 1", fix="-return n\n+return abs(n)\n")
    with serving(weights) as server:
        model = Gateway(ModelSettings(name="local"), server)
        reply = model.ask(question, meter)
        edits = RuleWriter(model).propose(toy.start(), ProposalBrief((failure,)), meter)
        assert replace(model.ask(question, meter), cached_tokens=0) == reply
    assert "Paris" in reply.text
    assert "`return abs(n)`" in parse_edits(edits).edits[0].content
    assert meter.usage.output_tokens > 10 and meter.usage.cost == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(server[0]).port))


def test_a_file_that_is_not_a_model_gets_one_line(tmp_path):
    (weights := tmp_path / "broken.gguf").write_text("not weights")
    with pytest.raises(GskillError, match=r"could not load .*broken\.gguf"), serving(weights):
        pass


@pytest.mark.parametrize(("given", "served"), [(None, 8192), (2048, 2048)])
def test_context_tokens_reaches_the_server(tmp_path, monkeypatch, given, served):
    (tmp_path / "xllamacpp.py").write_text(
        "from unittest.mock import MagicMock as CommonParams\n"
        "llama_flash_attn_type = CommonParams()\n"
        "def Server(params): raise SystemExit(f'a context of {params.n_ctx}')\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    (weights := tmp_path / "a.gguf").touch()
    settings = ModelSettings(gguf=weights, context_tokens=given)
    with (
        pytest.raises(GskillError, match=f"a context of {served}"),
        open_model(settings, Progress()),
    ):
        pass
