"""The text of a task: what goes wrong, and nothing of how to mend it."""

import re
from collections.abc import Mapping

from gskill.core.diff import differences
from gskill.core.text import clip, one_line
from gskill.core.tree import Changes, File, Tree

_TESTS_SHOWN = 3
_TOKEN = re.compile(r"\w+|[<>=!]=+|[^\w\s`'\"]")
# Less code than this, such as `return None`, turns up in any text by chance.
_TELLING_TOKENS = 4
_TELLING_LETTERS = 18


class FixText:
    """The code that differs between the clean tree and the bug, whatever its spacing or quotes."""

    def __init__(self, clean: Tree, bug: Changes) -> None:
        passages: list[list[str]] = []
        for path, bugged in bug.items():
            old, new = _lines(clean.files.get(path)), _lines(bugged)
            for right, wrong in differences(old, new):
                passages += [_TOKEN.findall(line) for line in old[right] + new[wrong]]
                passages += _around_changes(old[right], new[wrong])
        self._passages = {
            f" {' '.join(tokens)} "
            for tokens in passages
            if len(tokens) >= _TELLING_TOKENS or len("".join(tokens)) >= _TELLING_LETTERS
        }

    def is_in(self, text: str) -> bool:
        spaced = f" {' '.join(_TOKEN.findall(text))} "
        return any(passage in spaced for passage in self._passages)


def _lines(file: File | None) -> list[str]:
    lines = file.text.splitlines() if file else []
    return [line.strip().rstrip(":;{,") for line in lines]


def _around_changes(old: list[str], new: list[str]) -> list[list[str]]:
    """Where a line changed only in part, the right code of that part with its neighbours."""
    if not old or not new or len(old) + len(new) > 20:
        return []
    right, wrong = _TOKEN.findall(" ".join(old)), _TOKEN.findall(" ".join(new))
    return [
        right[max(part.start - left_of, 0) : part.stop + right_of]
        for part, _ in differences(right, wrong)
        for left_of, right_of in ((1, 2), (2, 1))
    ]


def symptoms(failures: Mapping[str, str], secret: FixText) -> str:
    """The failing tests and what they said, less any line that would give the fix away."""
    count = len(failures)
    parts = [
        f"{count} tests that used to pass now fail."
        if count > 1
        else "A test that used to pass now fails."
    ]
    # Those with something to say come first: the rest may only have been cut off by a crash.
    for test in sorted(failures, key=lambda test: not failures[test])[:_TESTS_SHOWN]:
        name = test.partition("[")[0] if secret.is_in(test) else test
        lines = [one_line(name, 200), *clip(failures[test], 700).splitlines()]
        parts.append("\n    ".join(line for line in lines if not secret.is_in(line)))
    if count > _TESTS_SHOWN:
        parts.append(f"And {count - _TESTS_SHOWN} more.")
    return "\n\n".join([*filter(None, parts), "Find the cause in the source code, and fix it."])
