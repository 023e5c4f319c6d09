"""The repair benchmark's packages are what they claim to be."""

from collections import Counter

import pytest

from benchmarks.repair.grading import Grade, grade
from benchmarks.repair.tasks import STATES, own_task, package_names, read_package
from gskill.core.sandbox import Environment
from gskill.core.tree import File
from gskill.scripts.commands.mismatches import mismatches
from tests.support.sandboxes import sandboxes_of

SEEN_AS = {"flag": "flag", "path": "script", "subcommand": "subcommand", "argument": "argument"}


@pytest.fixture(scope="module")
def sandboxes():
    with sandboxes_of("process") as opened:
        yield opened


def test_the_packages_cover_each_language_and_kind_of_target():
    packages = [read_package(name) for name in package_names()]
    assert {p["language"] for p in packages} == {"python", "javascript", "shell", "mixed"}
    assert Counter(p["targets"] for p in packages) == {"single": 4, "multi": 4, "cross-call": 4}
    assert all((len(p["script_fault"]["edits"]) > 1) == (p["targets"] == "multi") for p in packages)


@pytest.mark.parametrize("name", package_names())
def test_hidden_checks_pass_on_the_reference_and_fail_on_each_fault(name, sandboxes):
    tasks = {state: own_task(name, state) for state in STATES}
    grades = {s: grade(t.skill, t.checks, sandboxes, Environment()) for s, t in tasks.items()}
    assert grades["clean"] == Grade(behaviour=True, documentation=True)
    assert grades["doc"] == Grade(behaviour=True, documentation=False)
    assert not grades["script"].behaviour
    assert grades["both"] == Grade(behaviour=False, documentation=False)
    assert len({task.request for task in tasks.values()}) == 1


@pytest.mark.parametrize(
    "name", [n for n in package_names() if read_package(n)["targets"] == "multi"]
)
def test_mending_one_of_several_targets_is_not_enough(name, sandboxes):
    task = own_task(name, "clean")
    for edit in read_package(name)["script_fault"]["edits"]:
        text = task.skill.text(edit["path"]).replace(edit["old"], edit["new"])
        half = task.skill.changed({edit["path"]: File(text.encode())})
        assert not grade(half, task.checks, sandboxes, Environment()).behaviour


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        ("python scripts/pages.py 45 --size 20\n", "", False),
        ("```sh\n", "```sh\npython scripts/pages.py --nonsense\n", False),
        ("name: page-count\n", "", False),
        ("```sh\n", "```sh\npython scripts/pages.py <items> [--size N]\n", True),
        (
            "python scripts/pages.py 45 --size 20",
            "$ python scripts/pages.py \\\n --size=20 45",
            True,
        ),
    ],
)
def test_documentation_is_graded_by_what_its_commands_do(old, new, passes, sandboxes):
    task = own_task("page-count", "clean")
    page = File(task.skill.text("SKILL.md").replace(old, new).encode())
    found = grade(task.skill.changed({"SKILL.md": page}), task.checks, sandboxes, Environment())
    assert found == Grade(behaviour=True, documentation=passes)


@pytest.mark.parametrize("name", package_names())
def test_the_static_check_finds_every_flag_and_path_fault_and_nothing_else(name):
    package = read_package(name)
    for state, faults in STATES.items():
        expected = {SEEN_AS.get(package[fault]["kind"]) for fault in faults} - {None}
        assert {found.kind for found in mismatches(own_task(name, state).skill)} == expected, state
