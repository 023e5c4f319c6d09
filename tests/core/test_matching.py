import random
import re

import pytest

from gskill.core import matching
from gskill.core.cases import TextPattern
from gskill.core.errors import InputError
from gskill.core.matching import check_regex, find, glob_matches, holds, literal_in


@pytest.mark.parametrize(
    ("match", "text", "expected"),
    [
        (TextPattern("a.c"), "abc", False),
        (TextPattern("OK"), "ok", False),
        (TextPattern("OK", ignore_case=True), "it is ok", True),
        (TextPattern("a.c", "regex"), "xabc", True),
        (TextPattern("a.c", "regex", negate=True), "xabc", False),
        (TextPattern("x*", "regex"), "", True),
        (TextPattern("done\n", "exact"), " done ", True),
        (TextPattern("done", "exact"), "done!", False),
        (TextPattern("/v1/{d}", "regex"), "/v1", False),
        (TextPattern("/v1/{d}", "regex"), "/v1/{d}", True),
    ],
)
def test_modes(match, text, expected):
    assert holds(match, text) is expected


def test_a_regex_means_what_it_does_to_re():
    rng = random.Random(0)
    atoms = ["a", "b", ".", r"\d", "[ab]", "(a|1)", r"\b", "a{2}", "b*", "(ab)+", "1?", "$"]
    for _ in range(500):
        pattern = "".join(rng.choices(atoms, k=3))
        text = "".join(rng.choices("ab1 ", k=8))
        expected = re.search(pattern, text)
        assert find(TextPattern(pattern, "regex"), text) == (expected and expected[0])


def test_a_regex_that_never_ends_is_an_input_error(monkeypatch):
    monkeypatch.setattr(matching, "MAX_SECONDS", 0.05)
    with pytest.raises(InputError, match="did not finish"):
        holds(TextPattern(r"^(a|aa|a)+$", "regex", negate=True), "a" * 80 + "!")


@pytest.mark.parametrize("pattern", ["(", "a{999999999}", "((a{999}){999}){999}", "(" * 5000])
def test_a_regex_that_cannot_be_compiled_is_refused(pattern):
    with pytest.raises(InputError, match="regex"):
        check_regex(pattern)


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("outputs/*.png", "outputs/a.png", True),
        ("outputs/*.png", "other/outputs/a.png", False),
        ("*.png", "deep/er/a.png", True),
        ("src/**/*.py", "src/a.py", True),
        ("tests", "tests/test_a.py", True),
        ("*.{png,svg}", "a.svg", True),
        ("*.{png,svg}", "a.jpg", False),
        ("{out,build}/*.{png,svg}", "build/a.svg", True),
        ("app/[id].tsx", "app/[id].tsx", True),
        ("#notes", "#notes", True),
    ],
)
def test_globs(glob, path, expected):
    assert glob_matches(glob, path) is expected


def test_a_glob_with_endless_choices_is_refused():
    with pytest.raises(InputError, match="choices"):
        glob_matches("{a,b}" * 40, "a")


@pytest.mark.parametrize(
    ("pattern", "text"),
    [(r"(?m)^Due: \d+ days?", "Due:"), (r"^\[RED\] ", "[RED]"), ("colou?r", "colo"), ("a|b", "")],
)
def test_the_text_that_every_match_holds(pattern, text):
    assert literal_in(TextPattern(pattern, "regex")) == text
