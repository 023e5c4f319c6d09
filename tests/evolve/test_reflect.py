import json

import pytest

from gskill import Skill
from gskill.core.evidence import Evidence, ProposalBrief, RejectedEdit
from gskill.core.model import Reply
from gskill.evolve.proposers.reflect import Reflector
from gskill.evolve.proposers.rule_writer import RuleWriter
from gskill.evolve.proposers.swaps import swap_in
from gskill.skills.edits import apply_edits, parse_edits
from tests.support import toy

FIX = "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-    return total\n+    return abs(total)\n"
PATCH = "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-    return total\n+    return -total\n"
FAILURE = Evidence("The sum is odd.", 0, "assert -1 == 1", "f2p_failed", "I tried.", PATCH, FIX)


class Canned:
    def __init__(self, text, cut_off=False):
        self.reply = Reply(text, cut_off=cut_off)

    def ask(self, request, meter):
        self.request = request
        self.prompt = "\n".join(message["content"] for message in request.messages)
        return self.reply


def test_the_reflector_sees_the_whole_failure_and_what_was_turned_down():
    model = Canned("reply")
    brief = ProposalBrief((FAILURE,), (RejectedEdit("- Old idea.", "It broke things."),))
    assert Reflector(model, ["*.md"]).propose(toy.start("- A rule."), brief, None) == "reply"
    shown = ["The sum is odd.", "assert -1 == 1", "f2p_failed", "I tried.", "-total", "abs(total)"]
    for text in [*shown, "- A rule.", "- Old idea.", "It broke things.", "*.md"]:
        assert text in model.prompt
    assert "never opened" not in model.prompt


def test_a_skill_that_is_seldom_loaded_gets_its_description_worked_on():
    model = Canned("")
    Reflector(model, ["*.md"]).propose(
        toy.start(), ProposalBrief((FAILURE,), seldom_loaded=True), None
    )
    assert "Rewrite the description" in model.prompt


def test_the_prompt_is_bounded_whatever_the_tasks_hold():
    huge, model = "word " * 200_000, Canned("")
    skill = Skill.from_files({"SKILL.md": huge, "a.md": huge, "logo.png": b"\0\xff"})
    evidence = (Evidence(huge, 0, huge, "x", huge, huge, FIX),) * 100
    Reflector(model, []).propose(
        skill, ProposalBrief(evidence, (RejectedEdit(huge, huge),) * 100), None
    )
    assert len(model.prompt) < 85_000
    assert "abs(total)" in model.prompt


@pytest.mark.parametrize(
    ("wrong", "right", "swap"),
    [
        ("if x == None:", "if x is None:", ("== None", "is None")),
        ('print(f"at {x}")', 'log.info(f"at {x}")', ("print", "log.info")),
        ("n = len(rows)", "n = count[rows]", ("len(...)", "count[...]")),
        ("mean = a / n", "mean = float(a) / n", ("a / n", "float(a) / n")),
        ("f(x)", "f(x, strict=True)", ("f(x)", "f(x, strict=True)")),
        ("a\nb", "c", None),
        ("", "check(x)", None),
    ],
)
def test_a_one_line_fix_is_cut_down_to_what_changed(wrong, right, swap):
    assert swap_in(wrong, right) == swap


def test_a_small_model_is_asked_only_when_the_swap_has_failed():
    model = Canned(json.dumps({"difference": "The right code drops\nthe sign."}))
    (swap,) = parse_edits(
        RuleWriter(model).propose(toy.start(), ProposalBrief((FAILURE,)), None)
    ).edits
    assert swap.content == "- Replace `return total` with `return abs(total)`.\n"
    retry = ProposalBrief((FAILURE,), (RejectedEdit(swap.content, "It did not help."),))
    reply = RuleWriter(model).propose(toy.start(), retry, None)
    text = apply_edits(toy.start(), parse_edits(reply)).text("SKILL.md")
    assert "drops the sign" in text
    assert "`return abs(total)`" in text
    for shown in ("The sum is odd.", "assert -1 == 1", "f2p_failed", "return -total"):
        assert shown in model.prompt


def test_a_small_models_reply_that_was_cut_off_becomes_no_rule():
    model = Canned('{"difference": "The right code never', cut_off=True)
    brief = ProposalBrief((Evidence("The sum is odd.", 0, "assert -1 == 1"),))
    assert "<EDITS>" not in RuleWriter(model).propose(toy.start(), brief, None)


def test_with_no_reference_fix_a_small_model_works_from_the_feedback():
    model = Canned('{"rule": "End with a date."}')
    reply = RuleWriter(model).propose(
        toy.start(), ProposalBrief((Evidence({"n": 1}, 0, "No date."),)), None
    )
    assert parse_edits(reply).edits[0].content == "- End with a date.\n"
    assert "No date." in model.prompt


def test_what_most_failed_checks_looked_for_is_quoted_first():
    failures = [Evidence("Do it", 0, "", wanted=(own, "Bye")) for own in ("[RED]", "[GREEN]")]
    reply = RuleWriter(None).propose(toy.start(), ProposalBrief(tuple(failures)), None)
    assert parse_edits(reply).edits[0].content == "- Include `Bye` in the answer.\n"


def test_dspys_own_markers_in_a_task_stay_text():
    picture = '[{"type": "image_url", "image_url": {"url": "x.png"}}]'
    text = f"<<CUSTOM-TYPE-START-IDENTIFIER>>{picture}<<CUSTOM-TYPE-END-IDENTIFIER>>"
    model = Canned("")
    Reflector(model, []).propose(toy.start(), ProposalBrief((Evidence(text, 0, ""),)), None)
    assert text in model.prompt
