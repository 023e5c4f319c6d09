"""Paths and links that are safe to write on every system that a skill may be checked out on."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from gskill.core.skill import is_eval_path, is_testing_advice
from gskill.core.tree import Tree, is_safe_path, resolve
from gskill.disk.skill_folder import is_left_out

_MAX_PATH_BYTES = 200  # leaves room for the host's folder within Windows' 260
_WINDOWS_TRICK = re.compile(
    r'[\\:*?"<>|]|[. ]$|^[^.]{1,6}~\d(\.|$)|^(con|prn|aux|nul|conin\$|conout\$|com\d|lpt\d) *(\.|$)'
)


def path_faults(tree: Tree) -> Iterator[tuple[str, str]]:
    """Each path that is unsafe, with the rest of a sentence that says why and what to do."""
    for path, fault in _layout_faults(tuple(tree.files)):
        if not is_testing_advice(path, tree.files[path]):
            yield path, fault
    for path, file in tree.files.items():
        if file.link and resolve(tree, path) is None:
            yield path, "is a link that loops or leaves the skill. Put a copy in its place."


def name_fault(path: str) -> str | None:
    """Why no skill should hold this path, whatever else it holds."""
    parts = _folded(path).split("/")
    if not is_safe_path(path):
        return "is not a path inside the skill. Use one such as references/notes.md."
    if not path.isprintable() or any(_WINDOWS_TRICK.search(part) for part in parts):
        return "is not a portable name. Use letters, digits, - and _, with / between folders."
    if len(path.encode()) > _MAX_PATH_BYTES:
        return f"is longer than {_MAX_PATH_BYTES} bytes. Shorten it."
    if any(part.endswith(".md") for part in parts[:-1]):  # would pass as editable under *.md
        return "has a folder that is named like a file. Use another name."
    if is_eval_path("/".join(parts)) or is_eval_path(f"{parts[0]}/"):
        return "is where a skill's test cases are kept. Use another name."
    if any(is_left_out(part) for part in parts):
        return "is where history, caches or secrets are kept. Use another name."
    return None


@lru_cache(maxsize=64)
def _layout_faults(paths: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    faults = {path: fault for path in paths if (fault := name_fault(path))}
    # What each name stands for on a disk that ignores case. Folders end in a slash.
    taken: dict[str, str] = {}
    for path in (path for path in paths if path not in faults):
        folders = [path[: slash.end()] for slash in re.finditer("/", path)]
        for name in (*folders, path):
            if (first := taken.setdefault(_folded(name.rstrip("/")), name)) != name:
                faults[path] = f"clashes with {first} (letter case aside). Use another name."
    return tuple(faults.items())


def _folded(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()
