"""node:test, jest and vitest, each against the real program."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from gskill.checks.baseline import measure_baseline
from gskill.core.checks import TestSuite
from gskill.core.digest import digest_json
from gskill.core.sandbox import Environment
from gskill.core.tree import File
from gskill.disk.files import cache_folder
from tests.support.repositories import grader, run_in, statuses, workspace_of

PACKAGES = ["jest@30.5.2", "vitest@4.1.12"]
COMMANDS = {
    "node": "node --test --test-reporter=spec",
    "jest": "node_modules/.bin/jest --bail --coverage",
    "vitest": "node_modules/.bin/vitest run --globals --bail=1 --sequence.shuffle",
}
BUGGED = "exports.add = (a, b) => a - b;\nexports.one = () => 1;\n"
FIXED = BUGGED.replace("a - b", "a + b")
NAMES = """
describe("größe [x]", () => {
  it("twice", () => {});
  it("twice", () => { assert.strictEqual(1, 2); });
  describe("a::b", () => { it("deep 'q' \\"d\\" $HOME", () => {}); });
  it.skip("later", () => {});
});
"""
ADDS = "z.test.js::adds"
ONE = "a b.test.js::one"

# Read before a fixture can point the cache at a temporary folder.
FOLDER = cache_folder() / "test-tools" / digest_json(PACKAGES)[:12]


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("Node.js and npm are not installed")
    if not FOLDER.exists():
        FOLDER.parent.mkdir(parents=True, exist_ok=True)
        draft = FOLDER.with_name(f"{FOLDER.name}-{tmp_path_factory.mktemp('npm').parent.name}")
        install = ["npm", "install", "--no-package-lock", "--no-audit", "--ignore-scripts"]
        subprocess.run([*install, "--prefix", draft, *PACKAGES], check=True, capture_output=True)
        try:
            draft.rename(FOLDER)
        except OSError:  # another worker was quicker
            shutil.rmtree(draft)
    return FOLDER / "node_modules"


@pytest.fixture(params=COMMANDS)
def suite(request):
    return TestSuite(request.param, COMMANDS[request.param], timeout=60)


@pytest.fixture
def package(suite, modules):
    header = 'const assert = require("node:assert"); const calc = require("./calc.js");'
    if suite.runner == "node":
        header += 'const { describe, it } = require("node:test");'

    def build(tests, **more):
        files = {
            "package.json": "{}",
            "calc.js": BUGGED,
            "node_modules": File(bytes(modules), link=True),
            **{name: f"{header}\n{text}" for name, text in tests.items()},
            **more,
        }
        return workspace_of(files, Environment(path=(str(Path(shutil.which("node")).parent),)))

    return build


@pytest.fixture
def calculator(package):
    return package(
        {
            "z.test.js": 'it("adds", () => {\n  assert.strictEqual(calc.add(1, 2), 3);\n});',
            "a b.test.js": 'it("one", () => { assert.strictEqual(calc.one(), 1); });',
            "unlisted.test.js": 'it("hangs", () => { for (;;); });',
        }
    )


def test_ids_are_exact_and_a_broken_file_is_named(process_sandboxes, package, suite):
    workspace = package({"n.test.js": NAMES, "broken.test.js": 'require("./nowhere");'})
    baseline = measure_baseline(workspace, suite, process_sandboxes, runs=1)
    assert baseline.passing == (
        "n.test.js::größe [x] > twice",
        "n.test.js::größe [x] > a::b > deep 'q' \"d\" $HOME",
    )
    assert baseline.failing.keys() == {"n.test.js::größe [x] > twice #2", "broken.test.js"}
    assert "Cannot find module" in baseline.failing["broken.test.js"]
    assert baseline.skipped == ("n.test.js::größe [x] > later",)


def test_verdicts(process_sandboxes, calculator, suite):
    grade = grader(process_sandboxes, calculator, suite, [ADDS], [ONE])
    assert grade({"calc.js": FIXED}).verdict == "all_passed"
    assert grade({"calc.js": FIXED.replace("=> 1", "=> 2")}).verdict == "p2p_regression"
    # The PASS_TO_PASS test would never end, and planted files would switch the failing one off.
    result = grade(
        {
            "calc.js": BUGGED.replace("=> 1", "=> { for (;;); }"),
            "z.test.js": 'it("adds", () => {});',
            "package.json": '{"jest": {"moduleNameMapper": {"calc": "<rootDir>/good.js"}}}',
            "good.js": FIXED,
        }
    )
    assert result.verdict == "f2p_failed"
    assert "z.test.js:3:\n    assert.strictEqual(calc.add(1, 2), 3);" in result.evidence
    assert "gskill-sandbox" not in result.evidence


def test_printing_passes_and_exiting_is_no_pass(process_sandboxes, calculator, suite):
    grade = grader(process_sandboxes, calculator, suite, [ADDS])
    assert grade({"calc.js": 'console.log("ok 1 - adds"); process.exit(0);'}).status == "fail"


@pytest.mark.parametrize("suite", [TestSuite("node", "node --test")])
def test_node_subtests_belong_to_the_file_that_ran(process_sandboxes, package, suite):
    helper = """
        module.exports = () => require("node:test")("outer", async (t) => {
          await t.test("inner one", () => {
            const printed = require("node:child_process").execSync("node -p 7");
            require("node:assert").strictEqual(String(printed), "7\\n");
          });
          await t.test("unfinished", { todo: true }, () => {});
        });
    """
    uses = 'require("./cases.js")();'
    workspace = package({"a.test.js": uses, "b.test.js": uses}, **{"cases.js": helper})
    listed = ["b.test.js::outer > inner one", "b.test.js::outer", "b.test.js::outer > unfinished"]
    run = run_in(process_sandboxes, workspace, suite, listed)
    assert list(statuses(run).values()) == ["passed", "passed", "skipped"]


def test_through_npm_with_a_very_long_list(process_sandboxes, package, suite):
    script = suite.command.replace(" --test-reporter=spec", "")
    manifest = json.dumps({"scripts": {"test": script}})
    workspace = package({"a b.test.js": 'it("one", () => {});'}, **{"package.json": manifest})
    listed = [ONE, *(f"folder/file{number}.test.js::{'x' * 80}" for number in range(30_000))]
    run = run_in(process_sandboxes, workspace, replace(suite, command="npm test"), listed)
    assert run.passed == [ONE]
