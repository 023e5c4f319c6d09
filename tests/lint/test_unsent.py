"""Lint on text that a host never sends to its model."""

from pathlib import Path

import pytest

from gskill.lint.run import lint
from tests.support.suites import write

CHAIN = {"CLAUDE.md": "@p1.md\n"} | {f"p{n}.md": f"Rule.\n\n@p{n + 1}.md\n" for n in range(1, 5)}
CHAIN["p5.md"] = "Rule.\n"
LINE = "x" * 99 + "\n"
PAIR = {"CLAUDE.md": "One.\n", "AGENTS.md": "Another.\n"}
ROOMY = {".codex/config.toml": "project_doc_max_bytes = 65536\n"}


@pytest.mark.parametrize(
    "files, host, expected",
    [
        (CHAIN, "claude", [("p4.md", 3, "import-depth")]),
        (CHAIN, "common", [("p4.md", 3, "import-depth")]),
        (CHAIN, "codex", []),
        (CHAIN | {"CLAUDE.md": "@p1.md @p5.md\n"}, "claude", []),
        ({"AGENTS.md": LINE * 400}, "codex", [("AGENTS.md", 328, "too-long")]),
        ({"AGENTS.md": LINE * 400}, "claude", []),
        ({"AGENTS.md": LINE * 400} | ROOMY, "codex", []),
        (
            {"AGENTS.md": LINE * 200, "a/AGENTS.md": LINE * 200, "b/AGENTS.md": LINE * 100},
            "common",
            [("a/AGENTS.md", 128, "too-long")],
        ),
        (PAIR, "claude", [("AGENTS.md", 1, "shadowed")]),
        (PAIR, "opencode", [("CLAUDE.md", 1, "shadowed")]),
        (PAIR, "common", []),
        (PAIR | {"CLAUDE.md": "@AGENTS.md\n"}, "claude", []),
        (PAIR | {"CLAUDE.md": "@AGENTS.md\n"}, "opencode", []),
        ({".cursor/rules/a.md": "Rule.\n"}, "common", [(".cursor/rules/a.md", 1, "ignored")]),
        ({"CLAUDE.md": "\n@a.mdc\n", "a.mdc": "Rule.\n"}, "claude", [("CLAUDE.md", 2, "ignored")]),
        (
            {"opencode.json": '{"instructions": ["r/*.md"]}', "r/a.md": "See @./gone.md\n"},
            "opencode",
            [("r/a.md", 1, "missing-import")],
        ),
    ],
)
def test_it_is_reported_where_it_can_be_mended(files, host, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, files))
    rows = lint([Path()], host=host).findings
    found = [(row.path, row.line, row.rule.removeprefix("instructions-")) for row in rows]
    assert found == expected
