"""Whether a session was of this repository, and its paths as the repository names them."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from os.path import exists, isdir, isfile  # unlike Path's, these take any name
from pathlib import Path, PurePosixPath

from gskill.repository.git import ask_git
from gskill.transcripts.lookups import files_read
from gskill.transcripts.recording import Recording

_SHORT_HASH = 7
_OWN_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+")
_REMOTE = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?[:/]*(.*?)(?:\.git)?/*")


@dataclass(frozen=True)
class Checkout:
    """Where the repository was on the machine that wrote a transcript."""

    root: str
    known_by: str

    def path_of(self, path: str, folder: str) -> str:
        """From the root. It starts with .. if it lies outside."""
        whole = "/"
        for part in map(_with_slashes, (self.root, folder, path)):
            whole = posixpath.join(whole, re.sub("^(?=~|[A-Za-z]:)", "/", part))
        return posixpath.relpath(whole, posixpath.join("/", self.root))

    def relative(self, text: str) -> str:
        root = r"[\\/]+".join(map(re.escape, self.root.split("/")))
        start = rf"(?<![\w./-])(?:file://)?{root}"
        return re.sub(rf"{start}(?![\w.-])", ".", re.sub(rf"{start}[\\/](?=[\w.])", "", text))


class LocalRepository:
    def __init__(self, folder: Path) -> None:
        self.top = Path(ask_git(folder, "rev-parse", "--show-toplevel").strip() or folder).resolve()
        remotes = ask_git(folder, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        self._remotes = {_plain_remote(line.partition(" ")[2]) for line in remotes}
        listed = ask_git(folder, "worktree", "list", "--porcelain")
        self._worktrees = {str(self.top), *re.findall("^worktree (.*)", listed, re.MULTILINE)}
        self._names = {posixpath.basename(p).lower() for p in self._remotes | self._worktrees}
        self._is_shallow = "true" in ask_git(folder, "rev-parse", "--is-shallow-repository")

    def _has_file(self, path: str) -> bool:
        return not path.startswith("..") and isfile(self.top / path)  # noqa: PTH113

    def checkout_of(self, recording: Recording) -> Checkout | None:
        folder = _with_slashes(recording.folder)
        root = self._root_above(folder)
        if recording.remote and _plain_remote(recording.remote) in self._remotes:
            return Checkout(root, "git remote")
        if any(self._has_commit(*commit) for commit in recording.commits.items()):
            return Checkout(root, "commit")
        if recording.remote and self._remotes:
            return None
        if any(PurePosixPath(folder).is_relative_to(tree) for tree in self._worktrees):
            # A clone of something else may lie inside this one.
            inner = (Path(folder), *Path(folder).parents)
            nearest = next((str(p) for p in inner if exists(p / ".git")), None)  # noqa: PTH110
            is_other = nearest and nearest not in self._worktrees and nearest.startswith(root)
            return None if is_other else Checkout(root, "path")
        if recording.commits and self._subjects and not self._is_shallow:
            return None
        checkout = Checkout(root, "folder name and files")
        return checkout if self._is_alike(checkout, recording) else None

    def _is_alike(self, checkout: Checkout, recording: Recording) -> bool:
        """Many projects are called `backend`, so most files that it read must be here too."""
        name = posixpath.basename(checkout.root.partition("/.claude/worktrees/")[0])
        if name.lower() not in self._names:
            return False
        uses = [use for use in recording.uses if not use.step.failed]
        paths = {checkout.path_of(p, use.folder) for use in uses for p in files_read(use.step)}
        inside = [path for path in paths if not path.startswith("..")]
        return 2 * sum(map(self._has_file, inside)) > len(inside)

    def _root_above(self, folder: str) -> str:
        """A session may have started in a subfolder."""
        if own := _OWN_WORKTREE.match(folder):
            return own[0]
        start = PurePosixPath(folder)
        above = [start, *start.parents[:-1]]
        if local := next((str(path) for path in above if str(path) in self._worktrees), None):
            return local
        fitting = [p for p in above[::-1] if isdir(self.top / start.relative_to(p))]  # noqa: PTH112
        named = [path for path in fitting if path.name.lower() in self._names]
        return str([*named, *fitting, start][0])

    def _has_commit(self, commit: str, subject: str) -> bool:
        """Short hashes are alike by chance, so the subject must agree too."""
        whole, known = self._subjects.get(commit[:_SHORT_HASH], ("", ""))
        return whole.startswith(commit) and subject in ("", known)

    @cached_property
    def _subjects(self) -> dict[str, tuple[str, str]]:
        lines = ask_git(self.top, "log", "--all", "--no-show-signature", "--format=%H %s")
        return {line[:_SHORT_HASH]: line.partition(" ")[::2] for line in lines.splitlines()}


def _plain_remote(url: str) -> str:
    """The same for HTTPS and SSH, and without any password."""
    parts = _REMOTE.fullmatch(url.strip().lower())
    return f"{parts[1]}/{parts[2]}" if parts else url


def _with_slashes(path: str) -> str:
    return path.replace("\\", "/")
