import pytest

from gskill.config.settings import Config
from gskill.core.errors import Fault, InputError
from gskill.core.sandbox import Environment
from gskill.runs.sandboxes import sandboxes_for


def test_tasks_never_run_without_the_environment_that_they_pin(monkeypatch, tmp_path):
    """Every attempt would fail, and be scored as the agent's failure."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/gone")
    with pytest.raises(Fault, match="does not answer"):
        sandboxes_for(Config(), Environment("sha256:0"))
    with pytest.raises(InputError, match="environment for docker"):
        sandboxes_for(Config(sandbox="process"), Environment("sha256:0"))
    with pytest.raises(InputError, match="environment for bubblewrap or process"):
        sandboxes_for(Config(sandbox="docker"), Environment())
    with pytest.raises(InputError, match="is gone"):
        sandboxes_for(Config(), Environment(mounts=(f"{tmp_path}/site",)))
