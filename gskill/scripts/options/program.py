"""A JavaScript or TypeScript syntax tree, indexed for the readers of its command line."""

import re
from collections import defaultdict

from gskill.scripts.options.interface import CannotTell
from gskill.syntax.trees import Node, field, parse_tree, text_of, walk

_DECLARES = {"formal_parameters", "array_pattern", "rest_pattern", "import_specifier"}
_DECLARES_FIRST = {"variable_declarator", "assignment_pattern", "required_parameter"}


class ParsedProgram:
    """Names are not told apart by scope, which can only make a reader less sure."""

    def __init__(self, language: str, data: bytes) -> None:
        self.root = parse_tree(language, data)
        self._by_type: dict[str, list[Node]] = defaultdict(list)
        for node in walk(self.root):
            self._by_type[node.type].append(node)
        self._named: dict[str, list[Node]] = defaultdict(list)
        for node in (*self.of_type("identifier"), *self.of_type("shorthand_property_identifier")):
            self._named[text_of(node)].append(node)
        self.values: dict[str, list[Node | None]] = defaultdict(list)
        for node in (*self.of_type("variable_declarator"), *self.of_type("assignment_expression")):
            value = field(node, "value") or field(node, "right")
            self.values[text_of(node.named_children[0])].append(value)
        declared = {text_of(n, "name"): n for n in self.of_type("function_declaration")}
        held = {name: value for name in self.values if (value := self.value_of(name))}
        self.functions = {  # the names of each one's parameters
            name: [
                re.split(r"\W", text_of(parameter))[0] for parameter in parameters.named_children
            ]
            for name, node in (held | declared).items()
            if (parameters := field(node, "parameters"))
        }

    def of_type(self, kind: str) -> list[Node]:
        return self._by_type[kind]

    def calls_of(self, *names: str) -> list[Node]:
        calls = self.of_type("call_expression")
        return [c for c in calls if text_of(c, "function").rpartition(".")[2] in names]

    def readers_of(self, name: str) -> list[Node]:
        return [node for node in self._named.get(name, ()) if not _is_declared(node)]

    def value_of(self, name: str) -> Node | None:
        """What the variable is given, if it is given something once only."""
        values = self.values.get(name, [])
        return values[0] if len(values) == 1 else None

    def entries_of(self, node: Node | None) -> dict[str, Node]:
        """Of an object literal, or of a variable that holds one and is used once."""
        if node and node.type.endswith("identifier") and len(self.readers_of(text_of(node))) == 1:
            node = self.value_of(text_of(node))
        while node and node.type in ("as_expression", "satisfies_expression"):
            node = node.named_children[0]
        if not node or node.type != "object":
            raise CannotTell
        entries = {}
        for child in node.named_children:
            key, value = field(child, "key"), field(child, "value")
            if child.type == "shorthand_property_identifier":
                entries[text_of(child)] = child
            elif key and value and key.type != "computed_property_name":
                entries[string_of(key) or text_of(key)] = value
            elif child.type != "comment":
                raise CannotTell
        return entries


def _is_declared(node: Node) -> bool:
    parent = node.parent
    assert parent
    first = parent.type in _DECLARES_FIRST and parent.named_children[0] == node
    return first or parent.type in _DECLARES


def arguments_of(call: Node) -> list[Node]:
    given = field(call, "arguments")
    return [node for node in given.named_children if node.type != "comment"] if given else []


def string_of(node: Node | None) -> str | None:
    """None for anything but a plain string."""
    plain = node and node.type in ("string", "template_string") and "${" not in text_of(node)
    return text_of(node)[1:-1] if plain else None
