"""A transcript condensed for the reflector: every step is accounted for, in bounded space."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from gskill.core.text import one_line
from gskill.core.transcript import Step

TRACE_CHARACTERS = 3000

_PATH = re.compile(r"[\w@+./-]+")
_COMPLAINT = re.compile(
    r"error|exception|fail|not found|no such|denied|timed out|cannot|invalid|panic", re.IGNORECASE
)
_TALLY = re.compile(r"\b\d+ (passed|failed|errors?)\b|^(ok|FAIL)\s|^\W*(pass|fail) \d+")
_EDIT = re.compile(
    r"\b(sed|perl) +(-\w+ +)*-\w*i|(?<![\d&=-])>>? *[\w./]|\b(tee|patch|apply_patch|mv|cp|rm)\b"
    r"|git apply|write"
)
_EDIT_TOOL = re.compile("edit|write|patch|change", re.IGNORECASE)


def condense(
    steps: Sequence[Step],
    *,
    ending: str,
    repository: Collection[str],
    changed: Collection[str],
    skill_use: str = "",
) -> str:
    known = {*repository, *changed}
    paths = [_paths_in(step.input, known) for step in steps]
    looked = Counter(path for named in paths for path in named)
    summary = [
        f"Steps: {len(steps)}, of which {sum(step.failed for step in steps)} failed. "
        + one_line(skill_use, 200),
        _listed("Looked at", [p if n == 1 else f"{p} ({n} times)" for p, n in looked.items()]),
        _listed("Changed", list(changed)) or "It changed no file.",
        _listed("Lost steps", list(_losses(steps, paths, changed))),
    ]
    head = "\n".join(line.strip() for line in summary if line)
    tail = one_line(ending, 300)
    room = TRACE_CHARACTERS - len(head) - len(tail) - 2
    trace = "\n".join(filter(None, [head, _timeline(steps, room), tail]))
    return trace.encode(errors="replace").decode()  # a file's name need not be text


def _paths_in(command: str, known: Collection[str]) -> list[str]:
    found = []
    for word in _PATH.findall(command[:2000]):
        parts = word.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        found.append(next((ending for ending in endings if ending in known), ""))
    return list(dict.fromkeys(filter(None, found)))


def _listed(label: str, items: Sequence[str], room: int = 350) -> str:
    shown: list[str] = []
    for item in items:
        if len("; ".join([*shown, one_line(item, 160)])) > room:
            shown.append(f"and {len(items) - len(shown)} more")
            break
        shown.append(one_line(item, 160))
    return f"{label}: {'; '.join(shown)}" if items else ""


def _losses(
    steps: Sequence[Step], paths: Sequence[Sequence[str]], changed: Collection[str]
) -> Iterator[str]:
    reached = next((n for n, named in enumerate(paths) if set(named) & set(changed)), 0)
    if reached > 2:
        yield f"{reached} before it reached a file that it changed"
    for (command, _), times in Counter((s.input, s.output) for s in steps).most_common(3):
        if times > 1 and command:
            yield f"`{one_line(command, 60)}` gave the same result {times} times"


def _timeline(steps: Sequence[Step], room: int) -> str:
    """Lines are shortened first; then the least telling give way to a count of them."""
    runs = []
    number = 1
    for _, group in groupby(steps, key=lambda step: (step.input, step.output)):
        alike = list(group)
        runs.append((number, number + len(alike) - 1, alike[0]))
        number += len(alike)
    for width in (200, 120, 70):
        lines = [_line(*run, width) for run in runs]
        if len(text := "\n".join(lines)) <= room:
            return text
    kept: set[int] = set()
    for index in sorted(range(len(runs)), key=lambda i: -_interest(runs, i))[:100]:
        if len(_with_gaps(runs, lines, kept | {index})) <= room:
            kept.add(index)
    return _with_gaps(runs, lines, kept)


Run = tuple[int, int, Step]  # the numbers of the first and last of some identical steps


def is_edit(step: Step) -> bool:
    return bool(_EDIT_TOOL.search(step.tool) or _EDIT.search(step.input[:2000]))


def _interest(runs: Sequence[Run], index: int) -> float:
    step = runs[index][2]
    at_an_end = index < 2 or index >= len(runs) - 2
    return 4 * at_an_end + 3 * is_edit(step) + 2 * step.failed + index / len(runs)


def _with_gaps(runs: Sequence[Run], lines: Sequence[str], kept: Collection[int]) -> str:
    shown = []
    for is_kept, group in groupby(range(len(runs)), key=kept.__contains__):
        indices = list(group)
        if is_kept:
            shown += [lines[index] for index in indices]
            continue
        failed = sum(runs[i][1] - runs[i][0] + 1 for i in indices if runs[i][2].failed)
        numbers = _numbers(runs[indices[0]][0], runs[indices[-1]][1])
        shown.append(f"{numbers}. (not shown{f'; {failed} failed' if failed else ''})")
    return "\n".join(shown)


def _numbers(first: int, last: int) -> str:
    return f"{first}" if first == last else f"{first}-{last}"


def _line(first: int, last: int, step: Step, width: int) -> str:
    tool = "" if step.tool.lower() == "bash" else f"{one_line(step.tool, 30)} "
    result = result_of(step, width)
    return f"{_numbers(first, last)}. {tool}{one_line(step.input, width)} -> {result}"


def result_of(step: Step, width: int) -> str:
    lines = [line.strip("=-_ ") for line in step.output.splitlines() if line.strip("=-_ \t")]
    tally = [line for line in lines[-8:] if _TALLY.search(line)][-1:]
    if step.failed:
        causes = [line for line in lines if _COMPLAINT.search(line) and line not in tally]
        return one_line("FAILED: " + " | ".join([*causes[-1:], *tally] or lines[-2:]), width + 40)
    if tally or len(lines) == 1:
        return one_line((tally or lines)[0], width)
    return f"{len(lines)} lines" if lines else "no output"
