"""The statements of JavaScript, TypeScript and shell files, read with tree-sitter."""

import re
from collections.abc import Iterator

from gskill.scripts.pieces.types import Kind, ParsedScript, ScriptPiece, qualified
from gskill.syntax.trees import Node, field, parse_tree, text_of, walk

_DECLARED = ("function_declaration", "generator_function_declaration", "method_definition")
_FUNCTIONS = (*_DECLARED, "arrow_function", "function_expression", "generator_function")
_CLASSES = ("class_declaration", "abstract_class_declaration")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_FIELDS = ("field_definition", "public_field_definition")
_TYPES = (
    *("interface_declaration", "type_alias_declaration", "function_signature"),
    *("method_signature", "abstract_method_signature"),
)
_NO_CODE = ("comment", "hash_bang_line", "empty_statement", "decorator")
_EXPORTS = re.compile(r"(?:module\.)?exports(?:\.(\w+))?")
# The plain end of a path, without a variable such as $HERE before it.
_SOURCED = re.compile(r"(?<![\w$.-])([\w.-]+(?:/[\w.-]+)*)[\"']?$")


def read_shell(data: bytes) -> ParsedScript:
    root = parse_tree("shell", data)
    pieces, includes = [], []
    for statement in root.named_children:
        if statement.type == "comment":
            continue
        below = list(walk(statement))
        defined = [text_of(n, "name") for n in below if n.type == "function_definition"]
        uses = tuple(dict.fromkeys(text_of(n) for n in below if n.type == "command_name"))
        is_function = statement.type == "function_definition"
        declares = tuple((name, f"{name}()") for name in defined[: 1 if is_function else None])
        kind: Kind = "function" if is_function else "statements"
        name = defined[0] if is_function else ""
        pieces.append(ScriptPiece(kind, *_span(statement, data), name, "", declares, uses))
        for node in below:
            sources = node.type == "command" and text_of(node, "name") in ("source", ".")
            if sources and (path := _SOURCED.search(text_of(node, "argument"))):
                includes.append(path[1])
    return ParsedScript(tuple(pieces), includes=tuple(includes))


def read_javascript(language: str, data: bytes) -> ParsedScript:
    root = parse_tree(language, data)
    imports = dict(pair for node in walk(root) for pair in _imported(node))
    return ParsedScript(tuple(_pieces(root, "", data)), imports)


def _pieces(body: Node, owner: str, data: bytes) -> Iterator[ScriptPiece]:
    for statement in body.named_children:
        if statement.type in _NO_CODE:
            continue
        inner = _unwrapped(statement)
        declares = tuple(_declared(statement, owner))
        if inner.type in _CLASSES and (members := field(inner, "body")):
            name = text_of(inner, "name")
            end = members.start_byte + 1
            yield ScriptPiece("header", statement.start_byte, end, name, owner, declares)
            yield from _pieces(members, name, data)
        else:
            kind, name = _kind_of(inner)
            yield ScriptPiece(
                kind, *_span(statement, data), name, owner, declares, _uses(statement)
            )


def _span(node: Node, data: bytes) -> tuple[int, int]:
    text = data[node.start_byte : node.end_byte]
    return node.start_byte, node.start_byte + len(text.rstrip())


def _unwrapped(statement: Node) -> Node:
    if statement.type == "export_statement":
        inner = field(statement, "declaration")
        return inner or field(statement, "value") or statement
    return statement


def _bindings(node: Node) -> list[tuple[str, Node | None]]:
    """The names that a statement gives to values."""
    if node.type in _FUNCTIONS:
        return [(text_of(node, "name") or "default", node)]
    if node.type in _VARIABLES:
        parts = [part for part in node.named_children if part.type == "variable_declarator"]
        return [(text_of(part, "name"), field(part, "value")) for part in parts]
    if node.type in _FIELDS:
        name = text_of(node, "name") or text_of(node, "property")
        return [(name, field(node, "value"))]
    if node.type == "expression_statement" and node.children[0].type == "assignment_expression":
        left = text_of(node.children[0], "left")
        exported = _EXPORTS.fullmatch(left)
        return [((exported and exported[1]) or left, field(node.children[0], "right"))]
    return []


def _kind_of(node: Node) -> tuple[Kind, str]:
    if node.type == "import_statement":
        return "imports", ""
    match _bindings(node):
        case [(name, value)] if value is not None:
            if value.type in _FUNCTIONS:
                return "function", name
            if text_of(value).startswith("require("):
                return "imports", ""
            if name.isupper() and name.isidentifier():
                return "constant", name
    return "statements", ""


def _declared(statement: Node, owner: str) -> Iterator[tuple[str, str]]:
    inner, is_export = _unwrapped(statement), statement.type == "export_statement"
    if inner.type in (*_CLASSES, *_TYPES):
        end = field(inner, "body") if inner.type in _CLASSES else None
        yield qualified(owner, text_of(inner, "name")), _tokens(statement, end)
    for name, value in _bindings(inner):
        if value is not None and value.type in _FUNCTIONS:
            yield qualified(owner, name), _tokens(statement, field(value, "body"))
        else:
            yield qualified(owner, name), ""
        if is_export or text_of(inner).startswith(("exports", "module.")):
            members = value.named_children if value is not None and value.type == "object" else []
            yield f"export {name}", f"export {name}"
            yield from _exported(members if _EXPORTS.fullmatch(name) else [])
    if is_export:
        yield from _exported([n for n in walk(statement) if n.type == "export_specifier"])


def _exported(members: list[Node]) -> Iterator[tuple[str, str]]:
    for member in members:
        if member.type != "comment":
            parts = (text_of(member, part) for part in ("key", "alias", "name"))
            name = next(filter(None, parts), text_of(member))
            value = field(member, "value") or member
            body = field(value, "body") if value.type in _FUNCTIONS else None
            yield f"export {name}", _tokens(member, body) if body else f"export {name}"


def _tokens(node: Node, before: Node | None) -> str:
    """The node's text up to `before`, without layout or comments."""
    words, pending = [], [node]
    while pending:
        part = pending.pop()
        if before and part.start_byte >= before.start_byte:
            break
        if part.child_count and part.type != "string":
            pending += reversed(part.children)
        elif part.type != "comment":
            words.append(text_of(part))
    text = " ".join(words).replace(", )", ")")
    return re.sub(r" ?([(\[]) | ([,:)\]])", lambda match: match[1] or match[2], text)


def _imported(node: Node) -> Iterator[tuple[str, tuple[str, str]]]:
    if node.type == "import_statement":
        path = text_of(node, "source").strip("'\"")
        for part in walk(node):
            if part.type == "import_specifier":
                yield text_of(part, "alias") or text_of(part, "name"), (path, text_of(part, "name"))
            elif part.type in ("namespace_import", "import_clause"):
                member = "default" if part.type == "import_clause" else ""
                names = (text_of(n) for n in part.named_children if n.type == "identifier")
                yield from ((name, (path, member)) for name in names)
    elif node.type == "variable_declarator" and (target := field(node, "name")):
        found = re.fullmatch(r"require\(\s*['\"](.+)['\"]\s*\)(?:\.(\w+))?", text_of(node, "value"))
        if found and target.type == "identifier":
            yield text_of(target), (found[1], found[2] or "")
        elif found:
            for part in target.named_children:
                local = text_of(part, "value") or text_of(part)
                yield local, (found[1], text_of(part, "key") or local)


def _uses(statement: Node) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for node in walk(statement):
        if node.type in ("identifier", "shorthand_property_identifier"):
            names[text_of(node)] = None
        elif node.type == "member_expression":
            holder = text_of(node, "object")
            names[f"{holder if holder.isidentifier() else '?'}.{text_of(node, 'property')}"] = None
    return tuple(names)
