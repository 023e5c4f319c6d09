"""Audits and searches in real sandboxes, on rules whose commands cannot work there."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from gskill.core.skill import Skill
from gskill.core.tree import File
from gskill.skills.page_rules import rules_of
from gskill.tasks.file import TaskFile
from gskill.untestable.probe import CommandProbe
from tests.support.agents import fixing_command, kvtools_tasks
from tests.support.cli import gskill
from tests.support.hosted import shell_call
from tests.support.instructed import HELPFUL, IDLE, WASTEFUL, obeying, project
from tests.support.providers import KEY, Error, Say, provider

FETCH = "python -c \"import socket; socket.getaddrinfo('schemas.invalid', 80)\""
DOWNLOAD = f"- First refresh the schemas with `{FETCH}`."
# It fails only once the agent has filled in its argument, so no probe can know.
LATE = "- Then run `python -c <code>` to sync."


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


def openings_among(requests, tasks):
    """Return the text of each attempt's first request."""
    texts = [request.text for request in requests if not request.turns]
    return [text for text in texts if any(task.prompt in text for task in tasks)]


def struggling_with(rule, tasks):
    """A model that wastes steps on the rule's command, and on the wasteful rule."""

    def script(request):
        if "You maintain an Agent Skill" in request.text:
            return json.dumps({"rationale": "r", "edits": []})
        task = next((task for task in tasks if task.prompt in request.text), None)
        commands = []
        if rule in request.text:
            commands += [f"{FETCH} 2>&1 | tail -n {lines}" for lines in (9, 8)]
        if WASTEFUL in request.text:
            commands.append("cat kvtools/*.py | tail -c 9000")
        if task and request.turns <= len(commands):
            return [shell_call(request.tools, [*commands, fixing_command(task)][request.turns])]
        return [Say("Done.")]

    return script


def audit(rollouts):
    return gskill("audit", "--run-dir", "run", "--yes", "--json", "--max-rollouts", rollouts)


def test_the_probe_tells_what_the_sandbox_lacks_from_a_commands_own_fault(bubblewrap_sandboxes):
    rules = [DOWNLOAD, "- Run `deployctl up`.", "- Run `python -m pytest -q --no-such-flag`."]
    rules += ["- Run `python scripts/ok.py`.", "- Run `python scripts/needs.py`."]
    rules += ["- Run `sh tools/new.sh`.", "- Run `sh tools/never.sh`."]
    scripts = {"scripts/ok.py": "print(1)", "scripts/needs.py": "import absent_package"}
    skill = Skill.from_files({"SKILL.md": "\n".join(rules), **scripts})
    old = kvtools_tasks()[0]
    changes = {**old.workspace.changes, "tools/new.sh": File(b"true")}
    new = replace(old, workspace=replace(old.workspace, changes=changes), depth=5)
    found = CommandProbe(skill, [old, new], bubblewrap_sandboxes, workers=2).failures(
        rules_of(skill)
    )
    assert "network" in found.pop(next(command for command in found if "socket" in command))
    assert found == {
        "deployctl up": "needs deployctl, which the sandbox does not have",
        "python scripts/needs.py": "needs absent_package, which the sandbox does not have",
        "sh tools/new.sh": "does not exist yet in the older tasks' trees",
    }


def test_a_tox_environment_that_fails_on_the_solved_tree_is_not_blamed(bubblewrap_sandboxes):
    output = "  docs: FAIL code 2\n  evaluation failed :( (0.31 seconds)"
    files = {
        "SKILL.md": "- Run `sh scripts/docs.sh`.",
        "scripts/docs.sh": f"echo '{output}'; exit 2",
    }
    skill = Skill.from_files(files)
    found = CommandProbe(skill, kvtools_tasks(), bubblewrap_sandboxes).failures(rules_of(skill))
    assert "tox and nox" in found["sh scripts/docs.sh"]


def test_nothing_is_run_without_isolation(process_sandboxes, tmp_path):
    skill = Skill.from_files({"SKILL.md": f"- Run `touch {tmp_path}/deployed`, and `git push`.\n"})
    found = CommandProbe(skill, kvtools_tasks()[:1], process_sandboxes).failures(rules_of(skill))
    assert list(found) == ["git push"]
    assert not (tmp_path / "deployed").exists()


@pytest.mark.parametrize("rule", [DOWNLOAD, LATE])
def test_an_audit_never_blames_the_rule_and_every_later_attempt_has_it(rule):
    tasks = []
    with provider("messages", struggling_with(rule, tasks)) as server:
        tasks += project({"AGENTS.md": f"{rule}\n{WASTEFUL}\n{IDLE}\n"}, server)
        found = audit(32).json
        openings = openings_among(server.requests, tasks)
        assert gskill("resume", "run", "--max-rollouts", 34, "--json").json["rollouts"] == 34
        assert len(openings_among(server.requests, tasks)) == 34
    assert all(rule in text for text in openings[0 if rule == DOWNLOAD else 8 :])
    assert [part["verdict"] for part in found["parts"]] == ["unclear", "hurts", "unclear"]
    assert "network" in found["parts"][0]["untestable"]
    assert found["parts"][1]["untestable"] is None
    assert f"-{rule}" not in Path(found["patch"]).read_text()
    assert "| untestable |" in gskill("report", "run", "--format", "md").out


def test_an_audit_of_which_no_part_can_be_tried_spends_nothing():
    with provider("messages", ["Done."]) as server:
        project({"AGENTS.md": f"{DOWNLOAD}\n"}, server)
        assert "can try no part" in audit(20).json["error"]
    assert server.requests == []


@pytest.mark.parametrize("rule", [DOWNLOAD, LATE])
def test_a_search_drops_the_wasteful_rule_and_keeps_the_untestable_one(rule):
    tasks = []
    with provider("messages", struggling_with(rule, tasks)) as server:
        tasks += project({"AGENTS.md": f"{rule}\n{WASTEFUL}\n"}, server, "objective: cost\n")
        asked = ["--instructions", "AGENTS.md", "--max-rollouts", 44, "--run-dir", "run", "--yes"]
        found = gskill("evolve", *asked, "--json").json
    assert [line["text"] for line in found["dropped"]] == [WASTEFUL]
    assert "network" in str(found["untestable"])


def test_lines_for_a_new_file_are_tried_one_by_one():
    def script(request):
        if "You maintain an Agent Skill" not in request.text:
            return obeying(tasks)(request)
        drafted = f"{HELPFUL}\n{WASTEFUL}\n- Output is cut at 52,000 characters.\n"
        return json.dumps({"rationale": "r", "edits": [{"path": "AGENTS.md", "append": drafted}]})

    tasks = []
    with provider("messages", script) as server:
        tasks += project({"README.md": "x"}, server, "objective: cost\n")
        asked = ["--instructions", "AGENTS.md", "--max-rollouts", 48, "--run-dir", "run", "--yes"]
        assert gskill("evolve", *asked).code == 0
    assert gskill("export", "run", "--in-place").code == 0
    assert Path("AGENTS.md").read_text() == f"{HELPFUL}\n"


def test_a_resumed_audit_keeps_its_tasks_and_its_cap():
    def script(request):
        is_out_of_credit = not topped_up and len(server.requests) > 30
        return Error(401) if is_out_of_credit else obeying(tasks)(request)

    tasks = []
    topped_up = False
    with provider("messages", script) as server:
        tasks += project({"AGENTS.md": f"{HELPFUL}\n{IDLE}\n"}, server)
        assert audit(20).code != 0
        topped_up = True
        with TaskFile(Path.cwd()).editing() as contents:
            contents.drop([task.id for task in tasks[::2]], "a test")
        config = Path("gskill.yaml")
        config.write_text(config.read_text() + "agent: {max_steps: 7}\n")
        assert "has changed since" in gskill("resume", "run").complaint
        config.write_text(config.read_text().replace("agent: {max_steps: 7}\n", ""))
        assert gskill("resume", "run", "--json").json["rollouts"] == 20
    assert Path("run/journal.jsonl").read_text().count('"event":"rollout"') == 20
