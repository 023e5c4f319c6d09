"""The runs behind the browser's tests are made once, and only when a test asks for one."""

from functools import cache

import pytest

from tests.support.browser import chromium, find_chromium
from tests.support.pages import report_of


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("Chromium is not on PATH")
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    """A function from a kind of run to the path of its HTML report."""
    return cache(lambda kind: report_of(kind, tmp_path_factory.mktemp("report")))
