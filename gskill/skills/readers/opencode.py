"""What OpenCode loads: one file for each folder, and those that its settings list."""

from gskill.core.tree import Tree
from gskill.skills.readers.reading import (
    Reading,
    folder_scope,
    folders_with,
    present,
    real_file,
    whole_page,
)
from gskill.skills.readers.settings import (
    OPENCODE_SETTINGS,
    commented_json_settings,
    matches,
    texts_in,
)

TITLE = "OpenCode"
_NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")


def patterns_of(tree: Tree) -> list[str]:
    """Return the globs that its settings list under `instructions`."""
    return [
        pattern
        for pair in OPENCODE_SETTINGS
        for path in pair
        for pattern in texts_in(commented_json_settings(tree, path).get("instructions"))
    ]


def read(tree: Tree) -> Reading:
    reading = Reading()
    at_root = present(tree, "", _NAMES)
    if at_root:
        reading.pages.append(whole_page(tree, at_root[0]))  # even if it is empty
    for pattern in patterns_of(tree):
        for path in sorted(tree.files):
            if matches(path, [pattern]) and real_file(tree, path) and not reading.page_at(path):
                reading.pages.append(whole_page(tree, path))
    if at_root:
        reading.add_shadowed(TITLE, tree, at_root[1:], at_root[0])
    for folder in filter(None, folders_with(tree, _NAMES)):
        found = present(tree, folder, _NAMES)
        if not found:
            continue
        if not reading.page_at(found[0]):
            reading.pages.append(whole_page(tree, found[0], folder_scope(folder)))
        reading.add_shadowed(TITLE, tree, found[1:], found[0])
    return reading
