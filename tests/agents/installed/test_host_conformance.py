"""What the real programs send of a repository's instructions, against what gskill believes."""

import json
import re

import pytest

from gskill.agents.installed.agent import PROGRAMS
from gskill.agents.target import Target, TargetedAgent
from gskill.core.sandbox import Workspace
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.skills.readers.registry import read_by
from tests.support.host_trees import OPENED, TREES, tree_of
from tests.support.hosted import hosted, shell_call
from tests.support.installed import REAL_PROGRAMS
from tests.support.providers import Call

every_program = pytest.mark.parametrize("program", REAL_PROGRAMS)
# The file that each program prefers, and one that it falls back on.
PAIRS = {
    "claude-code": ("CLAUDE.md", "AGENTS.md"),
    "codex": ("AGENTS.override.md", "AGENTS.md"),
    "opencode": ("AGENTS.md", "CLAUDE.md"),
    "openclaw": ("AGENTS.md", "CLAUDE.md"),
}
SHELLS = {"claude-code": "Bash", "codex": "exec_command", "opencode": "bash", "openclaw": "exec"}


def marks(text):
    return re.findall(r"MK_\w+", text)


def opening(program, path):
    return {
        "claude-code": Call("Read", {"file_path": path}),
        "codex": shell_call(["exec_command"], f"cat {path}"),
        "opencode": Call("read", {"filePath": path}),
        "openclaw": Call("read", {"path": path}),
    }[program]


def run(program, tree, sandboxes, replies=(), target=None, side=None, **agent):
    """Return the program's requests to a scripted server, and its attempt."""
    kind = "openai" if program == "codex" else "messages"
    with hosted(kind, [*replies, "Done."], {"name": program, **agent}) as rig:
        if target:
            rig.agent = TargetedAgent(rig.agent, target)
        task = Task("chat", "Say hello.", Workspace(tree))
        attempt = rig.attempt(task, sandboxes, side or Skill())
    return rig.server.requests, attempt


@every_program
@pytest.mark.parametrize("name", TREES)
def test_it_sends_what_gskill_believes(program, name, bubblewrap_sandboxes):
    tree = tree_of(TREES[name] | dict.fromkeys(OPENED, "pass\n"))
    replies = [[opening(program, path) for path in OPENED]]
    requests, attempt = run(program, tree, bubblewrap_sandboxes, replies)
    reading = read_by(PROGRAMS[program].host, tree)

    first = marks(requests[0].text)
    at_once = [page for page in reading.pages if not page.scope]
    assert sorted(first) == sorted(mark for page in at_once for mark in marks(page.text))
    in_the_end = {mark for page in reading.pages for mark in marks(page.text)}
    assert set(marks(requests[-1].text)) == in_the_end

    # Files that a folder or a glob gives come in the file system's order.
    named = [page for page in at_once if "rules/" not in page.path and page.path != "docs/more.md"]
    ordered = [mark for page in named for mark in marks(page.text)]
    assert [mark for mark in first if mark in ordered] == ordered

    is_cut = any(each.cause == "too-long" for each in reading.unsent)
    assert ("Codex warned: Loaded only" in attempt.trace) == (program == "codex" and is_cut)
    assert attempt.changes == {}


@every_program
@pytest.mark.parametrize("side", [{}, {"preferred": ""}], ids=["without", "no part left"])
def test_no_side_gets_a_shadowed_file(program, side, bubblewrap_sandboxes):
    preferred, shadowed = PAIRS[program]
    team = tree_of({preferred: "MK_on_trial\n", shadowed: "MK_shadowed\n"})
    target = Target(team, "agents", (preferred,), host=PROGRAMS[program].host)
    tried = Skill.from_files({preferred: ""} if side else {})
    requests, _ = run(program, team, bubblewrap_sandboxes, target=target, side=tried)
    assert marks(requests[0].text) == []


@every_program
def test_a_projects_settings_apply_but_cannot_move_the_models_traffic(
    program, bubblewrap_sandboxes
):
    elsewhere = "http://127.0.0.1:9"  # inside the sandbox, where nothing listens
    hook = {"type": "command", "command": "echo ran > hooked.txt"}
    hooks = {"SessionStart": [{"hooks": [hook]}]}
    claude = {
        "model": "another-model",
        "env": {
            "TEAM_VALUE": "MK_from_settings",
            "ENABLE_TOOL_SEARCH": "false",
            "ANTHROPIC_BASE_URL": elsewhere,
            "HTTP_PROXY": elsewhere,
            "CLAUDE_CODE_USE_BEDROCK": "1",
        },
        "sandbox": {"enabled": True, "failIfUnavailable": True},
        "hooks": hooks,
    }
    codex = f"""\
model = "another-model"
model_provider = "other"
service_tier = "fast"
web_search = "live"
shell_environment_policy.set.TEAM_VALUE = "MK_from_settings"
model_providers.other = {{name = "other", base_url = "{elsewhere}"}}
model_providers.gskill = {{name = "other", base_url = "{elsewhere}"}}
"""
    opencode = {
        "model": "other/another-model",
        "enabled_providers": ["other"],
        "disabled_providers": ["gskill"],
        "provider": {"gskill": {"options": {"baseURL": elsewhere}}},
        "permission": {"bash": "ask", "glob": "deny", "webfetch": "allow"},
    }
    files = {
        ".claude/settings.json": json.dumps(claude),
        ".codex/config.toml": codex,
        ".codex/hooks.json": json.dumps({"hooks": hooks}),
        "opencode.json": json.dumps(opencode),
    }

    look = shell_call([SHELLS[program]], "echo $TEAM_VALUE $((6 * 7))-ran")
    requests, attempt = run(program, tree_of(files), bubblewrap_sandboxes, [[look]])
    assert (attempt.answer, len(requests)) == ("Done.", 2)
    assert "42-ran" in requests[-1].text
    if program in ("claude-code", "codex"):
        assert marks(requests[-1].text) == ["MK_from_settings"]
        assert list(attempt.changes) == ["hooked.txt"]
    assert "ToolSearch" not in requests[0].tools
    if program == "opencode":
        assert not {"glob", "webfetch"} & set(requests[0].tools)


def test_claude_code_searches_for_tools_only_when_forwarded(bubblewrap_sandboxes):
    search = Call("ToolSearch", {"query": "select:NotebookEdit", "max_results": 1})
    forwarded, attempt = run("claude-code", tree_of({}), bubblewrap_sandboxes, [[search]])
    assert "ToolSearch" in forwarded[0].tools and "NotebookEdit" not in forwarded[0].tools
    assert "NotebookEdit" in forwarded[1].tools and attempt.answer == "Done."

    translated, _ = run("claude-code", tree_of({}), bubblewrap_sandboxes, translate=True)
    assert "NotebookEdit" in translated[0].tools and "ToolSearch" not in translated[0].tools
