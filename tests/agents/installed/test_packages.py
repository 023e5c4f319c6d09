"""Real npm, with a registry of one package on loopback."""

import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gskill.agents.installed import packages
from gskill.agents.installed.agent import obstacles
from gskill.agents.installed.packages import NpmPackage, with_package
from gskill.agents.settings import VERSIONS, AgentSettings
from gskill.core.errors import GskillError, InputError
from gskill.core.sandbox import Environment
from gskill.core.tree import File
from gskill.sandbox.archive import pack

PACKAGE = NpmPackage("node", x64="absent@{}", arm64="tool-arm64@{}", left_out=("vendor/*/voice",))


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Gives the paths that were asked for. The sandbox's processor is not this machine's."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        url, version = f"http://127.0.0.1:{server.server_port}", VERSIONS["node"]
        manifest = {"name": "tool-arm64", "version": version, "os": ["linux"], "cpu": ["arm64"]}
        manifest["scripts"] = {"postinstall": f"touch {tmp_path}/script-ran"}
        files = {"package.json": json.dumps(manifest), "tool": "", "vendor/arm/voice/big": ""}
        tarball = pack({f"package/{path}": File(text.encode()) for path, text in files.items()})
        (tmp_path / "tool.tgz").write_bytes(gzip.compress(tarball))
        versions = {version: manifest | {"dist": {"tarball": f"{url}/tool.tgz"}}}
        (tmp_path / "tool-arm64").write_text(
            json.dumps({"name": "tool-arm64", "versions": versions})
        )
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("GSKILL_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(packages, "processor_of", lambda _: "aarch64")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield asked
        server.shutdown()


def test_workers_fetch_it_once_and_none_of_its_code_runs(registry, tmp_path, monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(lambda _: with_package(Environment(), PACKAGE)[1], range(3)))
    assert Path(folder, "tool").is_file() and not Path(folder, "vendor/arm/voice").exists()
    assert registry.count("/tool.tgz") == 1
    assert not (tmp_path / "script-ran").exists()

    monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))
    assert with_package(Environment(), PACKAGE)[1] == folder
    assert obstacles(AgentSettings(name="command", command="true")) == []
    assert "Install Node.js" in obstacles(AgentSettings(name="codex"))[0]


def test_a_failed_fetch_is_one_line_and_leaves_nothing(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "processor_of", lambda _: "x86_64")
    with pytest.raises(GskillError, match=r"^npm cannot fetch absent@.*404.*try again\.$"):
        with_package(Environment(), PACKAGE)
    assert not [path for path in (tmp_path / "cache/agents").iterdir() if path.is_dir()]


def test_what_is_lacking_is_named(registry, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))
    with pytest.raises(InputError, match=r"Install Node\.js"):
        with_package(Environment(), PACKAGE)
    monkeypatch.setattr(packages, "processor_of", lambda _: "s390x")
    with pytest.raises(InputError, match="no build for s390x"):
        with_package(Environment(), PACKAGE)
