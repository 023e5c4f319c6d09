"""Seeded fuzzing of the two parsers that read what models and strangers write."""

import copy
import json
from collections import Counter
from random import Random

import pytest
import yaml

from gskill.core.errors import InputError
from gskill.core.proposal import Rejection
from gskill.skills.edits import apply_edits, format_edits, parse_edits
from gskill.skills.validate import Validator
from gskill.suites.load import load_suite
from gskill.suites.text import describe
from tests.support.nights import WHOLE
from tests.support.skills import make_skill
from tests.support.suites import suite_of, write

ROUNDS = 5000 if WHOLE else 100

PIECES = [
    *"{}[]\",:'\\\n\r\t#*&!|>%@`~-?\0\x1b\x85\ufeff\u2028\u202e",
    *("<EDITS>", "</EDITS>", "```", "```yaml\n", "---\n", "\\ud800", "\\u0000", "//", "/*", "../"),
    *("&a ", "*a ", "<<: ", "!!binary ", "!!set ", "!!python/none ", "? ", "[" * 2000, "9" * 5000),
]
ODD = [
    *(None, True, False, 0, -1, 1.5, 10**400, 1e308, float("nan"), float("inf"), [], {}, [[]]),
    *(
        "",
        " ",
        ".",
        "..",
        "/",
        "a/",
        "/etc",
        "~",
        "*",
        "**",
        "[",
        "(",
        "a{99999999999}",
        "(?u)(?a)",
    ),
    *(
        "\0",
        "\ud800",
        "a\nb",
        "x" * 5000,
        "a/" * 3000,
        "SKILL.md",
        "SKILL.md/a",
        "{WORK_DIR",
        "1e9",
    ),
    *("---\nname: [\n---\n", "---\n? [a]\n: b\n---\n", "[a](\0)", "[a](//[)", "²", "#!/bin/sh\n"),
]

EDITS = {
    "rationale": "It lacks a rule.",
    "edits": [
        {"path": "SKILL.md", "append": "- See [b](references/b.md).\n"},
        {"path": "references/b.md", "content": "Run `python scripts/c.py`.\n"},
        {"path": "a.md", "old": "x", "new": "y"},
        {"path": "spare.md", "delete": True},
    ],
}
ASSERTIONS = [
    "It is polite",
    {"type": "regex", "pattern": "a+", "target": "out.txt"},
    {"type": "file_exists", "glob": "*.png"},
    {"text": "It names it", "check": {"type": "contains", "value": "euro"}},
    {"type": "command", "command": "true", "exit_code": 0, "timeout": 5},
    {"type": "transcript_regex", "pattern": "chart"},
]
CASE = {"id": "a", "prompt": "Do it.", "expected_output": "Done.", "timeout": 60}
FILES = ["evals/files/*.csv", {"path": "notes.txt", "content": "Use euros."}]
BLOCK = {"id": "t", "trigger": "Do it.", "expected_agent_response": "Done.", "skip_agent": False}
SCRIPT = {"script_cmd": "ls {SKILL_DIR}", "expected_output": "a", "expected_output_mode": "regex"}
JUDGES = [{"type": "contains", "expected": ["a"]}, {"type": "llm-rubric", "rubric": "Good."}]
SUITES = {
    "evals.json": {"skill_name": "s", "evals": [CASE | {"files": FILES, "assertions": ASSERTIONS}]},
    "cases.jsonl": [CASE | {"must_have": ["a"]}, {"messages": [{"role": "user", "content": "Hi"}]}],
    "triggers.json": {
        "trigger_threshold": 0.5,
        "queries": [{"query": "Hi", "should_trigger": True}],
    },
    "task_suite.yaml": {"tasks": [CASE | {"judge": judge} for judge in JUDGES]},
    "TEST.md": [{"skill_name": "s"}, BLOCK, BLOCK | SCRIPT],
}


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def reshaped(document, rng):
    """With odd values, and parts that are dropped, nested, or copied to where they don't belong."""
    document = json.loads(json.dumps(document))
    for _ in range(rng.randrange(4)):
        if places := list(slots(document)):
            (parent, key), (other, name) = rng.choice(places), rng.choice(places)
            odd, own = rng.choice(ODD), parent[key]
            new = copy.deepcopy(rng.choice([odd, odd, odd, [own], {"text": own}, other[name]]))
            if rng.random() < 0.1:
                del parent[key]
            else:
                renamed = isinstance(key, str) and isinstance(name, str) and rng.random() < 0.2
                parent[name if renamed else key] = new
    return document


def mangled(text, rng):
    for _ in range(rng.choice([0, 0, 1, 3])):
        at, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        piece = rng.choice([rng.choice(PIECES), "", text[other : other + 40]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 8, len(text)]) :]
    return text


def written(name, document):
    if name.endswith(".md"):
        return "".join(f"## Case\n\n```yaml\n{yaml.safe_dump(item)}```\n" for item in document)
    if name.endswith(".jsonl"):
        return "\n".join(map(json.dumps, document))
    return json.dumps(document, indent=1) if name.endswith(".json") else yaml.safe_dump(document)


def fuzz(name, attempt):
    """`attempt` says whether its input was accepted. Any error that it lets out is a fault."""
    outcomes, faults = Counter(), {}
    for seed in range(ROUNDS):
        try:
            outcomes[attempt(Random(f"{name} {seed}"))] += 1
        except Exception as error:
            faults.setdefault(repr(error)[:60], seed)
    assert not faults
    assert min(outcomes[True], outcomes[False]) > ROUNDS / 20, outcomes


def test_a_reply_is_applied_or_rejected_with_a_reason():
    start = make_skill("One [link](a.md).\n", files={"a.md": "x", "spare.md": "z"})
    validator = Validator(start)

    def attempt(rng):
        reply = mangled(f"Here:\n<EDITS>{json.dumps(reshaped(EDITS, rng))}</EDITS>", rng)
        try:
            proposal = parse_edits(reply)
            assert parse_edits(format_edits(proposal)).edits == proposal.edits
            validator.check(start, skill := apply_edits(start, proposal))
        except Rejection as rejection:
            assert rejection.detail.encode()
            return False
        assert skill.text("SKILL.md") and not [p for p in skill.files if ".." in p.split("/")]
        return True

    fuzz("edits", attempt)


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_is_read_or_refused_in_one_line(name, tmp_path):
    write(tmp_path, {"SKILL.md": "A skill.", "evals/files/a.csv": "1,2"})
    path = tmp_path / "evals" / name

    def attempt(rng):
        text = mangled(written(name, reshaped(SUITES[name], rng)), rng)
        encoding = rng.choice(["utf-8"] * 5 + ["utf-8-sig", "utf-16", "cp1252"])
        path.write_bytes(text.encode(encoding, errors="replace"))
        try:
            suite = load_suite(path, rng.choice([tmp_path, None]))
        except InputError as error:
            assert name in str(error) and "\n" not in str(error) and len(str(error)) < 1000
            return False
        json.dumps(suite.listing(), ensure_ascii=False, allow_nan=False).encode()
        assert describe(suite) and all(case.task.digest for case in suite.cases)
        return True

    fuzz(name, attempt)


def test_half_a_character_in_a_key_reaches_no_judge_or_file(tmp_path):
    case = {"prompt": "Do it.", "expected_output": {"a\ud800": "b"}, "files": {"c\ud800": "d"}}
    listing = suite_of(tmp_path, [case]).listing()
    assert "a\ufffd: b" in json.dumps(listing, ensure_ascii=False).encode().decode()
