from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gskill.core.cases import RubricCheck, TextCheck, TextPattern
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.tree import File, Tree
from gskill.suites.load import load_suite
from gskill.suites.suite import Case
from gskill.suites.write import MAIN_FILES, fitted, is_as_forged, suite_files

PIECES = ["a", "no", "1.10", ": ", "#", "\n", "\r", "```", "'", '"', "{", "- ", " ", "é中", "\x85"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).map(str.strip)
texts = texts.filter(bool)
groups = st.sampled_from(["goal", "instruction"])
matches = st.builds(
    TextPattern, texts, st.just("contains"), st.booleans(), st.booleans()
) | st.builds(TextPattern, st.just(r"(?m)^a\d"), st.just("regex"), st.booleans())
checks = st.builds(TextCheck, wording=texts, group=groups, match=matches) | st.builds(
    RubricCheck, wording=texts, group=groups
)
NO_SWEARING = TextCheck(wording="Polite", match=TextPattern("blast", ignore_case=True, negate=True))


def meaning(case):
    asked = [replace(c, wording="") if isinstance(c, TextCheck) else c for c in case.checks]
    return case.task.prompt, case.task.workspace.tree, set(asked), case.source, case.model_written


@pytest.mark.parametrize("layout", MAIN_FILES)
@settings(max_examples=60, derandomize=True, deadline=None)
@example("a", [NO_SWEARING], None)
@given(texts, st.lists(checks, min_size=1, max_size=3), st.none() | texts)
def test_what_is_written_is_read_back_with_the_same_meaning(
    tmp_path_factory, layout, prompt, asked, content
):
    inputs = Workspace(Tree({"in/a.txt": File(content.encode())} if content else {}))
    draft = Case(Task("1.10", prompt, inputs, tuple(asked)), source="example", model_written=True)
    case, losses = fitted(draft, layout)
    path = tmp_path_factory.mktemp("suite") / MAIN_FILES[layout].rpartition("/")[2]
    path.write_bytes(data := suite_files("name", [case], layout)[MAIN_FILES[layout]])
    suite = load_suite(path)
    assert [meaning(each) for each in suite.cases] == [meaning(case)] and not suite.notes
    assert losses or len(asked) == 1 or layout != "test_md"
    assert is_as_forged(data) and not is_as_forged(data + b" ")


def test_a_negated_check_stays_negated_as_a_rubric():
    case, _ = fitted(Case(Task("1", "a", checks=(NO_SWEARING,))), "test_md")
    assert case.checks[0].wording == "Polite (it does not match `blast`)"
