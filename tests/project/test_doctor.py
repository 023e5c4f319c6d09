import json

from gskill.core.progress import Progress
from gskill.project import doctor
from tests.support.model_server import model_server


def test_the_reflector_and_the_judge_are_tried_where_a_run_would_ask_them(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "_machine", list)
    monkeypatch.setattr(doctor, "_repository", lambda *_: [])
    with model_server(["OK"]) as server:
        config = {"model": {"name": "openai/agent", "api_base": server.url}}
        config |= {"reflection_model": "openai/reflector", "judge_model": "openai/judge"}
        (path := tmp_path / "gskill.yaml").write_text(json.dumps(config))
        findings = doctor.diagnose(path, {}, Progress(), may_spend=True)
    assert not [finding for finding in findings if finding.status == "error"]
    assert [body["model"] for body in server.requests] == ["agent", "reflector", "judge"]
