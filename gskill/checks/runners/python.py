"""pytest, which also runs unittest cases and doctests."""

import re

from gskill.checks.runners import events
from gskill.checks.runners.base import TestRunner, TestScript, TestSelection
from gskill.core.checks import TestSuite

# The plugin is named in the environment, so that it also reaches a pytest behind `make test`.
_PLUGIN = """\
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$gskill_in"
export PYTEST_ADDOPTS="-p gskill_pytest $PYTEST_ADDOPTS"
export PYTHONHASHSEED="${PYTHONHASHSEED:-0}" PYTHONDONTWRITEBYTECODE=1
"""
_PROTECTED = """
    test_*.py *_test.py conftest.* conftest/ __snapshots__/
    pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml setup.cfg /setup.py tox.ini
    noxfile.py .coveragerc .python-version pyvenv.cfg uv.toml .venv /venv .pytest_cache/
    sitecustomize* usercustomize* *.pth *.pyc *.pyo __pycache__
    *.dist-info *.egg-info *.egg-link *.egg
"""


def launch(suite: TestSuite, plan: TestSelection) -> TestScript:
    command = re.sub(r"(?<![^\s;&])PYTHONPATH=", 'PYTHONPATH="$gskill_in":', suite.command)
    return events.launch_with_hooks(_PLUGIN + command, plan, "gskill_pytest.py")


RUNNERS = {"pytest": TestRunner(launch, events.parse, _PROTECTED)}
