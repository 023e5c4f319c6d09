"""The demo's tasks, which load without a sandbox."""

import ast
from dataclasses import replace
from fnmatch import fnmatch
from random import Random

from gskill.core.checks import TestSuite
from gskill.core.sandbox import Environment, Workspace
from gskill.core.task import Splits
from gskill.core.tree import Tree
from gskill.disk.files import bundled
from gskill.disk.trees import read_tree
from gskill.syntax.python import parse_ast
from gskill.tasks.bugs_json import load_bugs

# Of each convention's bugs, those for train and val. The rest are sealed, as a verdict needs many.
_TRAIN, _VAL = 2, 1


def bundled_splits(environment: Environment, seed: int) -> Splits:
    folder = bundled("fixtures/kvtools")
    tree = read_tree(folder, skip=_is_litter)
    # Its tests may run on gskill's own interpreter, whose pytest plugins would double their time.
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **environment.variables}
    workspace = Workspace(tree, environment=replace(environment, variables=variables))
    bugs = load_bugs(folder / "bugs.json", workspace, TestSuite(), _test_ids(tree))
    Random(seed).shuffle(bugs)
    kinds = [[bug for bug in bugs if bug.tags == tags] for tags in sorted({b.tags for b in bugs})]
    cuts = slice(_TRAIN), slice(_TRAIN, _TRAIN + _VAL), slice(_TRAIN + _VAL, None)
    return Splits(*(tuple(bug for kind in kinds for bug in kind[cut]) for cut in cuts))


def _is_litter(path: str) -> bool:
    name = path.rstrip("/").rpartition("/")[2]
    return name == "__pycache__" or name.startswith(".")


def _test_ids(tree: Tree) -> list[str]:
    """Enough for a suite of plain test functions, with no classes or parameters."""
    return [
        f"{path}::{node.name}"
        for path, file in tree.files.items()
        if fnmatch(path, "tests/test_*.py")
        for node in parse_ast(file.data).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    ]
