"""The leak audit: a skill must hold lessons, not the answers to particular tasks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import ceil

from gskill.core.proposal import Reason, Rejection
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.text import decode_leniently
from gskill.core.words import words
from gskill.skills.passages import Kind, as_compared, check_texts, passages

# Passages are indexed as runs of this many words, end to end, and looked for at every offset.
_RUN = 5
_RUNS_IN_A_COPY = 6
_SHARE_OF_A_SHORT_PASSAGE = 0.75
_STANDARD = re.compile(r"(utf|sha|iso|rfc|pep|http|latin|python|ipv|x86)[-_.\d]*")

# They name no task and quote none, as that task may be held out.
_NAMES_A_TASK = "The edit names a task. Remove the id, and state a rule that holds for any task."
_QUOTES_A_CHECK = (
    "The edit quotes a check. Users never see the checks: say what a good result is and when, in "
    "your own words."
)
_COPIES_A_TASK = (
    "The edit copies a task's issue, test or fix at length. State the general rule in your own "
    "words, and quote at most a line or two of code."
)


class LeakAudit:
    """A check for the Validator's `extra`. Safe to use from many threads."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        tasks = tuple(tasks)
        self._ids: dict[str, set[tuple[str, str]]] = {}  # by the word least likely in prose
        for name in {str(task.id).casefold() for task in tasks}:
            if pattern := _naming_pattern(name):
                word = max(words(name), key=lambda w: (not w.isalpha(), len(w)))
                self._ids.setdefault(word, set()).add((name, pattern))
        self._checks = set(check_texts(tasks))
        texts = passages(tasks)
        self._holders, self._enough = _index(texts, len(tasks))
        # Issues written from one template share their runs, yet a whole one is still a copy.
        self._wholes: dict[int, dict[int, set[int]]] = {}  # by first run, then by length
        for found in (words(text) for kind, text in texts if kind != "code"):
            if len(found) >= 2 * _RUN:
                lengths = self._wholes.setdefault(hash(tuple(found[:_RUN])), {})
                lengths.setdefault(len(found), set()).add(hash(tuple(found)))
        self._scan = lru_cache(maxsize=512)(self._scan_file)

    def __call__(self, parent: Skill, candidate: Skill) -> None:
        if self._checks and self._quoted_in(candidate) - self._quoted_in(parent):
            raise Rejection(Reason.LEAK, _QUOTES_A_CHECK)
        if not self._ids and not self._holders and not self._wholes:
            return
        old_ids, old_runs = self._found_in(parent)
        ids, runs = self._found_in(candidate)
        if ids - old_ids:
            raise Rejection(Reason.LEAK, _NAMES_A_TASK)
        if runs - old_runs - self._holders.keys():
            raise Rejection(Reason.LEAK, _COPIES_A_TASK)
        # The whole skill is counted, so a passage cannot come in by instalments.
        if added := {passage for run in runs - old_runs for passage in self._holders[run]}:
            copied = Counter(passage for run in runs for passage in self._holders.get(run, ()))
            likely = (passage for passage in added if copied[passage] >= self._enough[passage])
            if any(self._copies(candidate, passage) for passage in likely):
                raise Rejection(Reason.LEAK, _COPIES_A_TASK)

    def _quoted_in(self, skill: Skill) -> set[str]:
        text = as_compared("\n".join(file.text for file in skill.files.values()))
        return {check for check in self._checks if check in text}

    def _found_in(self, skill: Skill) -> tuple[set[str], set[int]]:
        scans = [self._scan(path, file.data) for path, file in skill.files.items()]
        return {i for ids, _ in scans for i in ids}, {run for _, runs in scans for run in runs}

    def _scan_file(self, path: str, data: bytes) -> tuple[set[str], set[int]]:
        """The ids that the file names, and the hashes of the runs and whole passages in it."""
        text = _text(path, data)
        found = words(text)
        suspects = (entry for word in self._ids.keys() & found for entry in self._ids[word])
        ids = {name for name, pattern in suspects if name in text and re.search(pattern, text)}
        windows = list(_windows(found))
        wholes = {
            whole
            for at, run in enumerate(windows)
            for length, known in self._wholes.get(run, {}).items()
            if (whole := hash(tuple(found[at : at + length]))) in known
        }
        return ids, (self._holders.keys() & windows) | wholes

    def _copies(self, skill: Skill, passage: int) -> bool:
        """Count again without overlaps, which a few words of repetitive code would inflate."""
        seen = set()
        for path, file in skill.files.items():
            free = 0
            for at, run in enumerate(_windows(words(_text(path, file.data)))):
                if at >= free and run not in seen and passage in self._holders.get(run, ()):
                    seen.add(run)
                    free = at + _RUN
        return len(seen) >= self._enough[passage]


def _text(path: str, data: bytes) -> str:
    return f"{path}\n{decode_leniently(data)}".casefold()


def _windows(found: list[str]) -> Iterator[int]:
    return map(hash, zip(*(found[offset:] for offset in range(_RUN)), strict=False))


def _naming_pattern(name: str) -> str | None:
    """What counts as naming this id. None for one that prose holds by chance: `lookup`, `17`."""
    parts = re.findall(r"[^\W_]+", name)
    if len(name) < 5 or not parts or _STANDARD.fullmatch(name):
        return None
    numbered = any(map(str.isdigit, parts)) and not all(map(str.isdigit, parts))
    hashed = any(len(p) >= 7 + 2 * p.isdigit() and len(re.findall(r"\d", p)) >= 3 for p in parts)
    whole = rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"
    if numbered or hashed or name.count("-") >= 3:
        return whole
    # A phrase such as `page-count` is an id only where the text says so.
    return rf"\b(?:task|bug|instance|id)\W{{1,3}}{whole}" if "-" in name else None


def _index(texts: set[tuple[Kind, str]], tasks: int) -> tuple[dict[int, list[int]], list[int]]:
    """Which passages hold each run, and for each passage how many of its runs make a copy."""
    holders: dict[int, list[int]] = {}
    allowed = []
    for passage, (kind, text) in enumerate(texts):
        lines = [words(line) for line in text.split("\n")]
        found = iter([word for line in lines for word in line])
        for run in set(map(hash, zip(*[found] * _RUN, strict=False))):
            holders.setdefault(run, []).append(passage)
        # However long they are, two lines of code stay a quotation.
        two_lines = sum(sorted(map(len, lines))[-2:]) // _RUN if kind == "code" else 0
        allowed.append(max(1, two_lines))
    # What many tasks share is a template or an idiom, and gives none of them away.
    many = max(3, tasks // 20)
    holders = {run: held_by for run, held_by in holders.items() if len(held_by) <= many}
    sizes = Counter(passage for held_by in holders.values() for passage in held_by)
    return holders, [
        max(most + 1, min(_RUNS_IN_A_COPY, ceil(_SHARE_OF_A_SHORT_PASSAGE * sizes[passage])))
        for passage, most in enumerate(allowed)
    ]
