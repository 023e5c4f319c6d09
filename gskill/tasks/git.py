"""The git program, for applying diffs and for reading a repository's history."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.text import decode, encoding_of, one_line
from gskill.core.tree import Changes, File, Tree
from gskill.host.trees import read_tree, write_changes

_MODES = {b"100644": (False, False), b"100755": (True, False), b"120000": (False, True)}


def git(folder: Path, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
    """Its output. A failure is an InputError in git's own words."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        result = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            input=given,
            capture_output=True,
            env=inherited | {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"} | variables,
            check=False,
        )
    except FileNotFoundError:
        raise InputError("This needs the program `git`. Install it.") from None
    if result.returncode:
        said = result.stderr.decode(errors="replace").replace("error: ", "").replace("fatal: ", "")
        raise InputError(one_line("; ".join(said.strip().splitlines()[:2]), 200).rstrip("."))
    return result.stdout


def apply_diff(tree: Tree, diff: bytes, *options: str) -> Changes:
    """What a unified diff changes in `tree`: all of it, or an InputError."""
    if encoding_of(diff) not in ("utf-8", "cp1252"):
        diff = decode(diff, "The diff").encode()
    if not diff.strip():
        return {}
    # An editor or a shell may have changed the line ends, or trimmed the end of the text.
    plain = diff.replace(b"\r\n", b"\n") + b"\n"
    attempts = [
        (diff if diff.endswith(b"\n") else diff + b"\n", ()),
        (plain, ()),
        (plain, ("--ignore-whitespace",)),
        (plain.rstrip(b"\n") + b"\n", ("--recount",)),
    ]
    prefixed = re.search(rb'(?m)^(diff --git|---|\+\+\+) "?[ab]/', diff)
    failures = []
    for depth, (text, tolerance) in product(["-p1"] if prefixed else ["-p0", "-p1"], attempts):
        try:
            return _apply(tree, text, depth, *options, *tolerance)
        except InputError as error:
            failures.append(error)
    raise InputError(f"The diff does not apply ({failures[0]}).")


def _apply(tree: Tree, diff: bytes, *options: str) -> Changes:
    with tempfile.TemporaryDirectory(prefix="gskill-diff-") as name:
        folder = Path(name).resolve()
        alone = {"GIT_CEILING_DIRECTORIES": str(folder.parent), "GIT_CONFIG_NOSYSTEM": "1"}
        alone["GIT_CONFIG_GLOBAL"] = os.devnull

        def run(*more: str) -> bytes:
            return git(folder, "apply", "--whitespace=nowarn", *options, *more, given=diff, **alone)

        # A renamed file is listed under its new name only, so the reverse is listed too.
        listing = run("--numstat", "-z") + run("--numstat", "-z", "--reverse")
        paths = {os.fsdecode(entry.split(b"\t", 2)[-1]) for entry in listing.split(b"\0")}
        before = Tree({path: tree.files[path] for path in paths & tree.files.keys()})
        write_changes(folder, before.files)
        run()
        return before.changes_to(read_tree(folder))


def files_at(repository: Path, commit: str) -> dict[str, tuple[bytes, str]]:
    """Each file below the folder in that commit, with its mode and the name of its content."""
    listing = git(repository, "ls-tree", "-r", "-z", "--end-of-options", commit)
    files = {}
    for entry in filter(None, listing.split(b"\0")):
        details, _, path = entry.partition(b"\t")
        mode, _, name = details.split()
        if mode in _MODES:
            files[os.fsdecode(path)] = (mode, name.decode())
    return files


def read_files(repository: Path, entries: Iterable[tuple[bytes, str]]) -> list[File]:
    entries = list(entries)
    names = "".join(f"{name}\n" for _, name in entries).encode()
    output, position, files = git(repository, "cat-file", "--batch", given=names), 0, []
    for mode, name in entries:
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if not size.isdigit():
            raise InputError(f"The repository lacks the object {name}")
        files.append(File(output[start : start + int(size)], *_MODES[mode]))
        position = start + int(size) + 1
    return files
