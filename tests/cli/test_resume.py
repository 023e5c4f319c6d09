import signal
import subprocess
import time

import pytest

from tests.support.cli import COMMAND, gskill

DEMO = ["demo", "--model", "scripted", "--sandbox", "process", "--candidates", "2", "--json"]


def stop_after(rollouts, arguments, folder, how):
    journal = folder / "run/journal.jsonl"
    process = subprocess.Popen(
        [*COMMAND, *arguments], cwd=folder, stderr=subprocess.PIPE, text=True
    )
    while not journal.exists() or journal.read_text().count('"event":"rollout"') < rollouts:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    process.send_signal(how)
    return process.communicate()[1], process.returncode


def result(document):
    rates = [document[arm][split] for arm in ("baseline", "best") for split in ("val", "test")]
    return rates, [document[key] for key in ("best_digest", "verdict", "rollouts", "rules")]


@pytest.mark.parametrize("workers", ["1", "3"])
def test_a_run_that_is_killed_and_interrupted_ends_as_an_undisturbed_one(workers, tmp_path):
    start = [*DEMO, "--workers", workers, "--run-dir"]
    whole = gskill(*start, tmp_path / "whole").json
    stop_after(3, [*start, "run", "--export-skill", "out"], tmp_path, signal.SIGKILL)
    assert gskill("status", tmp_path / "run", "--json").json["verdict"] is None
    said, code = stop_after(9, ["resume", "run"], tmp_path, signal.SIGTERM)
    assert code == 130 and "gskill resume run" in said and "Traceback" not in said
    assert result(gskill("resume", tmp_path / "run", "--json").json) == result(whole)
    assert (tmp_path / "out/.claude/skills/kvtools-fixer/SKILL.md").exists()
