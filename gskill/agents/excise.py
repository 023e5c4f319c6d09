"""Cut named tests out of a file, so that the file's other tests still run."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from gskill.agents.cutting import Span, cut_out, rust_span, with_comments
from gskill.agents.leftovers.python import statement_span
from gskill.syntax import rust
from gskill.syntax.languages import source_language
from gskill.syntax.python import Function, ast_or_none, definitions
from gskill.syntax.trees import Node, ancestors, field, parse_leniently, text_of, walk

_TEST_CALL = re.compile(r"(\w+\.)?(test|it|describe|suite)(\.\w+)*")
_BLOCKS = ("program", "statement_block")
# Statements that prepare tests, and have no purpose without one.
_PREPARING = re.compile(
    r"""(\w+\.)?(before|after)(Each|All)?\(|(vi|jest)\.|import\b|["']use strict|//|/\*"""
    r"|(const|let|var|function|async function|class|type|interface|enum|declare)\b"
)


def excise(path: str, source: bytes, names: Collection[str]) -> bytes | None:
    """`source` without the tests, or None if they cannot be told apart from the rest of it.

    It is None too for a script with no other test, which its runner would count as a failure.
    """
    match source_language(path):
        case "python":
            return _from_python(source, names)
        case "go":
            return _from_go(source, names)
        case "rust":
            return _from_rust(source, names)
        case "javascript" | "typescript" | "tsx":
            return _from_script(path, source, names)
    return None


def rust_tests(source: bytes, name: str) -> list[rust.Item]:
    """What defines `module::test`, from the file's top: a function, or a macro that is given it."""
    *modules, function = name.split("::")
    macro = re.compile(rf"[\w:]+!\s*[({{]\s*{re.escape(function)}\s*[,:=]")
    return [
        item
        for item in rust.items(source)
        if list(item.modules) == modules
        and ((item.for_tests and item.name == function) or macro.match(text_of(item.node)))
    ]


def script_tests(path: str, source: bytes, name: str) -> list[Node]:
    """The calls that define `suite > test`; failing that, those with the test's own title."""
    calls = _test_calls(source_language(path) == "typescript", source)
    own = re.sub(r" #\d+$", "", name.rpartition(" > ")[2])
    return (
        [node for title, node in calls if title == name]
        or [node for _, node in calls if _title(node) == own]
        or [node for _, node in calls if _fits_template(_title(node), own)]
    )


@lru_cache(maxsize=64)
def _test_calls(is_typescript: bool, source: bytes) -> list[tuple[str, Node]]:
    root = parse_leniently("typescript" if is_typescript else "tsx", source)
    return [(_full_title(node), node) for node in walk(root) if _title(node)]


def _fits_template(title: str, name: str) -> bool:
    fixed = re.split(r"\$\{[^}]*\}", title)
    return any(map(str.strip, fixed)) and bool(re.fullmatch(".*".join(map(re.escape, fixed)), name))


def _from_rust(source: bytes, names: Collection[str]) -> bytes | None:
    found = [rust_tests(source, name) for name in names]
    if not all(found):
        return None
    left = cut_out(source, [rust_span(source, item) for each in found for item in each])
    homes = {item.modules for each in found for item in each}
    items = list(rust.items(left))
    emptied = []
    for module in items:
        path = (*module.modules, module.name)
        if module.for_tests and path in homes:
            inside = [item for item in items if item.modules[: len(path)] == path]
            if all(map(_only_serves_tests, inside)):
                emptied.append(rust_span(left, module))
    return cut_out(left, emptied)


def _only_serves_tests(item: rust.Item) -> bool:
    """Tell whether a test module's item is no test, and of no use outside the module."""
    is_macro = "macro" in item.node.type or item.node.type == "expression_statement"
    return not (item.for_tests or is_macro or text_of(item.node).startswith(("pub", "impl")))


def _from_python(source: bytes, names: Collection[str]) -> bytes | None:
    if not (module := ast_or_none(source)):
        return None
    doomed: set[ast.stmt] = set()
    for name in names:
        *owners, function = name.partition("[")[0].split("::")
        found = _definitions(module, owners, function)
        # A doctest is part of its module's documentation, and the module is source.
        if not found and not ("." in function or (b">>>" in source and function[:4] != "test")):
            return None
        doomed.update(found)
    doomed.update(_emptied_classes(module, doomed))
    spans = {node: statement_span(source, node) for node in doomed}
    for block in _blocks(module):
        if block is not module.body and doomed.issuperset(block):
            # The first test gives way to `pass`, padded so that every offset stays true.
            start, end = spans[block[0]]
            test = source[start:end]
            filler = test[: len(test) - len(test.lstrip())] + b"pass"
            source = source[:start] + filler.ljust(len(test)) + source[end:]
            spans[block[0]] = (start + len(filler), end)
    return cut_out(source, spans.values())


def _definitions(module: ast.Module, owners: list[str], function: str) -> list[ast.stmt]:
    """Those of the named class, or failing that of any, since the test may be inherited."""
    found = [
        (at, n) for at, n in definitions(module) if n.name == function and isinstance(n, Function)
    ]
    return [n for at, n in found if [*at] == owners] or [n for at, n in found if at and owners]


def _blocks(module: ast.Module) -> Iterator[list[ast.stmt]]:
    for parent in ast.walk(module):
        for _, block in ast.iter_fields(parent):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                yield block


def _emptied_classes(module: ast.Module, doomed: set[ast.stmt]) -> Iterator[ast.ClassDef]:
    """Yield those that lose their last test, unless they inherit tests or may be inherited."""
    mentioned = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    for node in module.body:
        if not isinstance(node, ast.ClassDef) or doomed.isdisjoint(node.body):
            continue
        bases = [ast.unparse(base) for base in node.bases]
        is_plain = all(re.fullmatch(r"(unittest\.)?TestCase", base) for base in bases)
        is_collected = bases or node.name.startswith("Test")
        rest = [getattr(each, "name", "") for each in node.body if each not in doomed]
        has_tests = any(name.lower().startswith("test") for name in rest)
        if is_plain and is_collected and not has_tests and node.name not in mentioned:
            yield node


def _from_go(source: bytes, names: Collection[str]) -> bytes:
    """Go will not compile this until the imports that it no longer uses are gone too."""
    functions = [
        node
        for node in parse_leniently("go", source).named_children
        if node.type == "function_declaration" and text_of(node, "name") in names
    ]
    return cut_out(source, map(with_comments, functions))


def _from_script(path: str, source: bytes, names: Collection[str]) -> bytes | None:
    # A suite fails with any test in it, and is listed too. Its other tests can stay.
    leaves = {name for name in names if not any(n.startswith(f"{name} > ") for n in names)}
    found = [script_tests(path, source, name) for name in leaves]
    if not all(found):
        return None
    gone: set[Node] = set()
    pending = [call for each in found for call in each]
    while pending:
        statement, block = _statement_around(pending.pop())
        gone.add(statement)
        rest = [each for each in block.named_children if each not in gone]
        # Jest and Vitest fail a suite or a file that has no test, so it goes as well.
        if not all(map(_only_prepares, rest)):
            continue
        if block.type == "program":
            return None
        # Other tests may call a helper, so its name has to stay.
        if not _PREPARING.match(text_of(_statement_around(block)[0])):
            pending.append(block)
    spans: list[Span] = [with_comments(statement) for statement in gone]
    return cut_out(source, spans)


def _statement_around(node: Node) -> tuple[Node, Node]:
    """Return the nearest statement that holds the node, and that statement's block."""
    for above in ancestors(node):
        if above.type in _BLOCKS:
            break
        node = above
    return node, node.parent or node


def _only_prepares(statement: Node) -> bool:
    calls = [node for node in walk(statement) if node.type == "call_expression"]
    defines_a_test = any(map(_title, calls))
    return bool(_PREPARING.match(text_of(statement))) and not defines_a_test


def _title(node: Node) -> str:
    if node.type != "call_expression" or not _TEST_CALL.fullmatch(text_of(node, "function")):
        return ""
    first = given.named_children[:1] if (given := field(node, "arguments")) else []
    if not first or first[0].type not in ("string", "template_string"):
        return ""
    return re.sub(r"\\(.)", r"\1", text_of(first[0])[1:-1])


def _full_title(node: Node) -> str:
    titles = [_title(each) for each in (node, *ancestors(node))]
    return " > ".join(filter(None, reversed(titles)))
