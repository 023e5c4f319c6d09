"""Real builds, in the cache folder and as Docker images."""

import json
import shutil
import subprocess
import sys
import uuid
import zipfile
from pathlib import Path

import pytest

from gskill.checks.run import run_tests
from gskill.core.errors import InputError
from gskill.core.tree import File
from gskill.repository.store import entries
from gskill.sandbox.engine import connect, describe_image
from tests.support.projects import CALC, committed, git, make
from tests.support.sandboxes import IMAGE, ISOLATED_KINDS

each_kind = pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS)
only_docker = pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS[1:])
only_bubblewrap = pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS[:1])


def sh(project, script):
    with project.sandboxes.open(project.workspace) as box:
        return box.exec(["sh", "-c", script], timeout=60).output


def passes_after(project, changes):
    with project.sandboxes.open(project.workspace) as box:
        box.write({path: File(text.encode()) for path, text in changes.items()})
        return run_tests(box, project.suite).passed


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@each_kind
def test_it_is_built_again_only_when_a_manifest_changes(prepare, tmp_path):
    settings = {"install": "cat /proc/sys/kernel/random/uuid >stamp", "sources": "src"}

    def stamp(**more):
        return prepare(tmp_path, **settings, **more).workspace.snapshot.files["stamp"]

    make(tmp_path, {"requirements.txt": "a", "src/a": "1"})
    first = stamp()
    make(tmp_path, {"src/a": "2"})
    assert stamp(setup="true", test="other") == first
    make(tmp_path, {"requirements.txt": "b"})
    assert stamp() != first
    assert not (tmp_path / "stamp").exists()


@each_kind
def test_an_installed_copy_is_removed_and_generated_files_are_kept(prepare, tmp_path):
    install = """
        python -c 'import pytest' || python -m pip install -q pytest
        site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
        echo "version = '$GSKILL_VERSION'" >src/calc/_version.py
        echo 'The sum of two, compiled' >src/calc/__init__.abi3.so
        mkdir build; cp -R src/calc build; cp -R src/calc "$site"; python -m compileall -q src"""
    git(committed(tmp_path, CALC), "tag", "v1.2.3")
    project = prepare(tmp_path, "python", sources="src/calc", install=install, env={"PORT": 1})
    assert set(project.workspace.snapshot.files) == {*CALC, "src/calc/_version.py"}
    places = " ".join(project.workspace.environment.mounts) or "/opt/gskill"
    script = f"""cd /; python -c 'from calc._version import *; print(version, {"'$PORT'"})'
        grep -rl 'The sum of two' {places}; PYTHONPATH= python -c 'import calc' 2>&1 | tail -n 1"""
    assert sh(project, script) == "1.2.3 1\nModuleNotFoundError: No module named 'calc'\n"
    assert passes_after(project, {}) == ["tests/test_calc.py::test_add"]


@only_bubblewrap
def test_a_copy_in_the_users_own_environment_is_hidden_and_left_alone(prepare, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    make(site, {"calc/__init__.py": "an older version"})
    project = prepare(make(tmp_path, CALC), "python", sources="src/calc", python="env/bin/python")
    assert sh(project, f"ls -A {site}/calc; ls; python -c 'import calc'") == "src\ntests\n"
    assert (site / "calc/__init__.py").exists()


@only_docker
def test_a_dockerfiles_checkout_is_removed_and_its_user_is_kept(prepare, tmp_path):
    dockerfile = f"FROM {IMAGE}\nCOPY . /app\nRUN git init -q /app\nUSER nobody\n"
    make(tmp_path, CALC | {"Dockerfile": dockerfile, ".env": "KEY=1"})
    project = prepare(tmp_path, "python", sources="src/calc", dockerfile="Dockerfile")
    found = sh(project, "whoami; cd /app; find . -type f | sort")
    assert found == "nobody\n./Dockerfile\n./tests/test_calc.py\n"
    assert passes_after(project, {})
    make(tmp_path, {"Dockerfile": f"FROM {IMAGE}\nRUN exit 7\n"})
    with pytest.raises(InputError, match=r"Dockerfile does not build .*code: 7"):
        prepare(tmp_path, dockerfile="Dockerfile")


@each_kind
def test_credentials_and_certificates_are_lent_and_left_nowhere(prepare, tmp_path, monkeypatch):
    token, password = uuid.uuid4().hex, uuid.uuid4().hex
    monkeypatch.setenv("TOKEN", token)
    monkeypatch.setenv("OTHER", "not lent")
    monkeypatch.setenv("HOME", str(make(tmp_path / "home", {".netrc": f"password {password}"})))
    root = make(tmp_path / "app", {"ca.crt": "-----BEGIN CERTIFICATE-----\nours"})
    lent = {"credentials": ["TOKEN", "~/.netrc"], "ca_bundle": "ca.crt"}
    install = 'echo ${#TOKEN} $(wc -c <~/.netrc) $(tail -n 1 "$PIP_CERT") $OTHER >seen'
    project = prepare(root, install=install, **lent)
    assert sh(project, "cat seen") == "32 41 ours\n"
    kept = sh(project, "env; cat ~/.netrc /run/gskill-lent/.netrc")
    if image := project.workspace.environment.image:
        kept += json.dumps([describe_image(image), connect().history(image)])
    assert token not in kept and password not in kept

    for leak in ("echo $TOKEN >saved", "cp ~/.netrc ../saved"):
        with pytest.raises(InputError, match=r"left a credential in \S*saved"):
            prepare(root, install=leak, **lent)
    with pytest.raises(InputError, match=r"error 401 for \*\*\*.*credentials") as caught:
        prepare(root, install="echo error 401 for $TOKEN; false", **lent)
    assert token not in Path(str(caught.value).split()[-1].rstrip(".")).read_text()
    assert len(entries()) == 1
    with pytest.raises(InputError, match="needs ABSENT"):
        prepare(root, install="true", credentials="ABSENT")


@needs("npm")
@pytest.mark.parametrize("sandbox_kind", ["process", "bubblewrap"])
def test_node_modules_is_rebuilt_and_leads_to_the_patched_workspace(prepare, tmp_path):
    manifest = {"workspaces": ["packages/*"], "dependencies": {"near": "file:../near"}}
    files = {
        "near/package.json": '{"name": "near", "version": "1.0.0"}',
        "near/index.js": "module.exports = 2",
        "app/package.json": json.dumps(manifest),
        "app/packages/own/package.json": '{"name": "@app/own", "version": "1.0.0"}',
        "app/packages/own/index.js": "module.exports = require('near') + 1",
        "app/a.test.js": "require('node:test')('t', () => assert.equal(require('@app/own'), 3))\n"
        "const assert = require('node:assert')",
    }
    settings = {"install": "npm install --offline", "test": "node --test", "runner": "node"}
    root = make(tmp_path, files) / "app"
    project = prepare(root, "javascript", sources="packages", include="../near", **settings)
    assert passes_after(project, {})
    assert not passes_after(project, {"packages/own/index.js": "module.exports = 0"})


@needs("go")
@only_bubblewrap
def test_go_modules_are_there_offline_and_the_cache_holds_none_of_the_code(
    prepare, tmp_path, monkeypatch
):
    versions = make(tmp_path / "proxy/example.com/dep/@v", {"v1.0.0.mod": "module example.com/dep"})
    make(versions, {"v1.0.0.info": '{"Version": "v1.0.0"}'})
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as module:
        module.writestr("example.com/dep@v1.0.0/dep.go", "package dep\nconst Two = 2")
    monkeypatch.setenv("GOPROXY", (tmp_path / "proxy").as_uri())
    monkeypatch.setenv("GOSUMDB", "off")
    files = {
        "go.mod": "module app\n\ngo 1.16\n\nrequire example.com/dep v1.0.0\n",
        "a.go": 'package app\nimport "example.com/dep"\nfunc Telltale() int { return dep.Two }',
        "a_test.go": 'package app\nimport "testing"\nfunc TestA(t *testing.T) { Telltale() }',
    }
    settings = {"install": "go mod download all", "test": "go test -vet=off ./...", "runner": "go"}
    project = prepare(make(tmp_path / "app", files), "go", **settings)
    assert passes_after(project, {})
    assert sh(project, f"grep -rl Telltale {project.workspace.environment.mounts[-1]}") == ""


@only_bubblewrap
def test_a_toolchain_in_the_home_folder_is_shown_without_its_secrets(
    prepare, tmp_path, monkeypatch
):
    files = {"bin/sums": '#!/bin/sh\ncat "${0%/*}"/../lib/*  "${0%/*}"/../token', "lib/a": "ok 1\n"}
    kit = make(tmp_path / "home/.kit", files | {"token": "SECRET"})
    (kit / "bin/sums").chmod(0o755)
    monkeypatch.setenv("PATH", f"{kit}/bin", prepend=":")
    project = prepare(make(tmp_path / "app", {"a": ""}), test="A=1 sums --all", runner="tap")
    assert passes_after(project, {}) == ["tap::1"] and "SECRET" not in sh(project, "sums")
