"""What LiteLLM knows of a model without the network: its provider, prices and keys."""

import logging
import os
import re
from functools import cache
from typing import Any

from gskill.core.errors import InputError
from gskill.llm.serve import CONTEXT_TOKENS
from gskill.llm.settings import LOCAL, ModelSettings, Prices

# The rates that a call for text can meet: cache writes, reasoning, and prompts past a threshold.
_RATE = re.compile(
    r"(?:(?P<input>input_cost_per_token|cache_creation_input_token_cost(?:_above_1hr)?)"
    r"|output_cost_per_(?:reasoning_)?token)(?:_above_(?P<threshold>\d+)k_tokens)?"
)
_REGIONAL_UPLIFT = 1.25


@cache
def import_litellm() -> Any:
    """LiteLLM takes seconds to import, so nothing else imports it."""
    # Otherwise the import downloads a price list and loads any .env file above the package.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


def provider_of(settings: ModelSettings) -> str:
    litellm = import_litellm()
    prefix = settings.name.partition("/")[0]
    if prefix in litellm.provider_list:
        return prefix
    try:
        return str(litellm.get_llm_provider(settings.name)[1])
    except litellm.BadRequestError:
        raise InputError(
            f"No provider is known for the model {settings.name!r}. Write it as provider/model "
            "(openai/NAME for any OpenAI-style server), or use `local` or `scripted`."
        ) from None


def catalog_entry(settings: ModelSettings) -> dict[str, Any]:
    provider = provider_of(settings)
    table = import_litellm().model_cost
    if settings.name in table:
        return dict(table[settings.name])
    entry = table.get(settings.name.removeprefix(f"{provider}/"), {})
    # The same name costs something else at another provider.
    return dict(entry) if entry.get("litellm_provider", "").startswith(provider) else {}


def prices_of(settings: ModelSettings) -> Prices | None:
    if settings.prices:
        return settings.prices
    if settings.builtin:
        return Prices(input=0, output=0)
    entry = catalog_entry(settings)
    rates = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    if rates[0] is None or rates[1] is None:
        return None
    return Prices(input=rates[0] * 1e6, output=rates[1] * 1e6)


def dearest_prices(settings: ModelSettings, prompt_tokens: int) -> Prices | None:
    """The most that the catalog's model can charge when its prompt has up to so many tokens."""
    if prices_of(settings) is None:
        return None
    entry = catalog_entry(settings)
    dearest = {"input": 0.0, "output": 0.0}
    for rates in (entry, *entry.get("tiered_pricing", ())):
        for name, rate in rates.items():
            if (match := _RATE.fullmatch(name)) and rate:
                side = "input" if match["input"] else "output"
                if prompt_tokens >= 1000 * int(match["threshold"] or 0):
                    dearest[side] = max(dearest[side], rate * 1e6 * _REGIONAL_UPLIFT)
    return Prices(**dearest)


def cache_discount(entry: dict[str, Any]) -> float:
    """What a token that is read from the cache saves, against one that is put there."""
    plain = entry.get("input_cost_per_token") or 0.0
    written = entry.get("cache_creation_input_token_cost") or plain
    read = entry.get("cache_read_input_token_cost")
    return 0.0 if read is None else max(0.0, float(written - read))


def needs_cache_marks(settings: ModelSettings) -> bool:
    """Claude caches only what a request marks. Other providers cache by themselves, or never."""
    if "claude" not in settings.name.lower() or settings.builtin:
        return False
    hosts = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")
    caches = catalog_entry(settings).get("supports_prompt_caching")
    return provider_of(settings) in hosts and bool(caches)


def calls_tools(settings: ModelSettings) -> bool:
    """A model that is not known to call tools is taken not to: any model can write a fence."""
    if settings.tool_calls is not None:
        return settings.tool_calls
    return not settings.builtin and bool(catalog_entry(settings).get("supports_function_calling"))


def prompt_room(settings: ModelSettings) -> int | None:
    """The tokens that a prompt may have and still leave room for the reply, if that is known."""
    window = settings.context_tokens
    if not window and settings.builtin:
        window = CONTEXT_TOKENS if settings.name == LOCAL else None
    elif not window:
        window = catalog_entry(settings).get("max_input_tokens")
    return window - min(settings.max_tokens, window // 2) if window else None


def may_cost_money(settings: ModelSettings) -> bool:
    return prices_of(settings) != Prices(input=0, output=0)


def key_variable(settings: ModelSettings) -> str:
    return settings.api_key_env or f"{provider_of(settings).upper()}_API_KEY"


def key_of(settings: ModelSettings) -> str | None:
    """None leaves it to LiteLLM, for providers with other kinds of credentials."""
    name = key_variable(settings)
    key = os.environ.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds a character that no key has. Copy the key again.")
    return key or None


def missing_variables(settings: ModelSettings) -> list[str]:
    """The environment variables that this model needs and lacks."""
    if settings.builtin:
        return []
    if settings.api_key_env:
        return [] if os.environ.get(settings.api_key_env) else [settings.api_key_env]
    if settings.api_base:
        return []  # a server of one's own may need no key, and says so if it does
    provider = provider_of(settings)
    if provider in ("ollama", "ollama_chat", "bedrock", "vertex_ai"):
        return []  # these have a default address, or credentials outside the environment
    missing = import_litellm().validate_environment(settings.name)["missing_keys"]
    return [str(name) for name in missing]
