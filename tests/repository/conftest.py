import pytest

from gskill.core.progress import Progress
from gskill.repository.detect import detect_settings
from gskill.repository.project import Repository
from gskill.repository.settings import RepositorySettings
from gskill.repository.store import entries
from gskill.sandbox.engine import connect, find_image
from gskill.sandbox.images import REPOSITORY
from tests.support.sandboxes import IMAGE


@pytest.fixture
def prepare(sandbox_kind, sandboxes, tmp_path_factory, monkeypatch):
    """Build a repository's environment, with these settings or with the detected ones."""
    monkeypatch.setenv("GSKILL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    projects = []

    def prepared(root, language="other", detect=False, **settings):
        image = None if "dockerfile" in settings else IMAGE
        if detect:
            chosen = detect_settings(root, image=image)
        else:
            chosen = RepositorySettings(language=language, image=image, **settings)
        projects.append(Repository.at(root, chosen).prepare(sandbox_kind, Progress()))
        return projects[-1]

    yield prepared
    for project in projects:
        project.sandboxes.close()
    for entry in entries():
        if sandbox_kind == "docker" and find_image(f"{REPOSITORY}:{entry.key}"):
            connect().remove_image(f"{REPOSITORY}:{entry.key}", force=True)
