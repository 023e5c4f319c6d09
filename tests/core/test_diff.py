import pytest

from gskill.core.diff import differences, equal_ends


@pytest.mark.parametrize(
    ("old", "new", "ends", "parts"),
    [
        ("abc", "abc", (3, 0), []),
        ("aa", "aaa", (2, 0), [("", "a")]),
        ("abcde", "aXcYYe", (1, 1), [("b", "X"), ("d", "YY")]),
        ("abc", "", (0, 0), [("abc", "")]),
    ],
)
def test_the_parts_between_the_equal_ends(old, new, ends, parts):
    assert equal_ends(old, new) == ends
    assert [(old[gone], new[come]) for gone, come in differences(old, new)] == parts
