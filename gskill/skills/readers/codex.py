"""What Codex loads: one file for each folder from the root to where it starts, up to a size."""

import posixpath

from gskill.core.tree import Tree
from gskill.skills.readers.reading import (
    Page,
    Reading,
    Unsent,
    folder_scope,
    folders_with,
    present,
    real_file,
)
from gskill.skills.readers.settings import CODEX_SETTINGS, texts_in, toml_settings

TITLE = "Codex"
NAMES = ("AGENTS.override.md", "AGENTS.md")
_DEFAULT_BYTES = 32_768
_CURE = f"Shorten it, or raise project_doc_max_bytes in {CODEX_SETTINGS}."


def names_in(tree: Tree) -> list[str]:
    """Return the names that Codex looks for in each folder, in its order."""
    fallbacks = toml_settings(tree, CODEX_SETTINGS).get("project_doc_fallback_filenames")
    return list(dict.fromkeys([*NAMES, *texts_in(fallbacks)]))


def read(tree: Tree, from_any_folder: bool = False) -> Reading:
    """Read as Codex does at the root. `from_any_folder` adds what it loads if started lower."""
    names = names_in(tree)
    limit = toml_settings(tree, CODEX_SETTINGS).get("project_doc_max_bytes")
    if not isinstance(limit, int) or limit < 0:
        limit = _DEFAULT_BYTES
    reading = Reading()
    sizes: dict[str, int] = {}
    for folder in sorted({"", *folders_with(tree, names)}):
        found = present(tree, folder, names)
        if not found:
            continue
        path = found[0]  # even if it is empty
        real = real_file(tree, path) or path
        data = tree.files[real].data
        used = sum(size for above, size in sizes.items() if _is_inside(folder, above))
        room = max(0, limit - used)
        sizes[folder] = len(data)
        if from_any_folder or not folder:
            text = data[:room].decode(errors="replace")
            reading.pages.append(Page(path, real, text, folder_scope(folder), most_bytes=room))
            reading.add_shadowed(TITLE, tree, found[1:], path)
        if data[room:].strip():
            reading.unsent.append(_cut(path, real, data, room, limit))
    return reading


def _is_inside(folder: str, above: str) -> bool:
    return not above or folder.startswith(f"{above}/")


def _cut(path: str, real: str, data: bytes, room: int, limit: int) -> Unsent:
    line = data.count(b"\n", 0, room) + 1
    folder = posixpath.dirname(path)
    when = f", when it starts in {folder}/ and has read the files above" if folder else ""
    why = (
        f"{TITLE} reads {limit:,} bytes of instructions in all, so it stops in line {line} of "
        f"{path} ({len(data):,} bytes){when}."
    )
    return Unsent(real, "too-long", why, _CURE, (real, line))
