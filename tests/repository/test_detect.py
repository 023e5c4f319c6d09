import json

import pytest

from gskill.core.errors import InputError
from gskill.repository.detect import detect_settings
from tests.support.projects import CALC, make

BUILT = "[build-system]\nrequires = []\n"


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({}, "pytest"),
        (
            {"requirements.txt": "", "requirements-dev.txt": ""},
            "-r requirements.txt -r requirements-dev.txt pytest",
        ),
        (
            {"setup.py": "setup(extras_require={'docs': [], 'testing': []})"},
            "-e '.[testing]' pytest",
        ),
        (
            {"setup.py": "", "setup.cfg": "[options.extras_require]\ntest = a"},
            "-e '.[test]' pytest",
        ),
        (
            {"pyproject.toml": BUILT + "[dependency-groups]\ndev = []\ntests = []"},
            "-e . --group tests pytest",
        ),
        (
            {
                "pyproject.toml": "\ufeff"
                + BUILT
                + "[tool.poetry.group.dev.dependencies]\r\nmock = '*'"
            },
            "-e . mock pytest",
        ),
        ({"pyproject.toml": "[tool.ruff]", "package.json": "{}"}, "pytest"),
    ],
)
def test_python_install_commands(tmp_path, files, arguments):
    found = detect_settings(make(tmp_path, CALC | files))
    assert found.install.rpartition("pip install ")[2] == arguments
    assert (found.language, found.sources) == ("python", ("src/calc",))


@pytest.mark.parametrize(
    ("paths", "sources", "tests"),
    [
        ("a/__init__.py docs/conf.py setup.py run.py tests/test_a.py", ["a"], ""),
        ("six.py test_six.py setup.py", ["six.py"], ""),
        ("src/__init__.py src/a.py tests.py", ["src"], " tests.py"),
        ("a/__init__.py tests/test_a.py examples/test_b.py", ["a"], " tests"),
    ],
)
def test_python_layouts(tmp_path, paths, sources, tests):
    found = detect_settings(make(tmp_path, dict.fromkeys(paths.split(), "")))
    assert (list(found.sources), found.test) == (sources, "python -m pytest" + tests)


@pytest.mark.parametrize(
    ("scripts", "runner", "test"),
    [
        ({}, "node", "node --test"),
        ({"pretest": "tsc", "test": "tsc --noEmit && node --test"}, "node", "tsc && node --test"),
        (
            {"test": "npm run lint && npm run u", "lint": "eslint", "u": "c8 --100 node --test"},
            "node",
            "node --test",
        ),
        ({"test": "xo && ava -v && tsd"}, "tap", "ava --tap"),
        ({"test": "nyc tape 'test/*.js' | tap-spec"}, "tap", "tape 'test/*.js'"),
        ({"test": "nyc --lines 100 -r text --all tape a.js"}, "tap", "tape a.js"),
        ({"test": "pnpm lint && vitest --coverage --typecheck"}, "vitest", "vitest run"),
        (
            {"test": "cross-env TZ=UTC jest --watchAll -c jest.json"},
            "jest",
            "TZ=UTC jest -c jest.json",
        ),
        (
            {"test": "mocha -R spec t/"},
            "junit",
            "mocha t/ --reporter xunit --reporter-option output=mocha-report.xml",
        ),
    ],
)
def test_javascript_runners(tmp_path, scripts, runner, test):
    files = {"package.json": json.dumps({"scripts": scripts}), "index.js": "", "jest.config.js": ""}
    found = detect_settings(make(tmp_path, files))
    assert (found.runner, found.test, found.sources) == (runner, test, ("index.js",))


def test_a_neighbour_in_a_monorepo_is_included(tmp_path):
    make(tmp_path, {"app/go.mod": "replace x => ../common\n", "common/go.mod": ""})
    found = detect_settings(tmp_path / "app")
    assert (found.include, found.install) == (("../common",), "go mod vendor")


def test_a_named_interpreter_installs_nothing_so_generated_modules_are_included(tmp_path):
    make(tmp_path, CALC | {".gitignore": "_version.py", "src/calc/_version.py": ""})
    found = detect_settings(tmp_path, python="python3", test="python -m unittest discover -s tests")
    assert (found.install, found.include) == (None, ("/src/calc/_version.py",))
    assert found.test == "python -m pytest tests"


def test_any_command_that_writes_junit_xml(tmp_path):
    found = detect_settings(make(tmp_path, {"a.rb": ""}), test="rspec --out=out/report.xml")
    assert (found.language, found.runner, found.report) == ("other", "junit", "out/report.xml")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"notes.txt": ""}, "no Python code, go.mod, Cargo.toml or package.json"),
        ({"api/go.mod": "", "web/package.json": "{}"}, r"holds some \(api, web\)"),
        ({"pyproject.toml": "[project"}, "not valid TOML"),
        ({"package.json": "{"}, "not valid JSON"),
        ({"package.json": '{"scripts": {"test": "uvu"}}'}, "cannot read the results of `uvu`"),
    ],
)
def test_what_cannot_be_detected_is_explained(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        detect_settings(make(tmp_path, files))
