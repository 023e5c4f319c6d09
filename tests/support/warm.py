"""What the fork server imports once, so that each real process starts in milliseconds."""

import gc
from importlib import import_module

from gskill.core.model import Request
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter
from gskill.journal.journal import Journal
from gskill.llm.gateway import Gateway
from gskill.llm.settings import ModelSettings
from tests.support.model_server import model_server

for name in (
    "cli.main",
    "workflows.evolve",
    "agents.one_call",
    "llm.programs",
    "engine.cluster.driver",
):
    import_module(f"gskill.{name}")

# LiteLLM leaves many of its imports to the first call.
with model_server(["Hi"]) as server:
    Gateway(ModelSettings(name="openai/gpt-4o-mini", api_base=server.url)).ask(
        Request([{"role": "user", "content": "Hi"}]), BudgetMeter(Journal(), Budget())
    )
gc.freeze()
