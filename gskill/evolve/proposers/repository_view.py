"""Show a reflector the repository, in bounded space and with no task's answer in it."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from gskill.core.task import Splits
from gskill.core.text import clip, text_or_nothing
from gskill.core.tree import File
from gskill.skills.answers import HeldOutAnswers
from gskill.skills.hosts import PROJECT_SKILL_FOLDERS

# These are in characters. A guide is a file that tells a newcomer how to work in the repository.
_ROOM_FOR_A_LISTING = 5_000
_ROOM_FOR_ALL_GUIDES = 12_000
_ROOM_FOR_A_GUIDE = 3_000
_LEAST_FOR_A_GUIDE = 1_000
_ROOM_FOR_A_FILE = 8_000

_KILOBYTES_WORTH_MENTIONING = 10

# In order of their worth to someone who is new to the repository.
_GUIDE_NAMES = (
    r"(agents|claude)\.md",
    r"(.*/)?(contributing|hacking|develop(ing|ment))(\.\w+)?",
    r"makefile|justfile|tox\.ini|noxfile\.py|pyproject\.toml|package\.json|go\.mod|cargo\.toml",
    r"\.github/workflows/.*(test|ci|check|build).*|\.gitlab-ci\.yml|\.circleci/config\.yml|\.ci/.*",
    r"\.pre-commit-config\.yaml|\.github/workflows/.*",
)
# Histories describe past fixes in words, which no filter on code would catch.
_WITHHELD = re.compile(
    r"(^|/)(change(s|log|lets|sets?)|\.changeset|history|news(fragments)?|release[-_]?notes"
    r"|releases|whats[-_]?new|upgrad(e|ing)[-_\w]*)(\.(md|rst|txt|adoc|d))?(/|$)"
    r"|\.(patch|diff|orig|rej|pem|key)$|(^|/)\.(git|hg|gskill|env(\.[^/]*)?|npmrc|pypirc|netrc)(/|$)",
    re.IGNORECASE,
)
_TEST_PATH = re.compile(r"(^|[/_.-])(tests?|spec)([/_.-]|$)", re.IGNORECASE)
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:export|default|async|pub|public|static) )*"
    r"(?:class|def|func(?: \([^)\n]*\))?|function|type|interface|fn|struct|impl) \w+",
    re.MULTILINE,
)


class RepositoryView:
    """Reads the first training task's snapshot of the repository.

    Tests, and files that any task's fix touches, are given as the names that they define.
    Training tasks count too, so that an outline does not point at the held-out bugs.
    """

    def __init__(self, splits: Splits, on_trial: Collection[str] = ()) -> None:
        self._splits = splits
        self._on_trial = on_trial
        self._answers = HeldOutAnswers(splits)
        self._fixed: set[str] = set()
        for _, task in splits:
            self._fixed.update(task.fix)

    @classmethod
    def of(cls, splits: Splits, on_trial: Collection[str] = ()) -> "RepositoryView | None":
        """Return the view, or None for a suite, whose cases share no repository."""
        return cls(splits, on_trial) if splits.train[0].tests else None

    @cached_property
    def _files(self) -> dict[str, File]:
        """Return the files that may be shown, in order of their paths."""
        files = self._splits.train[0].workspace.tree.files
        shown = {}
        for path in sorted(files):
            if path in self._on_trial or path.startswith(PROJECT_SKILL_FOLDERS):
                continue
            if _WITHHELD.search(path) or files[path].link:
                continue
            shown[path] = files[path]
        return shown

    @cached_property
    def overview(self) -> str:
        """Return the tree, and then contributing docs, build files and CI while there is room."""
        guides: list[str] = []
        for pattern in _GUIDE_NAMES:
            guides.extend(path for path in self._files if re.fullmatch(pattern, path.lower()))
        shown = [f"<tree>\n{self._tree('')}\n</tree>"]
        room = _ROOM_FOR_ALL_GUIDES
        for path in dict.fromkeys(guides):
            if room <= _LEAST_FOR_A_GUIDE:
                break
            text = self.read(path, min(room, _ROOM_FOR_A_GUIDE))
            shown.append(text)
            room -= len(text)
        return "\n".join(shown)

    def read(self, path: str, room: int = _ROOM_FOR_A_FILE) -> str:
        """Return a file or a folder's listing. Only the snapshot is looked in, never the disk."""
        path = posixpath.normpath(path).strip("/")
        if path not in self._files:
            listing = self._tree(f"{path}/")
            return f'<folder path="{path}">\n{listing}\n</folder>' if listing else _missing(path)
        text = text_or_nothing(self._files[path].data)
        form = ""
        if path in self._fixed or (_TEST_PATH.search(path) and _DEFINITION.search(text)):
            text = "\n".join(_DEFINITION.findall(text))
            form = " outline-only"
        return f'<file path="{path}"{form}>\n{clip(self._answers.hidden_in(text), room)}\n</file>'

    def _tree(self, folder: str) -> str:
        """List a folder as deep as fits. Below that, each folder is a count of its files."""
        paths = [path.removeprefix(folder) for path in self._files if path.startswith(folder)]
        deepest = 1 + max((path.count("/") for path in paths), default=0)
        listing = ""
        for depth in range(1, deepest + 1):
            tops = Counter("/".join(path.split("/")[:depth]) for path in paths)
            deeper = "\n".join(self._entry(folder + top, count) for top, count in tops.items())
            if listing and len(deeper) > _ROOM_FOR_A_LISTING:
                break
            listing = deeper
        return clip(listing, _ROOM_FOR_A_LISTING)

    def _entry(self, path: str, files: int) -> str:
        if path not in self._files:
            return f"{path}/ ({files} files)"
        # Rounded, since the exact size would differ with the bug that this tree holds.
        kilobytes = round(len(self._files[path].data) / 1000)
        return f"{path} ({kilobytes} kB)" if kilobytes >= _KILOBYTES_WORTH_MENTIONING else path


def _missing(path: str) -> str:
    return f'<file path="{path}" not-available/>'
