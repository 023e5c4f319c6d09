"""The repository's own versions: from its lock file, or else of its commit's date."""

import hashlib
import zipfile

import pytest

from gskill.repository.detect import detect_settings
from tests.support.cli import gskill
from tests.support.projects import CALC, committed, make

LOCK = """\
lock-version = "1.0"
created-by = "test"
[[packages]]
name = "six"
version = "1.16.0"
wheels = [{{ path = "wheels/{}", hashes = {{ sha256 = "{}" }} }}]
"""
OLD_SIX = {"tests/test_six.py": "import six\ndef test_six(): assert six.__version__ == '1.16.0'\n"}


@pytest.fixture
def init(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GSKILL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
    return lambda: gskill("init", "--sandbox", "process", "--json")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntests = []"}, "--group tests"),
        (
            {"poetry.lock": "", "pyproject.toml": "[tool.poetry.group.test]\n"},
            "poetry install --no-interaction --with test",
        ),
        ({"pdm.lock": '[metadata]\ngroups = ["default", "dev"]'}, "pdm export --group dev"),
        ({"pylock.toml": ""}, "uv pip install -r pylock.toml"),
    ],
)
def test_each_lock_file_goes_to_its_own_tool(tmp_path, files, command):
    assert f"{command} " in detect_settings(make(tmp_path, CALC | files)).install


def test_a_lock_file_decides_the_version(init, tmp_path):
    wheel = tmp_path / "wheels/six-1.16.0-py3-none-any.whl"
    wheel.parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("six.py", "__version__ = '1.16.0'")
        about = "six-1.16.0.dist-info"
        archive.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: six\nVersion: 1.16.0")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{about}/RECORD", "")
    lock = LOCK.format(wheel.name, hashlib.sha256(wheel.read_bytes()).hexdigest())
    make(tmp_path, CALC | OLD_SIX | {"requirements.txt": "six", "pylock.toml": lock})
    found = init().json
    assert (found["passing"], found["failing"]) == (2, [])


def test_with_none_the_packages_of_the_commits_date_are_tried(init, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-06-01T12:00:00Z")
    committed(tmp_path, CALC | OLD_SIX | {"requirements.txt": "six"})
    done = init()
    assert (done.json["passing"], done.json["failing"]) == (2, [])
    assert "--exclude-newer 2024-06-01" in (tmp_path / "gskill.yaml").read_text()


def test_an_install_command_of_the_users_is_never_replaced(init, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-06-01T12:00:00Z")
    config = "repository: {language: python, install: exit 3}\nsandbox: process\n"
    committed(tmp_path, CALC | {"gskill.yaml": config})
    done = init()
    assert done.code == 2 and "Trying again" not in done.err
