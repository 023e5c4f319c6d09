"""Doctests live in source files, which a patch must be free to change. Their examples it is not."""

import ast
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from gskill.checks.results import home_of
from gskill.core.tree import Changes, File, Tree
from gskill.syntax.python import ast_or_none, definitions


def is_doctest(test: str) -> bool:
    """Whether a pytest id is `file.py::dotted.name`, or names the module itself."""
    file, _, name = test.partition("::")
    if not file.endswith(".py") or not re.fullmatch(r"[\w.]+", name):
        return False
    return "." in name or (name == _module_name(file) and not name.startswith("test"))


def rewritten_doctests(tree: Tree, changes: Changes, tests: Iterable[str]) -> list[str]:
    """Those of `tests` whose examples `changes` alters."""
    doctests = [test for test in tests if home_of(test) in changes and is_doctest(test)]
    altered = {}
    for path in set(map(home_of, doctests)):
        before, after = _examples(tree.files.get(path), path), _examples(changes[path], path)
        # A file that no longer parses is left to the tests, which say what is wrong with it.
        if before is not None and after is not None:
            altered[path] = tuple(f".{n}" for n in before if before[n] != after.get(n))
    return [t for t in doctests if t.replace("::", ".").endswith(altered.get(home_of(t), ()))]


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def _examples(file: File | None, path: str) -> dict[str, list[list[str]]] | None:
    """By qualified name, each example's lines: from its prompt to the next blank line."""
    if not (module := ast_or_none(file.data if file else b"")):
        return None
    found: dict[str, list[list[str]]] = {}
    documented = {module: _module_name(path)} | {
        node: ".".join([_module_name(path), *owners, node.name])
        for owners, node in definitions(module, nested=True)
    }
    for node, name in documented.items():
        docstring = ast.get_docstring(node) or ""
        for example in re.findall(r"^ *>>>.*(?:\n *\S.*)*", docstring, re.MULTILINE):
            found.setdefault(name, []).append([line.strip() for line in example.splitlines()])
    return found
