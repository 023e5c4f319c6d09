import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gskill.core.words import sentences, stems, words, words_within_names


def test_words_and_names():
    assert words("Don't parse_row, Größe 测试") == ["don", "t", "parse_row", "grösse", "测", "试"]
    parts = words_within_names("parseRow HTTPServer max_IDs")
    assert parts == ["parse", "Row", "HTTP", "Server", "max", "IDs"]
    assert stems("Converts the files", ignored={"the"}) == stems("convertFile")


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_split_as_any_other_text(text):
    assert [*words(text), "é"] == words(f"{text} é")


@pytest.mark.parametrize(
    "expected",
    [
        ["Use e.g. Excel vs. Word, etc. as needed.", "Then stop!"],
        ["Run `a.py`.", "tally.py must exit 0.", "Why?"],
        ["It takes 1.5 s... or more.", "Call `cd . ` first."],
        ["先运行测试。", "然后修复。"],
    ],
)
def test_sentences(expected):
    assert sentences("\n".join(expected)) == expected
