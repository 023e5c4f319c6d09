"""Read the JavaScript through which Codex calls its tools in an `exec` call. None of it is run."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gskill.syntax.trees import Node, field, parse_leniently, text_of, walk

_LONGEST_SCRIPT = 200_000
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


@dataclass(frozen=True)
class NestedCall:
    """A call such as `tools.exec_command({cmd: "ls"})`."""

    tool: str
    arguments: Mapping[str, str]  # only those that are written out, and not computed


def calls_in(script: str) -> Iterator[NestedCall]:
    """Yield the script's calls of tools, in the order of its text."""
    root = parse_leniently("javascript", script[:_LONGEST_SCRIPT].encode(errors="replace"))
    for node in walk(root):
        if node.type != "call_expression":
            continue
        function = field(node, "function")
        if text_of(function, "object") == "tools":
            yield NestedCall(text_of(function, "property"), _arguments(node))


def results_in(printed: str) -> list[Mapping[str, Any]]:
    """Return the commands' results that a script printed as JSON, in their order."""
    results: list[Mapping[str, Any]] = []
    for line in printed.split("\n"):
        try:
            results += _results_below(json.loads(line))
        except (ValueError, RecursionError):
            continue
    return results


def _results_below(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _results_below(item)
    elif isinstance(value, dict):
        if "output" in value and ("exit_code" in value or "session_id" in value):
            yield value
        else:
            yield from _results_below(list(value.values()))


def _arguments(call: Node) -> dict[str, str]:
    given = field(call, "arguments")
    if given is None or not given.named_children:
        return {}
    first = given.named_children[0]
    if first.type != "object":
        return {"input": _literal(first)}
    arguments = {}
    for pair in first.named_children:
        name = text_of(pair, "key").strip("\"'")
        if value := field(pair, "value"):
            arguments[name] = _literal(value)
    return arguments


def _literal(node: Node) -> str:
    """Return the value of a string or a number, or nothing if it is computed."""
    if node.type == "number":
        return text_of(node)
    if node.type not in ("string", "template_string"):
        return ""
    value = ""
    for part in node.named_children:
        if part.type == "string_fragment":
            value += text_of(part)
        elif part.type == "escape_sequence":
            value += _unescaped(text_of(part))
        else:
            return ""
    return value


def _unescaped(escape: str) -> str:
    code = escape[2:].strip("{}")
    if escape[1] in "ux" and code:
        return chr(min(int(code, 16), 0x10FFFF))
    return _ESCAPES.get(escape[1], escape[1])
