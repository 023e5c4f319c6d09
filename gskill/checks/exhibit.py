"""What a judge is shown of an attempt. Each thing is shown whole, or is named as not shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gskill.checks.documents import read_text
from gskill.core.transcript import Step, transcript_text
from gskill.core.tree import Changes, File

_HISTORY = re.compile(r"(^|/)\.(git|hg|svn)(/|$)")
_TOO_LONG = "too long for the judge"


@dataclass(frozen=True)
class Exhibit:
    work: str  # all that a pass may rest on; the prompt and the skill are no part of it
    inputs: str = ""
    unseen: tuple[str, ...] = ()


@dataclass
class _Item:
    """The answer, a file or the steps."""

    label: str
    text: str = ""
    problem: str = ""  # why its text is not shown
    file: File | None = None
    is_deleted: bool = False

    def __str__(self) -> str:
        if self.problem and self.file:
            return f"[{self.label}: {len(self.file.data):,} bytes, {self.problem}]"
        if self.problem:
            return f"[{self.label}: {self.problem}]"
        if self.is_deleted:
            return f"[{self.label}]"
        if self.label == "answer":
            return self.text
        return f"[{self.label}]\n{self.text}"


def exhibit(
    answer: str,
    changes: Changes,
    steps: Sequence[Step] = (),
    given: Changes | None = None,
    room: int = 10**9,
) -> Exhibit:
    """Lay out an attempt. The longest things give way, until the rest fit `room` characters."""
    work = [_Item("answer", answer.strip()), *_files("wrote", dict(sorted(changes.items())))]
    if steps:
        work.append(_Item("steps taken", transcript_text(steps)))
    inputs = _files("input", given or {})
    items = [*work, *inputs]
    length = sum(len(item.text) for item in items)
    for item in sorted(items, key=lambda item: -len(item.text)):
        if length > room:
            length -= len(item.text)
            item.problem = _TOO_LONG
    unseen = [
        f"{item.label.removeprefix('wrote ')} ({item.problem})" for item in items if item.problem
    ]
    return Exhibit(_joined(work), _joined(inputs), tuple(unseen))


def _files(verb: str, files: Changes) -> list[_Item]:
    items = []
    for path, file in files.items():
        if _HISTORY.search(path):
            continue
        if file is None:
            items.append(_Item(f"deleted {path}", is_deleted=True))
        else:
            content = read_text(path, file)
            items.append(_Item(f"{verb} {path}", content.text or "", content.problem, file))
    return items


def _joined(items: Sequence[_Item]) -> str:
    return "\n\n".join(filter(None, map(str, items)))
