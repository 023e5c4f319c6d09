"""A script's calls and error handlers, in one form for every language."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gskill.syntax.errors import Unparsed
from gskill.syntax.python import parse_ast
from gskill.syntax.trees import Node, ancestors, field, line_of, parse_tree, text_of, walk

_LOOPS = {"for_statement", "for_in_statement", "while_statement", "c_style_for_statement"}
_TESTED = {"if_statement", "elif_clause", "negated_command", "list"}
_NONE_OR_MODE = re.compile(r"None|[rwax][bt+]*")


@dataclass(frozen=True)
class Call:
    name: str  # dotted, with Python's import aliases undone; ">" for a shell redirection
    arguments: tuple[str, ...]  # source text
    options: frozenset[str]  # keywords, keys of an options object, or flags
    line: int
    guarded: bool  # whether the script goes on to handle its failure
    in_loop: bool
    receiver: str = ""  # source text of what a method is called on

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Outline:
    """A script's calls, and the handlers that hide errors."""

    calls: tuple[Call, ...]
    swallowed: tuple[int, ...]  # lines of handlers that catch everything and do nothing


def outline_of(language: str, data: bytes) -> Outline:
    if language == "python":
        return _python(data)
    root = parse_tree(language, data)
    if language == "shell":
        return Outline(tuple(_shell_calls(root)), ())
    bodies = (field(n, "body") for n in walk(root) if n.type == "catch_clause")
    empty = [body for body in bodies if body and not body.named_children]
    return Outline(tuple(_javascript_calls(root)), tuple(map(line_of, empty)))


def _python(data: bytes) -> Outline:
    tree = parse_ast(data)
    _write_out_constants(tree)
    try:
        calls = tuple(_python_calls(tree, dict(_aliases(tree)), guarded=False, in_loop=False))
    except (ValueError, RecursionError) as error:
        raise Unparsed(f"does not parse ({error})") from None
    swallowed = (
        handler.lineno
        for handler in ast.walk(tree)
        if isinstance(handler, ast.ExceptHandler)
        and (handler.type is None or ast.unparse(handler.type).endswith("BaseException"))
        and all(isinstance(statement, ast.Pass) for statement in handler.body)
    )
    return Outline(calls, tuple(swallowed))


def _write_out_constants(tree: ast.AST) -> None:
    """Where a call is given a name that only ever holds None or a file's mode, put that value."""
    bindings = Counter[str]()
    values: dict[str, ast.expr] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bindings[node.id] += 1
        elif isinstance(node, ast.arg):
            bindings[node.arg] += 1
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
            target = node.targets[0]
            if isinstance(target, ast.Name) and _NONE_OR_MODE.fullmatch(str(node.value.value)):
                values[target.id] = node.value

    def value_of(given: ast.expr) -> ast.expr:
        if isinstance(given, ast.Name) and bindings[given.id] == 1:
            return values.get(given.id, given)
        return given

    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            node.args = [value_of(argument) for argument in node.args]
            for keyword in node.keywords:
                keyword.value = value_of(keyword.value)


def _aliases(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((name.asname or name.name, module + name.name) for name in node.names)


def _python_calls(
    node: ast.AST, aliases: dict[str, str], guarded: bool, in_loop: bool
) -> Iterator[Call]:
    if isinstance(node, ast.Call):
        first, dot, rest = ast.unparse(node.func).partition(".")
        yield Call(
            aliases.get(first, first) + dot + rest,
            tuple(ast.unparse(a) for a in (*node.args, *(k.value for k in node.keywords))),
            frozenset(
                keyword.arg or "**"
                for keyword in node.keywords
                if not (isinstance(keyword.value, ast.Constant) and keyword.value.value is None)
            ),
            node.lineno,
            guarded,
            in_loop,
            ast.unparse(node.func.value) if isinstance(node.func, ast.Attribute) else "",
        )
    tried = node.body if isinstance(node, ast.Try) and node.handlers else []
    looped = node.body if isinstance(node, ast.For | ast.AsyncFor | ast.While) else []
    for child in ast.iter_child_nodes(node):
        yield from _python_calls(
            child, aliases, guarded or child in tried, in_loop or child in looped
        )


def _javascript_calls(root: Node) -> Iterator[Call]:
    variables = _variables(root, "variable_declarator")
    for node in walk(root):
        function = field(node, "function")
        listed = field(node, "arguments")
        if node.type != "call_expression" or not function or not listed:
            continue
        keys: set[str] = set()
        for argument in listed.named_children:
            keys |= _keys_of(argument, variables)
        above = list(ancestors(node))
        yield Call(
            text_of(function),
            tuple(map(text_of, listed.named_children)),
            frozenset(keys),
            line_of(node),
            any(a.type == "try_statement" and field(a, "handler") for a in above),
            any(ancestor.type in _LOOPS for ancestor in above),
        )


def _variables(root: Node, kind: str) -> dict[str, list[Node]]:
    """Return the values that the script gives each variable, by its nodes of this kind."""
    variables: dict[str, list[Node]] = {}
    for node in walk(root):
        value = field(node, "value")
        if node.type == kind and value:
            variables.setdefault(text_of(node, "name"), []).append(value)
    return variables


def _keys_of(argument: Node, variables: dict[str, list[Node]]) -> set[str]:
    """Return the keys of an object, also where it is named by a variable or spread in another."""
    keys = set()
    followed = set()
    pending = [argument]
    while pending:
        node = pending.pop()
        if node.type == "identifier" and text_of(node) not in followed:
            followed.add(text_of(node))
            pending += variables.get(text_of(node), [])
        elif node.type == "object":
            for entry in node.named_children:
                if entry.type == "spread_element":
                    pending += entry.named_children
                else:
                    keys.add(text_of(field(entry, "key") or entry).strip("\"'"))
    return keys


def _flags_of(arguments: Sequence[str], variables: dict[str, list[Node]]) -> frozenset[str]:
    """Return a shell command's flags, with those in the variables that it is given."""
    words = list(arguments)
    for argument in arguments:
        if name := re.fullmatch(r"\$\{?(\w+)(\[@\])?\}?", argument):
            for value in variables.get(name[1], []):
                words += re.findall(r"[^\s\"'()]+", text_of(value))
    return frozenset(word.partition("=")[0] for word in words if word.startswith("-"))


def _shell_calls(root: Node) -> Iterator[Call]:
    variables = _variables(root, "variable_assignment")
    for node in walk(root):
        if node.type == "command":
            name = text_of(node, "name")
            words = node.children_by_field_name("argument")
        elif node.type == "file_redirect" and text_of(node.children[0]) == ">":
            name, words = ">", node.children_by_field_name("destination")
        else:
            continue
        arguments = tuple(text_of(word).strip("\"'") for word in words)
        flags = _flags_of(arguments, variables)
        tested = node.parent is not None and node.parent.type in _TESTED
        in_loop = any(ancestor.type in _LOOPS for ancestor in ancestors(node))
        yield Call(name, arguments, flags, line_of(node), tested, in_loop)
