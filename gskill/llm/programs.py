"""Language-model programs: typed DSPy signatures, which DSPy renders and parses.

DSPy's own client is not used, so every call leaves through the metered gateway, and no reply
cache turns a repeat into a copy. Importing this module imports DSPy, which takes a second.
"""

from contextlib import suppress
from typing import Any

import dspy
from pydantic import ConfigDict, create_model

from gskill.core.model import Reply, Request
from gskill.llm.replies import answers_in


class _BriefAdapter(dspy.JSONAdapter):  # type: ignore[misc]
    """Leaves out DSPy's preamble, which small models copy into their answers."""

    def format_system_message(self, signature: Any) -> str:
        return str(signature.instructions)

    def format_user_message_content(self, signature: Any, inputs: dict[str, Any], **_: Any) -> str:
        given = [
            f"{field.json_schema_extra['desc']}:\n{inputs[name]}"
            for name, field in signature.input_fields.items()
            if name in inputs
        ]
        wanted = [
            f'"{name}": {field.json_schema_extra["desc"]}'
            for name, field in signature.output_fields.items()
        ]
        return "\n\n".join([*given, "Answer with one JSON object that has:\n" + "\n".join(wanted)])


def request_for(
    signature: Any,
    inputs: dict[str, Any],
    patterns: dict[str, str] | None = None,
    brief: bool = False,
    **options: Any,
) -> Request:
    """Return the request that asks a model for the signature's outputs.

    Empty inputs are left out. `patterns` holds a regex for some outputs, which only the embedded
    model is held to. `brief` is for a small model.
    """
    adapter = _BriefAdapter() if brief else dspy.JSONAdapter()
    given = {name: value for name, value in inputs.items() if value}
    # `adapter.format` would do both, but turns DSPy's markers in a task's text into attachments.
    system = adapter.format_system_message(signature)
    user = adapter.format_user_message_content(signature, given, main_request=True)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    fields: dict[str, Any] = {n: (f.annotation, ...) for n, f in signature.output_fields.items()}
    reply = create_model(signature.__name__, __config__=ConfigDict(extra="forbid"), **fields)
    schema = reply.model_json_schema()
    for name, pattern in (patterns or {}).items():
        schema["properties"][name]["pattern"] = pattern
    return Request(messages, schema=schema, **options)


def outputs_of(signature: Any, reply: Reply) -> dict[str, Any] | None:
    """Return the typed output fields, or None for a reply that is garbled or cut off."""
    if reply.cut_off:
        return None
    kinds = {name: field.annotation for name, field in signature.output_fields.items()}
    for answer in answers_in(reply.text, kinds):
        with suppress(Exception):
            return dict(dspy.JSONAdapter().parse(signature, answer))
    return None
