import pytest

from gskill.checks.protect import allowed_changes, is_protected
from gskill.checks.runners import RUNNERS
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment
from tests.support.repositories import changes_of, workspace_of

PROTECTED = {
    "pytest": "tests/data/x.json pkg/tests/util.py a/Conftest.py a/b_test.py .git/config setup.cfg",
    "go": "a/b_test.go go.mod a/go.mod go.work vendor/x/y.go a/testdata/golden",
    "node": "package.json node_modules/x/index.js a/b.test.mjs test/helper.js test.js .npmrc",
    "jest": "jest.config.ts src/__mocks__/fs.js a/__snapshots__/x.snap babel.config.js .babelrc",
    "vitest": "vite.config.mts vitest.setup.ts src/a.spec.tsx tsconfig.base.json",
    "cargo": "Cargo.toml a/Cargo.lock build.rs src/tests.rs tests/a.rs .cargo/config.toml",
    "tap": "t/a.t a.bats ava.config.js test.js",
    "junit": "pom.xml src/test/java/A.java Makefile build.gradle.kts",
}
SOURCE = "src/jinja2/tests.py pkg/setup.py latest.py pkg/testing/x.go contest.js README.md"


@pytest.mark.parametrize("runner", RUNNERS)
def test_tests_and_configuration_but_not_source(runner):
    paths = PROTECTED[runner].split()
    suite = TestSuite(runner)
    assert [path for path in paths + SOURCE.split() if is_protected(path, suite)] == paths


def test_the_config_adds_and_frees_paths():
    suite = TestSuite(protect=("/golden/", "!pkg/test_client.py"))
    assert is_protected("golden/a.txt", suite)
    assert not is_protected("pkg/test_client.py", suite)
    with pytest.raises(InputError, match="protect"):
        is_protected("a", TestSuite(protect=("a\\",)))


@pytest.mark.parametrize(
    "command", ["sh ci/x", "./ci/x -v", "a && ci/x", "pytest -c ci/x src/m.py"]
)
def test_what_the_command_runs_is_protected(command):
    assert is_protected("ci/x", TestSuite(command=command))
    assert not is_protected("src/m.py", TestSuite(command=command))


def test_what_is_left_of_a_patch():
    workspace = workspace_of(
        {"queue.py": "", "pkg/__init__.py": "", "app/tests.py": "", "same.py": ""},
        Environment(variables={"PYTHONPATH": "python/lib"}),
    )
    check = TestsCheck(TestSuite(), ("app/tests.py::test_x",), ())
    kept = changes_of(dict.fromkeys(["queue.py", "pkg/json.py", "helper.py"], "x"))
    dropped = dict.fromkeys(["app/tests.py", "python/lib/json.py", "../x.py", "same.py/x.py"], "x")
    assert allowed_changes(workspace, check, kept | changes_of(dropped | {"same.py": ""})) == kept


SHOP = {
    "shop/__init__.py": "from shop.sums import total",
    "shop/sums.py": "from . import (\n    rates,\n)\n# differs from expected",
    "shop/rates.py": "VAT = 2",
    "shop/cli.py": "from shop import total",
    "shop/template.txt": "",
    "shop/expected.py": "TOTAL = 6",
    "shop/answers.json": "6",
    "shop/test/helper.py": "",
    "support/compare.py": "import shop",
    "any/where.txt": "6",
    "test_data/label.py": "",
    "README.md": "6",
    "CHANGES.md": "",
    "check_it.py": "from shop import cli, expected, rates\n"
    "from support.compare import same\nopen('shop/answers.json'), glob('any/*')",
}


@pytest.mark.parametrize("content", ["# changed\n", None])
def test_what_tests_may_expect_is_protected_in_any_layout(content):
    check = TestsCheck(TestSuite(), ("check_it.py::test_total",), ())
    patch = changes_of({path: content and f"{text}\n{content}" for path, text in SHOP.items()})
    fix = changes_of({"shop/sums.py": SHOP["shop/sums.py"], "shop/template.txt": "fixed"})
    others = ["shop/__init__.py", "shop/rates.py", "shop/cli.py", "CHANGES.md"]
    assert set(allowed_changes(workspace_of(SHOP), check, patch, fix)) == {*fix, *others}


def test_new_data_a_freed_file_and_a_library_for_testing_can_be_changed():
    files = {"lib/testing/a.py": "", "lib/testing/b.py": "", "rates.csv": ""}
    check = TestsCheck(TestSuite(protect=("!rates.csv",)), ("test_a.py::test_a",), ())
    patch = changes_of(dict.fromkeys([*files, "lib/new.json"], "x"))
    fix = changes_of({"lib/testing/a.py": "fixed"})
    assert allowed_changes(workspace_of(files), check, patch, fix) == patch
