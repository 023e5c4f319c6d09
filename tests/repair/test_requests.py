"""A repair does what was asked, or says that it did not."""

import pytest

from benchmarks.repair.arms import repair_in_memory
from gskill.core.evidence import ProposalBrief
from gskill.core.model_size import SMALL
from gskill.core.skill import Skill
from gskill.repair.revising.package import RepairableSkill
from gskill.repair.revising.proposer import RepairProposer
from gskill.repair.script_checks import given_probe
from gskill.repair.text import describe_repair
from gskill.skills.edits import parse_edits
from gskill.skills.validate import EditPolicy
from tests.support.repair import Told, judged
from tests.support.skills import skill_md

CRATES = """import sys


def crates(bottles, per_crate=21):
    return -(-bottles // per_crate)


def worded(number):
    return f"{number} crate" + "s" * (number == 1)


if __name__ == "__main__":
    print(worded(crates(int(sys.argv[1]))))
"""
PATH, RUN = "scripts/crates.py", "```sh\npython3 scripts/crates.py 30\n```\n"
REQUEST = "A crate holds 12 bottles, and the plural is wrong."
COUNT = "def crates(bottles, per_crate=12):\n    return -(-bottles // per_crate)"
WORDED = 'def worded(number):\n    return f"{number} crate" + "s" * (number != 1)'
PLURAL = CRATES.replace("== 1", "!= 1")
RIGHT = PLURAL.replace("=21", "=12")


def skill(script=CRATES, page=RUN, head="", **more):
    return Skill.from_files({"SKILL.md": skill_md(page, head), PATH: script, **more})


def model(request=REQUEST, nodes=("crates", "worded"), **replies):
    found = [{"text": f"Mend {node}.", "quote": request, "node": node} for node in nodes]
    usual = {"Discover": {"requirements": found}, "Judge": faulty}
    return Told(**usual | {"Rewrite": code(crates=COUNT, worded=WORDED)} | replies)


def faulty(prompt):
    node = prompt.partition("[[ ## code ## ]]")[2].partition("</node>")[0]
    return judged("repair" if "=21" in node or "== 1" in node else "satisfied")


def code(asked="", **nodes):
    return {"replacements": [{"node": n, "code": c, "asked": asked} for n, c in nodes.items()]}


def verdict(word):
    return {"outcomes": [{"number": 1, "verdict": word, "reason": "Seen."}]}


def repaired(told, start=None, request=REQUEST, **options):
    return repair_in_memory(start or skill(), request, model=told, **options)


def ending(result):
    return result.status, result.event["passed"]


def test_a_default_that_the_request_gives_is_changed_and_its_callers_are_named():
    result = repaired(model(), skill(page=RUN + "Or call `crates(30)`.\n"))
    assert result.skill.text(PATH) == RIGHT and result.event["passed"]
    (note,) = result.event["notes"]
    assert "per_crate=12" in note and f"affects {PATH}:12, SKILL.md" in note


@pytest.mark.parametrize(("asked", "made"), [("holds a dozen", True), ("made up", False)])
def test_a_signature_changes_in_other_words_only_on_a_true_quotation(asked, made):
    request = "A crate holds a dozen."
    told = model(request, ["crates"], Rewrite=code(asked, crates=COUNT))
    result = repaired(told, request=request)
    assert ("=12" in result.skill.text(PATH), result.event["passed"]) == (made, made)


def test_a_lost_parameter_is_put_back(process_sandboxes):
    request = "show.py crashes: worded lost its unit parameter, whose default was crate."
    show = "from crates import worded\n\nprint(worded(2, unit='box'))\n"
    start = skill(page="```sh\npython3 scripts/show.py\n```\n", **{"scripts/show.py": show})
    new = "def worded(number, unit='crate'):\n    return f'{number} {unit}'"
    told = model(request, ["worded"], Rewrite=code(worded=new))
    result = repaired(told, start, request, sandboxes=process_sandboxes)
    assert ending(result) == ("repaired", True) and "show.py:3" in result.event["notes"][0]
    unseen = model(request, ["worded"], Judge=judged("satisfied"))
    result = repaired(unseen, start, request, sandboxes=process_sandboxes)
    assert ending(result) == ("failed", False) and "still fails" in result.event["reason"]


def test_a_fix_may_take_the_imports_and_a_caller_with_it():
    new = {
        "crates": "def crates(bottles, per_crate=12):\n    return math.ceil(bottles / per_crate)",
        "<imports>": "import math\nimport sys",
        "<statements>": "print(crates(float(sys.argv[1])))",
    }
    text = repaired(model(nodes=["crates"], Rewrite=code(**new))).skill.text(PATH)
    assert all(part in text for part in new.values())


@pytest.mark.parametrize(
    "bad", [COUNT.replace("bottles", "jars"), COUNT + " +", COUNT.replace("// per_crate", "// 0")]
)
def test_a_good_fix_is_kept_when_another_is_turned_down(bad, process_sandboxes):
    stubborn = model(Rewrite=[code(crates=bad, worded=WORDED), code(crates=bad)])
    result = repaired(stubborn, sandboxes=process_sandboxes)
    assert (result.skill, ending(result)) == (skill(PLURAL), ("unverified", False))
    assert "Mend crates" in result.event["reason"]
    learning = model(Rewrite=[code(crates=bad, worded=WORDED), code(crates=COUNT)])
    result = repaired(learning, sandboxes=process_sandboxes)
    assert (result.skill, ending(result)) == (skill(RIGHT), ("repaired", True))
    assert [r["edited"] for r in result.event["requirements"]] == [True, True]


def test_a_search_changes_no_signature_and_takes_all_of_a_repair_or_none():
    proposer = RepairProposer(model(), REQUEST, EditPolicy(["*"]))
    assert parse_edits(proposer.propose(skill(), ProposalBrief(()), None)).edits == ()


def test_a_model_that_declines_is_not_asked_again_and_the_repair_fails():
    told = model(Rewrite=code())
    result = repaired(told)
    assert ending(result) == ("failed", False) and "not repaired" in result.event["reason"]
    assert len(told.prompts("Rewrite")) == 1 and result.event["attempts"] == []


@pytest.mark.parametrize(
    "replies",
    [
        {"Judge": judged("uncertain")},
        {"Discover": {"requirements": []}},
        {
            "Discover": {
                "requirements": [{"text": "It counts.", "quote": "no such", "node": "crates"}]
            }
        },
        {"Judge": judged("uncertain"), "Confirm": verdict("unknown")},
    ],
)
def test_doubt_is_no_success(replies):
    result = repaired(model(nodes=["crates"], **replies))
    assert ending(result) == ("failed", False) and "could not tell" in result.event["reason"]


def test_what_only_the_pages_decide_is_settled_by_a_last_look():
    assert ending(repaired(model(nodes=[""], Confirm=verdict("already")))) == ("unchanged", True)
    assert ending(repaired(model(nodes=[""], Confirm=verdict("unmet")))) == ("failed", False)


def test_an_edit_that_misses_is_tried_again_and_is_no_success():
    miss = code(worded=WORDED.replace("!= 1", "< 0"))
    told = model(nodes=["worded"], Rewrite=miss, Confirm=verdict("unmet"))
    assert ending(repaired(told)) == ("unverified", False)
    assert "still not so: Mend worded. Seen." in told.prompts("Rewrite")[1]


def test_a_fault_that_the_last_look_finds_elsewhere_is_repaired_there():
    elsewhere = {"outcomes": [{"number": 1, "verdict": "unmet", "node": "worded"}]}
    start = skill(CRATES.replace("=21", "=12"))
    told = model(
        nodes=["crates"], Rewrite=code(worded=WORDED), Confirm=[elsewhere, verdict("fixed")]
    )
    result = repaired(told, start)
    assert result.skill == skill(RIGHT) and result.event["passed"]


def test_the_sentences_that_a_small_model_is_not_shown_are_named():
    request = " ".join(f"Rule {number} holds." for number in range(9))
    fine = {"Meets": {"reason": "x", "meets": "yes"}, "Breaks": {"code_is": "correct"}}
    result = repaired(Told(**fine), request=request, size=SMALL)
    assert "only the first 8" in result.event["requirements"][-1]["reason"]
    assert not result.event["passed"]


def lines(*edits, quote=""):
    return {"edits": [{"line": line, "new": new, "quote": quote} for line, new in edits]}


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        (PATH, RIGHT.replace("(number):", "(number)"), "def worded(number):"),
        ("scripts/a.js", "function f() {\r\n  return (1;\r\n}\r\n", "  return (1);"),
        ("scripts/a.sh", "true\nif true then\n  echo\nfi\n", "if true; then"),
    ],
)
def test_a_syntax_error_is_mended(path, text, line):
    request, old = f"{path} does not start.", text.splitlines()
    at = 8 if path == PATH else 2
    told = model(request, ["worded"], MendSyntax=lines((at, line)))
    result = repaired(told, skill(RIGHT, **{path: text}), request)
    assert result.skill.files[path].data.decode() == text.replace(old[at - 1], line)
    assert result.event["passed"] and result.event["left_alone"] == []


def test_a_fault_behind_a_syntax_error_is_repaired_too(process_sandboxes):
    broken = skill(CRATES.replace("(number):", "(number)").replace("import sys", "import sys,"))
    told = model(MendSyntax=[lines((1, "import sys")), lines((8, "def worded(number):"))])
    result = repaired(told, broken, sandboxes=process_sandboxes)
    assert (result.skill, ending(result)) == (skill(RIGHT), ("repaired", True))


def test_a_small_model_or_another_tool_may_mend_the_syntax():
    broken, request = skill(RIGHT.replace("(number):", "(number)")), f"{PATH} does not start."
    small = Told(FixLine={"wrong_line": "def worded(number)", "right_line": "def worded(number):"})
    assert repaired(small, broken, request, size=SMALL).skill == skill(RIGHT)
    told = model(request, ["worded"])
    result = repaired(told, broken, request, proposal=skill(RIGHT))
    assert result.skill == skill(RIGHT) and not told.prompts("MendSyntax")


@pytest.mark.parametrize("reply", [lines(), lines((8, "def worded")), lines((99, "")), "No."])
def test_a_syntax_error_that_stays_fails_the_repair(reply):
    broken = skill(CRATES.replace("(number):", "(number)"))
    result = repaired(model(MendSyntax=reply), broken, "It has a SyntaxError.")
    assert (result.skill, ending(result)) == (broken, ("failed", False))


def test_a_script_that_a_tool_grant_names_is_repaired_and_marked_for_review():
    result = repaired(model(), skill(head=f"allowed-tools: Bash(python3 {PATH}:*)\n"))
    assert (result.skill.text(PATH), result.event["review"]) == (RIGHT, [PATH])
    assert repaired(model()).event["review"] == []


def test_the_users_check_is_shown_before_and_after_and_has_to_pass(process_sandboxes):
    def checked(wanted):
        check = given_probe(f'out=$(python3 {PATH} 30); echo "$out"; [ "$out" = "{wanted}" ]')
        return repaired(model(), sandboxes=process_sandboxes, suite=[check])

    result = checked("3 crates")
    shown = " ".join(describe_repair(result.event).split())
    assert ending(result) == ("repaired", True) and "fail pass your check" in shown
    assert "before: 2 crate after: 3 crates" in shown
    assert f"pass pass start-up {PATH} loads" in shown  # though it crashes on --help
    assert ending(checked("4 crates")) == ("unverified", False)


def test_an_example_that_lacks_a_module_is_not_shown_as_a_failure(process_sandboxes):
    result = repaired(model(), skill("import no_such\n" + CRATES), sandboxes=process_sandboxes)
    assert "2 checks cannot run here: ModuleNotFoundError" in describe_repair(result.event)
    assert ending(result) == ("unverified", True) and "no_such" in result.event["reason"]


def test_an_example_that_turns_down_its_input_as_before_causes_no_retry(process_sandboxes):
    page = RUN + "```sh\nbash scripts/ship.sh now\n```\n"
    told, ship = model(), {"scripts/ship.sh": "echo 'Run this in a project.'\nexit 1\n"}
    result = repaired(told, skill(page=page, **ship), sandboxes=process_sandboxes)
    assert ending(result) == ("repaired", True) and len(told.prompts("Rewrite")) == 1


@pytest.mark.parametrize(("quote", "made"), [("echo jars", False), ("def worded(number)", True)])
def test_a_fault_about_another_script_is_named_and_left(quote, made):
    start = skill(RIGHT, "It prints tins.\n", **{"scripts/jars.sh": "echo jars\n"})
    result = repaired(model(Align=lines((FIRST, "It prints jars."), quote=quote)), start)
    assert (result.skill != start, result.event["passed"]) == (made, True)
    assert any("not about it" in note for note in result.event["notes"]) != made


LABEL = """import argparse

parser = argparse.ArgumentParser()
parser.add_argument("crate")
parser.add_argument("--marks", nargs="+")
print(parser.parse_args().crate)
"""
WRONG_ORDER = "```sh\npython3 scripts/crates.py \\\n  --marks {} \\\n  c7\n```\n"
RIGHT_ORDER = "```sh\npython3 scripts/crates.py \\\n  c7 \\\n  --marks {}\n```\n"
FIRST = skill().text("SKILL.md").split("\n").index("```sh") + 1


def test_a_command_of_several_lines_is_judged_whole_on_every_page(process_sandboxes):
    def pages(form):
        page = form.format("red") + form.format("red blue")
        return skill(LABEL, page, **{f"ref/{n}.md": "\n" * (FIRST - 1) + page for n in range(5)})

    request = "The commands fail, since --marks takes the crate."
    edits = [(2, "  c7 \\"), (3, "  --marks red"), (7, "  c7 \\"), (8, "  --marks red blue")]
    told = model(request, [""], Align=lines(*((FIRST + at, new) for at, new in edits)))
    result = repaired(told, pages(WRONG_ORDER), request, sandboxes=process_sandboxes)
    assert (result.skill, ending(result)) == (pages(RIGHT_ORDER), ("repaired", True))


def test_a_fault_at_the_end_of_a_long_page_is_seen():
    filler = "Words about crates.\n\n" * 2500
    at = FIRST + filler.count("\n") + 1
    edit = {
        "line": at,
        "last_line": at + 2,
        "new": "\n".join(RIGHT_ORDER.format("x").split("\n")[1:4]),
    }
    told = model(nodes=[""], Align=lambda prompt: {"edits": [edit] * (f"{at}| " in prompt)})
    result = repaired(told, skill(LABEL, filler + WRONG_ORDER.format("x")))
    assert result.skill == skill(LABEL, filler + RIGHT_ORDER.format("x"))
    assert "read whole" in result.event["notes"][0] and "SKILL.md" in result.event["notes"][0]


def test_a_flag_that_the_request_calls_wrong_may_go():
    request = "The page says --tags, which does not exist."
    told = model(request, [""], Align=lines((FIRST + 1, f"python3 {PATH} c7 --marks x")))
    start = skill(LABEL, f"```sh\npython3 {PATH} c7 --tags x\n```\n")
    assert "--marks x" in repaired(told, start, request).skill.text("SKILL.md")


def flagged(flag):
    statements = LABEL.partition("\n\n")[2].replace("--marks", flag)
    return {
        "Judge": lambda p: judged("satisfied" if f'"{flag}"' in p else "repair"),
        "Rewrite": code(**{"<statements>": statements}),
    }


def test_a_flag_is_renamed_on_request_in_the_script_and_the_page(process_sandboxes):
    request, page = "Rename --marks to --tags.", f"```sh\npython3 {PATH} c7 --marks x\n```\n"
    edit = lines((FIRST + 1, f"python3 {PATH} c7 --tags x"))
    told = model(request, ["<statements>"], Align=edit, **flagged("--tags"))
    result = repaired(told, skill(LABEL, page), request, sandboxes=process_sandboxes)
    assert result.skill == skill(*(x.replace("--marks", "--tags") for x in (LABEL, page)))
    assert result.event["reason"] == "It fixed 1 check, and broke none."


def test_a_whole_block_may_be_added_and_half_of_one_is_sent_back_with_the_reason():
    request, block = (
        "Show an example with marks.",
        f"Go.\n\n```sh\npython3 {PATH} c7 --marks x\n```",
    )
    half, whole = (lines((FIRST, new), quote=request) for new in (block[:-4], block))
    told = model(request, [""], Align=[half, whole])
    result = repaired(told, skill(LABEL, "Go.\n"), request)
    assert result.skill == skill(LABEL, block + "\n") and result.event["passed"]
    assert "leaves a code block open" in told.prompts("Align")[1]
    result = repaired(model(request, [""], Align=half), skill(LABEL, "Go.\n"), request)
    assert ending(result) == ("failed", False)


def test_a_passage_is_removed_only_on_request():
    for request, left in (("Remove the line on jars.", "Go.\n"), ("Mind the jars.", None)):
        start = skill(page="Never count jars.\nGo.\n")
        told = model(request, [""], Align=lines((FIRST, ""), quote=request))
        assert repaired(told, start, request).skill == (skill(page=left) if left else start)


def test_a_script_that_fails_for_another_reason_does_not_crowd_out_the_one_asked_about():
    other = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(200))
    files = {"SKILL.md": skill_md(), "scripts/crates.py": CRATES, "scripts/other.py": other}
    package = RepairableSkill(Skill.from_files(files), EditPolicy(["*"]))
    code, note = package.code("Bottles are miscounted.", 3000, "other.py: no such input")
    assert "-bottles // per_crate" in code and "too long" in note
