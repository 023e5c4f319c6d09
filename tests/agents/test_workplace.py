"""What an agent can and cannot find in its sandbox, and what is taken from it."""

import json
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from gskill.agents.settings import AgentSettings
from gskill.agents.workplace import open_workplace
from gskill.core.errors import Failure, Fault
from gskill.core.skill import Skill
from gskill.core.tree import File
from tests.support.agents import NO_SKILL, SKILL, Script, attempt, calling, kvtools_tasks
from tests.support.model_server import model_server
from tests.support.sandboxes import ISOLATED_KINDS

isolated = pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS)


def run(task, sandboxes, *commands, skill=NO_SKILL, **settings):
    result = attempt(Script([calling(*commands), "Done."]), task, sandboxes, skill, **settings)
    return result, [step.output for step in result.transcript if step.tool == "bash"]


def with_files(task, files):
    workspace = task.workspace
    return replace(task, workspace=replace(workspace, snapshot=workspace.snapshot.changed(files)))


def lines_of_the_fix(task):
    (clean,) = task.fix.values()
    bugged = b"".join(file.data for file in task.workspace.tree.files.values())
    return [line.strip() for line in clean.data.splitlines() if line.strip() not in bugged]


@isolated
def test_the_fix_is_not_to_be_found(sandboxes, environment):
    task = next(filter(lines_of_the_fix, kvtools_tasks(environment)))
    ((path, clean),) = task.fix.items()
    traces = (
        f"build/lib/{path}",
        f"kvtools/__pycache__/{Path(path).stem}.cpython-311.pyc",
        ".git/ORIG_HEAD",
        ".gskill/tasks.json",
        ".claude/skills/exported/SKILL.md",
    )
    planted = {name: File(clean.data + b"#" * index) for index, name in enumerate(traces)}
    find = (
        "find / \\( -path /proc -o -path /sys -o -name share -o -name include \\) -prune"
        f" -o \\( -name '{Path(path).stem}.*' -path '*kvtools*' -o -name bugs.json \\)"
        " -print 2>/dev/null"
    )
    _, (commits, objects, files, copies, variables) = run(
        with_files(task, planted),
        sandboxes,
        "git rev-list --all --reflog --count; git status --short; git stash list; git remote",
        "git cat-file --batch-all-objects --batch",
        # The next command searches the interpreter, which may itself lie under /tmp.
        f"find . /scratch /tmp /skills ~ -path '{sys.prefix}' -prune -o -type f -exec cat {{}} +",
        find,
        "env",
        max_output=900_000,
    )
    assert commits == "1"
    assert [line for line in copies.splitlines() if line.startswith("/")] == [f"/workspace/{path}"]
    hidden_test = task.checks[0].fail_to_pass[0].rpartition("::")[2]
    secrets = [f"def {hidden_test}(", *(line.decode() for line in lines_of_the_fix(task))]
    for seen in (objects, files):
        assert "def page_count" in seen and "[...]" not in seen
        assert [secret for secret in secrets if secret in seen] == []
    assert hidden_test not in variables


@pytest.mark.parametrize("shown", [False, True])
def test_failing_tests_are_hidden_unless_the_config_says_otherwise(shown, process_sandboxes):
    task = kvtools_tasks()[0]
    check = task.checks[0]
    command = "python -m pytest -v"
    result, (report,) = run(task, process_sandboxes, command, show_failing_tests=shown)
    assert all((f"{test} " in report) == shown for test in check.fail_to_pass)
    assert f"{len(check.pass_to_pass)} passed" in report
    assert (result.transcript[0].failed, result.changes) == (shown, {})


@isolated
def test_another_server_on_loopback_is_out_of_reach(sandboxes, environment):
    with model_server(["Hello"]) as server:
        script = f"import urllib.request as u; u.urlopen({server.url!r}, b'{{}}', 5)"
        task = kvtools_tasks(environment)[0]
        _, (output,) = run(task, sandboxes, f"python -c {json.dumps(script)}")
    assert "Connection refused" in output and server.requests == []


def test_the_same_request_arrives_without_isolation(process_sandboxes):
    with model_server(["Hello"]) as server:
        script = f"import urllib.request as u; u.urlopen({server.url!r}, b'{{}}', 5)"
        run(kvtools_tasks()[0], process_sandboxes, f"python -c {json.dumps(script)}")
    assert server.requests == [{}]


@isolated
def test_the_skill_is_read_only_and_outside_the_repository(sandboxes, environment):
    skill = SKILL.changed({"scripts/hello": File(b"#!/bin/sh\necho hello\n", executable=True)})
    result, outputs = run(
        kvtools_tasks(environment)[0],
        sandboxes,
        "cd /skills/kv-rules; chmod -R u+w .; echo x >SKILL.md; touch new; rm -rf references",
        "cd /skills/kv-rules && ls && cat SKILL.md",
        "/skills/kv-rules/scripts/hello",
        skill=skill,
    )
    assert outputs[1] == f"SKILL.md\nreferences\nscripts\n{skill.text('SKILL.md').strip()}"
    assert (outputs[2], result.changes) == ("hello", {})
    assert (result.skill_loaded, result.skill_files_read) == (True, ("SKILL.md", "scripts/hello"))


def test_a_skill_that_did_not_arrive_whole_is_a_fault(process_sandboxes):
    class Lossy:
        @contextmanager
        def open(self, workspace, read_only):
            part = read_only.changed({"kv-rules/references/paging.md": None})
            with process_sandboxes.open(workspace, part) as sandbox:
                yield sandbox

    model = Script(["Done."])
    with pytest.raises(Fault, match="did not arrive") as caught:
        attempt(model, kvtools_tasks()[0], Lossy(), SKILL)
    assert (caught.value.kind, model.requests) == (Failure.SANDBOX_DOWN, [])


def test_decoys_and_odd_names_get_folders_of_their_own(process_sandboxes):
    odd = Skill.from_files({"SKILL.md": "---\nname: ../$(Odd) name\n---\n"})
    task = kvtools_tasks()[0]
    with open_workplace(odd, task, process_sandboxes, AgentSettings(), decoys=[SKILL]) as place:
        folders = {path.split("/")[0] for path in place.sandbox.read(place.sandbox.read_only).files}
    assert folders == {"Odd-name", "kv-rules"}


def test_the_patch_is_the_whole_difference_without_litter(sandboxes, environment):
    task = kvtools_tasks(replace(environment, setup="echo built > generated.txt"))[0]
    veiled = task.checks[0].fail_to_pass[0].partition("::")[0]
    result, outputs = run(
        task,
        sandboxes,
        "echo one > committed.py && git add -A && git commit -qm work",
        "echo ignored.py > .gitignore; echo two > ignored.py; rm kvtools/errors.py",
        f"chmod +x kvtools/store.py; echo '# mine' >> {veiled}; cp kvtools/store.py store.py.orig",
        "python -m compileall -q . && mkdir .pytest_cache && touch .pytest_cache/x .coverage",
    )
    assert outputs == [""] * 4
    assert result.changes == {
        ".gitignore": File(b"ignored.py\n"),
        "committed.py": File(b"one\n"),
        "ignored.py": File(b"two\n"),
        "kvtools/errors.py": None,
        "kvtools/store.py": replace(task.workspace.tree.files["kvtools/store.py"], executable=True),
    }
