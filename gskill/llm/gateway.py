"""The one way out to a model: metered, retried, and with failures of a known kind."""

import json
import warnings
from dataclasses import replace
from typing import Any

from gskill.core.errors import Failure, Fault
from gskill.core.model import Meter, Reply, Request, ToolCall, Usage
from gskill.core.retry import with_retries
from gskill.llm.catalog import (
    cache_discount,
    catalog_entry,
    dearest_prices,
    import_litellm,
    key_of,
    needs_cache_marks,
    prices_of,
)
from gskill.llm.faults import fault_from, fault_in, may_be_billed
from gskill.llm.settings import ModelSettings
from gskill.llm.traffic import CallThrottle

# Providers add text of their own: a chat template, and instructions on how to call tools.
_UNSEEN_TOKENS = 64
_UNSEEN_TOOL_TOKENS = 1024
_CACHE_MARKS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]
_SHORTEST_KEY = 8  # anything shorter is a placeholder, and may well be a word in a reply


class Gateway:
    def __init__(self, settings: ModelSettings, server: tuple[str, str] | None = None) -> None:
        """`server` is the address and key of the embedded model's server."""
        self._settings = settings
        self._traffic = CallThrottle()
        self._litellm = import_litellm()
        self._prices = prices_of(settings)
        self._embedded = bool(server)
        address, self._key = server or (settings.api_base, key_of(settings))
        self._route = {
            "model": "openai/local" if server else settings.name,
            "api_base": address,
            # Clients insist on a key, though a server of one's own may not.
            "api_key": self._key or ("none" if address else None),
        }
        entry = {} if server else catalog_entry(settings)
        self._listed_prices = bool(entry) and settings.prices is None
        self._cache_discount = cache_discount(entry) if self._listed_prices else 0.0
        self._max_tokens = min(settings.max_tokens, entry.get("max_output_tokens") or 10**9)
        self._marks_cache = needs_cache_marks(settings)
        warnings.filterwarnings("ignore", message="Pydantic serializer warn|Item .* TypedDict")

    def ask(self, request: Request, meter: Meter) -> Reply:
        retries = self._settings.retries
        replies: list[Reply] = []

        def ask_for_something() -> Reply:
            replies.append(self._traffic.retrying(self._ask_in_turn, request, retries, meter))
            reply = replies[-1]
            if not (reply.text.strip() or reply.tool_calls or reply.cut_off or self._embedded):
                raise Fault(Failure.EMPTY_REPLY, f"The model {self._settings.name} said nothing.")
            return reply

        try:
            with self._traffic.asking(meter):
                return with_retries(ask_for_something, min(retries, 1), meter)
        except Fault as fault:
            if not (fault.kind is Failure.EMPTY_REPLY and fault.policy.graded):
                raise
            return replies[-1]

    def _ask_in_turn(self, request: Request, meter: Meter) -> Reply:
        try:
            with self._traffic.sending(meter):
                return self._ask_once(request, meter)
        except Fault as fault:
            if fault.kind is not Failure.RATE_LIMIT:
                raise
            message = f"{str(fault).rstrip('.')}. Calls at once: now {int(self._traffic.limit)}."
            raise Fault(fault.kind, message, fault.retry_after) from None

    def _ask_once(self, request: Request, meter: Meter) -> Reply:
        arguments = self._arguments(request)
        worst = self._worst_cost(arguments)
        meter.reserve(worst)
        usage = Usage()
        try:
            response = self._litellm.completion(
                **self._route,
                **arguments,
                timeout=request.time_limit or self._settings.timeout,
                max_retries=0,  # retries are ours, so that each is metered and can be interrupted
                drop_params=True,
            )
            usage = self._usage(response)
        except Exception as error:
            if worst and may_be_billed(error):
                usage = Usage(cost=None)
            if request.time_limit and may_be_billed(error):
                late = f"The model gave no answer within {request.time_limit:g} s."
                raise Fault(Failure.AGENT_TIMEOUT, late) from None
            raise fault_from(error, self._settings, self._key) from None
        finally:
            meter.settle(worst, usage)
        if fault := fault_in(response, self._settings):
            raise fault
        details = getattr(getattr(response, "usage", None), "prompt_tokens_details", None)
        cached = getattr(details, "cached_tokens", None) or 0
        reply = self._reply(response.choices[0], usage)
        return replace(reply, cached_tokens=cached, cache_discount=self._cache_discount)

    def _arguments(self, request: Request) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            "messages": [dict(message) for message in request.messages],
            "max_tokens": min(self._max_tokens, request.max_tokens or self._max_tokens),
            "temperature": self._settings.temperature,
            "tools": [dict(tool) for tool in request.tools] or None,
            "tool_choice": request.tool_choice if request.tools else None,
        }
        if request.continued and self._marks_cache:
            arguments["cache_control_injection_points"] = _CACHE_MARKS
        if self._embedded:
            arguments |= {"temperature": self._settings.temperature or 0, "seed": request.seed}
            if request.temperature is not None:
                arguments["temperature"] = request.temperature
            if request.schema:
                schema = {"name": "reply", "schema": request.schema}
                arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        given = {name: value for name, value in arguments.items() if value is not None}
        return dict(json.loads(_encoded(given)))  # a copy, since LiteLLM edits what it is given

    def _worst_cost(self, arguments: dict[str, Any]) -> float:
        # No tokenizer makes more tokens than there are bytes.
        tokens = len(_encoded([arguments["messages"], arguments.get("tools")]))
        tokens += _UNSEEN_TOOL_TOKENS if "tools" in arguments else _UNSEEN_TOKENS
        prices = dearest_prices(self._settings, tokens) if self._listed_prices else self._prices
        return prices.of(tokens, arguments["max_tokens"]) if prices else 0.0

    def _usage(self, response: Any) -> Usage:
        counts = getattr(response, "usage", None)
        told = (counts.prompt_tokens, counts.completion_tokens) if counts else (0, 0)
        read, written = (max(count or 0, 0) for count in told)
        if self._prices is None or (not read and self._prices.of(1, 1)):
            return Usage(read, written, cost=None)
        # LiteLLM's own figure knows about cached and reasoning tokens.
        listed = response._hidden_params.get("response_cost") if self._listed_prices else None
        return Usage(read, written, cost=listed or self._prices.of(read, written))

    def _reply(self, choice: Any, usage: Usage) -> Reply:
        sent = _encoded(choice.message.model_dump(mode="python", exclude_none=True)).decode()
        if self._key and len(self._key) >= _SHORTEST_KEY:
            sent = sent.replace(self._key, "<key>")
        # Strict servers refuse fields that they do not know, even empty ones.
        message = {name: value for name, value in json.loads(sent).items() if _holds(value)}
        calls = tuple(
            ToolCall(call["id"], function.get("name", ""), function.get("arguments", ""))
            for call in message.get("tool_calls", ())
            for function in [call.get("function", {})]
        )
        text = message.get("content", "")
        message |= {"role": "assistant", "content": text or None}
        return Reply(text, usage, choice.finish_reason == "length", calls, message)


def _encoded(value: object) -> bytes:
    """A lone surrogate is valid in JSON, yet can be neither sent nor written to a file."""
    return json.dumps(value, ensure_ascii=False, default=dict).encode(errors="replace")


def _holds(value: object) -> bool:
    return any(map(_holds, value.values())) if isinstance(value, dict) else bool(value)
