import pytest

from gskill.checks.ids import resolve_ids

REAL = [
    "tests/test_x.py::test_y",
    "tests/test_x.py::test_y2",
    "tests/test_x.py::test_p[a b]",
    "tests/test_x.py::test_p[a c]",
    "tests/test_x.py::test_p[a]",
    "tests/test_x.py::Case::test_z",
    "tests/test_w.py::test_y",
    "example.test/m::TestGo/sub",
    "a.test.js::sum > adds up",
]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((test, [number]) for number, test in enumerate(REAL)),
        ("test_x::test_y", [0]),
        ("tests.test_x::test_y", [0]),
        ("./tests/test_x.py::test_y", [0]),
        ("tests/test_x.py::test_p[a", [2, 3]),
        ("test_x::test_p", [2, 3, 4]),
        ("test_z (test_x.Case)", [5]),
        ("test_z (tests.test_x.Case.test_z)", [5]),
        ("test_y", [0, 6]),
        ("TestGo/sub", [7]),
        ("sum adds up", [8]),
    ],
)
def test_written_forms(written, meant):
    assert resolve_ids([written], REAL) == (tuple(REAL[number] for number in meant), ())


def test_nothing_is_guessed():
    near = ("x::test_y", "tests/test_x.py::test_", "test_w::test_y2", "[100%]", "")
    assert resolve_ids(near, REAL) == ((), near)
