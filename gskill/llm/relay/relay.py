"""One attempt's HTTP requests, answered by the configured model and nothing else."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gskill.core.errors import Failure, Fault
from gskill.core.model import Reply, Request
from gskill.core.text import one_line
from gskill.llm.relay import chat, messages, responses
from gskill.llm.relay.wire import Json, WireFormat

_APIS: dict[str, WireFormat] = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": messages,
}
_MALFORMED = (AttributeError, KeyError, RecursionError, TypeError, ValueError)
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class HttpResponse:
    status: int
    body: str

    @property
    def content_type(self) -> str:
        return "application/json" if self.body.startswith("{") else "text/event-stream"


class Relay:
    """Raises whatever `ask` raises, except for a full context, which a program may recover from."""

    def __init__(self, ask: Callable[[Request], Reply], model_name: str) -> None:
        self.unanswered: Fault | None = None  # why the latest call got no reply
        self._ask, self._model_name = ask, model_name
        self._replies = 0
        # By the id that the program was given: the model's own message, and its call there.
        self._originals: dict[str, tuple[Mapping[str, Any], Mapping[str, Any]]] = {}

    def respond(self, method: str, target: str, data: str) -> HttpResponse:
        path = target.partition("?")[0].removeprefix("/v1")
        if (method, path) == ("GET", "/models"):
            listed = {"id": self._model_name, "object": "model", "type": "model"}
            return HttpResponse(200, json.dumps({"object": "list", "data": [listed]}))
        if (method, path) == ("POST", "/messages/count_tokens"):
            return HttpResponse(200, json.dumps({"input_tokens": len(data) // _CHARACTERS_A_TOKEN}))
        if method != "POST" or path not in _APIS:
            return _error(404, f"gskill relays only POST to /v1{', /v1'.join(_APIS)}.")
        try:
            body = json.loads(data)
            request = _APIS[path].read(body)
            if not request.messages:
                raise ValueError("it has no messages")
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(str(error))
            message = f"gskill cannot read the agent's request to {path}: {cause}."
            self.unanswered = Fault(Failure.UNKNOWN, message)
            return _error(400, message)
        return self._answer(_APIS[path], body, request)

    def _answer(self, api: WireFormat, body: Json, request: Request) -> HttpResponse:
        restored = [self._restored(message) for message in request.messages]
        try:
            reply = self._ask(replace(request, messages=restored, continued=bool(request.tools)))
        except Fault as fault:
            if fault.kind is not Failure.CONTEXT_OVERFLOW:
                raise
            self.unanswered = fault
            return HttpResponse(*api.overflow(body))
        self.unanswered = None
        self._replies += 1
        document = api.document(self._renamed(reply), body, f"gskill{self._replies}")
        text = "".join(api.stream(document)) if body.get("stream") else json.dumps(document)
        return HttpResponse(200, text)

    def _renamed(self, reply: Reply) -> Reply:
        """Providers repeat ids or hide signatures in them, and programs rewrite unusual ones."""
        own = {call["id"]: call for call in reply.message.get("tool_calls") or ()}
        calls = []
        for call in reply.tool_calls:
            plain = f"call{len(self._originals):05}"
            self._originals[plain] = reply.message, own.get(call.id, {"id": call.id})
            calls.append(replace(call, id=plain))
        return replace(reply, tool_calls=tuple(calls))

    def _restored(self, message: Mapping[str, Any]) -> Mapping[str, Any]:
        """With the ids and the signed reasoning that the provider wants back."""
        if known := self._originals.get(message.get("tool_call_id", "")):
            return {**message, "tool_call_id": known[1]["id"]}
        calls, reasoning = [], dict[str, Any]()
        for call in message.get("tool_calls", ()):
            whole, original = self._originals.get(call["id"], ({}, call))
            calls.append({**call, **original, "function": call["function"]})
            reasoning |= whole
        return {**reasoning, **message, "tool_calls": calls} if calls else message


def _error(status: int, message: str) -> HttpResponse:
    error = {"type": "invalid_request_error", "message": message}
    return HttpResponse(status, json.dumps({"type": "error", "error": error}))
