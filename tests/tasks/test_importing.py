from types import SimpleNamespace

from gskill.core.checks import TestSuite
from gskill.core.sandbox import Workspace
from gskill.repository.project import Repository
from gskill.repository.settings import RepositorySettings
from gskill.tasks.importing import Importer
from gskill.tasks.rows import ImportedRow
from tests.support.projects import committed, git, make


def test_a_past_commit_keeps_its_files_that_an_ignore_rule_matches_but_no_secret(tmp_path):
    committed(tmp_path, {"a.py": "x = 0\n", "test_a.py": "", "expected.log": "", ".env": "KEY=1"})
    git(make(tmp_path, {".gitignore": "*.log"}), "add", ".")
    git(tmp_path, "commit", "--no-gpg-sign", "-m", "Ignore logs")
    repository = Repository.at(tmp_path, RepositorySettings())
    workspace = Workspace(repository.snapshot.tree)
    project = SimpleNamespace(repository=repository, workspace=workspace, baseline=lambda: None)
    row = {
        "instance_id": "a-1",
        "base_commit": "HEAD",
        "patch": "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 0\n+x = 1\n",
        "FAIL_TO_PASS": ["test_a.py::test_x"],
        "problem_statement": "x is 0.",
    }
    importer = Importer(tmp_path / "rows.json", TestSuite(), lambda: project, None, False)
    task = importer.task(ImportedRow("line 1", row))
    assert set(task.workspace.tree.files) == {".gitignore", "a.py", "expected.log", "test_a.py"}
