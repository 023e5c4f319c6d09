"""Which of a project's instructions go on trial, and what may be exported."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from gskill.agents.target import Target, TargetedAgent
from gskill.config.settings import Config
from gskill.core.errors import InputError
from gskill.core.proposal import Rejection
from gskill.core.rollout import AgentResources, Attempt
from gskill.core.skill import Skill
from gskill.core.tree import File, Tree, as_patch
from gskill.journal.journal import Journal
from gskill.project.targets import check_export, instructions_target, target_notes
from gskill.skills.validate import check_descendant
from tests.support.agents import kvtools_tasks
from tests.support.host_trees import tree_of
from tests.support.suites import write

LONG = "".join(f"- Rule {n:03} " + "x" * 88 + "\n" for n in range(400))  # 100 bytes a line


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def on_trial(files, agent, named=None, is_search=False):
    write(Path.cwd(), files)
    config = Config.model_validate({"agent": agent})
    return instructions_target(config, named and Path(named), is_search)


class Onlooker:
    """An agent that only keeps what it was given."""

    def attempt(self, skill, task, bench):
        self.tree = task.workspace.tree
        self.instructions = bench.instructions
        return Attempt({}, "")


def given(target, side, task):
    onlooker = Onlooker()
    TargetedAgent(onlooker, target).attempt(side, task, AgentResources(None, None, None, 0))
    return onlooker


def test_lines_past_codexs_cap_are_not_tried_and_outlive_a_patch():
    target, tried = on_trial({"AGENTS.md": LONG, "web/AGENTS.md": "- Nested.\n"}, "codex")
    assert target.paths == ("AGENTS.md",)
    assert tried.text("AGENTS.md") == LONG[:32_700]
    assert "stops in line 328 of AGENTS.md" in target_notes(target)[0]

    shorter = tried.changed({"AGENTS.md": File(LONG[:32_600].encode())})
    before, after = (target.with_unsent(tried, side) for side in (tried, shorter))
    subprocess.run(["git", "apply"], input=as_patch(before, before.changes_to(after)), check=True)
    assert Path("AGENTS.md").read_text() == LONG[:32_600] + LONG[32_700:]


def test_a_search_needs_a_file_that_is_sent_whole_and_keeps_it_so():
    with pytest.raises(InputError, match="raise project_doc_max_bytes"):
        on_trial({"AGENTS.md": LONG}, "codex", "AGENTS.md", is_search=True)
    roomy = {".codex/config.toml": "project_doc_max_bytes = 40010\n"}
    _, tried = on_trial(roomy, "codex", "AGENTS.md", is_search=True)
    check_descendant(tried, tried.changed({"AGENTS.md": File(f"{LONG}- Short.\n".encode())}))
    with pytest.raises(Rejection, match=r"40,?010"):
        check_descendant(tried, tried.changed({"AGENTS.md": File(f"{LONG}- Too long.\n".encode())}))


def test_pages_that_the_host_never_loads_are_not_tried():
    files = {f"p{n}.md": f"- Rule {n}.\n\n@p{n + 1}.md\n" for n in range(1, 7)}
    files |= {"CLAUDE.md": "See @p1.md.\n", ".claude/rules/old.md": "- Old.\n"}
    files[".claude/settings.json"] = '{"claudeMdExcludes": ["**/old.md"]}'
    for agent in ("shell", "claude-code"):
        target, _ = on_trial(files, agent)
        assert target.paths == ("CLAUDE.md", "p1.md", "p2.md", "p3.md", "p4.md")
        assert "never loads p5.md" in " ".join(target_notes(target))
        with pytest.raises(InputError, match="follows 4 imports"):
            on_trial({}, agent, "p5.md")


@pytest.mark.parametrize(
    "agent, settings",
    [
        ("opencode", {"opencode.json": '{"instructions": ["TEAM.*", "CONTRIBUTING.md"]}'}),
        ("codex", {".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.txt"]'}),
    ],
)
@pytest.mark.parametrize("named", [None, "TEAM.txt"])
def test_a_file_that_the_settings_name_goes_on_trial(agent, settings, named):
    files = {"TEAM.txt": "- A rule.\n", "CONTRIBUTING.md": "For people.\n"}
    target, tried = on_trial(files | settings, agent, named)
    assert target.paths == ("TEAM.txt",)
    blobs = Journal().blobs
    assert Target.load(target.stored(blobs), blobs) == target

    older = tree_of({".claude/settings.json": "{}", "opencode.json": "{}"})
    assert target.placed(older, tried) == tree_of({"TEAM.txt": "- A rule.\n"} | settings)


def test_a_change_may_be_exported_through_a_link():
    on_trial({"AGENTS.md": "- A rule.\n"}, "shell", "AGENTS.md", is_search=True)
    Path("AGENTS.md").rename("rules.md")
    Path("AGENTS.md").symlink_to("rules.md")
    check_export(Path.cwd(), {"AGENTS.md": File(b"- Another.\n")})
    with pytest.raises(InputError, match="stop Claude Code"):
        check_export(Path.cwd(), {"CLAUDE.md": File(b"- Another.\n")})


def test_a_new_file_may_not_switch_another_off_before_the_run_or_at_export():
    with pytest.raises(InputError, match=r"write the line @AGENTS\.md in CLAUDE\.md"):
        on_trial({"AGENTS.md": "- A rule.\n"}, "shell", "CLAUDE.md", is_search=True)
    grown = {"CLAUDE.md": File(b"- Another.\n")}
    with pytest.raises(InputError, match="stop Claude Code from reading AGENTS"):
        check_export(Path.cwd(), grown)

    target, _ = on_trial({"CLAUDE.md": "@AGENTS.md\n"}, "shell", "CLAUDE.md", is_search=True)
    assert target.paths == ("CLAUDE.md", "AGENTS.md")
    check_export(Path.cwd(), {"CLAUDE.md": File(b"@AGENTS.md\n\n- Another.\n")})


def test_a_shadowed_file_stays_away_even_if_the_tasks_fix_edits_it():
    files = {"CLAUDE.md": "- On trial.\n", "AGENTS.md": "- Shadowed.\n"}
    target, _ = on_trial(files, "claude-code")
    task = kvtools_tasks()[0]
    older = {**task.workspace.changes, "AGENTS.md": File(b"- Shadowed, and older.\n")}
    fix = {**task.fix, "AGENTS.md": File(b"- Shadowed.\n")}
    task = replace(task, workspace=replace(task.workspace, changes=older), fix=fix)
    assert "AGENTS.md" not in given(target, Skill(), task).tree.files


def test_an_import_does_not_show_a_hidden_test():
    task = kvtools_tasks()[0]
    path, _, name = task.tests.fail_to_pass[0].partition("::")
    target = Target(tree_of({"CLAUDE.md": f"@{path}\n"}), "claude")
    definition = f"def {name.partition('[')[0]}("
    assert definition in task.workspace.tree.files[path].text
    prompt = given(target, Tree(), task).instructions
    assert f'path="{path}"' in prompt and definition not in prompt


@pytest.mark.parametrize("large", ["AGENTS.md", "docs/rules.md"])
def test_an_oversized_page_is_refused_unread(large):
    files = {"AGENTS.md": "@docs/rules.md\n", "docs/rules.md": "- A rule.\n", "HISTORY.md": ""}
    write(Path.cwd(), files)
    os.truncate("HISTORY.md", 10**10)  # sparse, and past the limit for a whole repository
    assert on_trial({}, {"name": "shell"})[1].files.keys() == {"AGENTS.md", "docs/rules.md"}
    os.truncate(large, 10**10)
    with pytest.raises(InputError, match=f"{large} has over 500,000 bytes"):
        on_trial({}, {"name": "shell"})
