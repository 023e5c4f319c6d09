"""Language-model programs: typed DSPy signatures, rendered and parsed by DSPy.

DSPy's own client is not used, so every call leaves through the metered gateway, and no reply
cache turns a repeat into a copy. Importing this module imports DSPy, which takes a second.
"""

import json
from typing import Any

import dspy
from pydantic import ConfigDict, create_model

from gskill.core.model import Reply, Request


class _BriefAdapter(dspy.JSONAdapter):  # type: ignore[misc]
    """Leaves out DSPy's preamble, which small models copy into their answers."""

    def format_system_message(self, signature: Any) -> str:
        return str(signature.instructions)

    def format_user_message_content(self, signature: Any, inputs: dict[str, Any], **_: Any) -> str:
        given = [
            f"{field.json_schema_extra['desc']}:\n{inputs[name]}"
            for name, field in signature.input_fields.items()
            if inputs.get(name)
        ]
        wanted = [
            f'"{name}": {field.json_schema_extra["desc"]}'
            for name, field in signature.output_fields.items()
        ]
        return "\n\n".join([*given, "Answer with one JSON object that has:\n" + "\n".join(wanted)])


def request_for(
    signature: Any, inputs: dict[str, Any], patterns: dict[str, str] | None = None, **options: Any
) -> Request:
    """Each field's `desc` is its heading in the prompt. Empty inputs are left out.

    `patterns` holds a regex for some outputs, which only the embedded model is held to.
    """
    adapter = _BriefAdapter()
    # Not adapter.format, which would turn DSPy's markers inside a task's text into attachments.
    messages = [
        {"role": "system", "content": adapter.format_system_message(signature)},
        {"role": "user", "content": adapter.format_user_message_content(signature, inputs)},
    ]
    fields: dict[str, Any] = {n: (f.annotation, ...) for n, f in signature.output_fields.items()}
    reply = create_model(signature.__name__, __config__=ConfigDict(extra="forbid"), **fields)
    schema = reply.model_json_schema()
    for name, pattern in (patterns or {}).items():
        schema["properties"][name]["pattern"] = pattern
    return Request(messages, schema=schema, **options)


def outputs_of(signature: Any, reply: Reply) -> dict[str, Any] | None:
    """The typed output fields, or None for a reply that is garbled or cut off."""
    if reply.cut_off or not _is_whole(reply.text):
        return None
    try:
        return dict(_BriefAdapter().parse(signature, reply.text))
    except Exception:
        return None


def _is_whole(text: str) -> bool:
    """DSPy mends broken JSON, and half an answer would then pass for a whole one."""
    start = text.find("{", max(text.find("```json"), 0) if not text.lstrip().startswith("{") else 0)
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, max(start, 0))
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)
