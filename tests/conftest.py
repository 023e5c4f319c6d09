"""Every test gets a scrubbed environment, and can ask for each kind of sandbox."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

from tests.support.sandboxes import KINDS, environment_for, sandboxes_of

pytest.register_assert_rewrite("tests.support.nights")

_KEPT = {"PATH", "HOME", "TMPDIR", "LANG", "CI", "GSKILL_TEST_IMAGE", "HF_HOME", "HF_ENDPOINT"}
_KEPT |= {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
_KEPT |= {"NODE_EXTRA_CA_CERTS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NPM_CONFIG_REGISTRY"}
_KEPT |= {"GOPROXY", "GOSUMDB", "XDG_CACHE_HOME", "GSKILL_CACHE_DIR"}
_KEPT_PREFIXES = ("DOCKER_", "HF_HUB_", "PIP_", "UV_", "PYTEST_", "COVERAGE_")
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH")


def pytest_configure():
    for name in list(os.environ):
        kept = name.upper() in _KEPT or name.startswith(_KEPT_PREFIXES)
        if not kept or any(word in name for word in _SECRET_WORDS):
            del os.environ[name]
    # Tests use only an engine that they are pointed at, never one that happens to run here.
    os.environ.setdefault("DOCKER_HOST", f"unix://{Path(tempfile.gettempdir(), 'no-engine.sock')}")
    # A shell's background job ignores Ctrl-C, and so would every process that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI skips no test. {report.longrepr[2]}"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker"):
        environment_for("docker")


@pytest.fixture(params=KINDS)
def sandbox_kind(request):
    """Runs the test once for each kind."""
    return request.param


@pytest.fixture
def environment(sandbox_kind):
    """Python and pytest, for that kind."""
    return environment_for(sandbox_kind)


@pytest.fixture
def sandboxes(sandbox_kind):
    with sandboxes_of(sandbox_kind) as chosen:
        yield chosen


@pytest.fixture
def process_sandboxes():
    with sandboxes_of("process") as chosen:
        yield chosen


@pytest.fixture
def bubblewrap_sandboxes():
    with sandboxes_of("bubblewrap") as chosen:
        yield chosen


@pytest.fixture
def docker_sandboxes():
    with sandboxes_of("docker") as chosen:
        yield chosen
