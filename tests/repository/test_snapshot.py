import pytest

from gskill.core.errors import InputError
from gskill.repository import snapshot
from gskill.repository.settings import RepositorySettings
from gskill.repository.snapshot import empty_submodules, take_snapshot
from tests.support.projects import committed, git, make

KEPT = {
    ".gitignore": "*.log\nout/\n!keep.log\n\\\n",
    ".env.example": "KEY=",
    ".npmrc": "//registry.invalid/:_authToken=${TOKEN}",
    "a b/é.py": "",
    "keep.log": "",
    "pkg/.gitignore": "/local.py\r\n",
    "pkg/inner/local.py": "",
    "tests/server.key": "made up",
}
IGNORED = ["run.log", "out/deep/data", "pkg/local.py", "pkg/__pycache__/a.pyc", "gskill.yaml"]
IGNORED += ["env/pyvenv.cfg", "build/lib/pkg/a.py", "node_modules/x/index.js", ".gskill/tasks"]
SECRETS = {
    ".env": "KEY=1",
    "conf/.env.production": "KEY=1",
    "conf/tls.pem": "-----BEGIN PRIVATE KEY-----",
    "web/.npmrc": "_authToken=abc",
}
ALL = KEPT | dict.fromkeys(IGNORED, "") | SECRETS


def paths(root, **settings):
    return set(take_snapshot(root, RepositorySettings(**settings)).tree.files)


@pytest.fixture(params=[make, committed])
def root(request, tmp_path):
    return request.param(tmp_path, ALL)


def test_ignored_files_and_secrets_stay_out_with_or_without_git(root):
    taken = take_snapshot(root, RepositorySettings())
    assert (set(taken.tree.files), set(taken.secrets)) == (set(KEPT), set(SECRETS))


def test_include_and_exclude(root):
    assert paths(root, include=["out/deep", "*.log"]) - set(KEPT) == {"out/deep/data", "run.log"}
    assert set(KEPT) - paths(root, exclude="./tests") == {"tests/server.key"}


def test_a_secret_is_included_only_by_its_own_name(root):
    assert paths(root, include=["conf/", ".env"]) - set(KEPT) == {".env"}


def test_a_subfolder_follows_its_repositorys_rules_and_shows_uncommitted_work(tmp_path):
    committed(tmp_path, {".gitignore": "*.log\nvendor/", "app/gone.py": "", "other/b.py": ""})
    make(tmp_path, {"app/new.py": "", "app/run.log": "", "vendor/unpacked/a.py": ""})
    (tmp_path / "app/gone.py").unlink()
    assert paths(tmp_path / "app") == {"new.py"}
    assert paths(tmp_path / "vendor/unpacked") == {"a.py"}


def test_the_variables_of_a_git_hook_change_nothing(tmp_path, monkeypatch):
    committed(tmp_path, {".gitignore": "*.log", "app/a.py": "", "app/run.log": ""})
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    assert paths(tmp_path / "app") == {"a.py"}


def test_submodules_come_without_their_history(tmp_path):
    committed(tmp_path / "library", {"lib.py": "", ".gitignore": "*.tmp"})
    app = committed(tmp_path / "app", {"app.py": ""})
    git(app, "submodule", "add", "../library", "third/library")
    make(app, {"third/library/x.tmp": ""})
    assert paths(app / "third") == {"library/lib.py", "library/.gitignore"}
    assert "third/library/lib.py" in paths(app) and not empty_submodules(app)
    git(app, "submodule", "deinit", "--force", "--all")
    assert empty_submodules(app) == ["third/library"]


def test_too_much_is_refused_with_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_SNAPSHOT_BYTES", 5)
    with pytest.raises(InputError, match=r"limit of 5 bytes.*repository.exclude"):
        paths(make(tmp_path, {"data": "123456"}))
