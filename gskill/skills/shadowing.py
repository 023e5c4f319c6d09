"""What a change to instructions files would do to the other files that hosts load."""

import posixpath
from collections.abc import Callable, Iterator
from functools import partial

from gskill.core.tree import Changes, Tree
from gskill.skills.readers import claude, codex, opencode
from gskill.skills.readers.reading import Reading, text_at

# The hosts that choose among files. All are asked, since a team may use any of them.
_CHOOSERS: dict[str, Callable[[Tree], Reading]] = {
    claude.TITLE: claude.read,
    codex.TITLE: partial(codex.read, from_any_folder=True),
    opencode.TITLE: opencode.read,
}


def side_effects(tree: Tree, changes: Changes, counts_size: bool = True) -> Iterator[str]:
    """Say what a host would stop or start reading, besides the change itself, and the cure."""
    changed = tree.changed(changes)
    for title, read in _CHOOSERS.items():
        before = read(tree)
        after = read(changed)
        for path in _only_in(before, after, tree, changes):
            name = next(filter(after.page_at, changes), next(iter(changes)))
            yield f"{name} would stop {title} from reading {path}. {_cure(title, name, path)}"
        for path in _only_in(after, before, tree, changes):
            yield (
                f"{title} would start to read {path}, which no attempt was given. Keep a line in "
                f"{next(iter(changes))}, or remove {path} first."
            )
        was_cut = {each.path for each in before.unsent if each.cause == "too-long"}
        for each in after.unsent:
            if counts_size and each.cause == "too-long" and each.path in changes.keys() - was_cut:
                yield f"{each.why} {each.cure}"


def _only_in(reading: Reading, other: Reading, tree: Tree, changes: Changes) -> list[str]:
    """Return the files with text that one reading starts from, and that the other lacks."""
    return [
        page.path
        for page in reading.pages
        if not page.is_imported and page.real not in changes
        if text_at(tree, page.real).strip() and not other.page_at(page.real)
    ]


def _cure(title: str, name: str, hidden: str) -> str:
    if title == claude.TITLE:
        relative = posixpath.relpath(f"/{hidden}", f"/{posixpath.dirname(name)}")
        keep = f"write the line @{relative} in {name}"
    else:
        keep = f"make {name} a link to it"
    return f"Evolve {hidden} instead, or first {keep}."
