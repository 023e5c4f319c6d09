"""Splits a source file into its functions, classes and values, and moves them between versions."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import PurePosixPath

from gskill.checks.expected import words_in
from gskill.core.tree import File
from gskill.syntax.languages import source_language
from gskill.syntax.python import Function, ast_or_none, first_line
from gskill.syntax.rust import is_for_tests
from gskill.syntax.trees import Node, parse_leniently, text_of, walk

# Tree-sitter's types of node, in JavaScript, TypeScript, Go and Rust.
_VALUES = {
    "assignment_expression",
    "const_item",
    "const_spec",
    "field_definition",
    "pair",
    "public_field_definition",
    "static_item",
    "var_spec",
    "variable_declarator",
}
_FUNCTIONS = {
    "arrow_function",
    "func_literal",
    "function_declaration",
    "function_expression",
    "function_item",
    "generator_function_declaration",
    "method_declaration",
    "method_definition",
}
_CLASSES = {"class_declaration", "enum_item", "impl_item", "struct_item", "type_spec"}
_DEEPEST = 8
# In a language with no parser here, a line that sets a name in capitals.
_CONSTANT = re.compile(rb"(?m)^[^\n=(]*?(?:\b([A-Z][A-Z\d_]+) *=(?!=)|#define +(\w+) ).*\n?")


@dataclass(frozen=True)
class Definition:
    """A function, a class or a value. Those in a class are listed after it, and lie within it."""

    name: str
    owner: str  # the class around it, if any
    start: int
    text: bytes
    is_value: bool = False
    is_test: bool = False  # a test inside a Rust file

    @property
    def key(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return words_in(self.text)


@lru_cache(maxsize=4096)
def definitions_of(path: str, file: File) -> tuple[Definition, ...]:
    language = source_language(path)
    if language and language != "python":
        return tuple(_in_tree(parse_leniently(language, file.data), "", 0))
    if language and (module := ast_or_none(file.data)):
        starts = [0, *accumulate(map(len, file.data.splitlines(keepends=True)))]
        return tuple(_in_python(module.body, "", file.data, starts))
    return tuple(_in_any_language(path, file.data))


def by_key(path: str, file: File | None) -> dict[str, list[Definition]]:
    """Group a file's definitions by their full name, which may be set more than once."""
    groups = defaultdict(list)
    for definition in definitions_of(path, file) if file else ():
        groups[definition.key].append(definition)
    return dict(groups)


def differing(path: str, old: File | None, new: File | None) -> set[str]:
    """Return the keys of the definitions that two versions of a file do not share."""
    before = by_key(path, old)
    after = by_key(path, new)
    keys = before.keys() | after.keys()
    return {key for key in keys if _texts(before.get(key, ())) != _texts(after.get(key, ()))}


def with_definitions_of(donor: File, path: str, file: File, keys: Collection[str]) -> File:
    """Return `file` with the donor's version of each definition in `keys`."""
    given = by_key(path, donor)
    edits = []
    for key, present in by_key(path, file).items():
        if key not in keys:
            continue
        texts = _texts(given.get(key, ()))
        for number, definition in enumerate(present, 1):
            # The last one takes all that are left, in case the donor sets the name more often.
            stop = None if number == len(present) else number
            edits.append((definition, b"".join(texts[number - 1 : stop])))
    data = b""
    done = 0
    for definition, text in sorted(edits, key=lambda edit: (edit[0].start, -edit[0].end)):
        if definition.start >= done:  # or else it went with its class
            data += file.data[done : definition.start] + text
            done = definition.end
    return replace(file, data=data + file.data[done:])


def _texts(definitions: Sequence[Definition]) -> list[bytes]:
    return [definition.text for definition in definitions]


def _in_python(
    body: Sequence[ast.stmt], owner: str, data: bytes, starts: Sequence[int]
) -> Iterator[Definition]:
    for node in body:
        line = first_line(node) if isinstance(node, Function) else node.lineno
        start = starts[line - 1]
        text = data[start : starts[node.end_lineno or line]]
        if isinstance(node, Function | ast.ClassDef):
            yield Definition(node.name, owner, start, text)
        if isinstance(node, ast.ClassDef):
            yield from _in_python(node.body, node.name, data, starts)
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _in_python(node.body, owner, data, starts)
        for name in _names_set_by(node):
            yield Definition(name, owner, start, text, is_value=True)


def _names_set_by(node: ast.AST) -> list[str]:
    """Return the names whose values a statement changes, as `A = 1`, `A[0] = 1` or `A.pop()` do."""
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Assign(targets=parts) | ast.Tuple(elts=parts):
            return [name for part in parts for name in _names_set_by(part)]
        case ast.AnnAssign(target=inner) | ast.AugAssign(target=inner):
            return _names_set_by(inner)
        case ast.Subscript(value=whole) | ast.Attribute(value=whole):
            return _names_set_by(whole)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=receiver))):
            return _names_set_by(receiver)
    return []


def _in_tree(parent: Node, owner: str, depth: int) -> Iterator[Definition]:
    for node in parent.named_children if depth < _DEEPEST else ():
        found = Definition(_name_of(node), owner, node.start_byte, node.text or b"")
        if node.type.endswith("_item") and is_for_tests(node):
            yield replace(found, is_test=True)
        elif node.type in _FUNCTIONS:
            yield found
        elif node.type in _VALUES and found.name != "exports":
            has_code = any(part.type in _FUNCTIONS for part in walk(node))
            yield replace(found, is_value=not has_code)
        elif node.type in _CLASSES:
            yield found
            yield from _in_tree(node, found.name, depth + 1)
        else:
            yield from _in_tree(node, owner, depth + 1)


def _name_of(node: Node) -> str:
    """Return the name that a node defines. Of `exports.total`, that is `total`."""
    for part in ("name", "left", "key", "property", "type"):
        if words := re.findall(r"[\w$]+", re.split(r"[\[<]", text_of(node, part))[0]):
            return str(words[-1])
    return ""


def _in_any_language(path: str, data: bytes) -> Iterator[Definition]:
    """The file counts as one class, which others use by its name."""
    name = PurePosixPath(path).stem
    yield Definition(name, "", 0, data)
    for found in _CONSTANT.finditer(data):
        constant = (found[1] or found[2]).decode()
        yield Definition(constant, name, found.start(), found[0], is_value=True)
