import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.scripts.index import index_of
from gskill.scripts.splice import splice
from tests.support.splicing import SOURCES, replies_for, saved, styles


def spliced(path, source, name, code, **others):
    skill = Skill.from_files({path: source, **others})
    (node,) = index_of(skill).resolve(f"{path}::{name}")
    try:
        return splice(skill, {node: code}).files[path].data.decode()
    except Rejection as rejection:
        return rejection.reason.removeprefix("skill-script-")


def python_signatures(data):
    """By Python's own parser, which splicing does not use."""
    functions = (n for n in ast.walk(ast.parse(data)) if isinstance(n, ast.FunctionDef))
    return {n.name: ast.dump(n.args) for n in functions if n.name in ("area", "grow")}


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from(list(SOURCES)), styles)
def test_whatever_the_code_only_the_node_changes_and_no_signature_does(data, path, style):
    old = saved(SOURCES[path], *style)
    skill = Skill.from_files({path: old, "other.txt": "x"})
    index = index_of(skill)
    node = data.draw(st.sampled_from(index.nodes))
    try:
        revised = splice(skill, {node: data.draw(replies_for(node.text))})
    except Rejection:
        return
    new = revised.files[path].data
    assert new.startswith(old[: node.start]) and new.endswith(old[node.end :])
    assert set(skill.changes_to(revised)) <= {path}
    after = index_of(revised)
    assert index.scripts[path].signatures.items() <= after.scripts[path].signatures.items()
    untouched = {n.text for n in index.nodes if n != node and n.kind == "function"}
    assert untouched <= {n.text for n in after.nodes}
    if path.endswith(".py"):
        assert python_signatures(new) == python_signatures(old)
    if style[0] == "\r\n":
        assert new.count(b"\n") == new.count(b"\r\n")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(list(SOURCES)), styles)
def test_a_sound_edit_to_every_node_at_once_changes_just_those_characters(path, style):
    old = saved(SOURCES[path], *style)
    skill = Skill.from_files({path: old})
    code = {node: node.text.replace("41", "4242") for node in index_of(skill).nodes}
    assert splice(skill, code).files[path].data == old.replace(b"41", b"4242")


METHOD = "class A:\n\tdef f(self):\n\t\tif self:\n\t\t\treturn {}\n\n\tdef g(self): pass\n"


@pytest.mark.parametrize(
    "code",
    [
        "\tdef f(self):\n\t\tif self:\n\t\t\treturn 2",
        "def f(self):\n\t\tif self:\n\t\t\treturn 2\n",
        "def f(self):\n    if self:\n        return 2",
        "```python\n# Fixed.\ndef f(self):\r\n  if self:\r\n    return 2\n```",
    ],
)
def test_code_takes_the_files_margin_and_tabs(code):
    assert spliced("a.py", METHOD.format(1), "A.f", code) == METHOD.format(2)


PY = "def f(a, b=1):\n    return a\n\ndef _h(a):\n    return a\n\nprint(f(1))\n"
JS = "function f(a) { return a; }\nfunction g() {} /* x */\nmodule.exports = { f, g };\n"


@pytest.mark.parametrize(
    ("path", "source", "name", "code", "why"),
    [
        ("a.py", PY, "f", "def f(a, b=1):\n    return (", "syntax"),
        ("a.py", PY, "f", "def f(a, b=2):\n    return a", "signature"),
        ("a.py", PY, "f", "async def f(a, b=1):\n    return a", "signature"),
        ("a.py", PY, "f", "def g(a, b=1):\n    return a", "scope"),
        ("a.py", PY, "f", "import os\ndef f(a, b=1):\n    return a", "scope"),
        ("a.py", PY, "f", "def f(a, b=1):\n    return math.pi", "scope"),
        ("a.py", PY, "f", "", "scope"),
        ("a.py", PY, "<statements>", "f = lambda: 0", "signature"),
        ("a.py", PY, "<statements>", "if True:\n    def f(): pass", "signature"),
        ("a.py", PY, "<statements>", "    print(1)\ndef k(): pass", "scope"),
        ("a.js", JS, "f", "function f(a) { return a; } /*", "scope"),
        ("a.js", JS, "f", "function f(a, b) { return a; }", "signature"),
        ("a.js", JS, "<statements>", "module.exports = { f };", "signature"),
        ("a.sh", "f() { :; }\ng() { :; }\n", "f", "f() { :; }; rm x", "scope"),
    ],
)
def test_code_that_oversteps_is_refused(path, source, name, code, why):
    assert spliced(path, source, name, code) == why


def test_a_private_signature_may_change_unless_another_file_uses_it():
    code, user = "def _h(a, b=0):\n    return a", {"b.py": "from a import _h\n_h(1)\n"}
    assert code in spliced("a.py", PY, "_h", code)
    assert spliced("a.py", PY, "_h", code, **user) == "signature"


def test_a_declared_encoding_is_kept():
    skill = Skill.from_files({"a.py": "# coding: latin-1\n# é\nNAME = 'è'\n".encode("latin-1")})
    (node,) = index_of(skill).nodes
    assert splice(skill, {node: "NAME = 'à'"}).files["a.py"].data.endswith(b"\xe9\nNAME = '\xe0'\n")
    with pytest.raises(Rejection, match="cannot hold"):
        splice(skill, {node: "NAME = '€'"})
