"""What each side of a comparison finds of the team's instructions."""

from dataclasses import replace

import pytest

from gskill.agents.target import Target, TargetedAgent
from gskill.core.proposal import Edit, Proposal, Rejection
from gskill.core.skill import Skill
from gskill.core.tree import File, Tree
from gskill.skills.edits import apply_edits
from gskill.skills.instructions import Instructions, imports_in, kind_of
from gskill.skills.readers.registry import read_by
from gskill.skills.validate import Validator
from tests.support.agents import SKILL, kvtools_tasks
from tests.support.hosted import hosted, shell_call
from tests.support.installed import REAL_PROGRAMS

RULES = "Always whistle before you commit.\nNever feed the linter after midnight.\n"


def tree(**files):
    return Tree(
        {
            path: File(text.removeprefix("->").encode(), link=text[:2] == "->")
            for path, text in files.items()
        }
    )


TEAM = tree(**{"AGENTS.md": RULES, "CLAUDE.md": "->AGENTS.md", "pkg/AGENTS.md": "Mind the gap.\n"})
TRIED = Instructions({"AGENTS.md": TEAM.files["AGENTS.md"]}, root="AGENTS.md")
OLDER = tree(**{"AGENTS.md": RULES[:34], "GEMINI.md": RULES, "docs/copy.md": f"# Copy\n{RULES}"})
LOOK = "grep -Rh -e whistl. -e 'the ga.' . ; git log -p | grep whistl. ; echo more >> AGENTS.md"


def shown(agent, target, skill, sandboxes):
    """The first request, what looking around found, and the attempt."""

    def script(request):
        if request.turns or not request.tools:
            return (
                [shell_call(["bash"], "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")]
                if agent == "mini-swe-agent"
                else "Done."
            )
        return [shell_call(request.tools, LOOK)]

    task = kvtools_tasks()[0]
    task = replace(
        task, workspace=replace(task.workspace, changes={**task.workspace.changes, **OLDER.files})
    )
    with hosted("openai" if agent == "codex" else "messages", script, {"name": agent}) as rig:
        rig.agent = TargetedAgent(rig.agent, target)
        attempt = rig.attempt(task, sandboxes, skill)
    return rig.server.requests[0].text, rig.server.requests[-1].text, attempt


@pytest.mark.parametrize("agent", ["shell", "mini-swe-agent", "one-call", *REAL_PROGRAMS])
def test_only_the_side_that_has_the_file_finds_any_of_it(agent, bubblewrap_sandboxes):
    target = Target(TEAM, "agents", ("AGENTS.md",))
    first, _, attempt = shown(agent, target, TRIED, bubblewrap_sandboxes)
    assert first.count("after midnight") == 1 and "Mind the gap" not in first
    assert attempt.changes == {}
    _, last, _ = shown(agent, target, Skill(), bubblewrap_sandboxes)
    assert "whistle" not in last and ("Mind the gap" in last or agent == "one-call")


@pytest.mark.parametrize("skill", [SKILL, Skill()])
def test_beside_a_skill_todays_file_is_on_both_sides(skill, bubblewrap_sandboxes):
    first, _, _ = shown("shell", Target(TEAM, "agents"), skill, bubblewrap_sandboxes)
    assert "after midnight" in first and "pkg/AGENTS.md (files in pkg/)" in first


def test_a_shared_header_does_not_make_a_copy():
    header = "This file guides the agent here.\n"
    team = tree(**{"CLAUDE.md": header, "web/CLAUDE.md": header + RULES})
    assert not list(Target(team, "claude", ("CLAUDE.md",)).copies_in(team))


def test_a_skill_that_the_repository_keeps_is_not_in_the_workspace():
    placed = Target(folder="skills/a/").placed(tree(**{"skills/a/SKILL.md": "", "a.py": ""}), SKILL)
    assert list(placed.files) == ["a.py"]


@pytest.mark.parametrize(
    "path, text, scope",
    [
        (".claude/CLAUDE.md", "", ""),
        ("pkg/.claude/CLAUDE.md", "", "files in pkg/"),
        (".claude/rules/a.md", "---\npaths: [a/*, b/*]\n---\n", "files that match a/*, b/*"),
        (".cursor/rules/a.mdc", "---\nglobs: *.ts\nalwaysApply: true\n---\n", ""),
        (
            ".cursor/rules/a.mdc",
            "---\nglobs: *.ts\nalwaysApply: false\n---\n",
            "files that match *.ts",
        ),
        (".cursor/rules/a.mdc", "---\ndescription: Releases\n---\n", "Releases"),
        (".github/instructions/a.instructions.md", '---\napplyTo: "**"\n---\n', ""),
    ],
)
def test_a_file_applies_where_its_host_would_load_it(path, text, scope):
    (page,) = read_by(kind_of(path), tree(**{path: text})).pages
    assert page.scope == scope


def test_an_import_is_an_at_sign_outside_code():
    text = "See @a.md\nand @../b.md, not `@c.md` or me@d.md.\n\n```\n@e.md\n```\n- @~/f.md\n"
    found = [(each.line, each.path) for each in imports_in("docs/CLAUDE.md", text)]
    assert found == [(1, "docs/a.md"), (2, "b.md"), (7, None)]


@pytest.mark.parametrize(
    "edit",
    [
        Edit("AGENTS.md", "append", "Read @tests/test_store.py\n"),
        Edit("AGENTS.md", "write", f"---\npaths: x\n---\n{RULES}"),
        Edit("AGENTS.md", "delete"),
        Edit("README.md", "write", "x"),
    ],
)
def test_an_edit_may_only_change_the_files_own_words(edit):
    fine = apply_edits(TRIED, Proposal((Edit("SKILL.md", "append", "See [a](docs/a.md).\n"),)))
    Validator(TRIED).check(TRIED, fine)
    with pytest.raises(Rejection):
        Validator(TRIED).check(TRIED, apply_edits(TRIED, Proposal((edit,))))
