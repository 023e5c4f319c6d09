import json
import os
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gskill.core.cases import TextPattern
from gskill.core.errors import InputError
from gskill.core.task import Splits
from gskill.journal.blobs import MemoryBlobs
from gskill.suites.load import MAX_CASES, MAX_SUITE_BYTES, find_suites, load_suite
from gskill.suites.text import describe
from gskill.tasks.store import dump_splits, load_splits
from tests.support.suites import suite_of, write

A, B = ({"prompt": prompt, "assertions": ["It greets"]} for prompt in "AB")


@pytest.mark.parametrize(
    "document",
    [
        {"skill_name": "demo", "evals": [A, B]},
        [A, B],
        {"cases": [A, {"_comment": "harder ones"}, B]},
        {"testCases": [A, B]},
        {"evals": [A], "edge_cases": [B]},
        {"groups": [{"name": "x", "cases": [A]}, {"name": "y", "cases": [B]}]},
        {"evals": {"first": A, "second": B}},
        [
            {"question": "A", "expectations": "It greets"},
            {"task": "B", "ground_truth": "It greets"},
        ],
        [A, {"messages": [{"role": "user", "content": "B"}], "expected_behavior": ["It greets"]}],
        f"{json.dumps(A)}\n{json.dumps(B)}\n",
        f"// cases\n[{json.dumps(A)}, /* {{ */ {json.dumps(B)},\n]",
        json.dumps([A, B], indent=1).replace("\n", "\r\n").encode("utf-16"),
        json.dumps([A, B]).encode("utf-8-sig"),
        f"```json\n{json.dumps([A, B])}\n```\n",
    ],
)
def test_every_layout_gives_the_same_cases(tmp_path, document):
    suite = suite_of(tmp_path, document)
    found = [(case.task.prompt, [check.wording for check in case.checks]) for case in suite.cases]
    assert found == [("A", ["It greets"]), ("B", ["It greets"])]
    assert (suite.format, suite.notes) == ("evals", ())


@pytest.mark.parametrize(
    "document",
    [
        [{"query": "A", "should_trigger": True}, {"prompt": "B", "should_trigger": "false"}],
        {"queries": [{"query": "A", "expected": True}, {"query": "B", "should_not_trigger": True}]},
        {"cases": [{"prompt": "A", "expect": "demo"}, {"prompt": "B", "expect": None}]},
        {"cases": [{"prompt": "A", "expect": "trigger"}, {"prompt": "B", "expect": "no-trigger"}]},
        {"should_trigger": ["A"], "should_not_trigger": [], "near_neighbor": [{"text": "B"}]},
        [{"q": "A", "skill_should_trigger": True}, {"q": "B", "must_not_activate": True}],
        {"skills": {"demo": {"should": ["A"], "should_not": ["B"]}}},
        {"trigger_evals": {"should_trigger": ["A"], "should_not_trigger": ["B"]}},
    ],
)
def test_trigger_sets(tmp_path, document):
    suite = suite_of(tmp_path, document, "triggers.json")
    assert [(t.prompt, t.checks[0].expected) for t in suite.tasks] == [("A", True), ("B", False)]
    assert (suite.format, suite.notes) == ("triggers", ())


def test_a_trigger_case_keeps_the_skill_that_it_is_about(tmp_path):
    cases = [{"query": "A", "skill": "one", "should_trigger": False}]
    suite = suite_of(tmp_path, {"queries": cases, "skills": {"two": {"should": ["B"]}}})
    assert [task.checks[0].skill for task in suite.tasks] == ["one", "two"]


TASK_SUITE = """\
skill_id: demo
tasks:
  - &first
    id: 1.10
    prompt: A
    judge: {type: contains, expected: [no, 007]}
    timeout_seconds: 30
  - <<: *first
    id: two
    judge: {type: llm-rubric, rubric: It greets}
  - {id: three, prompt: C, judge: {type: pytest, test_file: fixtures/test_a.py}}
"""


def test_a_task_suite_keeps_its_values_as_written(tmp_path):
    write(tmp_path, {"tests/fixtures/test_a.py": "def test_a(): ...\n"})
    suite = suite_of(tmp_path, TASK_SUITE, "task_suite.yaml")
    first, second, third = suite.tasks
    assert (suite.format, suite.notes) == ("task_suite", ())
    assert (first.id, first.timeout, second.prompt) == ("1.10", 30, "A")
    assert [c.match for c in first.checks] == [
        TextPattern(w, ignore_case=True) for w in ("no", "007")
    ]
    assert (second.checks[0].scored, second.checks[0].threshold) == (True, 0.7)
    assert third.checks[0].source == "def test_a(): ...\n"
    assert [case.line for case in suite.cases] == [3, 8, 11]
    assert "3 cases (task_suite)" in describe(suite)


def test_tasks_survive_storage_and_differ_by_their_checks(tmp_path):
    tasks = suite_of(tmp_path, TASK_SUITE, "task_suite.yaml").tasks
    blobs = MemoryBlobs()
    stored = load_splits(dump_splits(Splits(tasks, ()), blobs), blobs).train
    assert [task.digest for task in stored] == [task.digest for task in tasks]
    assert len({task.digest for task in (*tasks, replace(tasks[0], timeout=31))}) == 4


TEST_MD = """\
```yaml
skill_name: demo
```
1. In a list:

   ```yaml
   id: one
   trigger: Greet me
   script_cmd: sh {REGRESSION_DIR}/a.sh
   expected_output: hel+o
   expected_output_mode: regex
   expected_agent_response: It greets
   ```
<details>
~~~yml
trigger: Not sent
skip_agent: yes
script_cmd: "true"
~~~
</details>

```yaml
trigegr: a typo
```
"""


def test_an_exact_match_on_nothing_is_kept(tmp_path):
    text = '```yaml\nscript_cmd: "true"\nexpected_output: ""\nexpected_output_mode: exact\n```'
    (check,) = suite_of(tmp_path, text, "TEST.md").cases[0].checks
    assert (check.match, check.exit_code) == (TextPattern("", "exact"), 0)


def test_test_md(tmp_path):
    suite = suite_of(tmp_path, TEST_MD, "Test.md")
    one, two = suite.tasks
    command, rubric = one.checks
    assert (command.command, command.match) == (
        "sh {TESTRES_DIR}/a.sh",
        TextPattern("hel+o", "regex", ignore_case=True),
    )
    assert (rubric.wording, rubric.scored, rubric.threshold) == ("It greets", True, None)
    assert (two.prompt, two.checks[0].match) == (None, None)
    assert [note.line for note in suite.notes] == [22]


def test_expected_output_may_be_a_block(tmp_path):
    text = "```yaml\nscript_cmd: seq 2\nexpected_output: |\n  1\n  2\n```\n"
    assert suite_of(tmp_path, text, "TEST.md").cases[0].checks[0].match == TextPattern("1\n2")


def test_ids_are_unique_and_a_clash_is_named(tmp_path):
    suite = suite_of(tmp_path, [A | {"id": 2}, A, A | {"id": "2"}, A | {"id": 0}])
    assert [task.id for task in suite.tasks] == ["2", "2-2", "2-3", "0"]
    assert [note.rule for note in suite.notes] == ["duplicate-id"]


BOMB = "a: &a [x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "", "has no cases"),
        ("a.json", {"evals": []}, "has no cases"),
        ("a.json", [], "has no cases"),
        ("a.json", {"weights": {"a": 1}}, "no known layout"),
        ("a.json", "7", "no known layout"),
        ("a.json", [A, {"id": "lost"}], "line 8: the case 'lost' has no prompt"),
        ("a.json", [A, "B"], "'B' is not a case"),
        ("a.json", '[\n{"prompt": "A"\n"id": 1}]', "line 3: not valid JSON"),
        ("a.json", [A | {"should_trigger": "maybe"}], "true or false"),
        ("a.json", [A | {"timeout": "soon"}], "must be a number"),
        ("a.json", [A | {"assertions": [{"type": "regex", "pattern": "("}]}], "not a valid regex"),
        ("a.json", "[" * 100_000, "deeper than 64"),
        ("a.json", " " * (MAX_SUITE_BYTES + 1), "larger than the limit"),
        ("a.json", {"should_trigger": ["A"] * (MAX_CASES + 1)}, "more than 5,000 cases"),
        pytest.param("a.yaml", "- a\n" * (MAX_CASES + 1) + "[", "more than 5,000", id="yaml"),
        pytest.param("a.jsonl", "{}\n" * (MAX_CASES + 1) + "]", "more than 5,000", id="lines"),
        ("a.json", b"\x89PNG\0", "not text"),
        ("a.yaml", BOMB, "aliases expand"),
        ("a.yaml", "name: x\npurpose: y\n", "spec"),
        ("TEST.md", "# Nothing\n", "has no cases"),
        ("TEST.md", "\n```yaml\nid: a\ntrigger: a: b\n```", "line 4"),
        ("TEST.md", "```yaml\ntrigger: a\nexpected_output_mode: fuzzy\n```", "'fuzzy' is unknown"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        suite_of(tmp_path, content, name)
    assert name in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "evals.json")
    with pytest.raises(InputError, match="not a file"):
        load_suite(tmp_path / "evals.json")


def test_find_suites_leaves_out_fixtures_and_advice(tmp_path):
    wanted = ["evals/evals.json", "evals/trigger_cases.json", "task_suite.yaml"]
    others = ["evals/config.json", "evals/files/evals.json", "tests.md"]
    write(tmp_path, dict.fromkeys(wanted + others, "{}"))
    assert find_suites(tmp_path) == [tmp_path / name for name in wanted]


KEYS = st.sampled_from(
    [
        *("evals", "prompt", "assertions", "type", "check", "text", "pattern", "files", "path"),
        *("content", "should_trigger", "judge", "expected", "expect", "goal", "contains", "id"),
        *("name", "script", "value", "target", "must_have", "messages", "kind", "command"),
    ]
)
LEAVES = st.sampled_from(
    [None, True, 1, "", "a", "(", "..", "*", "\ud800", "\0", "regex", "file_exists", "pytest"]
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)
)


@settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_case_is_read_or_refused(tmp_path, fields):
    try:
        suite = suite_of(tmp_path, [{"prompt": "A"} | fields])
    except InputError:
        return
    assert len(suite.cases) == 1
    assert suite.cases[0].checks or suite.notes
    json.dumps(suite.listing(), ensure_ascii=False).encode()
