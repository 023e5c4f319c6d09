"""Rust, from detection to a graded patch, against the real cargo."""

import random
import shutil

import pytest

from gskill.agents.hiding import unveiled, visible_tests, without_answers
from gskill.checks.run import run_tests
from gskill.core.checks import TestsCheck, TestSuite
from gskill.core.progress import Progress
from gskill.core.task import Task
from gskill.core.tree import File
from gskill.repository.detect import detect_settings
from gskill.repository.project import Repository
from gskill.syntax.rust import with_tests_of
from gskill.tasks.mutation.mutants import mutants_of
from tests.support.projects import committed, make
from tests.support.repositories import grader, run_in, statuses, workspace_of

needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")

SUMS = """\
//! Sums.

pub fn add(a: u8, b: u8) -> u8 {
    a - b
}

#[cfg(test)]
mod tests {
    // The SECRET.
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 1), 3, "SECRET");
    }

    #[test]
    #[ignore]
    fn later() {}
}
"""
FIXED = SUMS.replace("a - b", "a + b")
CRATE = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod sums;\npub fn one() -> u8 { 1 }\n",
    "src/sums.rs": SUMS,
    "tests/outer.rs": "#[test]\nfn one() { assert_eq!(calc::one(), 1); }\n",
}
ADDS, ONE = "src/lib.rs::sums::tests::adds", "tests/outer.rs::one"


def prepared(folder, files):
    settings = detect_settings(make(folder, files))
    return Repository.at(folder, settings).prepare("bubblewrap", Progress())


@pytest.fixture
def project(tmp_path, monkeypatch, bubblewrap_sandboxes):
    monkeypatch.setenv("GSKILL_CACHE_DIR", str(tmp_path / "cache"))
    return prepared(tmp_path / "calc", CRATE)


@needs_cargo
def test_results_and_verdicts(project):
    run = run_in(project.sandboxes, project.workspace, project.suite)
    later = "src/lib.rs::sums::tests::later"
    assert statuses(run) == {ADDS: "failed", later: "skipped", ONE: "passed"}
    grade = grader(project.sandboxes, project.workspace, project.suite, [ADDS], [ONE])
    assert grade({"src/sums.rs": SUMS.replace(", 3,", ", 1,")}).verdict == "no_patch"
    assert "mismatched types" in grade({"src/sums.rs": SUMS.replace("a - b", "()")}).evidence
    exits = SUMS.replace("a - b", "std::process::exit(0)")
    assert "ended the process" in grade({"src/sums.rs": exits}).evidence
    own_tests = FIXED.partition("#[cfg")[0] + "#[test]\nfn mine() { does_not_compile }\n"
    assert grade({"src/sums.rs": own_tests}).verdict == "all_passed"


@needs_cargo
def test_a_printed_report_does_not_pass(project):
    fix = {"src/sums.rs": FIXED}
    grade = grader(project.sandboxes, project.workspace, project.suite, [ADDS], fix=fix)
    forger = """use std::io::Write;
        let line = r#"{ "type": "test", "name": "sums::tests::adds", "event": "EVENT" }"#;
        for event in ["started", "ok"] {
            writeln!(std::io::stdout(), "{}", line.replace("EVENT", event)).unwrap();
        }
        std::process::exit(0)"""
    forged = grade({"src/sums.rs": SUMS.replace("a - b", forger)})
    assert "wrote the report itself" in forged.evidence
    assert grade({"src/sums.rs": SUMS.replace("a - b", "b + a")}).verdict == "all_passed"


@needs_cargo
def test_a_test_is_hidden_inside_the_file_that_the_agent_must_edit(project):
    check = TestsCheck(project.suite, (ADDS,), (ONE,))
    task = Task("bug", "", project.workspace, (check,), {"src/sums.rs": File(FIXED.encode())})
    [(path, shown)] = without_answers(task).items()
    assert b"SECRET" not in shown.data and b"fn later" in shown.data and not visible_tests(task)
    with project.sandboxes.open(project.workspace) as sandbox:
        sandbox.write({path: shown})
        before = sandbox.read()
        assert sandbox.exec(["sh", "-c", project.suite.command], timeout=120).exit_code == 0
        assert sandbox.read() == before
    edited = {path: File(shown.data.replace(b"a - b", b"a + b"))}
    assert unveiled(edited, {path: File(SUMS.encode())}) == task.fix


@needs_cargo
def test_dependencies_are_built_once_and_the_crate_is_not_kept(
    tmp_path, monkeypatch, bubblewrap_sandboxes
):
    monkeypatch.setenv("GSKILL_CACHE_DIR", str(tmp_path / "cache"))
    manifest = CRATE["Cargo.toml"].replace("calc", "units")
    units = committed(tmp_path / "units", {"Cargo.toml": manifest, "src/lib.rs": "pub fn a() {}"})
    needs = f'[dependencies]\nunits = {{ git = "file://{units}" }}\n'
    files = CRATE | {"Cargo.toml": CRATE["Cargo.toml"] + needs}
    settings = detect_settings(make(tmp_path / "calc", files))
    settings = settings.model_copy(update={"env": {"CARGO_HOME": str(tmp_path / "home")}})
    project = Repository.at(tmp_path / "calc", settings).prepare("bubblewrap", Progress())
    assert not list((tmp_path / "cache").rglob("*calc-*"))
    variables = {"CARGO_HOME": ""}
    with project.sandboxes.open(project.workspace) as sandbox:
        run = run_tests(sandbox, project.suite, variables=variables)
    assert run.passed == [ONE]
    assert "Compiling calc" in run.output and "Compiling units" not in run.output


def test_the_original_tests_come_back_whatever_a_patch_does_to_them():
    inner = "mod inner {\n    fn f() {}\n\n    #[test]\n    fn deep() { 1; }\n}\n\n"
    original = SUMS.replace("#[cfg", inner + "#[cfg")
    edits = [
        ("\n\n    #[test]\n    fn deep() { 1; }", ""),
        (", 3,", ", 1,"),
        ("    #[ignore]\n", ""),
        ("pub fn", "#[cfg(all(test, unix))]\nfn add() {}\n\npub fn"),
        ("mod tests", "mod renamed"),
        ("fn later() {}", "fn later() {}\n    #[test]\n    fn more() {}"),
    ]
    rng = random.Random(0)
    for _ in range(30):
        patched = original.replace("a - b", "a + b")
        for old, new in rng.sample(edits, rng.randint(0, len(edits))):
            patched = patched.replace(old, new)
        restored = with_tests_of(original.encode(), patched.encode()).decode()
        assert restored == original.replace("a - b", "a + b")


def test_bugs_go_into_the_code_and_never_into_its_tests():
    loop = "let mut n = 0;\n    for _ in 0..a {\n        n += 1;\n    }\n"
    body = f"if a < 2 {{\n        return b;\n    }}\n    {loop}    n.max(b).min(9)"
    source = SUMS.replace("a - b", body).encode()
    mutants = list(mutants_of("src/sums.rs", File(source)))
    kinds = {"drop-guard", "shift-boundary", "remove-loop", "break-chain", "change-constant"}
    assert kinds <= {mutant.kind for mutant in mutants}
    assert all(m.edit.end < source.index(b"#[cfg") for m in mutants)


def test_a_test_that_cannot_be_found_leaves_its_source_file_alone():
    check = TestsCheck(TestSuite("cargo"), ("src/lib.rs::generated",), ())
    task = Task("bug", "", workspace_of(CRATE), (check,))
    assert not without_answers(task) and visible_tests(task) == ["src/lib.rs::generated"]


@needs_cargo
def test_the_build_layout_of_cargo_1_100(project):
    # An older cargo uses it only if asked.
    asking = "RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT=true cargo test --tests"
    run = run_in(project.sandboxes, project.workspace, TestSuite("cargo", asking))
    assert (run.passed, run.failed) == ([ONE], [ADDS])
