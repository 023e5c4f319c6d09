"""YAML from untrusted hands: safe types only, and bounded in depth and in expanded size."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import yaml

from gskill.core.errors import LineError
from gskill.core.text import one_line

if TYPE_CHECKING:
    _SafeLoader = yaml.SafeLoader
else:
    _SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

MAX_DEPTH = 64
MAX_ALIASED_SIZE = 1_000_000  # characters and nodes that aliases may add to a document


class _Loader(_SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, OverflowError):
            # PyYAML lets these escape from scalars such as 2024-13-45 or `!!bool maybe`.
            kind = node.tag.rpartition(":")[2]
            raise _error(f"this is not a valid {kind}; put it in quotes", node.start_mark) from None

    def construct_document(self, node: yaml.Node) -> Any:
        _refuse_duplicate_keys(node, set())
        return super().construct_document(node)


def load_yaml(text: str, source: str) -> object:
    """The one document in `text`. Any fault is a LineError that names `source` and the line."""
    with _explained(text, source):
        return yaml.load(text, _Loader)


def compose_yaml(text: str, source: str, max_items: int | None = None) -> yaml.Node | None:
    """Read the document as nodes, which keep their lines and their scalars as written.

    A list of more than `max_items` is refused before any node is built.
    """
    with _explained(text, source, max_items):
        node: yaml.Node | None = yaml.compose(text, _SafeLoader)
        if node is not None:
            _refuse_duplicate_keys(node, set())
        return node


def construct_yaml(node: yaml.Node, text: str, source: str) -> object:
    """Turn nodes from `compose_yaml(text, source)`, which may have been changed, into values."""
    try:
        return _Loader("").construct_document(node)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, source) from None


def events_in(text: str) -> Iterator[Any]:
    """Yield the parser's events, and let its own errors through."""
    yield from yaml.parse(text, _SafeLoader)


@contextmanager
def _explained(text: str, source: str, max_items: int | None = None) -> Iterator[None]:
    try:
        _check_bounds(_short_lists(events_in(text), source, max_items))
        yield
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, source) from None
    except (yaml.reader.ReaderError, UnicodeError):
        bad = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, bad.start() if bad else 0) + 1
        raise LineError(source, line, "YAML allows no control characters. Remove it.") from None


def _short_lists(events: Iterator[Any], source: str, max_items: int | None) -> Iterator[Any]:
    """Pass the events on, until some list has more than `max_items`."""
    counts: list[int | None] = []  # the items of each open list, and None for a mapping
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            counts.pop()
        elif counts and counts[-1] is not None:
            counts[-1] += 1
            if max_items is not None and counts[-1] > max_items:
                raise too_many_items(source, event.start_mark.line + 1, max_items)
        if isinstance(event, yaml.CollectionStartEvent):
            counts.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
        yield event


def too_many_items(source: str, line: int, most: int) -> LineError:
    return LineError(source, line, f"a list has more than {most:,} cases or items. Split the file.")


def _check_bounds(events: Iterator[Any]) -> None:
    """Measure the event stream, as building a deep document would overflow libyaml's stack."""
    sizes: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []
    written = 0
    aliased = 0
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            written += len(event.value) + 1
            sizes[event.anchor or ""] = len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, written + aliased))
            written += 1
            if len(opened) > MAX_DEPTH:
                raise _error(f"nesting is deeper than {MAX_DEPTH} levels", event.start_mark)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor or ""] = written + aliased - before
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise _error(f"the alias *{event.anchor} holds itself", event.start_mark)
            aliased += sizes.get(event.anchor or "", 0)
            if aliased > MAX_ALIASED_SIZE:
                problem = f"aliases expand to more than {MAX_ALIASED_SIZE:,} characters"
                raise _error(problem, event.start_mark)


def _refuse_duplicate_keys(node: yaml.Node, visited: set[int]) -> None:
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    visited.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_duplicate_keys(item, visited)
        return
    lines: dict[Hashable, int] = {}
    for key, value in node.value:
        if isinstance(key, yaml.ScalarNode):
            if first := lines.get((key.tag, key.value)):
                raise _error(
                    f"the key {key.value!r} is already set on line {first}", key.start_mark
                )
            lines[key.tag, key.value] = key.start_mark.line + 1
        _refuse_duplicate_keys(value, visited)


def _error(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _explain(error: yaml.MarkedYAMLError, text: str, source: str) -> LineError:
    mark = error.problem_mark or error.context_mark
    lines = text.rstrip("\n").split("\n")
    index = min(mark.line if mark else 0, len(lines) - 1)
    problem = error.problem or ""
    if error.context and error.context_mark:
        problem = f"{error.context} from line {error.context_mark.line + 1}, {problem}"
    if "\t" in lines[index][: len(lines[index]) - len(lines[index].lstrip())]:
        remedy = "Indent with spaces, not tabs."
    elif any("\u00a0" in line for line in lines[max(0, index - 1) : index + 1]):
        remedy = "Replace the no-break spaces (U+00A0) there with plain ones."
    elif "mapping values" in problem:
        remedy = "Check the indentation, and put a value that holds ': ' in quotes."
    elif lines[index].startswith("```"):
        remedy = "Remove the lines of ``` around it."
    elif "escape" in problem:
        remedy = "For a backslash, write two, or put the value in single quotes."
    elif re.search("alias|cannot start any token|for the tag", problem):
        remedy = "Put a value that starts with *, !, @, % or ` in quotes."
    else:
        remedy = "Correct the YAML there."
    return LineError(source, index + 1, f"{one_line(problem, 200)}. {remedy}")
