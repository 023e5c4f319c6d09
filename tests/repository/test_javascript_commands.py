"""A JavaScript team's workspaces, Node.js and package manager, with the real programs."""

import json
import shutil

import pytest

from gskill.core.errors import InputError
from gskill.repository.detect import detect_settings
from gskill.repository.install import InstallFailed
from tests.repository.test_environment import passes_after, sh
from tests.repository.test_python_commands import failures
from tests.support.projects import make

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
in_bubblewrap = pytest.mark.parametrize("sandbox_kind", ["bubblewrap"])

TEST = """const assert = require("node:assert");
require("node:test")("{name}", () => assert.equal(require("{module}"), 3));
"""
BROKEN = {"packages/money/src/index.js": "module.exports = 4;\n"}


def workspace(manager, link="workspace:*"):
    """Two members, of which one uses the other's build."""
    money = {
        "name": "money",
        "version": "1.0.0",
        "main": "dist/index.js",
        "scripts": {"build": "mkdir -p dist && cp src/index.js dist/", "test": "node --test"},
    }
    money["scripts"]["prepare"] = money["scripts"]["build"]
    cart = {"name": "cart", "version": "1.0.0", "scripts": {"test": "node --test"}}
    root = {"private": True, "packageManager": manager, "workspaces": ["packages/*"]}
    return {
        "package.json": json.dumps(root),
        "packages/money/package.json": json.dumps(money),
        "packages/money/src/index.js": "module.exports = 3;\n",
        "packages/money/unit.test.js": TEST.format(name="unit", module="./src"),
        "packages/cart/package.json": json.dumps(cart | {"dependencies": {"money": link}}),
        "packages/cart/src/index.js": "module.exports = require('money');\n",
        "packages/cart/price.test.js": TEST.format(name="price", module="./src"),
    }


@in_bubblewrap
@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (
            workspace("pnpm@10.18.3") | {"pnpm-workspace.yaml": "packages: [packages/*]\n"},
            ["pnpm install", "pnpm -r build", "pnpm --filter cart test"],
        ),
        (
            workspace("yarn@4.9.2"),
            ["yarn", "yarn workspace money build", "yarn workspace cart test"],
        ),
        (
            workspace("yarn@1.22.22", "1.0.0"),
            ["yarn install", "yarn workspace money build", "yarn workspace cart test"],
        ),
        (
            workspace("npm@10.9.0", "1.0.0"),
            ["npm install", "npm run build -w money", "npm t -w cart"],
        ),
    ],
    ids=["pnpm", "yarn", "yarn-1", "npm"],
)
def test_a_workspace_at_its_root(prepare, tmp_path, files, commands):
    project = prepare(make(tmp_path, files), detect=True)
    assert project.sources == ("packages/cart/src", "packages/money/src")
    assert not [path for path in project.workspace.snapshot.files if "/dist/" in path]
    assert sorted(passes_after(project, {})) == [
        "packages/cart/price.test.js::price",
        "packages/money/unit.test.js::unit",
    ]
    assert passes_after(project, BROKEN) == []
    assert failures(project, {}, commands, warnings=False) == {}
    assert list(failures(project, BROKEN, commands, warnings=False)) == commands[-1:]


def test_a_member_points_to_the_root(tmp_path):
    with pytest.raises(InputError, match="workspace's root"):
        detect_settings(make(tmp_path, workspace("pnpm@10.18.3")) / "packages/cart")


@in_bubblewrap
def test_the_pinned_node_and_one_off_tools_are_fetched(prepare, tmp_path):
    files = {"package.json": "{}", ".nvmrc": "v22.12.0\n", "AGENTS.md": "Run `npx semver@7.6.0`."}
    project = prepare(make(tmp_path, files), detect=True)
    assert sh(project, "node --version; npx semver@7.6.0 -i 1.0.0") == "v22.12.0\n1.0.1\n"


@in_bubblewrap
def test_with_no_pin_node_is_the_one_that_ci_tests_with(prepare, tmp_path):
    workflow = "jobs:\n  a:\n    strategy:\n      matrix:\n        node:\n          - 18.x\n"
    make(tmp_path, {"package.json": "{}", ".github/workflows/ci.yml": workflow})
    assert sh(prepare(tmp_path, detect=True), "node --version").startswith("v18.")


@in_bubblewrap
def test_a_node_that_cannot_be_had_is_not_retried(prepare, tmp_path):
    make(tmp_path, {"package.json": '{"engines": {"node": ">=400"}}'})
    with pytest.raises(InputError, match=r"Node\.js >=400.*`repository\.image`") as raised:
        prepare(tmp_path, detect=True)
    assert not isinstance(raised.value, InstallFailed)


def test_examples_are_set_aside_but_not_a_member_named_types(tmp_path):
    files = {"package.json": '{"workspaces": ["*/*"]}'}
    for folder in ("packages/types", "examples/shop"):
        files |= {f"{folder}/package.json": "{}", f"{folder}/src/index.js": ""}
    assert detect_settings(make(tmp_path, files)).sources == ("packages/types/src",)
