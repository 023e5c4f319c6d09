import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gskill.core.proposal import Edit, Proposal, Rejection
from gskill.core.skill import Skill
from gskill.core.tree import File
from gskill.skills.edits import apply_edits, format_edits, parse_edits, proposal_between
from gskill.skills.validate import Validator
from tests.support.skills import edited, make_skill, verdict

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

ITEM = '{"path": "a.md", "content": "x"}'
JSON = f'{{"edits": [{ITEM}]}}'
OTHER = JSON.replace("a.md", "other.md")
TRICKY = ["<EDITS>", "</EDITS>", "```json\n", "```", '{"', "[{", "[]", '"', "\\", "}", "\n", OTHER]
texts = st.lists(st.sampled_from(TRICKY) | st.text(max_size=4), max_size=6).map("".join)
paths = st.sampled_from(["SKILL.md", "a.md", "references/b.md"])
edits = st.one_of(
    st.builds(Edit, paths, st.sampled_from(["write", "append"]), texts),
    st.builds(Edit, paths, st.just("replace"), texts, texts),
    st.builds(Edit, paths, st.just("delete")),
)
proposals = st.builds(Proposal, st.lists(edits, max_size=3).map(tuple), texts)


@pytest.mark.parametrize(
    "reply",
    [
        JSON,
        ITEM,
        f"[{ITEM}]",
        f"<edits>{JSON}</Edits>",
        f"<EDITS>\n```json\n{JSON}\n```\n</EDITS>",
        f"Sure:\n```json\n{JSON}\n```\nDone.",
        f"<EDITS>{JSON}",
        f"<EDITS>Here they are: {JSON}</EDITS>",
        f'I use <EDITS> tags. d = {{"k": v}} and {{"path": "oops <EDITS>{JSON}</EDITS> {OTHER}',
        f"A draft: <EDITS>{OTHER}</EDITS> Better: <EDITS>{JSON}</EDITS>",
        f'<EDITS>{{"edits": [...]}}</EDITS> is the form, so: <EDITS>{JSON}</EDITS>',
        '{"rationale": null, "edits": [{"path": "./a.md", "content": "x", "delete": false}]}',
        pytest.param('{"k": v} ' * 1000 + f"<EDITS>{JSON}</EDITS>", id="much-code-first"),
    ],
)
def test_replies_as_models_write_them(reply):
    assert parse_edits(reply) == Proposal((Edit("a.md", "write", "x"),))


def test_real_line_breaks_in_a_string():
    assert parse_edits('{"path": "a.md", "content": "x\ny"}').edits[0].content == "x\ny"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "No change is needed.",
        '<EDITS>{"edits": "none"}</EDITS>',
        '{"edits": [{"path": "a.md"}]}',
        '{"edits": [{"path": "a.md", "content": 3}]}',
        '{"edits": [{"path": "a.md", "content": "x", "append": "y"}]}',
        '{"edits": [{"path": "a.md", "content": "x", "delete": true}]}',
        '{"edits": [{"path": "a.md", "delete": 1}]}',
        '{"edits": [{"path": "a.md", "content": "\\ud83d"}]}',
        # In each of these one edit is sound, and must not be taken alone.
        f'{{"edits": [{ITEM}, {{"path": "b.md", "content": "cut o',
        f'{{"edits": [{{"path": "b.md", "content": "a "quote""}}, {ITEM}]}}',
        f"<EDITS>{JSON}, {ITEM}]}}</EDITS>",
        f"First {ITEM} and then {ITEM}",
        f'<EDITS>{{"edits": [{{"path": "b.md", "content": "So: <EDITS>{JSON}</EDITS>"}}]}}</EDITS>',
        pytest.param("<EDITS>" + '{"a":' * 100_000, id="deep"),
        pytest.param('{"' * 500_000, id="false-starts"),
        pytest.param("<EDITS>" + "`" * 500_000 + "[" + " " * 500_000, id="long-runs"),
    ],
)
def test_garbled_replies_are_rejected_whole(reply):
    with pytest.raises(Rejection) as caught:
        parse_edits(reply)
    assert caught.value.reason == "skill-edits-unparsable"
    assert len(caught.value.detail) < 400


@seeded
@given(proposals, st.sampled_from(["{}", "Look:\n```json\n{}\n```\nBye."]), st.booleans())
def test_any_proposal_survives_the_format(proposal, frame, bare):
    text = format_edits(proposal)
    assert parse_edits(frame.format(text[7:-8] if bare else text)) == proposal


def test_mangled_replies_are_accepted_or_rejected_and_never_crash():
    start = make_skill("One [link](a.md).\n", files={"a.md": "x"})
    validator, rng, outcomes = Validator(start), random.Random(0), set()
    items = [
        {"path": "SKILL.md", "content": start.text("SKILL.md") + "Two.\n"},
        {"path": "a.md", "old": "x", "new": "y"},
    ]
    reply = f"<EDITS>{json.dumps({'edits': items})}</EDITS>"
    for _ in range(4000):
        at = rng.randrange(len(reply))
        piece = rng.choice([*TRICKY, "", "../", "\\u0000", "\\ud800", ": ", " !`x`", "\\r", "é"])
        try:
            mangled = reply[:at] + piece + reply[at + rng.randrange(4) :]
            validator.check(start, apply_edits(start, parse_edits(mangled)))
            outcomes.add("accepted")
        except Rejection as rejection:
            outcomes.add(rejection.reason)
    assert "accepted" in outcomes and len(outcomes) > 9


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16-le", "utf-16-be"])
def test_edits_keep_encoding_line_ends_and_run_bit(encoding, end):
    def saved(text):
        mark = "\ufeff" if "16" in encoding else ""
        return File((mark + text.replace("\n", end)).encode(encoding), executable=True)

    skill = Skill({"SKILL.md": saved("é\none\ntwo\nlast")})
    result = edited(skill, {"old": "one\ntwo\n", "new": "1\n2\n"}, {"append": "more"})
    assert result.files["SKILL.md"] == saved("é\n1\n2\nlast\nmore\n")
    assert edited(skill, {"content": skill.text("SKILL.md")}) == skill


def test_untouched_lines_keep_mixed_line_ends():
    skill = Skill.from_files({"SKILL.md": "a\r\nb\nc\r\nd\n"})
    assert edited(skill, {"old": "c", "new": "C"}).files["SKILL.md"].data == b"a\r\nb\nC\r\nd\n"


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1252", "Don\u2019t guess at the café."),
        ("shift_jis", "テストが失敗したときに使います。バグを直してください。"),
        ("gbk", "测试失败时使用。请先运行测试。然后修复错误。"),
        ("cp1251", "Используйте, когда тесты падают."),
        ("cp1250", "Použijte, když testy selžou. Spusťte je znovu."),
    ],
)
def test_a_legacy_file_keeps_its_bytes_and_takes_only_ascii(encoding, line):
    skill = Skill.from_files({"SKILL.md": f"{line}\nold\n".encode(encoding)})
    rewritten = {"content": skill.text("SKILL.md").replace("old", "new")}
    for edit in ({"old": "old", "new": "new"}, rewritten):
        assert edited(skill, edit).files["SKILL.md"].data == f"{line}\nnew\n".encode(encoding)
    for addition in ("→", "è", "я", "語"):
        with pytest.raises(Rejection, match="Save it as UTF-8"):
            edited(skill, {"append": addition})


def test_utf16_with_no_mark_stays_so():
    skill = Skill.from_files({"SKILL.md": "Round up, always.\n".encode("utf-16-le")})
    result = edited(skill, {"append": "é"})
    assert result.files["SKILL.md"].data == "Round up, always.\né\n".encode("utf-16-le")


def test_an_ascii_file_takes_utf8_whatever_charset_it_speaks_of():
    skill = Skill.from_files({"SKILL.md": '<meta charset="windows-1251">\n'})
    assert edited(skill, {"append": "я"}).files["SKILL.md"].data.endswith("я\n".encode())


def test_a_guessed_text_is_not_carried_into_a_utf8_file():
    child = Skill.from_files({"SKILL.md": "Café rules\n".encode("cp1252")})
    with pytest.raises(Rejection, match="Save it as UTF-8"):
        proposal_between(Skill.from_files({"SKILL.md": "Rules\n"}), child)


@pytest.mark.parametrize(
    "edit",
    [
        {"old": "absent", "new": "x"},
        {"old": "aa", "new": "x"},
        {"old": "", "new": "x"},
        {"path": "absent.md", "delete": True},
        {"path": "absent.md", "old": "a", "new": "b"},
        {"path": "logo.png", "append": "x"},
    ],
)
def test_one_edit_that_does_not_apply_rejects_all(edit):
    skill = make_skill("aaa\n", files={"logo.png": "\0"})
    assert verdict(skill, {"append": "- Sound."}, edit) == "edit-does-not-apply"


@seeded
@given(st.dictionaries(paths, texts), st.dictionaries(paths, texts))
def test_the_proposal_between_two_skills_leads_from_one_to_the_other(before, after):
    def plain(files):
        cleaned = {
            path: "".join(c for c in t if c not in "\0\r\ufeff#") for path, t in files.items()
        }
        return Skill.from_files(cleaned)

    parent, child = plain(before), plain(after)
    assert apply_edits(parent, parse_edits(format_edits(proposal_between(parent, child)))) == child
