"""Find failures that are alike, by the words of their feedback and reference fixes.

The measure is a weighted overlap of words. A word that occurs in k failures weighs 1 / sqrt(k),
as in inverse document frequency. Another failure is like this one by the share of this one's
weight that it has too. The two thresholds are judgements.
"""

import re
from collections import Counter
from collections.abc import Iterable

from gskill.core.evidence import Evidence
from gskill.core.words import words

_LEAST_OVERLAP = 0.3
_COMMON_SHARE = 0.6  # A word that occurs in a larger share of the failures tells nothing.
_MOST_CHARACTERS = 2000
_OPERATOR = re.compile(r"[<>=!+\-*/%&|]{1,2}")
_CHANGED_LINE = re.compile(r"^[+-](?![+-]{2} )(.*)$", re.MULTILINE)


class FailureSimilarity:
    """Holds the words of one failure for each task."""

    def __init__(self) -> None:
        self._words: dict[int, frozenset[str]] = {}
        self._failures_with: Counter[str] = Counter()

    def __contains__(self, task: int) -> bool:
        return task in self._words

    def add(self, task: int, failure: Evidence) -> None:
        changed_lines = _CHANGED_LINE.findall(failure.fix[:_MOST_CHARACTERS])
        terms: set[str] = set()
        for text in [failure.feedback, *changed_lines]:
            terms.update(_terms(text[:_MOST_CHARACTERS]))
        self._words[task] = frozenset(terms)
        self._failures_with.update(terms)

    def alike(self, task: int, others: Iterable[int]) -> list[int]:
        """Return those of the other tasks that failed as this one did, the most alike first."""
        most = _COMMON_SHARE * len(self._words)
        telling = {
            word for word in self._words.get(task, ()) if 1 < self._failures_with[word] <= most
        }
        if not telling:
            return []
        total = self._weight(telling)
        overlaps = {}
        for other in others:
            if other == task or other not in self._words:
                continue
            overlap = self._weight(telling & self._words[other]) / total
            if overlap >= _LEAST_OVERLAP:
                # Rounded, so that another machine's arithmetic gives the same order.
                overlaps[other] = round(overlap, 6)
        return sorted(overlaps, key=lambda other: -overlaps[other])

    def _weight(self, terms: set[str]) -> float:
        # Sorted, since a sum of floats depends on their order.
        return sum(1 / self._failures_with[word] ** 0.5 for word in sorted(terms))


def _terms(text: str) -> list[str]:
    """Return a text's names and operators. Numbers and single letters are alike by chance."""
    names = [word for word in words(text) if len(word) > 1 and not word[0].isdigit()]
    return names + _OPERATOR.findall(text)
