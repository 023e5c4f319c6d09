"""JSON and YAML as people write them, read into Records."""

import json
import re
from collections.abc import Iterator

import yaml

from gskill.core import misreadings
from gskill.core.errors import LineError
from gskill.core.text import skip_space
from gskill.core.yaml import MAX_DEPTH, compose_yaml
from gskill.suites.notes import SuiteNotes
from gskill.suites.records import LocatedMapping, Value

MAX_OBJECTS = 100_000

_STRING = r'"(?:[^"\\]++|\\.?)*+"?'
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_JSON_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|[][{{}},]|[^][{{}},\s\"/]++", re.DOTALL)
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def parse_json(text: str, source: str, notes: SuiteNotes | None = None) -> Value:
    """Comments and trailing commas are allowed. Several values, as in JSON Lines, are a list."""
    text, lines = _scan(text, source)

    def record(pairs: list[tuple[str, Value]]) -> LocatedMapping:
        whole = ((str(_whole(key)), _whole(value)) for key, value in pairs)
        return LocatedMapping(whole, source, next(lines))

    decoder = json.JSONDecoder(
        object_pairs_hook=record, parse_int=str, parse_float=str, parse_constant=str, strict=False
    )
    values: list[Value] = []
    at = 0
    try:
        while (at := skip_space(text, at)) < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(_whole(value))
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        remedy = "For a backslash, write two." if "escape" in error.msg else "Correct it."
        raise LineError(source, error.lineno, f"not valid JSON ({cause}). {remedy}") from None
    line, counted = 1, 0
    for string in re.finditer(_STRING, text) if "\\" in text else ():
        if notes and (fault := misreadings.in_quotes(string[0], "JSON")):
            line, counted = line + text.count("\n", counted, string.start()), string.start()
            notes.misread(line, fault)
    return values[0] if len(values) == 1 else values


def without_comments(text: str, source: str) -> str:
    """Strict JSON with the same lines: trailing commas go too."""
    return _scan(text, source)[0]


def parse_yaml(
    text: str, source: str, first_line: int = 1, notes: SuiteNotes | None = None
) -> Value:
    """Scalars stay as they were written, so `no`, `007` and `1.10` are found in an answer."""
    try:
        node = compose_yaml(text, source)
    except LineError as error:
        raise LineError(source, error.line + first_line - 1, error.problem) from None
    if notes:
        for line, fault in misreadings.in_yaml(text):
            notes.misread(line + first_line - 1, fault)
    return None if node is None else _value(node, source, first_line)


def _whole(value: Value) -> Value:
    """JSON can spell half a character, which no file or request can hold."""
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return _HALF_CHARACTER.sub("\ufffd", value) if isinstance(value, str) else value


def _scan(text: str, source: str) -> tuple[str, Iterator[int]]:
    """Strict JSON with the same lines, and each object's first line in the order that they end."""
    strict = list(text)
    opened: list[int] = []
    lines: list[int] = []
    line, counted = 1, 0
    comma = None
    for token in _JSON_TOKEN.finditer(text):
        mark = text[token.start()]
        if mark == "/":
            strict[token.start() : token.end()] = re.sub(".", " ", token[0])
            continue
        if mark in "[{":
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            opened.append(line)
            if len(opened) > MAX_DEPTH:
                problem = f"nesting is deeper than {MAX_DEPTH} levels. Flatten it."
                raise LineError(source, line, problem)
        elif mark in "]}" and opened:
            start = opened.pop()
            lines += [start] if mark == "}" else []
            if comma is not None:
                strict[comma] = " "
            if len(lines) > MAX_OBJECTS:
                raise LineError(source, line, f"more than {MAX_OBJECTS:,} objects. Split the file.")
        comma = token.start() if mark == "," else None
    return "".join(strict), iter(lines)


def _value(node: yaml.Node, source: str, first_line: int) -> Value:
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else str(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, source, first_line) for item in node.value]
    line = node.start_mark.line + first_line
    fields: dict[str, Value] = {}
    for key, item in node.value:
        value = _value(item, source, first_line)
        if key.tag.endswith(":merge"):
            for base in value if isinstance(value, list) else [value]:
                fields = dict(base.pairs if isinstance(base, LocatedMapping) else ()) | fields
        elif isinstance(key, yaml.ScalarNode):
            fields[key.value] = value
        else:
            raise LineError(source, line, "a value that starts with {{ must be in quotes.")
    return LocatedMapping(fields.items(), source, line)
