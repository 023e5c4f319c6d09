"""`repaired` needs a check that runs the change. What cannot run neither passes nor fails."""

import subprocess

import pytest

from benchmarks.repair.arms import repair_in_memory
from gskill.core.cases import CommandCheck, TextPattern
from gskill.core.proposal import Rejection
from gskill.core.skill import Skill
from gskill.repair.script_checks import given_probe, probe_of
from gskill.repair.tripwires import tripwires
from gskill.skills.validate import EditPolicy, Validator
from tests.support import repair as r
from tests.support.repair import Told, package, rewritten

PYTHON = """import sys

def lone(word="OLD"): return word

@staticmethod
def used(word):
    # OLD
    if word == "a":
        return 1
    elif word == "bOLD":
        return 2
    return 3

if sys.argv[1] == "lone":
    lone()
elif sys.argv[1] == "used":
    used("a")
"""
JAVASCRIPT = """const lone = (word) => word ?? "OLD"
function used(word) {
  if (word === "never") {
    return 1
  }
  return "OLD"
}
if (process.argv[2] === "lone") lone()
if (process.argv[2] === "used") used("a")
"""
SHELL = """lone() { echo OLD; }
used() {
  case $1 in
    a) said=$(echo OLD) ;;
  esac
}
[ "$1" = none ] || echo "$("$1" a)"
"""


@pytest.mark.parametrize(
    ("program", "name", "source"),
    [("python3", "a.py", PYTHON), ("node", "a.js", JAVASCRIPT), ("bash", "a.sh", SHELL)],
)
def test_a_tripwire_stops_only_a_run_that_reaches_its_part(tmp_path, program, name, source):
    start = Skill.from_files({name: source})
    revision = Skill.from_files({name: source.replace("OLD", "NEW")})
    stopped = []
    for tripwire in tripwires(start, revision):
        (tmp_path / name).write_bytes(tripwire.skill.files[name].data)
        for argument in ("none", "lone", "used"):
            if subprocess.run([program, name, argument], cwd=tmp_path, check=False).returncode:
                stopped.append((tripwire.part, argument))
    assert stopped == [(f"{name}::lone", "lone"), (f"{name}::used", "used")]


def repaired(model, skill, sandboxes, *checks):
    return repair_in_memory(skill, r.REQUEST, model=model, sandboxes=sandboxes, suite=checks)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("true", "unverified"),
        ("python3 scripts/cli.py --help", "unverified"),
        ("! grep '+ 1' scripts/calc.py", "unverified"),
        ("python3 scripts/cli.py 2 4", "repaired"),
    ],
)
def test_a_check_verifies_only_code_that_it_runs(process_sandboxes, command, status):
    result = repaired(Told(), package(page=""), process_sandboxes, given_probe(command))
    assert (result.status, result.event["passed"]) == (status, True)
    assert ("mean in scripts/calc.py" in result.event["reason"]) == (status == "unverified")


def test_a_page_is_not_verified_by_a_test_of_the_scripts(process_sandboxes):
    page = r.PAGE.replace("python3", "python3.99")
    line = package().text("SKILL.md").split("\n").index("```bash") + 2
    edit = {"line": line, "new": "python3.99 scripts/cli.py 1 2 6 --digits 1"}
    skill = package(r.RIGHT, page.replace("--digits", "--places"))
    test = given_probe("python3 scripts/cli.py 2 4")
    result = repaired(Told(Align={"edits": [edit]}), skill, process_sandboxes, test)
    assert (result.skill, result.status) == (package(r.RIGHT, page), "unverified")
    assert "cannot run here" in result.event["reason"]


def test_a_test_that_cannot_run_neither_passes_nor_fails(process_sandboxes):
    lacking = CommandCheck(wording="a", command="no-such-tool", match=TextPattern("3.0"))
    failing = CommandCheck(wording="b", command="echo 1", match=TextPattern("connection refused"))
    model = Told()
    result = repaired(model, package(), process_sandboxes, probe_of("suite", lacking))
    row = result.event["checks"][0]
    assert (row["before"], row["after"], row["cannot_run"]) == (None, None, True)
    assert (result.status, len(model.prompts("Rewrite"))) == ("repaired", 1)

    result = repaired(Told(), package(r.RIGHT), process_sandboxes, probe_of("suite", failing))
    assert result.status == "failed"

    result = repaired(Told(), package(), process_sandboxes, given_probe("no-such-tool"))
    assert (result.status, result.event["passed"]) == ("unverified", False)
    assert "`no-such-tool` cannot run here" in result.event["reason"]


def test_a_module_that_the_revision_brings_in_is_no_excuse(process_sandboxes):
    model = Told(Rewrite=rewritten(r.RIGHT.replace("# No weights.", "import no_such")))
    check = given_probe("python3 scripts/cli.py 2 4 | grep -x 3.0")
    result = repaired(model, package(page=""), process_sandboxes, check)
    assert result.event["checks"][0]["after"] == "fail"


def test_a_forbidden_edit_is_reported_with_the_settings_name():
    start = package()
    frozen = EditPolicy(["*"], frozen=["calc.py"])
    for policy, setting in ((EditPolicy(), "skill.editable"), (frozen, "skill.frozen")):
        with pytest.raises(Rejection) as refused:
            Validator(start, policy).check(start, package(r.RIGHT))
        assert f"`{setting}`" in refused.value.detail
    result = repair_in_memory(start, r.REQUEST, model=Told(), policy=frozen)
    assert "`skill.frozen`" in result.event["left_alone"][0]["reason"]
