import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gskill.core.errors import InputError
from gskill.core.text import decode, decode_unicode, is_legacy

PAGE = "---\nname: demo\ndescription: {}\n---\nBody.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "words",
    ["Café", "naïve résumé", "Don\u2019t", "“smart” \u2013 so…", "Größe", "São João", "€5, 20°C"],
)
def test_western_text_is_read(words, encoding):
    data = PAGE.format(words).encode(encoding)
    assert decode(data, "") == PAGE.format(words)
    assert is_legacy(data) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("shift_jis", "テストが失敗したときに使います。"),
        ("euc_jp", "テストが失敗したときに使います。"),
        ("gbk", "测试失败时使用。请先运行测试。"),
        ("big5", "測試失敗時使用。請先執行測試。"),
        ("euc_kr", "테스트가 실패할 때 사용합니다."),
        ("cp1251", "Используйте, когда тесты падают."),
        ("cp1250", "Použijte, když testy selžou. Spusťte je znovu."),
        ("cp1254", "Testler başar\u0131s\u0131z olduğunda kullan\u0131n."),
        ("koi8-r", "Используйте, когда тесты падают."),
        ("cp1253", "Χρησιμοποιήστε όταν αποτυγχάνουν δοκιμές."),
    ],
)
def test_other_legacy_encodings_are_read(encoding, words):
    assert decode(PAGE.format(words).encode(encoding), "") == PAGE.format(words)
    with pytest.raises(InputError, match=r"a\.json is not in UTF-8.* Save it as UTF-8"):
        decode_unicode(PAGE.format(words).encode(encoding), "a.json")


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.text(st.characters(exclude_categories=["C"]), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_unicode_is_read_exactly(text, encoding):
    assert decode_unicode(text.encode(encoding), "") == text


@pytest.mark.parametrize(
    "text",
    [
        *("", "%PDF-1.4 starts é", "\x1b[1mbold\x1b(B", "a ~{<:Ky~} b", "1+ADw-2"),
        *('<meta charset="windows-1251"> café', "# coding: latin-1\ncafé"),
        pytest.param("a" * 300_000 + "é", id="late"),
    ],
)
def test_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode(), "") == text
    assert not is_legacy(text.encode())


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"text\0\0\0\x01"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(InputError, match=r"a\.md is not text .* Save it as UTF-8"):
        decode(data, "a.md")
