"""A script's calls and error handlers, in one form for every language."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from gskill.syntax.errors import Unparsed
from gskill.syntax.python import parse_ast
from gskill.syntax.trees import Node, ancestors, field, line_of, parse_tree, text_of, walk

_LOOPS = {"for_statement", "for_in_statement", "while_statement", "c_style_for_statement"}
_TESTED = {"if_statement", "elif_clause", "negated_command", "list"}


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
    for node in walk(root):
        function, listed = (field(node, part) for part in ("function", "arguments"))
        if node.type != "call_expression" or not function or not listed:
            continue
        objects = [argument for argument in listed.named_children if argument.type == "object"]
        entries = [entry for each in objects for entry in each.named_children]
        above = list(ancestors(node))
        yield Call(
            text_of(function),
            tuple(map(text_of, listed.named_children)),
            frozenset(text_of(field(entry, "key") or entry) for entry in entries),
            line_of(node),
            any(a.type == "try_statement" and field(a, "handler") for a in above),
            any(ancestor.type in _LOOPS for ancestor in above),
        )


def _shell_calls(root: Node) -> Iterator[Call]:
    for node in walk(root):
        if node.type == "command":
            name = text_of(node, "name")
            words = node.children_by_field_name("argument")
        elif node.type == "file_redirect" and text_of(node.children[0]) == ">":
            name, words = ">", node.children_by_field_name("destination")
        else:
            continue
        arguments = tuple(text_of(word).strip("\"'") for word in words)
        flags = frozenset(word.partition("=")[0] for word in arguments if word.startswith("-"))
        tested = node.parent is not None and node.parent.type in _TESTED
        in_loop = any(ancestor.type in _LOOPS for ancestor in ancestors(node))
        yield Call(name, arguments, flags, line_of(node), tested, in_loop)
