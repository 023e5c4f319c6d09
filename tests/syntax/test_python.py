import ast
import gc

import pytest

from gskill.syntax.errors import Unparsed
from gskill.syntax.python import definitions, parse_ast


def test_a_parse_that_another_cuts_into_still_gives_the_tree():
    interruptions = []

    def cut_in(phase, _):
        if not interruptions:
            interruptions.append(ast.parse("other = 1"))

    source = "x = [1]\n" * 2000  # enough nodes to start a collection
    gc.collect()
    gc.callbacks.append(cut_in)
    try:
        tree = parse_ast(source)
        gc.collect()
    finally:
        gc.callbacks.remove(cut_in)
    assert interruptions and len(tree.body) == 2000


def test_bad_syntax_is_still_an_error():
    with pytest.raises(Unparsed):
        parse_ast("def (")


def test_definitions_come_with_the_names_around_them():
    tree = parse_ast("if a:\n class A:\n  def f(self):\n   def g(): pass\nasync def h(): pass")

    def names(**options):
        return [".".join([*owners, node.name]) for owners, node in definitions(tree, **options)]

    assert names() == ["A", "A.f", "h"]
    assert names(nested=True) == ["A", "A.f", "A.f.g", "h"]
