import json
import shlex
from pathlib import Path

import yaml
from typer.testing import CliRunner

from gskill.cli.main import app
from tests.support.skills import skill_md
from tests.support.suites import write


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.stdout


def test_warnings_fail_only_under_strict(tmp_path):
    folder = write(tmp_path / "demo", {"SKILL.md": skill_md()})
    code, text = run("lint", folder)
    assert (code, text.splitlines()[-1]) == (0, "0 errors and 1 warning in 1 skill.")
    code, text = run("lint", folder, "--strict", "--json")
    (finding,) = json.loads(text)["findings"]
    assert (code, set(finding)) == (1, {"path", "line", "rule", "severity", "message"})
    assert run("lint", folder, "--strict", "--disable", "skill-no-evals")[0] == 0


def test_a_name_cannot_forge_an_annotation(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a,b\n::error::x/SKILL.md": "# Title"}))
    code, text = run("lint", "--format", "github", "--disable", "skill-no-evals")
    annotation, _ = text.splitlines()
    assert code == 1
    assert annotation.startswith(
        "::error file=a%2Cb%0A%3A%3Aerror%3A%3Ax/SKILL.md,line=1,title=skill-no-frontmatter::"
    )


def test_the_pre_commit_hook_checks_the_repository(tmp_path, monkeypatch):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    monkeypatch.chdir(write(tmp_path, {".claude/skills/demo/SKILL.md": "# Title"}))
    assert run(*shlex.split(hook["entry"])[1:])[0] == 1
