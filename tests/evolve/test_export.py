"""What a search hands to a host."""

import gskill as api
from tests.support import toy
from tests.support.cli import gskill


def test_a_skill_that_did_no_better_on_the_sealed_tasks_is_exported_only_on_request(tmp_path):
    def evaluate(skill, task):
        return api.Outcome(0) if task in sealed else toy.evaluate(skill, task)

    sealed = toy.tasks("test", 8)
    run = tmp_path / "run"
    result = toy.optimize(evaluate=evaluate, test=sealed, run_dir=run)
    assert result.verdict == "no_improvement" and result.best != toy.start()
    refused = gskill("export", run, "--to", tmp_path)
    assert refused.code == 1 and "no better on the sealed tasks" in refused.complaint
    assert not (tmp_path / ".claude").exists()
    assert "To use it" not in gskill("status", run).out
    assert gskill("export", run, "--to", tmp_path, "--require", "no_improvement").code == 0
