"""A run that spends refuses a suite whose grades would rest on a guess."""

import json

import pytest

from gskill.core.errors import InputError
from gskill.suites.gradable import load_gradable_suite
from tests.support.suites import write

POLISH = "Dziękujemy za złożenie zamówienia"


def load(folder, content, name="evals/evals.json", inputs=None):
    write(folder, {"SKILL.md": "---\nname: greet\n---\nBe polite.\n", name: content})
    write(folder, inputs or {})
    return load_gradable_suite(folder / name, folder)


def test_a_suite_that_is_not_unicode(tmp_path):
    text = json.dumps([{"prompt": "Thank them.", "must_contain": POLISH}], ensure_ascii=False)
    with pytest.raises(InputError, match=r"evals\.json is not in UTF-8.* Save it as UTF-8"):
        load(tmp_path, text.encode("cp1250"))
    assert load(tmp_path, text.encode("utf-16")).cases[0].checks[0].match.pattern == POLISH


@pytest.mark.parametrize(
    ("assertion", "is_refused"),
    [
        ("It thanks the customer", True),
        ({"type": "file_contains", "path": "evals/*.txt", "value": "ę"}, True),
        ({"type": "file_contains", "path": "out.md", "value": "ę"}, False),
        ({"type": "command", "command": "test -f out.md"}, False),
    ],
)
def test_an_input_that_is_not_unicode(assertion, is_refused, tmp_path):
    cases = [{"prompt": "Convert it.", "files": ["evals/a.txt"], "assertions": [assertion]}]
    inputs = {"evals/a.txt": POLISH.encode("cp1250")}
    if is_refused:
        with pytest.raises(InputError, match=r"a\.txt.* Save it as UTF-8"):
            load(tmp_path, cases, inputs=inputs)
    else:
        (case,) = load(tmp_path, cases, inputs=inputs).cases
        assert case.task.workspace.tree.files["evals/a.txt"].data == inputs["evals/a.txt"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("cases.yaml", "- prompt: Hi\n  must_contain: Pier #7\n", "as a comment"),
        ("evals.json", r'[{"prompt": "Hi", "must_contain": "\bno\b"}]', "backspace"),
        ("evals.json", '[{"prompt": "Hi", "checks": ["A"], "checks": ["B"]}]', "set twice"),
        ("evals.json", '[{"prompt": "Capital of France?", "expect": "paris"}]', "expected_output"),
    ],
)
def test_text_that_is_read_otherwise_than_meant(name, text, said, tmp_path):
    with pytest.raises(InputError, match=said):
        load(tmp_path, text, f"evals/{name}")


@pytest.mark.parametrize(
    "text",
    [
        "- prompt: Hi\n  must_contain: Pier\n  source: issue #12\n",
        "- {prompt: Hi, expect: greet}\n- {prompt: Sum it, expect: sums}\n",
    ],
)
def test_a_doubt_that_changes_no_grade_is_only_noted(text, tmp_path):
    assert load(tmp_path, text, "evals/cases.yaml").notes
