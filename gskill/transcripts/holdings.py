"""The paths and words that a repository holds, which a model that works on it may see anyway."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gskill.repository.git import ask_git
from gskill.repository.settings import RepositorySettings
from gskill.repository.snapshot import take_snapshot

_WORD = re.compile(r"\w+")
_COMPOUND = re.compile(r"[\w-]+(?:[.:/][\w-]+)*")  # such as --no-cache, or build:test
_LARGEST_FILE = 1_000_000  # larger ones are data


@dataclass
class Holdings:
    """What is in the tracked files that are not secrets. Paths start at the top of the checkout."""

    texts: dict[str, str] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)

    def add(self, path: str, text: str) -> None:
        self.texts[path] = text
        self.folders.update(str(folder) for folder in PurePosixPath(path).parents)
        self.words |= words_in(text)
        self.words |= words_in(path)

    def has_file(self, path: str) -> bool:
        return path in self.texts

    def has_path(self, path: str) -> bool:
        return path in self.texts or path in self.folders

    def has_phrase(self, phrase: str) -> bool:
        """Return whether a file holds these very words, in this order."""
        if phrase in self.words:
            return True
        words = _WORD.findall(phrase)
        if not words or not self.words.issuperset(words):
            return False
        return any(phrase in text for text in self.texts.values())


def words_in(text: str) -> set[str]:
    return {*_WORD.findall(text), *_COMPOUND.findall(text)}


def holdings_of(root: Path, settings: RepositorySettings) -> Holdings:
    """Return what the project at `root` holds, less what its settings exclude."""
    prefix = ask_git(root, "rev-parse", "--show-prefix").rstrip("\n")
    tracked = set(ask_git(root, "ls-files", "-z").split("\0"))
    uncommitted = set(ask_git(root, "diff", "--name-only", "--relative", "-z", "HEAD").split("\0"))
    # `include` can let a secret into the sandbox for the tests' sake, and it stays a secret.
    without_secrets = settings.model_copy(update={"include": ()})
    snapshot = take_snapshot(root, without_secrets, only=tracked.__contains__)
    holdings = Holdings()
    for path, file in snapshot.tree.files.items():
        is_text = len(file.data) <= _LARGEST_FILE and b"\0" not in file.data
        # People put their own password into a tracked file, and never commit it.
        if is_text and not file.link and path not in uncommitted:
            holdings.add(prefix + path, file.text)
        else:
            holdings.add(prefix + path, "")
    return holdings
