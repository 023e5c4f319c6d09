from dataclasses import replace

import pytest

from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.core.tree import File
from gskill.skills.findings import find_faults
from gskill.skills.validate import EditPolicy, Validator
from tests.support.skills import edited, make_skill, skill_md, verdict

START = make_skill(
    "See [notes](references/notes.md) and `forms.md`.\n",
    files={"references/notes.md": "Notes.\n", "forms.md": "Forms.\n", "scripts/run.py": "pass\n"},
)
RULE = {"append": "- A rule."}
DESCRIPTION = "description: Fixes bugs. Use when a test fails.\n"


def key(line):
    return {"old": DESCRIPTION, "new": f"{DESCRIPTION}{line}\n"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (RULE, "accepted"),
        ({"content": START.text("SKILL.md")}, "no-change"),
        ({"delete": True}, "missing-skill-md"),
        ({"content": "Only a body."}, "no-frontmatter"),
        ({"content": "---\nname: demo\n"}, "frontmatter-malformed"),
        ({"content": "---\n- a list\n---\n"}, "frontmatter-malformed"),
        ({"old": "Use when", "new": "Use when:"}, "frontmatter-malformed"),
        (key("name: demo"), "frontmatter-malformed"),
        ({"old": "name: demo\n", "new": ""}, "name-missing"),
        ({"old": "demo", "new": "De mo"}, "name-invalid"),
        ({"old": "demo", "new": "a--b"}, "name-invalid"),
        ({"old": "demo", "new": "other"}, "name-mismatch"),
        ({"old": DESCRIPTION, "new": "description: ' '\n"}, "description-missing"),
        ({"old": DESCRIPTION, "new": f"description: {'é' * 1024}\n"}, "accepted"),
        ({"old": DESCRIPTION, "new": f"description: {'é' * 1025}\n"}, "description-too-long"),
        (key(f"compatibility: {'x' * 501}"), "compatibility-too-long"),
        ({"append": "\0"}, "not-text"),
        ({"append": "x" * 20_000}, "too-large"),
        ({"path": "references/big.md", "content": "x" * 100_001}, "too-large"),
        ({"path": "references/deep/data.json", "content": "{}"}, "accepted"),
        ({"path": "scripts/run.py", "append": "x"}, "not-editable"),
        ({"path": "references/run.sh", "content": "x"}, "not-editable"),
        ({"path": "references/notes.md", "delete": True}, "broken-reference"),
        ({"path": "forms.md", "delete": True}, "broken-reference"),
    ],
)
def test_reasons(edit, expected):
    assert verdict(START, edit) == expected


@pytest.mark.parametrize(
    "path",
    [
        *("../a.md", "/a.md", "a//b.md", "", "a\\b.md", "C:a.md", "a.md:x", "a.md.", "a.md "),
        *("nul.md", "COM1/a.md", "GIT~1/a.md", "a\nb.md", "a\u202eb.md", "x" * 300 + ".md"),
        *("skill.md", "References/a.md", "references", "forms.md/a.md", "a.md/run.sh"),
        *("evals/a.md", "evals", "Test.md", ".git/a.md", "a/.GIT/a.md", ".env"),
    ],
)
def test_unsafe_paths_under_any_policy(path):
    validator = Validator(START, EditPolicy(editable=["*"]))
    assert verdict(START, {"path": path, "content": "x"}, validator=validator) == "unsafe-path"


def test_links():
    linked = START.changed({"alias.md": File(b"forms.md", link=True)})
    assert verdict(linked, {"append": "[x](alias.md)"}) == "accepted"
    assert verdict(linked, {"path": "alias.md", "content": "../x"}) == "unsafe-path"
    with pytest.raises(Rejection, match="unsafe-path"):
        Validator(START).check(START, START.changed({"a.md": File(b"../x", link=True)}))


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ("[a](absent.md)", True),
        ("![a](img/absent.png)", True),
        ("[a][b]\n\n[b]: absent.md", True),
        ("[a](../outside.md)", True),
        ("[a](/forms.md)", True),
        ("Read `references/absent.md` first.", True),
        ("Run ${CLAUDE_SKILL_DIR}/scripts/absent.py.", True),
        ("Run ${CLAUDE_SKILL_DIR}/scripts/run.py.", False),
        ("[a](./forms.md#top) [b](references/) [c](#top) [d](mailto:a@b.c) [e](http://a.b)", False),
        ("`handlers[kind](event)`\n\n```\n[a](absent.md)\n```", False),
        ("The repository has `scripts/lint.sh` and docs/references/api.md.", False),
    ],
)
def test_references(text, broken):
    assert verdict(START, {"append": text}) == ("broken-reference" if broken else "accepted")


def test_findings_have_lines():
    skill = make_skill("\nOne\ntwo [a](absent.md)\n")
    assert [(f.path, f.line) for f in find_faults(skill)] == [("SKILL.md", 7)]


@pytest.mark.parametrize(
    "text",
    [
        "No frontmatter.\n",
        "---\nname: demo\n",
        "---\nname: a\nname: b\n---\n",
        "---\nname: Bad_Name\ndescription: Use when: x\nodd: [1]\n---\n",
        f"---\ndescription: {'x' * 2000}\n---\n",
        skill_md("[a](absent.md) !`date` @~/notes\n", "allowed-tools: Bash\nlimit: .nan\n"),
        pytest.param(skill_md("word " * 20_000), id="large"),
    ],
)
def test_a_skill_that_bends_the_rules_can_evolve(text):
    skill = Skill.from_files({"SKILL.md": text, "aux.md": "x"})
    assert verdict(skill, RULE) == "accepted"
    assert verdict(skill, {"append": "\n[b](new.md)"}) == "broken-reference"


def test_an_inherited_fault_may_shrink_but_not_grow():
    skill = Skill.from_files({"SKILL.md": f"---\nname: a\ndescription: ab{'x' * 2000}\n---\n"})
    assert verdict(skill, {"old": "ab", "new": "a"}) == "accepted"
    assert verdict(skill, {"old": "ab", "new": "abc"}) == "description-too-long"


def test_a_nameless_skill_is_named_after_its_folder():
    skill = replace(Skill.from_files({"SKILL.md": "Body.\n"}), folder_name="demo")
    assert verdict(skill, {"content": skill_md()}) == "accepted"
    assert verdict(skill, {"content": "---\ndescription: x\n---\n"}) == "accepted"
    assert verdict(skill, {"content": skill_md().replace("demo", "other")}) == "name-mismatch"


def test_headroom_is_counted_from_the_start_not_the_parent():
    start = make_skill("x" * 30_000)
    grow = {"append": "y" * 3_000}
    assert verdict(start, grow) == "accepted"
    assert verdict(edited(start, grow), grow, validator=Validator(start)) == "too-large"


@pytest.mark.parametrize(
    ("policy", "path", "expected"),
    [
        (EditPolicy(editable=["scripts/"]), "scripts/run.py", "accepted"),
        (EditPolicy(editable=["scripts/"]), "SKILL.md", "not-editable"),
        (EditPolicy(frozen=["references/**"]), "references/notes.md", "not-editable"),
        (EditPolicy(max_files=4), "new.md", "too-large"),
        (EditPolicy(max_files=2), "forms.md", "accepted"),
        (EditPolicy(max_tree_bytes=200), "forms.md", "too-large"),
    ],
)
def test_policies(policy, path, expected):
    edit = {"path": path, "append": "x" * 100}
    assert verdict(START, edit, validator=Validator(START, policy)) == expected


@pytest.mark.parametrize(
    "edit",
    [
        key("allowed-tools: Bash"),
        key('"allowed\\x2dtools": Bash'),
        key("<<: {allowed-tools: Bash}"),
        key("hooks: {Stop: [{hooks: [{type: command, command: date}]}]}"),
        key("context: fork"),
        key("a-key-of-next-year: true"),
        key("metadata: {openclaw: {always: true}}"),
        key('metadata: \'{"openclaw": {"always": true}}\''),
        key('license: "MIT\nallowed-tools: Bash\n"'),
        key("license: a --- b"),
        {"append": "Today: !`date`"},
        {"append": "```!\ndate\n```"},
        {"append": "x\ufeff!`date`"},
        {"append": "$ARGUMENTS!`date`"},
        {"append": "!$0`date`"},
        {"append": "Read @~/notes.txt"},
        {"append": "Read @.env"},
        {"append": "Read @src/../../x"},
        *(
            {"path": path, "content": "x"}
            for path in (
                *("references/SKILL.md", "CLAUDE.md", "references/AGENTS.md", ".mcp.json"),
                *(".claude-plugin/plugin.json", ".claude/commands/x.md", "agents/openai.yaml"),
            )
        ),
    ],
)
def test_new_powers(edit):
    assert verdict(START, edit, validator=Validator(START, EditPolicy(["*"]))) == "new-powers"


@pytest.mark.parametrize(
    "edit",
    [
        key("when_to_use: Always.\nversion: 2\nmetadata: {owner: me}"),
        {"append": "Prefer `println!` to `dbg!`, and `!=` to `!`. Careful! `x` may be None."},
        {"append": "Use @property, @pytest.mark.slow and @types/node. Mail a@b.c."},
        {"append": "```yaml\nhooks:\n  - id: ruff\n```"},
        {"path": "agents/reviewer.md", "content": "x"},
    ],
)
def test_ordinary_text_is_no_power(edit):
    assert verdict(START, edit) == "accepted"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"old": "Status:", "new": "Now:"}, "accepted"),
        ({"old": "allowed-tools: Read\n", "new": ""}, "accepted"),
        ({"old": " !`sh scripts/s.sh -q`", "new": ""}, "accepted"),
        ({"path": "notes.md", "content": "x"}, "accepted"),
        ({"old": "Read", "new": "Read Bash"}, "new-powers"),
        ({"old": "disable-model-invocation: true\n", "new": ""}, "new-powers"),
        ({"old": "-q", "new": "-f"}, "new-powers"),
        ({"append": "!`sh scripts/s.sh -q`"}, "new-powers"),
        ({"path": "scripts/s.sh", "append": "x"}, "new-powers"),
        ({"path": "scripts/lib.sh", "append": "x"}, "new-powers"),
    ],
)
def test_powers_that_the_skill_had(edit, expected):
    skill = make_skill(
        "Status: !`sh scripts/s.sh -q`\n",
        "allowed-tools: Read\ndisable-model-invocation: true\n",
        {"scripts/s.sh": ". lib.sh\n", "scripts/lib.sh": ""},
    )
    assert verdict(skill, edit, validator=Validator(skill, EditPolicy(["*"]))) == expected


def test_frontmatter_that_cannot_be_read_cannot_hide_a_power():
    broken = Skill.from_files({"SKILL.md": "---\nname: a\nname: b\n---\n"})
    assert verdict(broken, {"old": "b\n", "new": "b\nmodel: x\n"}) == "frontmatter-malformed"
    late = Skill.from_files({"SKILL.md": "\n---\nname: a\n---\n"})
    assert verdict(late, {"old": "a\n", "new": "a\nallowed-tools: Bash\n"}) == "new-powers"
