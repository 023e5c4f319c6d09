"""Leftovers in test files of JavaScript, TypeScript, Go and Rust."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from gskill.agents.cutting import Span, cut_out, rust_span, with_comma, with_comments
from gskill.syntax import rust
from gskill.syntax.trees import Node, ancestors, field, parse_leniently, text_of, walk

_SCRIPT_DECLARATIONS = (
    *("function_declaration", "generator_function_declaration", "class_declaration"),
    *("interface_declaration", "type_alias_declaration", "enum_declaration"),
)
# Their methods are used without their names.
_RUST_TRAITS = re.compile(r"Read|Write|BufRead|Seek|FromStr|Error|Hash(er)?|Deref|Borrow|\w+Ext")
_LIST_OF_ONE = re.compile(rb"(use [\w:]+::)\{(?!self\})(\w+)\};")
_LIST_ON_MANY_LINES = re.compile(rb"(?m)^(import (?:type )?(?:\w+, )?\{)\r?\n([^{}/]*)(\} from .*)")


@dataclass(frozen=True)
class _Binding:
    name: str
    span: Span  # what goes when the name is not used
    is_import: bool = False


def tidied(
    language: str, path: str, original: bytes, left: bytes, shared: Collection[str], width: int
) -> bytes:
    """Remove one leftover at a time, since each may have been the last to use another."""
    before = parse_leniently(language, original)
    was_used = set()
    uses = _uses(before)
    for binding in _bindings(language, path, before, original):
        if _is_used(binding, uses):
            was_used.add(binding.name)
    while True:
        root = parse_leniently(language, left)
        uses = _uses(root)
        leftovers = (
            binding
            for binding in _bindings(language, path, root, left)
            if binding.name in was_used
            and (binding.is_import or binding.name not in shared)
            and not _is_used(binding, uses)
        )
        if not (leftover := next(leftovers, None)):
            break
        left = cut_out(left, [leftover.span])
    if language == "rust":
        for use in _LIST_OF_ONE.finditer(left):
            if use[0] not in original:
                left = left.replace(use[0], use.expand(rb"\1\2;"))
        return left
    return left if language == "go" else _with_short_imports_joined(original, left, width)


def _uses(root: Node) -> dict[str, list[int]]:
    """Return where each name stands, other than as a field or a property."""
    places: dict[str, list[int]] = {}
    for node in walk(root):
        is_name = node.type.endswith("identifier") and not node.named_children
        if is_name and node.type not in ("property_identifier", "field_identifier"):
            places.setdefault(text_of(node), []).append(node.start_byte)
            following = node.next_sibling
            # A variable may share a package's name, so a package is known by the dot after it.
            member = text_of(following.next_sibling) if following and following.type == "." else ""
            if member[:1].isupper():
                places.setdefault(f"{text_of(node)}.", []).append(node.start_byte)
        elif node.type == "string_content":  # Rust's format strings hold names
            for name in re.findall(r"\{(\w+)[:}]", text_of(node)):
                places.setdefault(name, []).append(node.start_byte)
    return places


def _is_used(binding: _Binding, uses: dict[str, list[int]]) -> bool:
    start, end = binding.span
    return any(not start <= place < end for place in uses.get(binding.name, ()))


def _bindings(language: str, path: str, root: Node, source: bytes) -> Iterator[_Binding]:
    if language == "go":
        return _of_go(root)
    if language == "rust":
        return _of_rust(path, source)
    return _of_a_script(root, source)


def _span(node: Node) -> Span:
    return node.start_byte, node.end_byte


def _of_a_script(root: Node, source: bytes) -> Iterator[_Binding]:
    for node in walk(root):
        if not node.parent or node.parent.type not in ("program", "statement_block"):
            continue
        if node.type == "import_statement":
            yield from _of_an_import(node, source)
        elif node.type in _SCRIPT_DECLARATIONS:
            yield _Binding(text_of(node, "name"), with_comments(node))
        elif node.type.endswith(("lexical_declaration", "variable_declaration")):
            declared = field(node.named_children[0], "name")
            if not declared or len(node.named_children) > 1:
                continue
            is_list = declared.type == "object_pattern"
            names = declared.named_children if is_list else [declared]
            for name in names:
                whole = _span(node) if "require(" in text_of(node) else with_comments(node)
                span = with_comma(source, _span(name)) if len(names) > 1 else whole
                yield _Binding(text_of(field(name, "value") or name), span)


def _of_an_import(statement: Node, source: bytes) -> Iterator[_Binding]:
    clauses = [each for each in statement.named_children if each.type == "import_clause"]
    parts = clauses[0].named_children if clauses else []
    for part in parts:
        span = with_comma(source, _span(part)) if len(parts) > 1 else _span(statement)
        listed = [each for each in part.named_children if each.type == "import_specifier"]
        for each in listed or [part]:
            own_span = with_comma(source, _span(each)) if len(listed) > 1 else span
            yield _Binding(text_of(each).split()[-1], own_span, is_import=True)


def _with_short_imports_joined(original: bytes, left: bytes, width: int) -> bytes:
    def joined(found: re.Match[bytes]) -> bytes:
        names = b", ".join(name.strip() for name in found[2].split(b",") if name.strip())
        line = b"%s %s %s" % (found[1], names, found[3])
        fits = len(line) <= width or b"," not in names
        return line if fits and found[0] not in original else found[0]

    return _LIST_ON_MANY_LINES.sub(joined, left)


def _of_go(root: Node) -> Iterator[_Binding]:
    for node in root.named_children:
        name = text_of(node, "name")
        specs = [each for each in walk(node) if each.type.endswith("_spec")]
        if node.type == "function_declaration" and name[:1].islower() and name != "init":
            yield _Binding(name, with_comments(node))
        elif node.type in ("const_declaration", "var_declaration") and len(specs) == 1:
            names = specs[0].children_by_field_name("name")
            if len(names) == 1 and text_of(names[0])[:1].islower():
                yield _Binding(text_of(names[0]), with_comments(node))
        elif node.type == "import_declaration":
            for spec in specs:
                span = _span(spec) if len(specs) > 1 else _span(node)
                yield _Binding(f"{_package_name(spec)}.", span, is_import=True)


def _package_name(spec: Node) -> str:
    """Return what an import is called: `gopkg.in/yaml.v3` is yaml, and `go-cmp` is cmp."""
    last = re.sub(r'[/.]v\d+"$', "", text_of(spec, "path")).rpartition("/")[2]
    words = re.findall(r"\w+", text_of(spec, "name") or last)
    return "".join([word for word in words if word != "go"][-1:])


def _of_rust(path: str, source: bytes) -> Iterator[_Binding]:
    is_test_file = bool(re.search(r"(^|/|_)tests?(/|\.rs$)", path))
    for item in rust.items(source):
        node = item.node
        if not (is_test_file or any(map(rust.is_for_tests, ancestors(node)))):
            continue
        span = rust_span(source, item)
        if text_of(node).startswith("pub") or item.for_tests:
            continue
        if node.type in ("function_item", "const_item", "static_item"):
            yield _Binding(item.name, span)
        elif node.type == "use_declaration":
            listed = field(field(node, "argument"), "list")
            parts = listed.named_children if listed else []
            for part in parts or node.named_children[-1:]:
                name = re.search(r"\w*$", text_of(part))
                if name and name[0] and not _RUST_TRAITS.fullmatch(name[0]):
                    own_span = with_comma(source, _span(part)) if len(parts) > 1 else span
                    yield _Binding(name[0], own_span)
