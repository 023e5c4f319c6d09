"""From LiteLLM's exceptions and spoiled replies to rows of the table of failures."""

import os
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from gskill.core.errors import Failure, Fault
from gskill.core.text import one_line
from gskill.llm.catalog import import_litellm, key_variable
from gskill.llm.settings import ModelSettings

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
# Servers that LiteLLM does not know report these as plain bad requests or rate limits.
_OVERFLOW = re.compile(
    r"context[ _](size|length|window)|(prompt|input) is too long|request[ _](entity )?too[ _]large",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded your current quota|credit balance is too low")
_BLOCKED = re.compile(r"content[ _](filter|policy|management)|violating our usage polic", re.I)
_WAIT_IN_TEXT = re.compile(r"(?:try again in|retry in|retryDelay\W+) ?(\d+(?:\.\d+)?) ?(ms|s)")
# LiteLLM reports these as "stop", though the provider broke off in the middle of the reply.
_BROKEN_OFF = ("error", "network_error")


def without_secrets(text: str, key: str | None = None) -> str:
    """Providers quote a rejected key back, and messages end up in journals and logs."""
    secrets = {value.strip(): n for n, value in os.environ.items() if _SECRET_NAME.search(n)}
    secrets.setdefault(key or "", "key")
    for value in sorted(secrets, key=len, reverse=True):
        if len(value) >= 8:
            text = text.replace(value, f"<{secrets[value]}>")
    return re.sub(rf"\b{re.escape(key)}\b", "<key>", text) if key else text


def fault_from(error: Exception, settings: ModelSettings, key: str | None = None) -> Fault:
    kind = _kind(error)
    said = re.sub(r"litellm\.\w+: ", "", str(error).partition("\nTraceback")[0])
    address = (settings.api_base or "").partition("?")[0]
    where = f" at {address}" if address and not settings.builtin else ""
    variable = "the key" if settings.builtin else key_variable(settings)
    advice = {
        Failure.BAD_KEY: f"refused the key. Check {variable} and the account's credit",
        Failure.BAD_REQUEST: "refused the request. Check the model's name and settings",
        Failure.RATE_LIMIT: "limits the rate. If that lasts, check the account's limits",
        Failure.PROVIDER_DOWN: "does not answer properly. Check its address and that it is up",
        Failure.CONTEXT_OVERFLOW: "has no room for the prompt",
        Failure.REFUSAL: "declined to answer",
    }[kind]
    said = one_line(without_secrets(said, key), 200)
    message = f"The model {settings.name}{where} {advice}. It said: {said}"
    return Fault(kind, message, _retry_after(error))


def fault_in(response: Any, settings: ModelSettings) -> Fault | None:
    """The failure in a response that came with a status of success, if there is one."""
    model = f"The model {settings.name}"
    if not response.choices:
        return Fault(Failure.PROVIDER_DOWN, f"{model} sent no reply. Check that it is up.")
    choice = response.choices[0]
    message = choice.message
    extras = getattr(message, "provider_specific_fields", None) or {}
    refused = getattr(message, "refusal", None) or extras.get("refusal")
    if choice.finish_reason == "content_filter" or refused:
        return Fault(Failure.REFUSAL, f"{model} declined to answer.")
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    if str(native).lower() in _BROKEN_OFF:
        return Fault(Failure.PROVIDER_DOWN, f"{model} broke off its reply. Check that it is up.")
    worked = getattr(getattr(response, "usage", None), "total_tokens", 0)
    if not (message.content or message.tool_calls or worked or choice.finish_reason == "length"):
        return Fault(Failure.PROVIDER_DOWN, f"{model} sent a blank reply. Check that it is up.")
    return None


def may_be_billed(error: Exception) -> bool:
    """A provider goes on writing, and charging, after the client has stopped waiting."""
    cause: BaseException | None = error
    for _ in range(20):  # the chain can be a loop
        if type(cause).__name__ == "ReadTimeout":
            return True
        cause = cause and (cause.__cause__ or cause.__context__)
    return False


def _kind(error: Exception) -> Failure:
    litellm = import_litellm()
    status, said = getattr(error, "status_code", None), str(error).partition("\nTraceback")[0]
    if isinstance(error, litellm.ContentPolicyViolationError):
        return Failure.REFUSAL
    # Gemini words its limit per minute as OpenAI words an empty account, but names a wait.
    if status in (401, 402, 403) or (_NO_CREDIT.search(said) and not _WAIT_IN_TEXT.search(said)):
        return Failure.BAD_KEY
    if status == 429:
        return Failure.RATE_LIMIT
    overflow = isinstance(error, litellm.ContextWindowExceededError) or _OVERFLOW.search(said)
    if overflow or status == 413:
        return Failure.CONTEXT_OVERFLOW
    if isinstance(status, int) and 400 <= status < 500 and status not in (408, 409, 499):
        return Failure.REFUSAL if _BLOCKED.search(said) else Failure.BAD_REQUEST
    return Failure.PROVIDER_DOWN


def _retry_after(error: Exception) -> float | None:
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        wait = _WAIT_IN_TEXT.search(str(error))
        return float(wait[1]) / (1000 if wait[2] == "ms" else 1) if wait else None
