import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import toy
from tests.support.cli import gskill, on_path
from tests.support.projects import committed

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["own_evaluator.py", "own_optimizer.py"])
def test_the_example_improves_its_skill(name, tmp_path):
    output = subprocess.check_output([sys.executable, EXAMPLES / name], cwd=tmp_path, text=True)
    assert output.splitlines()[-1].startswith("improved")
    assert list(tmp_path.iterdir()) == []


def run(name, folder, *arguments, **variables):
    people = {f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")}
    env = on_path(
        EMAIL="test@example.invalid", GIT_CONFIG_GLOBAL="/dev/null", **people, **variables
    )
    command = [EXAMPLES / name, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_the_deploy_script_ships_only_a_proven_skill(tmp_path):
    project = committed(tmp_path / "my project", {"a.txt": "a"})
    toy.optimize(run_dir=tmp_path / "weak", test=toy.tasks("test", 2))
    toy.optimize(run_dir=tmp_path / "strong")

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=project, text=True)

    refused = run("deploy.sh", project, tmp_path / "weak")
    assert (refused.returncode, git("status", "--short")) == (1, "")
    assert "inconclusive" in refused.stderr

    (project / "a.txt").write_text("someone's unfinished work")
    done = run("deploy.sh", project, tmp_path / "strong", "codex")
    assert done.stdout.startswith("# toy: improved"), done.stderr
    assert git("branch", "--show-current").startswith("skill/toy-")
    assert "Mind alpha" in git("show", "HEAD:.agents/skills/toy/SKILL.md")
    assert git("status", "--short") == " M a.txt\n"
    assert "deployed already" in run("deploy.sh", project, tmp_path / "strong", "codex").stderr


def test_the_engineers_script_goes_from_a_repository_to_a_report(tmp_path):
    names = [f"scale{n}" for n in range(2, 8)]
    functions = (f"def {name}(n):\n    return n * {name[-1]} + 1\n" for name in names)
    tests = (
        f"def test_{name}():\n    assert {name}(9) == {9 * int(name[-1]) + 1}\n" for name in names
    )
    repository = {"python": sys.executable, "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
    files = {
        "scales.py": "\n".join(functions),
        "test_scales.py": "\n".join(["from scales import *", *tests]),
        "gskill.yaml": json.dumps({"repository": repository, "sandbox": "process"}),
    }
    flags = ["--model", "scripted", "--agent", "one-call", "--candidates", 1]
    done = run("overnight.sh", committed(tmp_path, files), *flags, TASKS="4")
    assert done.returncode == 0, done.stderr
    assert "No improvement" in (tmp_path / "report.html").read_text()


def test_the_researchers_script_leaves_a_report_and_its_figures(tmp_path):
    runs = tmp_path / "runs"
    flags = ["--on", "demo", "--model", "scripted", "--sandbox", "process", "--candidates", 1]
    done = run("research.sh", tmp_path, *flags, "--seeds", 1, RUNS=str(runs))
    assert done.returncode == 0, done.stderr
    rows = json.loads((tmp_path / "race.json").read_text())["rows"]
    assert [(row["optimizer"], row["lift"]) for row in rows] == [("gskill", 0.25), ("greedy", 0.25)]
    assert "gskill and greedy tie" in (tmp_path / "race.html").read_text()
    assert done.stdout.splitlines()[:8] == gskill("status", runs).out.splitlines()[2:10]
