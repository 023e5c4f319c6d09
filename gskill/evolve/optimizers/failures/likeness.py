"""Which failures are alike, judged by the words of their feedback and reference fixes."""

import re
from collections import Counter
from collections.abc import Iterable

from gskill.core.evidence import Evidence

_ALIKE = 0.3
_MOST_CHARACTERS = 2000
_WORD = re.compile(r"[^\W\d]\w+|[<>=!+\-*/%&|]{1,2}")
_CHANGED_LINE = re.compile(r"^[+-](?![+-]{2} )(.*)$", re.MULTILINE)


class FailureSimilarity:
    def __init__(self) -> None:
        self._words: dict[int, frozenset[str]] = {}
        self._spread: Counter[str] = Counter()

    def __contains__(self, task: int) -> bool:
        return task in self._words

    def add(self, task: int, failure: Evidence) -> None:
        texts = [failure.feedback, *_CHANGED_LINE.findall(failure.fix[:_MOST_CHARACTERS])]
        words = frozenset(w for text in texts for w in _WORD.findall(text[:_MOST_CHARACTERS]))
        self._words[task] = words
        self._spread.update(words)

    def alike(self, task: int, others: Iterable[int]) -> list[int]:
        """The most alike first. Words that nearly every failure has tell nothing."""
        common = 0.6 * len(self._words)
        own = {word for word in self._words.get(task, ()) if 1 < self._spread[word] <= common}
        if not own:
            return []
        total = sum(1 / self._spread[word] ** 0.5 for word in sorted(own))
        shares = {
            other: sum(1 / self._spread[w] ** 0.5 for w in sorted(own & self._words[other])) / total
            for other in others
            if other != task and other in self._words
        }
        return sorted(
            (o for o in shares if shares[o] >= _ALIKE), key=lambda o: -round(shares[o], 6)
        )
