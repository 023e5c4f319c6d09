"""Real sandboxes for tests. A kind that this machine lacks skips the test, with the reason."""

import os
from contextlib import closing

import pytest

from gskill.core.errors import GskillError
from gskill.core.sandbox import Environment
from gskill.sandbox.engine import find_image
from gskill.sandbox.select import choose_sandboxes

IMAGE = os.environ.get("GSKILL_TEST_IMAGE", "gskill-test-base")

DOCKER = pytest.param("docker", marks=pytest.mark.docker)
ISOLATED_KINDS = ("bubblewrap", DOCKER)
KINDS = ("process", *ISOLATED_KINDS)


def environment_for(kind, **fields):
    if kind != "docker":
        return Environment(**fields)
    try:
        found = find_image(IMAGE)
    except GskillError:
        pytest.skip("DOCKER_HOST names no running Docker engine")
    if not found:
        pytest.skip(f"The engine has no image {IMAGE} (python3, its venv module, pytest and git)")
    return Environment(image=IMAGE, **fields)


def sandboxes_of(kind, **options):
    """For a `with` block. Under Docker, a workspace with no image gets the test image."""
    environment = environment_for(kind)
    try:
        return closing(choose_sandboxes(kind, environment, **options))
    except GskillError as error:
        pytest.skip(str(error))
