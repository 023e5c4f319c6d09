"""Whether half of a fix would pass its tests, found by undoing its parts."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from gskill.core.diff import differences
from gskill.core.tree import Changes, File
from gskill.syntax.python import ast_or_none
from gskill.tasks.past.sides import ChangeSides
from gskill.tasks.past.words import DOCSTRING

_MOST_TRIES = 10
# Comments, imports and lone brackets do nothing of their own.
_IDLE = re.compile(r"\s*(#(?!\[)|//|/\*|\*|(import|use) |from \S+ import |[\W_]*$)")
_GOES_ON = re.compile(r"\s*([)\]}]|(else|elif|except|finally)\b)")


@dataclass(frozen=True)
class _Part:
    path: str
    start: int  # its lines in the fixed file, from 0
    stop: int
    undone: tuple[str, ...]  # the lines that stood there before
    weight: int  # how many lines of working code it writes or removes


def half_passes(sides: ChangeSides, passes: Callable[[Changes], bool]) -> bool:
    """Whether the tests still pass once half of the fix's code, or more, is undone.

    The parts are undone one after another, the largest first, and each that goes unnoticed stays
    undone. The search ends as soon as the answer is settled.
    """
    parts = [part for path in sides.code for part in _parts_of(sides, path)]
    total = sum(part.weight for part in parts)
    unnoticed: list[_Part] = []
    noticed = 0
    groups = _grouped(parts, total)
    for group in sorted(groups, key=_weight, reverse=True):
        fix = _without(sides, [*unnoticed, *group])
        if len(groups) > 1 and _parses(fix, group) and passes(fix):
            unnoticed += group
        else:
            noticed += _weight(group)
        if 2 * _weight(unnoticed) >= total:
            return True
        if 2 * noticed > total:
            break
    return False


def _weight(parts: Collection[_Part]) -> int:
    return sum(part.weight for part in parts)


def _grouped(parts: list[_Part], total: int) -> list[list[_Part]]:
    """Neighbours are tried together where there are too many parts to try each."""
    if len(parts) <= _MOST_TRIES:
        return [[part] for part in parts]
    groups: list[list[_Part]] = [[]]
    for part in parts:
        if _weight(groups[-1]) * _MOST_TRIES >= total:
            groups.append([])
        groups[-1].append(part)
    return groups


def _parts_of(sides: ChangeSides, path: str) -> Iterator[_Part]:
    old_file = sides.posed.files.get(path, File(b""))
    old = old_file.text.split("\n")
    new = sides.code[path].text.split("\n")
    old_code = _working_lines(old_file)
    new_code = _working_lines(sides.code[path])
    for gone, written in differences(old, new):
        removed = sum(map(bool, old_code[gone]))
        spans = [(written.start, written.stop)]
        if not removed:
            spans = _statements(new, new_code, written.start, written.stop)
        for start, stop in spans:
            weight = max(removed, sum(map(bool, new_code[start:stop])))
            undone = tuple(old[gone]) if removed else ()
            if weight:
                yield _Part(path, start, stop, undone, weight)


def _working_lines(file: File) -> list[str]:
    """The file's lines, with those that do nothing made empty."""

    def emptied(found: re.Match[str]) -> str:
        is_docstring = not found["lead"].strip(" \tr")
        return re.sub(r".+", "", found[0]) if is_docstring else found[0]

    lines = DOCSTRING.sub(emptied, file.text).split("\n")
    return ["" if _IDLE.match(line) else line for line in lines]


def _statements(lines: list[str], code: list[str], start: int, stop: int) -> list[tuple[int, int]]:
    """Added lines, cut where an outermost statement begins. A lone function is cut inside."""
    working = [number for number in range(start, stop) if code[number]]
    if not working:
        return []
    margin = min(_indent(lines[number]) for number in working)
    starts = []
    for number in working:
        is_outermost = _indent(lines[number]) == margin
        is_decorated = lines[number - 1].lstrip().startswith("@")
        if is_outermost and not is_decorated and not _GOES_ON.match(lines[number]):
            starts.append(number)
    is_function = re.match(r"\s*(\w+ )*(def|class|func|fn|function) ", lines[working[0]])
    if len(starts) == 1 and is_function and len(working) > 2:
        last = max(n for n in range(start, stop) if _indent(lines[n]) > margin or n == start)
        ends = (n for n in range(working[0], last) if lines[n].rstrip().endswith((":", "{")))
        if (header := next(ends, None)) is not None:
            return _statements(lines, code, header + 1, last + 1)
    return list(pairwise([*starts, stop]))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip()) if line.strip() else 0


def _without(sides: ChangeSides, parts: Collection[_Part]) -> Changes:
    fix = dict(sides.fix)
    for path in {part.path for part in parts}:
        lines = sides.code[path].text.split("\n")
        for part in sorted(parts, key=lambda part: part.start, reverse=True):
            if part.path == path:
                lines[part.start : part.stop] = part.undone
        fix[path] = replace(sides.code[path], data="\n".join(lines).encode())
    return fix


def _parses(fix: Changes, parts: Collection[_Part]) -> bool:
    """A file that does not parse is sure to be noticed, so it is not worth a run."""
    files = [fix[part.path] for part in parts if part.path.endswith(".py")]
    return all(ast_or_none(file.data) for file in set(files) if file)
