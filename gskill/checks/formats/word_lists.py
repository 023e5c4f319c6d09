"""The numbers and bullets of Word's lists, which a file does not store but leaves to be counted.

A paragraph, or its style, names a list and a level. Lists share definitions, which say how each
level looks. Lists with one definition go on from each other, unless one sets a start of its own.
"""

import re
from string import ascii_lowercase
from typing import Any

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NAMESPACES = {"w": _W.strip("{}")}
_LEVELS = 9
_ROMAN_DIGITS = {
    "m": 1000,
    "cm": 900,
    "d": 500,
    "cd": 400,
    "c": 100,
    "xc": 90,
    "l": 50,
    "xl": 40,
    "x": 10,
    "ix": 9,
    "v": 5,
    "iv": 4,
    "i": 1,
}


class ListLabels:
    """Counts the items of a document's lists. Give it each paragraph once, in order."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        self._lists = _by_id(numbering, "num", "numId")
        self._definitions = _by_id(numbering, "abstractNum", "abstractNumId")
        self._styles = _by_id(styles, "style", "styleId")
        self._counts: dict[str, dict[int, int]] = {}  # by definition and level
        self._begun: set[tuple[str, int]] = set()  # the lists and levels that have had an item

    def next_for(self, paragraph: Any) -> str:
        """Return what stands before the paragraph's text, such as "2. ", or else nothing."""
        list_id = self._setting(paragraph, "numId")
        level = int(self._setting(paragraph, "ilvl") or 0)
        look = self._look(list_id, level)
        if look is None:
            return ""
        counts = self._count(list_id, level)
        if _value(look, "w:numFmt") == "bullet":
            return "• "

        def number(placeholder: re.Match[str]) -> str:
            named = int(placeholder[1]) - 1
            count = counts.get(named, self._start(list_id, named))
            if look.find("w:isLgl", _NAMESPACES) is not None:  # legal style has only digits
                return str(count)
            return _spelled(count, _value(self._look(list_id, named), "w:numFmt"))

        label = re.sub(r"%([1-9])", number, _value(look, "w:lvlText"))
        return f"{label} " if label else ""

    def _setting(self, paragraph: Any, name: str) -> str:
        """Find a list setting on the paragraph, or else on the styles that it inherits from."""
        path = f"w:pPr/w:numPr/w:{name}"
        value = _value(paragraph, path)
        style_id = _value(paragraph, "w:pPr/w:pStyle")
        seen = set()
        while not value and style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            value = _value(self._styles[style_id], path)
            style_id = _value(self._styles[style_id], "w:basedOn")
        return value

    def _count(self, list_id: str, level: int) -> dict[int, int]:
        counts = self._counts.setdefault(self._definition_id(list_id), {})
        starts_anew = (list_id, level) not in self._begun and self._own_start(list_id, level)
        self._begun.add((list_id, level))
        if starts_anew or level not in counts:
            counts[level] = self._start(list_id, level)
        else:
            counts[level] += 1
        for outer in range(level):
            counts.setdefault(outer, self._start(list_id, outer))
        for inner in range(level + 1, _LEVELS):
            if _value(self._look(list_id, inner), "w:lvlRestart") != "0":
                counts.pop(inner, None)
        return counts

    def _start(self, list_id: str, level: int) -> int:
        usual = _value(self._look(list_id, level), "w:start")
        return int(self._own_start(list_id, level) or usual or 0)

    def _own_start(self, list_id: str, level: int) -> str:
        path = f"w:lvlOverride[@w:ilvl='{level}']/w:startOverride"
        return _value(self._lists.get(list_id), path)

    def _look(self, list_id: str, level: int) -> Any:
        """Find the element that says how this level of the list looks, or None."""
        if list_id not in self._lists:
            return None
        own = self._lists[list_id].find(f"w:lvlOverride[@w:ilvl='{level}']/w:lvl", _NAMESPACES)
        definition = self._definitions.get(self._definition_id(list_id))
        if own is not None or definition is None:
            return own
        return definition.find(f"w:lvl[@w:ilvl='{level}']", _NAMESPACES)

    def _definition_id(self, list_id: str) -> str:
        named = _value(self._lists.get(list_id), "w:abstractNumId")
        # A definition may only point to a style, whose list has the real one.
        style = self._styles.get(_value(self._definitions.get(named), "w:numStyleLink"))
        linked = self._lists.get(_value(style, "w:pPr/w:numPr/w:numId"))
        return _value(linked, "w:abstractNumId") or named


def _by_id(root: Any, tag: str, attribute: str) -> dict[str, Any]:
    if root is None:
        return {}
    return {child.get(_W + attribute): child for child in root.iterchildren(_W + tag)}


def _value(element: Any, path: str) -> str:
    """Return the `w:val` at a path below the element. It is empty if anything is missing."""
    found = None if element is None else element.find(path, _NAMESPACES)
    return "" if found is None else str(found.get(_W + "val", ""))


def _spelled(count: int, style: str) -> str:
    """Write a count in one of Word's styles. Those of other scripts get plain digits."""
    if style == "none":
        return ""
    if style == "decimalZero":
        return f"{count:02}"
    if count > 0 and style.endswith("Letter"):
        rounds, place = divmod(count - 1, len(ascii_lowercase))
        text = ascii_lowercase[place] * (rounds + 1)  # after z come aa and bb
    elif count > 0 and style.endswith("Roman"):
        text = _roman(count)
    else:
        text = str(count)
    return text.upper() if style.startswith("upper") else text


def _roman(count: int) -> str:
    text = ""
    for digit, worth in _ROMAN_DIGITS.items():
        times, count = divmod(count, worth)
        text += digit * times
    return text
