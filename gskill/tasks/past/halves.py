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
from gskill.tasks.sites import site_at

_MOST_TRIES = 10
_FEW_LINES = 4
# Comments, imports and lone brackets do nothing of their own.
_IDLE = re.compile(r"\s*(#(?!\[)|//|/\*|\*|(import|use) |from \S+ import |[\W_]*$)")
_CLASS = re.compile(r"(\s*@.*\n)*\s*(\w+ )*(class|impl)\b")
_FUNCTION = re.compile(r"(\s*@.*\n)*\s*(\w+ )*(def|func|fn|function) ")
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

    It is undone by whole functions first, since a lone statement that is taken out may only leave
    a name undefined. Then it is undone by statements, since one function may hold most of it.
    """
    by_function: dict[str, list[_Part]] = {}
    statements: list[_Part] = []
    for path, file in sides.code.items():
        for hunk in _parts_of(sides, path, is_fine=False):
            by_function.setdefault(site_at(path, file.data, hunk.start + 1), []).append(hunk)
        statements += _parts_of(sides, path, is_fine=True)
    searches = [_grouped(list(by_function.values())), _grouped([[part] for part in statements])]
    if searches[0] == searches[1]:
        searches.pop()
    return any(_half_goes_unnoticed(sides, groups, passes) for groups in searches)


def _half_goes_unnoticed(
    sides: ChangeSides, groups: list[list[_Part]], passes: Callable[[Changes], bool]
) -> bool:
    """Undo each group, the largest first, and leave it undone if the tests do not notice."""
    if len(groups) < 2:
        return False
    total = sum(map(_weight, groups))
    unnoticed: list[_Part] = []
    noticed = 0
    for group in sorted(groups, key=_weight, reverse=True):
        fix = _without(sides, [*unnoticed, *group])
        if _parses(fix, group) and passes(fix):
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


def _grouped(units: list[list[_Part]]) -> list[list[_Part]]:
    """Neighbours are tried together where there are too many units to try each."""
    if len(units) <= _MOST_TRIES:
        return units
    total = sum(map(_weight, units))
    groups: list[list[_Part]] = [[]]
    for unit in units:
        if _weight(groups[-1]) * _MOST_TRIES >= total:
            groups.append([])
        groups[-1] += unit
    return groups


def _parts_of(sides: ChangeSides, path: str, is_fine: bool) -> Iterator[_Part]:
    """The file's hunks. With `is_fine`, one that mostly adds code is cut into statements."""
    old_file = sides.posed.files.get(path, File(b""))
    old = old_file.text.split("\n")
    new = sides.code[path].text.split("\n")
    old_code = _working_lines(old_file)
    new_code = _working_lines(sides.code[path])
    for gone, written in differences(old, new):
        removed = sum(map(bool, old_code[gone]))
        added = sum(map(bool, new_code[written]))
        if not (removed or added):
            continue
        if not is_fine or (removed and added <= 2 * removed + _FEW_LINES):
            yield _Part(path, written.start, written.stop, tuple(old[gone]), max(removed, added))
            continue
        for start, stop in _statements(new, new_code, written.start, written.stop):
            # Python needs something in a block that loses all its statements.
            filler = (" " * _indent(new[start]) + "pass",) if path.endswith(".py") else ()
            yield _Part(path, start, stop, filler, sum(map(bool, new_code[start:stop])))


def _working_lines(file: File) -> list[str]:
    """The file's lines, with those that do nothing made empty."""

    def emptied(found: re.Match[str]) -> str:
        is_docstring = not found["lead"].strip(" \tr")
        return re.sub(r".+", "", found[0]) if is_docstring else found[0]

    lines = DOCSTRING.sub(emptied, file.text).split("\n")
    return ["" if _IDLE.match(line) else line for line in lines]


def _statements(lines: list[str], code: list[str], start: int, stop: int) -> list[tuple[int, int]]:
    """Added lines, cut into statements. A class, or a lone function, is cut inside."""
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
    spans = []
    for first, end in pairwise([*starts, stop]):
        header = "\n".join(code[first:end])
        is_opened = _CLASS.match(header) or (len(starts) == 1 and _FUNCTION.match(header))
        inside = _inside(lines, code, first, end) if is_opened else []
        spans += inside or [(first, end)]
    return spans


def _inside(lines: list[str], code: list[str], start: int, stop: int) -> list[tuple[int, int]]:
    """The statements in the body of the class or function that these lines hold."""
    margin = _indent(lines[start])
    deeper = [number for number in range(start, stop) if _indent(lines[number]) > margin]
    for number in range(start, deeper[-1] if deeper else start):
        if lines[number].rstrip().endswith((":", "{")):
            return _statements(lines, code, number + 1, deeper[-1] + 1)
    return []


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
