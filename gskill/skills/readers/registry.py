"""The hosts whose way of loading instructions gskill knows."""

import posixpath
from collections.abc import Callable

from gskill.core.tree import Tree
from gskill.skills.readers import claude, codex, openclaw, opencode, others
from gskill.skills.readers.reading import Reading, folder_scope, folders_with, present
from gskill.skills.readers.settings import matches


def _read_agents_files(tree: Tree) -> Reading:
    """Read AGENTS.md for an agent that is no host: chosen as by Codex, loaded as by Claude Code."""
    loader = claude.Loader(tree)
    choices = []
    for folder in folders_with(tree, codex.NAMES):
        if found := present(tree, folder, codex.NAMES):
            loader.load(found[0], folder_scope(folder))
            choices.append(found)
    reading = loader.finish()
    for chosen, *passed_over in choices:
        reading.add_shadowed("The agent", tree, passed_over, chosen)
    return reading


# Each kind of file has a reader of its name.
READERS: dict[str, Callable[[Tree], Reading]] = {
    "agents": _read_agents_files,
    "claude": claude.read,
    "codex": codex.read,
    "opencode": opencode.read,
    "openclaw": openclaw.read,
    "gemini": others.read_gemini,
    "copilot": others.read_copilot,
    "cursor": others.read_cursor,
}


def read_by(host: str, tree: Tree) -> Reading:
    """Work out what `host` loads when it starts at the root of `tree`, and what it leaves out."""
    return READERS[host](tree) if host else Reading()


def named_by_settings(settings: Tree) -> Callable[[str], bool]:
    """Return a test for the paths that a project's settings may make instructions files."""
    names = {*codex.names_in(settings), *others.gemini_names(settings)}
    patterns = opencode.patterns_of(settings)
    return lambda path: posixpath.basename(path) in names or matches(path, patterns)
