"""Pack rollouts for attempts.js: an index, and their text in chunks that it unzips on demand."""

import base64
import json
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from gskill.core.errors import InputError
from gskill.core.text import clip, clip_together
from gskill.report.page import AttemptGrid, GridCell

_CHUNK = 50  # rollouts
# Characters of traces, patches and output. More would make a page slow to write and to open.
_MOST_TEXT = 100_000_000
_LONGEST_PROMPT = 4_000
_QUICK = 3  # zlib's level: the default takes twice as long to save a tenth
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def pack(grid: AttemptGrid) -> tuple[dict[str, Any], list[str]]:
    """Return the index of the rollouts, and the chunks that hold their text."""
    attempts = grid.attempts
    columns = _columns(grid)
    tasks = [task for group in columns.values() for task in group]
    rows = _rows(grid)
    row_at = _places(rows)
    task_at = _places(tasks)
    # Attempts at one task are alike, so side by side they compress far better.
    order = sorted(range(len(attempts)), key=lambda number: task_at[attempts[number].task])
    slot_of = {number: slot for slot, number in enumerate(order)}
    rollouts = []
    for number, attempt in enumerate(attempts):
        place = [row_at[attempt.row], task_at[attempt.task]]
        result = [attempt.score, attempt.verdict, attempt.seconds, attempt.tokens]
        rollouts.append([*place, *result, slot_of[number]])
    index = {
        "chunk": _CHUNK,
        "rows": rows,
        "tasks": tasks,
        "groups": [[name, len(group)] for name, group in columns.items() if group],
        "prompts": [clip(grid.prompts.get(task, ""), _LONGEST_PROMPT) for task in tasks],
        "rollouts": rollouts,
    }
    room = _MOST_TEXT // max(1, len(attempts))
    chunks = []
    for start in range(0, len(order), _CHUNK):
        texts = [_texts(attempts[number], room) for number in order[start : start + _CHUNK]]
        chunks.append(_zipped(texts))
    return index, chunks


def _rows(grid: AttemptGrid) -> list[str]:
    """Return the rows that have attempts: the leading ones, then those with the most."""
    counts = Counter(attempt.row for attempt in grid.attempts)
    leading = [row for row in grid.leading if row in counts]
    by_count = [row for row, _ in counts.most_common()]
    return list(dict.fromkeys([*leading, *by_count]))


def _columns(grid: AttemptGrid) -> dict[str, list[str]]:
    """Return each group's tasks, the most tried first, since a wide grid shows its left part."""
    group_of = {task: name for name, tasks in grid.groups.items() for task in tasks}
    columns: dict[str, list[str]] = {name: [] for name in grid.groups}
    for task, _ in Counter(attempt.task for attempt in grid.attempts).most_common():
        columns.setdefault(group_of.get(task, "Other tasks"), []).append(task)
    return columns


def _places(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _zipped(value: object) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode(), _QUICK)).decode()


def _texts(attempt: GridCell, room: int) -> list[tuple[str, str]]:
    """Return what the attempt left, as titles and texts that fit in `room` characters."""
    try:
        details = json.loads(attempt.blobs.get(attempt.details)) if attempt.details else {}
    except InputError:
        return [("Error", f"The blob {attempt.details} is missing or damaged.")]
    record = details.get("record", {})
    feedback_title = "Checks" if record else "Test output"
    parts = {
        "About it": attempt.note,
        "Error": attempt.error,
        feedback_title: details.get("feedback"),
        "Patch": details.get("patch"),
        "Answer": record.get("answer"),
        "Trace": record.get("transcript") or details.get("trace"),
    }
    texts = {}
    for title, text in parts.items():
        if text:
            # A patch can be saved from the page, so it keeps every character.
            texts[title] = text if title == "Patch" else _COLOURS.sub("", text)
    if sum(map(len, texts.values())) <= room:
        return list(texts.items())
    return _shortened(texts, room, attempt.details)


def _shortened(texts: dict[str, str], room: int, digest: str) -> list[tuple[str, str]]:
    shortened = []
    for title, text in clip_together(texts, room).items():
        if title == "Patch" and text != texts[title]:
            title = "Part of the patch"  # which would not apply, so it is not offered
        shortened.append((title, text))
    where = f"blobs/{digest[:2]}/{digest[2:]}"
    return [*shortened, ("Shortened", f"All of it is in the run's folder, in {where}")]
