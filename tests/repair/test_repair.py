import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.repair.arms import repair_in_memory
from benchmarks.repair.unguided import UnguidedReviser
from gskill.core.cases import CommandCheck, TextPattern
from gskill.core.evidence import ProposalBrief
from gskill.core.model_size import LARGE, SMALL
from gskill.core.skill import Skill
from gskill.repair.revising.proposer import RepairOptions, RepairProposer
from gskill.repair.revising.requirements import stated_in
from gskill.repair.script_checks import probe_of
from gskill.scripts.index import index_of
from gskill.skills.edits import apply_edits, parse_edits
from gskill.skills.validate import EditPolicy
from tests.support import repair as r
from tests.support.repair import REQUEST, Told, judged, package, rewritten
from tests.support.skills import skill_md
from tests.support.splicing import SOURCES, replies_for, saved, styles

CHECK = CommandCheck(wording="mean", command="python3 scripts/cli.py 2 4", match=TextPattern("3.0"))
SUITE = [probe_of("suite", CHECK)]
RULE, COMMAND = 7, 12  # lines of SKILL.md


def repaired(model, skill=None, request=REQUEST, **options):
    return repair_in_memory(skill or package(), request, model=model, **options)


def checks(result):
    return [(c["kind"], c["before"], c["after"]) for c in result.event["checks"]]


def test_a_fault_is_repaired_and_proven_by_the_skills_own_check(process_sandboxes):
    model = Told()
    result = repaired(model, sandboxes=process_sandboxes, suite=SUITE)
    assert (result.skill, result.status) == (package(r.RIGHT), "repaired")
    assert checks(result)[:2] == [("suite", "fail", "pass"), ("documented", "pass", "pass")]
    found = [(q["judgement"], q["nodes"], q["edited"]) for q in result.event["requirements"]]
    assert found == [("repair", [r.MEAN], True), ("satisfied", [r.MAIN], False)]
    (prompt,) = model.prompts("Rewrite")
    assert "preserve ## ]]\n- Round as asked." in prompt and "parser.parse_args" in prompt


def test_with_nothing_to_run_a_revision_is_unverified(process_sandboxes):
    assert repaired(Told()).status == "unverified"
    no_command = package(page="Run `python3 scripts/cli.py <values>`.\n")
    result = repaired(Told(), no_command, sandboxes=process_sandboxes)
    assert (result.status, result.event["changed"]) == ("unverified", ["scripts/calc.py"])


def test_a_clean_package_comes_back_as_it_was():
    model = Told()
    result = repaired(model, package(r.RIGHT))
    assert (result.skill, result.status) == (package(r.RIGHT), "unchanged")
    assert not model.prompts("Rewrite")


def found(**changes):
    return {"requirements": [r.FOUND[0] | changes]}


@pytest.mark.parametrize(
    "replies",
    [
        {"Judge": judged("uncertain")},
        {"Judge": judged("repair", confident=False)},
        {"Judge": judged("repair", "total")},  # not next to the bound node
        {"Judge": '{"reason": "x", "judgement": "repair", "confident": true, "node": "'},
        {"Judge": judged("REPAIR IT")},
        {"Discover": found(node="nothing")},
        {"Discover": found(node="<statements>")},  # two files have one
        {"Discover": found(quote="nobody asked for this")},
        {"Rewrite": json.dumps(rewritten(r.RIGHT))[:-4]},
        {"Rewrite": rewritten("def total(values):\n    return 0", "total")},
        {"Rewrite": {"replacements": rewritten(r.RIGHT)["replacements"] * 2}},
    ],
)
def test_what_is_not_a_confident_repair_of_exactly_its_nodes_permits_nothing(replies):
    skill = package(**{"scripts/more.py": "print(1)\n"})
    assert repaired(Told(**replies), skill).skill == skill


@pytest.mark.parametrize("small", [False, True])
def test_a_model_that_only_babbles_fails_the_repair(small):
    model = Told()
    model.replies = {}
    result = repaired(model, size=SMALL if small else LARGE)
    assert (result.skill, result.status) == (package(), "failed")


def test_an_unreadable_list_of_requirements_is_asked_for_once_more_and_is_no_success():
    with_nulls = {"requirements": [*r.FOUND, r.FOUND[1] | {"node": None}]}
    assert repaired(Told(Discover=["Sure!", with_nulls])).skill == package(r.RIGHT)
    assert repaired(Told(Discover="Sure!")).status == "failed"


def test_the_judge_may_blame_a_helper_only_if_it_was_shown():
    model = {"Discover": found(node="main"), "Judge": judged("repair", "mean")}
    assert repaired(Told(**model)).skill == package(r.RIGHT)
    blind = Told(**model)
    assert repaired(blind, method=RepairOptions(call_context=False)).skill == package()
    assert "sum(values)" not in blind.prompts("Judge")[0]


def test_a_revision_that_breaks_a_command_is_tried_again_with_the_failure(process_sandboxes):
    model = Told(Rewrite=[rewritten(r.CRASHES), rewritten(r.RIGHT)])
    result = repaired(model, sandboxes=process_sandboxes)
    assert result.skill == package(r.RIGHT) and "ZeroDivisionError" in model.prompts("Rewrite")[1]
    assert [attempt["kept"] for attempt in result.event["attempts"]] == [False, True]
    stubborn = Told(Rewrite=rewritten(r.CRASHES))
    result = repaired(stubborn, sandboxes=process_sandboxes)
    assert (result.skill, result.status) == (package(), "failed")
    assert len(stubborn.prompts("Rewrite")) == 3


def test_a_revision_that_leaves_a_check_failing_is_never_called_repaired(process_sandboxes):
    model = Told(Rewrite=rewritten(r.WRONG.replace("+ 1", "+ 2")))
    result = repaired(model, sandboxes=process_sandboxes, suite=SUITE)
    assert (result.status, result.event["passed"]) == ("unverified", False)
    assert "still fails" in model.prompts("Rewrite")[1]


def test_a_constraint_is_judged_again_when_its_code_changes():
    def judge(prompt):
        divides = "requirement ## ]]\nDivide" in prompt
        return judged("repair" if divides or r.RIGHT in prompt else "satisfied")

    result = repaired(Told(Judge=judge))
    assert result.skill == package() and "Round as asked" in result.event["reason"]


def test_the_skills_tests_are_run_and_never_edited(process_sandboxes):
    test = "import sys\nsys.path.append('scripts')\nfrom calc import mean\nassert mean([2]) == 2\n"
    skill = package(**{"tests/test_mean.py": test})
    result = repaired(Told(), skill, sandboxes=process_sandboxes)
    assert checks(result)[0] == ("suite", "fail", "pass")
    target = "tests/test_mean.py::<statements>#2"
    cheat = Told(Discover=found(node=target), Rewrite=rewritten("pass", target))
    assert repaired(cheat, skill).skill == skill


def test_a_wrong_hint_neither_vetoes_nor_verifies(process_sandboxes):
    hints = [{"command": "python3 scripts/cli.py 2 4", "expected": e} for e in ("2.0", "3.0")]
    model = Told(DeriveChecks={"checks": [*hints, {"command": "true"}]})
    result = repaired(
        model, package(page=""), sandboxes=process_sandboxes, method=RepairOptions(verifier=True)
    )
    assert checks(result)[:2] == [("hint", "pass", "fail"), ("hint", "fail", "pass")]
    assert (result.skill, result.status) == (package(r.RIGHT, ""), "unverified")
    assert "sum(values)" not in model.prompts("DeriveChecks")[0]
    assert "may itself be wrong" in model.prompts("Judge")[0]


def test_scripts_that_cannot_be_edited_are_named_and_left_alone():
    others = {"scripts/old.py": "print 'hi'\n", "scripts/x.rb": "def mean; end\n"}
    result = repaired(Told(), package(**others), policy=EditPolicy(frozen=["cli.py"]))
    assert result.skill == package(r.RIGHT, **others)
    assert [item["path"] for item in result.event["left_alone"]] == ["scripts/cli.py", *others]


def aligned(line, new, quote=""):
    return {"edits": [{"line": line, "new": new, "quote": quote}]}


def test_a_documented_command_is_corrected_and_run(process_sandboxes):
    model = Told(Align=aligned(COMMAND, "python3 scripts/cli.py 1 2 6 --digits 1"))
    skill = package(r.RIGHT, r.PAGE.replace("--digits", "--places"))
    result = repaired(model, skill, sandboxes=process_sandboxes)
    assert (result.skill, result.status) == (package(r.RIGHT), "repaired")
    assert checks(result) == [("documented", "fail", None), ("documented", None, "pass")]


def test_a_documented_command_gets_the_file_that_the_one_above_it_writes(process_sandboxes):
    page = "```sh\nbash scripts/make.sh\n\n# Then:\nbash scripts/show.sh out.txt\n```\n"
    scripts = {"scripts/make.sh": "echo 1 > out.txt\n", "scripts/show.sh": 'cat "$1"\n'}
    result = repaired(Told(), package(r.RIGHT, page, **scripts), sandboxes=process_sandboxes)
    assert checks(result) == [("documented", "pass", None)] * 2


def test_a_working_command_is_not_swapped_for_one_that_fails(process_sandboxes):
    edit = aligned(COMMAND, "python3 scripts/cli.py one --digits 1", "rounding to --digits places")
    result = repaired(Told(Align=edit), package(r.RIGHT), sandboxes=process_sandboxes)
    assert result.skill == package(r.RIGHT) and "It broke" in result.event["reason"]


ASKED, CODED = "divide by the number of values", "return sum(values)"
STRONGER = "- You must never round the values before you pass them, or the mean is off."


@pytest.mark.parametrize(
    ("edit", "review", "made"),
    [
        (aligned(RULE, STRONGER, ASKED), {}, True),
        (aligned(RULE, STRONGER, ASKED), {"weakens": True}, False),
        (aligned(RULE, STRONGER, ASKED), {"needed": False}, False),
        (aligned(RULE, STRONGER, "made up evidence"), {}, False),
        (aligned(RULE, "", ASKED), {}, False),
        (aligned(RULE, "- You may round the values before you pass them.", ASKED), {}, False),
        (aligned(RULE, "- You round the values before you pass them.", CODED), {}, False),
        (aligned(RULE, STRONGER + "\nx" * 41, ASKED), {}, False),
        (aligned(3, "description: Fixes bugs. Use when a test fails, always.", ASKED), {}, False),
        (aligned(COMMAND, "python3 scripts/cli.py 1 2 6", CODED), {}, False),
        (aligned(COMMAND, "python3 scripts/cli.py 1 2 6 --digits 1 --fast", ASKED), {}, False),
        (aligned(COMMAND, "# python3 scripts cli 1 2 6 --digits 1", ASKED), {}, False),
    ],
)
def test_edits_to_a_page_are_bounded_and_weaken_nothing(edit, review, made):
    model = Told(Align=edit, ReviewEdit={"needed": True, "weakens": False} | review)
    assert (repaired(model, package(r.RIGHT)).skill != package(r.RIGHT)) == made


def test_a_second_stage_finishes_a_proposal_and_drops_what_it_may_not_change():
    commented = r.CLI.replace("def main():", "def main():\n    # Entry.")
    proposal = package(page="# Stats\n", **{"scripts/cli.py": commented, "run.exe": "x"})
    result = repaired(Told(), proposal=proposal)
    assert result.skill == package(r.RIGHT, **{"scripts/cli.py": commented})
    assert [q["original"] for q in result.event["requirements"]] == ["repair", "satisfied"]
    assert len(result.event["notes"]) == 2
    renamed = package(r.RIGHT.replace("values", "numbers"))
    assert repaired(Told(), proposal=renamed).skill == package(r.RIGHT)


def test_a_second_stage_puts_back_what_the_proposal_broke():
    def judge(prompt):
        rounds = "requirement ## ]]\nRound" in prompt
        return judged(
            "repair" if ("args.digits))" if rounds else r.RIGHT) not in prompt else "satisfied"
        )

    model = Told(Judge=judge)
    proposal = package(r.RIGHT, **{"scripts/cli.py": r.CLI.replace("args.digits))", "0))")})
    assert repaired(model, proposal=proposal).skill == package(r.RIGHT)
    assert not model.prompts("Rewrite")


def test_a_second_stage_returns_a_clean_package_whatever_was_proposed():
    proposal = package(r.RIGHT + "  # tidied", r.PAGE + "More.\n")
    result = repaired(Told(), package(r.RIGHT), proposal=proposal)
    assert (result.skill, result.status) == (package(r.RIGHT), "unchanged")


def test_a_proposal_that_breaks_a_command_gives_way_to_the_original(process_sandboxes):
    proposal = package(
        **{"scripts/cli.py": r.CLI.replace("import argparse", "import argparse\n1/0")}
    )
    assert repaired(Told(), proposal=proposal, sandboxes=process_sandboxes).skill == package(
        r.RIGHT
    )


def test_without_structural_feedback_any_text_may_be_edited():
    edit = {"path": "scripts/calc.py", "old": "def total(values)", "new": "def total(*values)"}
    result = repaired(
        Told(EditFreely={"edits": [edit]}), method=RepairOptions(reviser=UnguidedReviser)
    )
    assert "*values" in result.skill.text("scripts/calc.py")


def small_model(**replies):
    def buggy(prompt):
        return r.WRONG in prompt.partition("Code:\n")[2] and "divide" in prompt

    lines = {"wrong_line": r.WRONG.split("\n")[-1], "right_line": r.RIGHT.split("\n")[-1]}
    usual = {
        "Locate": lambda prompt: {"node": r.MAIN},
        "Meets": lambda prompt: {"reason": "x", "meets": "no" if buggy(prompt) else "yes"},
        "Breaks": lambda prompt: {"code_is": "buggy" if buggy(prompt) else "correct"},
        "FixLine": lines,
    }
    return Told(**usual | replies)


def test_a_small_model_repairs_a_helper_and_a_command_in_short_prompts():
    filler = {
        f"scripts/f{n}.py": f"def values_{n}():\n" + "    len('mean')\n" * 150 for n in range(2)
    }
    model, page = small_model(), r.PAGE + "Filler about the number of values. " * 400
    result = repaired(
        model, package(page=page.replace("--digits", "--places"), **filler), size=SMALL
    )
    assert result.skill == package(r.RIGHT, page, **filler)
    assert max(len(prompt) for _, prompt in model.asked) < 9000


@pytest.mark.parametrize(
    "replies",
    [
        {"Breaks": {"code_is": "correct"}},
        {"FixLine": {"wrong_line": "return 1", "right_line": "return 2"}},
    ],
)
def test_a_small_model_that_wavers_or_misquotes_edits_nothing(replies):
    assert repaired(small_model(**replies), size=SMALL).skill == package()


TOOL = """import argparse

parser = argparse.ArgumentParser()
commands = parser.add_subparsers(required=True)
commands.add_parser("add").add_argument("--to", required=True)
commands.add_parser("drop").add_argument("--to", required=True)
parser.parse_args()
"""


@pytest.mark.parametrize(
    ("wrong", "asked"),
    [
        ("scripts/add.py add --into 3", []),
        ("scripts/old/add.py add --to 3", ["PickWord"]),
        ("scripts/add.py insert --to 3", ["PickWord"]),
        ("scripts/add.py add", ["NameValue"]),
    ],
)
def test_a_small_model_corrects_a_command_by_one_word(wrong, asked):
    def with_command(command):
        return package(r.RIGHT, f"```sh\npython {command}\n```\n", **{"scripts/add.py": TOOL})

    word = {"word": "scripts/add.py" if "old" in wrong else "add"}
    model = small_model(PickWord=word, NameValue={"value": "3"})
    skill = with_command(wrong.replace("scripts/old", "$SKILL_DIR/scripts/old"))
    right = "$SKILL_DIR/" * ("old" in wrong) + "scripts/add.py add --to 3"
    assert repaired(model, skill, size=SMALL).skill == with_command(right)
    assert [name for name, _ in model.asked if name in ("PickWord", "NameValue")] == asked


def test_a_command_is_not_corrected_by_dropping_its_values():
    wrong = package(r.RIGHT, r.PAGE.replace("--digits", "--places"))
    for values, page in (("VALUES", None), ("1 2 6", r.PAGE)):
        new = f"python3 scripts/cli.py {values} --digits 1"
        line = wrong.text("SKILL.md").split("\n").index("```bash") + 2
        result = repaired(Told(Align={"edits": [{"line": line, "new": new}]}), wrong)
        assert result.skill == (package(r.RIGHT, page) if page else wrong)


def test_a_command_that_the_page_has_wrong_is_no_evidence_against_the_script(process_sandboxes):
    model = small_model(Breaks={"code_is": "buggy"})
    skill = package(r.RIGHT, r.PAGE.replace("--digits", "--places"))
    result = repaired(model, skill, size=SMALL, sandboxes=process_sandboxes)
    assert result.skill == package(r.RIGHT) and not model.prompts("FixLine")


def test_a_small_model_corrects_a_sentence_with_the_requests_own_words():
    wrong, right = (f"- The mean must divide by the {w} of values.\n" for w in ("sum", "number"))
    replies = {"Agrees": {"agrees": "no"}, "Contradicts": {"contradicts": "yes"}}
    for said, page in ((right, right), (wrong.replace("sum", "median"), wrong)):
        model = small_model(**replies, FixSentence={"right_line": said})
        assert repaired(model, package(r.RIGHT, wrong), size=SMALL).skill == package(r.RIGHT, page)


def test_a_request_is_cut_into_sentences_wherever_they_start():
    request = "# Fix\nRound up, e.g. 1.5. scripts/a.py sorts.\n\n"
    request += "- Use `x`. Keep it\n  short\n```\nA b.\n```"
    assert stated_in(request) == [
        "Round up, e.g. 1.5.",
        "scripts/a.py sorts.",
        "Use `x`.",
        "Keep it short",
    ]


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["node", "code", "replacements", "edits", "line"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from(list(SOURCES)), styles)
def test_whatever_the_model_replies_only_the_permitted_node_changes(data, path, style):
    """Through EDITS, as a search would apply it."""
    scripts = {name: saved(source, *style) for name, source in SOURCES.items()}
    skill = Skill.from_files({"SKILL.md": skill_md("Text.\n"), **scripts})
    index = index_of(skill)
    node = data.draw(st.sampled_from(index.scripts[path].nodes))
    named = st.just(node.id) | st.sampled_from([other.id for other in index.nodes])
    items = st.fixed_dictionaries({"node": named, "code": replies_for(node.text)})
    usual = replies_for(node.text).map(lambda code: rewritten(code, node.id))
    wild = st.fixed_dictionaries({"replacements": st.lists(items, max_size=3)}) | _JSON
    model = Told(
        Discover=found(node=node.id),
        Judge=judged("repair"),
        Rewrite=[data.draw(usual if data.draw(st.integers(0, 3)) else wild)],
        Align=[data.draw(_JSON)],
    )
    reply = RepairProposer(model, REQUEST, EditPolicy(["*"])).propose(
        skill, ProposalBrief(()), None
    )
    revised = apply_edits(skill, parse_edits(reply))
    old, new = scripts[path], revised.files[path].data
    assert set(skill.changes_to(revised)) <= {path}
    assert new.startswith(old[: node.start]) and new.endswith(old[node.end :])
    signatures = index_of(revised).scripts[path].signatures
    assert index.scripts[path].signatures.items() <= signatures.items()
