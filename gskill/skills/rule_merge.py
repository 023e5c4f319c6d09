"""Carry a run's change to a page over to the page as it is today, one whole rule at a time.

Merging by lines would part a rule from a sub-bullet or a code block that was added to it since.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from gskill.core.text import one_line
from gskill.skills.parts import KEEP_MARK, PagePart, parts_of, under

_ALIKE = 0.5  # a part with this share of another's words is another wording of it


class Clash(Exception):
    """Both the run and the owner changed one rule. The message is that rule."""


@dataclass
class MergedPage:
    text: str
    left_alone: list[str] = field(default_factory=list)  # the run's changes that `keep` stopped


def merge_rules(start: str, best: str, today: str) -> MergedPage:
    """Return `today` with the change from `start` to `best`. All three have LF line ends."""
    if today == start:
        return MergedPage(best)
    return _Merge(parts_of(start), parts_of(best), today).result()


class _Merge:
    def __init__(self, start: Sequence[PagePart], best: Sequence[PagePart], today: str) -> None:
        self._start = start
        self._best = best
        self._today_text = today
        self._today = parts_of(today)
        self._same, self._edited = _whereabouts(start, self._today)
        self._removed: set[int] = set()
        self._added: dict[int, list[int]] = {}  # parts of `best`, by the place that they go before
        self._left_alone: list[str] = []

    def result(self) -> MergedPage:
        tops = []
        for change, old_start, old_stop, new_start, new_stop in _changes(self._start, self._best):
            if change == "equal":
                continue
            added = list(range(new_start, new_stop))
            for old in range(old_start, old_stop):
                if self._start[old].kind in ("heading", "lead"):
                    tops.append(old)
                else:
                    added = self._remove(old, added)
            self._add(added, after=old_stop - 1)
        for old in reversed(tops):
            self._remove_if_empty(old)
        return MergedPage(self._text(), self._left_alone)

    def _remove(self, old: int, added: list[int]) -> list[int]:
        """Take out a rule of the start. Return those of the `added` parts that may still go in."""
        part = self._start[old]
        rewordings = [new for new in added if _is_alike(part, self._best[new])]
        place = self._same.get(old, self._edited.get(old))
        if place is not None and self._today[place].kept:
            self._left_alone.append(one_line(part.text, 100))
            return [new for new in added if new not in rewordings]
        if old in self._same:
            self._removed.add(self._same[old])
        elif rewordings and all(map(self._is_there, rewordings)):
            pass  # It was exported before.
        elif rewordings or old in self._edited:
            raise Clash(one_line(part.text, 100))
        return added

    def _remove_if_empty(self, old: int) -> None:
        """Take out a heading or a lead, unless something that stays stands under it."""
        place = self._same.get(old)
        if place is None or self._today[place].kept:
            return
        below = under(self._today, place)
        is_renamed = any(
            self._best[new].kind == self._start[old].kind
            for new in self._added.get(place + 1, [])[:1]
        )
        gets_more = any(at in self._added for at in range(below.start, below.stop + 1))
        if is_renamed or (self._removed.issuperset(below) and not gets_more):
            self._removed.add(place)

    def _add(self, added: list[int], after: int) -> None:
        """Put new parts after the nearest part before them that the page still has."""
        added = [new for new in added if not self._is_there(new)]
        if not added:
            return
        known = self._same | self._edited
        place = next((known[old] + 1 for old in range(after, -1, -1) if old in known), 0)
        if not self._start:
            place = len(self._today)
        if self._is_in_a_kept_section(place, self._best[added[0]]):
            self._left_alone += [one_line(self._best[new].text, 100) for new in added]
        else:
            self._added.setdefault(place, []).extend(added)

    def _is_there(self, new: int) -> bool:
        wanted = _wording(self._best[new])
        places = (at for at, part in enumerate(self._today) if _wording(part) == wanted)
        if any(at not in self._same.values() for at in places):
            return True
        # A rule that the run moved, and that `keep` holds in its old place, is not repeated.
        return any(part.kept and _wording(part) == wanted for part in self._today)

    def _is_in_a_kept_section(self, place: int, first: PagePart) -> bool:
        for at, part in enumerate(self._today[:place]):
            if not part.kept or part.kind not in ("heading", "lead"):
                continue
            stop = under(self._today, at).stop
            starts_another = first.kind == "heading" and first.level <= part.level
            if place < stop or (place == stop and not starts_another):
                return True
        return False

    def _text(self) -> str:
        parts: list[PagePart] = []
        for place in range(len(self._today) + 1):
            for new in self._added.get(place, ()):
                _append_new(parts, self._best[new], self._best[new - 1].gap if new else "\n")
            if place == len(self._today):
                break
            part = self._today[place]
            if place not in self._removed:
                _append_old(parts, part, follows_a_change=place in self._added)
            elif parts and not parts[-1].gap:
                # A blank line outlives the part before it, or two blocks would run together.
                parts[-1] = replace(parts[-1], gap=part.gap)
        text = "".join(part.text + part.gap for part in parts)
        if parts and self._today and parts[-1].text == self._today[-1].text:
            ending = self._today_text[len(self._today_text.rstrip()) :]
            return text.rstrip() + ending
        return text.rstrip("\n") + "\n" if text else ""


def _append_new(parts: list[PagePart], part: PagePart, gap_before: str) -> None:
    if parts:
        is_one_list = parts[-1].kind in ("item", "lead") and part.kind == "item"
        gap = gap_before if is_one_list else gap_before or parts[-1].gap or "\n"
        parts[-1] = replace(parts[-1], gap=gap)
    parts.append(part)


def _append_old(parts: list[PagePart], part: PagePart, follows_a_change: bool) -> None:
    if follows_a_change and parts and not parts[-1].gap:
        is_one_list = parts[-1].kind in ("item", "lead") and part.kind == "item"
        if not is_one_list:
            parts[-1] = replace(parts[-1], gap="\n")
    parts.append(part)


def _whereabouts(
    start: Sequence[PagePart], today: Sequence[PagePart]
) -> tuple[dict[int, int], dict[int, int]]:
    """Return today's place of each part of the start: first the unchanged, then the edited."""
    same: dict[int, int] = {}
    for change, old_start, old_stop, new_start, _ in _changes(start, today):
        if change == "equal":
            same |= {old: new_start + old - old_start for old in range(old_start, old_stop)}
    free = [place for place in range(len(today)) if place not in same.values()]
    edited: dict[int, int] = {}
    for found, matches in ((same, _is_same), (edited, _is_alike)):
        for old, part in enumerate(start):
            places = [] if old in same else [at for at in free if matches(part, today[at])]
            if places:
                found[old] = places[0]
                free.remove(places[0])
    return same, edited


def _changes(
    before: Sequence[PagePart], after: Sequence[PagePart]
) -> Sequence[tuple[str, int, int, int, int]]:
    old = [_wording(part) for part in before]
    new = [_wording(part) for part in after]
    return SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _wording(part: PagePart) -> str:
    """Return a part's words, which a mark, a formatter's wrapping or its bullet do not change."""
    words = KEEP_MARK.sub("", part.text).split()
    return " ".join(words[1:] if part.kind == "item" else words)


def _is_same(one: PagePart, other: PagePart) -> bool:
    return one.is_rule == other.is_rule and _wording(one) == _wording(other)


def _is_alike(old: PagePart, new: PagePart) -> bool:
    if old.is_rule != new.is_rule:
        return False
    words = SequenceMatcher(None, _wording(old).split(), _wording(new).split())
    return _wording(old) in _wording(new) or words.ratio() > _ALIKE
