"""Lines of today's instructions and skills that tell how an older task was solved."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.task import Task
from gskill.core.text import text_or_nothing
from gskill.core.tree import File, Tree
from gskill.core.words import words_within_names
from gskill.skills.answers import telling_lines
from gskill.skills.instructions import is_instructions
from gskill.skills.passages import fixed_lines
from gskill.skills.references import is_markdown
from gskill.tasks.git import files_at, read_files
from gskill.tasks.past.declarations import declarations, is_defined
from gskill.tasks.past.words import SourceWords
from gskill.tasks.sites import sites_of

_FROM_HISTORY = re.compile(r"past-(?:work|fix|change)-(?P<commit>[0-9a-f]{10})")
_QUOTED = re.compile(r"`+([^`]+)`+")
_TOKEN = re.compile(r"(?:--[\w-]*)?\w+")
_LOOKS_LIKE_CODE = re.compile(r"\w_|_\w|[a-z][A-Z]|^--")
_IMPORT = re.compile(r"(from|import|use) ")
_SHORTEST_QUOTATION = 6
_FEWEST_SHARED_WORDS = 3
_EVERYDAY_WORDS = re.compile(
    r"about|after|also|before|const|does|each|else|every|false|file|from|function|have|import|into"
    r"|must|never|none|only|return|self|test|than|that|their|them|then|they|this|true|when|with"
)


@dataclass(frozen=True)
class Giveaway:
    path: str
    line: int  # from 1


def giveaway(task: Task, pages: Tree, repository: Path) -> Giveaway | None:
    """The first line of `pages` that gives away a task from the repository's history, if any.

    A line that the task's own tree has already is no news, and so gives nothing away.
    """
    found = _FROM_HISTORY.fullmatch(task.id)
    if not found:
        return None
    answer = _Answer(task, repository, found["commit"])
    for path, file in pages.files.items():
        for number, line in enumerate(text_or_nothing(file.data).split("\n"), 1):
            if answer.is_told_by(line.strip()):
                return Giveaway(path, number)
    return None


class _Answer:
    """What only a task's fix knows."""

    def __init__(self, task: Task, repository: Path, commit: str) -> None:
        self._task = task
        self._repository = repository
        self._commit = commit
        # The agent's tree lacks the change's tests.
        self._tree = task.workspace.snapshot if task.depth else task.workspace.tree
        self._request = " ".join(str(task.prompt).split())
        self._written = "\n".join(fixed_lines(task))

    def is_told_by(self, line: str) -> bool:
        if not line or line in self._older_lines:
            return False
        if self._quotes_the_fix(line):
            return True
        names = _code_names(line)
        introduced = names & self._introduced
        if any(name not in self._request for name in introduced):
            return True
        if any(name in line for name in self._new_files):
            return True
        is_own = line in self._own_lines
        if is_own and any(name not in self._request for name in self._places_new_in(line)):
            return True
        # A line that is about this change may still only repeat the request.
        is_about_it = is_own or bool(introduced)
        return is_about_it and len(self._fresh_words(line)) >= _FEWEST_SHARED_WORDS

    def _quotes_the_fix(self, line: str) -> bool:
        quotations = [fixed for fixed in self._telling_lines if fixed in line]
        for span in _QUOTED.findall(line):
            is_expression = re.search(r"[ (\[=]\w", span) and len(span) >= _SHORTEST_QUOTATION
            if is_expression and span in self._written:
                quotations.append(span)
        return any(
            not _IMPORT.match(text) and text not in self._request and not self._is_old(text)
            for text in quotations
        )

    def _places_new_in(self, line: str) -> set[str]:
        """The functions that the fix changes, as far as this version of the line adds them."""
        sites = sites_of(self._task.workspace.tree, self._task.fix)
        changed = {re.split(r"::|\.", site)[-1] for site in sites if "::" in site}
        return (changed & _code_names(line)) - _code_names(self._earlier_version(line))

    def _fresh_words(self, line: str) -> set[str]:
        """The words that the line shares with the fix, and that the agent has not been told."""
        told = _words(self._request) | _words(self._earlier_version(line))
        return (_words(line) & _words(self._written)) - told

    def _earlier_version(self, line: str) -> str:
        """The line of the same page that the change edited into this one, if it did."""
        words = _words(line)
        for old in self._replaced_lines:
            if 2 * len(words & _words(old)) > len(_words(old)):
                return old
        return ""

    def _is_old(self, text: str) -> bool:
        wanted = text.encode()
        return any(wanted in file.data for file in self._tree.files.values())

    @cached_property
    def _older_lines(self) -> set[str]:
        pages = (file for path, file in self._tree.files.items() if _is_page(path))
        return {line.strip() for file in pages for line in file.text.split("\n")}

    @cached_property
    def _telling_lines(self) -> set[str]:
        return telling_lines([self._task])

    @cached_property
    def _introduced(self) -> set[str]:
        """The names that the fix defines, and its keys and flags, if the older tree lacks them."""
        written = SourceWords.of([File(self._written.encode())])
        names = {text for text in written.strings if _TOKEN.fullmatch(text)}
        names = set(filter(_LOOKS_LIKE_CODE.search, names))
        names |= {name for name in written.names if is_defined(name, written.code)}
        for path, file in self._task.fix.items():
            for declared in declarations(path, file.data).values() if file else ():
                names |= {declared.called_as, *declared.members} & written.names
        return {name for name in names if not self._is_old(name)}

    @cached_property
    def _new_files(self) -> set[str]:
        """The names of the files that the fix adds, unless the request gives them."""
        known = set(map(posixpath.basename, self._tree.files))
        names = {posixpath.basename(path) for path, file in self._task.fix.items() if file}
        return {name for name in names - known if "." in name and name not in self._request}

    @cached_property
    def _own_lines(self) -> set[str]:
        """The lines that the task's own change wrote into pages."""
        return {line for _, after in self._edited_pages for line in after} - self._older_lines

    @cached_property
    def _replaced_lines(self) -> list[str]:
        return [line for before, after in self._edited_pages for line in sorted(before - after)]

    @cached_property
    def _edited_pages(self) -> list[tuple[set[str], set[str]]]:
        """The lines of each page before the change and after it."""
        if not self._task.depth:  # then the change was undone on today's tree, pages and all
            after = self._task.workspace.snapshot
        else:
            after = Tree(dict(self._pages_of_commit()))
        edited = []
        for path, file in after.files.items():
            old = self._tree.files.get(path, File(b""))
            if _is_page(path) and old.data != file.data:
                edited.append((_lines(old), _lines(file)))
        return edited

    def _pages_of_commit(self) -> Iterator[tuple[str, File]]:
        # The history may have been rewritten since. The other signals need no history.
        with suppress(InputError):
            entries = files_at(self._repository, self._commit)
            pages = {path: entry for path, entry in entries.items() if _is_page(path)}
            yield from zip(pages, read_files(self._repository, pages.values()), strict=True)


def _is_page(path: str) -> bool:
    return is_markdown(path) or is_instructions(path)


def _lines(file: File) -> set[str]:
    return {line.strip() for line in file.text.split("\n")}


def _code_names(line: str) -> set[str]:
    """The words of a line that are quoted as code, or are spelled as only code is."""
    quoted = _TOKEN.findall(" ".join(_QUOTED.findall(line)))
    called = re.findall(r"(\w+)\(", line)
    return {*quoted, *called, *filter(_LOOKS_LIKE_CODE.search, _TOKEN.findall(line))}


def _words(text: str) -> set[str]:
    words = {word.lower().removesuffix("s") for word in words_within_names(text)}
    return {word for word in words if len(word) > 3 and not _EVERYDAY_WORDS.fullmatch(word)}
