"""Find a model's answer in its reply, for DSPy to parse.

Given the whole reply, DSPy mends half an object, and may take an example or a draft for the answer.
Either turns into a wrong grade. `benchmarks/programs.py` measures that.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

from gskill.core.markdown import unfenced

_OBJECT = re.compile(r'\{\s*"')
_MOST_STARTS = 200
_EXPLANATIONS = ("reason", "rationale")  # An answer stands without them.
_STRING_OR_WORD = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+""")
_PYTHON_CONSTANTS = {"true": "True", "false": "False", "null": "None"}


def answers_in(text: str, kinds: Mapping[str, Any]) -> Iterator[str]:
    """Yield each JSON object that may be the answer, the likeliest first.

    `kinds` gives the type of each field that was asked for.
    """
    for found in (*_whole_objects(text), *_loose_objects(text, kinds)):
        try:
            meant = _as_meant(json.loads(found), kinds)
        except (AttributeError, KeyError, TypeError):
            continue
        yield json.dumps(meant, ensure_ascii=False)


def _whole_objects(text: str) -> list[str]:
    """Return the whole objects: one that opens the reply, then those in a fence, then the last."""
    found: dict[int, str] = {}
    position = 0
    for _ in range(_MOST_STARTS):
        start = _OBJECT.search(text, position)
        if start is None:
            break
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            found[start.start()] = json.dumps(value, ensure_ascii=False).encode().decode()
        except json.JSONDecodeError as error:
            # What a broken object holds is no answer by itself.
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            break

    def rank(start: int) -> tuple[bool, bool, int]:
        before = text[:start].rstrip()
        return not before, before.endswith("```json"), start

    return [found[start] for start in sorted(found, key=rank, reverse=True)]


def _loose_objects(text: str, kinds: Mapping[str, Any]) -> Iterator[str]:
    """Yield a closed object in Python's syntax, or a bare choice where only one was asked for."""
    inner = unfenced(text).strip(" \t\r\n`")
    is_closed = inner.startswith("{") and inner.endswith("}")
    if is_closed and inner.count("{") == inner.count("}"):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            source = _STRING_OR_WORD.sub(lambda m: _PYTHON_CONSTANTS.get(m[0], m[0]), inner)
            yield json.dumps(ast.literal_eval(source))
    (name, kind), *others = kinds.items()
    if not others and (kind is bool or get_origin(kind) is Literal):
        yield json.dumps({name: inner})


def _as_meant(given: dict[str, Any], kinds: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that were asked for, whatever their case or the wrapper around them."""
    if len(given) == 1 and given.keys().isdisjoint(kinds):
        (inner,) = given.values()
        if isinstance(inner, dict):
            given = inner
    fields = dict.fromkeys(_EXPLANATIONS)
    fields |= {name.strip().lower(): value for name, value in given.items()}
    return {name: _value_as_meant(fields[name], kind) for name, kind in kinds.items()}


def _value_as_meant(value: Any, kind: Any) -> Any:
    word = value.strip(" \n`*\"'.").casefold() if isinstance(value, str) else None
    if kind is str and (value is None or isinstance(value, list)):
        return "\n".join(value or ())
    if get_origin(kind) is Literal:
        word = "none" if value is None else word
        for choice in get_args(kind):
            if choice == value or str(choice).casefold() == word:
                return choice
    elif get_origin(kind) is list and not isinstance(value, list):
        return [value] if value else []
    elif kind is float and word:
        return re.sub(r"\s*(/|out of)\s*10$", "", word)
    elif kind is bool and word:
        return word
    return value
