import ast
import gc

import pytest

from gskill.core.python_syntax import python_ast


def test_a_parse_that_another_cuts_into_still_gives_the_tree():
    interruptions = []

    def cut_in(phase, _):
        if not interruptions:
            interruptions.append(ast.parse("other = 1"))

    source = "x = [1]\n" * 2000  # enough nodes to start a collection
    gc.collect()
    gc.callbacks.append(cut_in)
    try:
        tree = python_ast(source)
        gc.collect()
    finally:
        gc.callbacks.remove(cut_in)
    assert interruptions and len(tree.body) == 2000


def test_bad_syntax_is_still_an_error():
    with pytest.raises(SyntaxError):
        python_ast("def (")
