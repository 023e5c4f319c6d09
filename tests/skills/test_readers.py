"""What gskill believes that hosts load, where no real program is needed or can be had."""

from random import Random

import pytest

from gskill.agents.target import Target
from gskill.core.tree import File, Tree
from gskill.skills.readers.registry import READERS, read_by
from gskill.skills.shadowing import side_effects
from tests.support.host_trees import TREES, tree_of

NAMES = [
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", ".claude/CLAUDE.md", ".claude/AGENTS.md"),
    *("CONTEXT.md", "web/AGENTS.md", "web/CLAUDE.md", "web/AGENTS.override.md"),
]


def sent(host, tree):
    return {page.real for page in read_by(host, tree).pages if page.text.strip()}


def test_the_prompt_follows_claude_code_in_imports_comments_and_scopes():
    tree = tree_of(TREES["every name"] | TREES["imports"])
    prompt = Target(tree, "claude").prompt(tree)
    for mark in ("docs_stop_md", "docs_comma_md", "hop4", "rule_globs", "rule_all\n"):
        assert f"MK_{mark}" in prompt
    for mark in ("hop5", "block_comment", "frontmatter", "rule_always", "AGENTS_md"):
        assert f"MK_{mark}" not in prompt


def test_gemini_follows_five_imports_from_the_file_that_its_settings_name():
    files = {f"p{n}.md": f"Page {n}.\n\n@p{n + 1}.md\n" for n in range(8)}
    files[".gemini/settings.json"] = '{"context": {"fileName": "p0.md"}}'
    reading = read_by("gemini", tree_of(files | {"GEMINI.md": "Unread."}))
    assert reading.paths == [f"p{n}.md" for n in range(6)]
    assert [(each.path, each.place) for each in reading.unsent] == [("p6.md", ("p5.md", 3))]


def test_cursor_and_copilot_pass_over_some_rules():
    header = "---\nalwaysApply: true\napplyTo: '**'\nexcludeAgent: {}\n---\nA rule.\n"
    files = {
        ".cursor/rules/plain.md": header.format("none"),
        ".cursor/rules/proper.mdc": header.format("none"),
        ".github/instructions/review.instructions.md": header.format("coding-agent"),
        ".github/instructions/work.instructions.md": header.format("code-review"),
    }
    assert sent("cursor", tree_of(files)) == {".cursor/rules/proper.mdc"}
    assert sent("copilot", tree_of(files)) == {".github/instructions/work.instructions.md"}


@pytest.mark.parametrize("host", READERS)
@pytest.mark.parametrize("text", ["{", "[1]", '{"claudeMdExcludes": 1, "instructions": [2]}'])
def test_broken_settings_and_links_set_nothing(host, text):
    files = {"AGENTS.md": "A rule.\n", "GEMINI.md": "A rule.\n"}
    settings = (".claude/settings.json", ".codex/config.toml", "opencode.json")
    broken = dict.fromkeys((*settings, ".gemini/settings.json"), text)
    broken |= {"CLAUDE.md": "->CLAUDE.md", ".claude/rules/loop": "->.", "a/AGENTS.md": "->/out"}
    assert sent(host, tree_of(files | broken)) == sent(host, tree_of(files))


@pytest.mark.parametrize("host", ["agents", "claude", "codex", "opencode"])
def test_a_side_loses_only_what_is_on_trial_and_gains_nothing(host):
    rng = Random(host)
    for _ in range(60):
        team = tree_of({name: f"Of {name}.\n" for name in rng.sample(NAMES, rng.randint(2, 6))})
        usual = sent(host, team)
        if not usual:
            continue
        paths = tuple(rng.sample(sorted(usual), rng.randint(1, len(usual))))
        target = Target(team, "agents", paths, host=host)
        whole = Tree({path: team.files[path] for path in paths})
        assert target.placed(Tree(), whole) == team
        for side in (Tree(), Tree(dict.fromkeys(paths, File(b"")))):
            assert sent(host, target.placed(Tree(), side)) == usual - set(paths)


@pytest.mark.parametrize(
    "files, changes, words",
    [
        ({"AGENTS.md": "A."}, {"CLAUDE.md": "B."}, "stop Claude Code from reading AGENTS.md"),
        ({"AGENTS.md": "A.", "CLAUDE.md": ""}, {"CLAUDE.md": "B."}, "stop Claude Code"),
        ({"AGENTS.md": "A."}, {".claude/CLAUDE.md": "B."}, "the line @../AGENTS.md in"),
        ({"web/AGENTS.md": "A."}, {"CLAUDE.md": "B."}, "from reading web/AGENTS.md"),
        ({"AGENTS.md": "A."}, {"AGENTS.override.md": "B."}, "stop Codex"),
        ({"web/AGENTS.md": "A."}, {"web/AGENTS.override.md": "B."}, "stop Codex"),
        ({"CLAUDE.md": "A."}, {"AGENTS.md": "B."}, "stop OpenCode from reading CLAUDE.md"),
        ({"AGENTS.md": "A.", "CLAUDE.md": "B."}, {"CLAUDE.md": ""}, "start to read AGENTS.md"),
        ({"AGENTS.md": "A."}, {"AGENTS.md": "A.\n" * 11_000}, "32,768"),
        ({"AGENTS.md": "A.\n" * 11_000}, {"AGENTS.md": "B.\n" * 11_000}, ""),
        ({"AGENTS.md": "A."}, {"CLAUDE.md": "@AGENTS.md\n\nB."}, ""),
        ({"AGENTS.md": "A."}, {"web/AGENTS.md": "B."}, ""),
        ({"AGENTS.md": ""}, {"CLAUDE.md": "B."}, ""),
    ],
)
def test_a_change_that_switches_another_file_off_or_on_is_seen(files, changes, words):
    effects = " ".join(side_effects(tree_of(files), tree_of(changes).files))
    assert words in effects and bool(effects) == bool(words)
