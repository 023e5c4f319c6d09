import pytest

from gskill.agents.splice import splice

SOURCE = b'''"""Docs."""

import os

LIMIT = 1


# Kept.
def first():
    return 1  # odd   spacing


class Box:
    @property
    def size(self):
        return 0

    @size.setter
    def size(self, value):
        pass

    def fill(self):
        return 2
'''


@pytest.mark.parametrize(
    ("answer", "old", "new"),
    [
        ("def first():\n    return 9\n", b"1  # odd   spacing", b"9"),
        ("def first():\n    return 9\n\nx = first()\nprint(x)\n", b"1  # odd   spacing", b"9"),
        ("def fill(self):\n    return 9\n", b"return 2", b"return 9"),
        ("    def fill(self):\n        return 9\n", b"return 2", b"return 9"),
        ("class Box:\n    def fill(self):\n        return 9\n", b"return 2", b"return 9"),
        ("@property\ndef size(self):\n    return 9\n", b"return 0", b"return 9"),
        ("LIMIT = 9\n", b"LIMIT = 1", b"LIMIT = 9"),
        ("import os\nimport re\n", b"import os\n", b"import os\nimport re\n"),
    ],
)
def test_only_the_answered_definition_changes(answer, old, new):
    assert splice(SOURCE, answer) == SOURCE.replace(old, new)


def test_a_whole_file_is_taken_as_it_is():
    whole = SOURCE.replace(b"Docs.", b"New docs.").replace(b"# Kept.\n", b"")
    assert splice(SOURCE, whole.decode()) == whole


def test_a_function_with_an_example_is_not_mistaken_for_the_whole_file():
    source = b"import os\n\n\ndef only():\n    return os.sep\n"
    spliced = splice(source, "def only():\n    return os.curdir\n\nprint(only())\n")
    assert spliced == source.replace(b"sep", b"curdir")


def test_a_new_helper_is_added():
    assert splice(SOURCE, "def helper():\n    pass\n") == SOURCE + b"\n\ndef helper():\n    pass\n"


def test_line_ends_and_tabs_follow_the_file():
    source = b"def a():\r\n\treturn 1\r\n\r\ndef b():\r\n\treturn 2\r\n"
    assert splice(source, "def a():\n    return 9\n") == source.replace(b"1", b"9")


@pytest.mark.parametrize("answer", ["", "I cannot help.", "def first(:\n", "print(1)", "(" * 500])
def test_an_answer_with_no_definition_changes_nothing(answer):
    assert splice(SOURCE, answer) is None


def test_a_character_that_the_files_encoding_lacks_is_escaped():
    source = b"# coding: latin-1\ndef a():\n    return '\xe9'\ndef b(): pass\n"
    assert splice(source, "def a():\n    return '→'\n") == source.replace(b"\xe9", rb"\u2192")
