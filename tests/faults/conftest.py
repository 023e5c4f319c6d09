import pytest

from tests.support.nights import WHOLE
from tests.support.sandboxes import environment_for

collect_ignore = [] if WHOLE else ["test_engine_restart.py"]


@pytest.fixture(scope="session")
def engine():
    from tests.support.own_engine import own_engine

    environment_for("docker")
    with own_engine() as started:
        yield started


@pytest.fixture
def place(request, sandbox):
    """What a night needs to run in the kind of sandbox that the test is given."""
    engine = request.getfixturevalue("engine") if sandbox == "docker" else None
    return {"sandbox": sandbox, "engine": engine}
