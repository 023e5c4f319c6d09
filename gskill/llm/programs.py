"""Language-model programs: typed DSPy signatures, rendered and parsed by DSPy.

DSPy's own client is not used, so every call leaves through the metered gateway, and no reply
cache turns a repeat into a copy. Importing this module imports DSPy, which takes a second.
"""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

import dspy
from pydantic import ConfigDict, create_model

from gskill.core.markdown import unfenced
from gskill.core.model import Reply, Request

_OBJECT = re.compile(r'\{\s*"')
_MOST_STARTS = 200
_EXPLANATIONS = ("reason", "rationale")  # an answer stands without them
_OUTSIDE_STRINGS = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+""")
_CONSTANTS = {"true": "True", "false": "False", "null": "None"}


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
    if reply.cut_off:
        return None
    for found in (*_objects(reply.text), *_loose_objects(signature, reply.text)):
        with suppress(Exception):
            meant = _as_meant(signature.output_fields, json.loads(found))
            return dict(_BriefAdapter().parse(signature, json.dumps(meant, ensure_ascii=False)))
    return None


def _loose_objects(signature: Any, text: str) -> Iterator[str]:
    """A closed object that is not quite JSON, or the bare choice where only one is asked for."""
    inner = unfenced(text).strip(" \t\r\n`")
    if inner[:1] + inner[-1:] == "{}" and inner.count("{") == inner.count("}"):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            words = _OUTSIDE_STRINGS.sub(lambda m: _CONSTANTS.get(m[0], m[0]), inner)
            yield json.dumps(ast.literal_eval(words))
    (name, field), *others = signature.output_fields.items()
    if not others and (field.annotation is bool or get_origin(field.annotation) is Literal):
        yield json.dumps({name: inner})


def _as_meant(fields: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    if len(given) == 1 and isinstance(inner := next(iter(given.values())), dict):
        given = given if given.keys() & fields.keys() else inner
    given = dict.fromkeys(_EXPLANATIONS) | {name.strip().lower(): v for name, v in given.items()}
    return {name: _value(field.annotation, given[name]) for name, field in fields.items()}


def _value(kind: Any, value: Any) -> Any:
    word = value.strip(" \n`*\"'.").casefold() if isinstance(value, str) else None
    if kind is str and (value is None or isinstance(value, list)):
        return "\n".join(value or ())
    if get_origin(kind) is Literal:
        word = "none" if value is None else word
        return next((c for c in get_args(kind) if c == value or str(c).casefold() == word), value)
    if get_origin(kind) is list and not isinstance(value, list):
        return [value] if value else []
    if kind is float and word:
        return re.sub(r"\s*(/|out of)\s*10$", "", word)
    return word if kind is bool and word else value


def _objects(text: str) -> list[str]:
    """The whole JSON objects, the likeliest answer first. DSPy would mend half of one."""
    found, position = dict[int, str](), 0
    for _ in range(_MOST_STARTS):
        if not (start := _OBJECT.search(text, position)):
            break
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            found[start.start()] = json.dumps(value, ensure_ascii=False).encode().decode()
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())  # what it holds is no answer by itself
        except (ValueError, RecursionError):
            break

    def rank(start: int) -> tuple[bool, bool, int]:
        before = text[:start].rstrip()
        return not before, before.endswith("```json"), start

    return [found[start] for start in sorted(found, key=rank, reverse=True)]
