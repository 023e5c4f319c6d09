"""What one edit added to a skill and took from it, line by line."""

from dataclasses import dataclass

from gskill.core.text import decode_leniently
from gskill.core.tree import File, Tree
from gskill.skills.merge import hunks


@dataclass(frozen=True)
class LineChanges:
    added: list[tuple[str, str]]  # path and text, blank lines left out
    removed: list[tuple[str, str]]

    def __str__(self) -> str:
        return "\n".join(
            [*(text for _, text in self.added), *(f"(removed) {text}" for _, text in self.removed)]
        )


def line_changes(before: Tree, after: Tree) -> LineChanges:
    added, removed = [], []
    for path, file in before.changes_to(after).items():
        old = _lines(before.files.get(path))
        for start, stop, new in hunks(old, _lines(file)):
            added += [(path, line.decode()) for line in new]
            removed += [(path, line.decode()) for line in old[start:stop]]
    return LineChanges(added, removed)


def _lines(file: File | None) -> list[bytes]:
    data = decode_leniently(file.data).encode() if file else b""
    return [line for line in map(bytes.rstrip, data.splitlines()) if line]
