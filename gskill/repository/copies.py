"""Finding clean copies of the code under test, from which a bug's fix could be read."""

import json
import posixpath
import shlex
from pathlib import PurePosixPath

from gskill.core.digest import digest_bytes
from gskill.core.tree import Tree
from gskill.repository.builders import Builder
from gskill.repository.languages.python import import_roots
from gskill.repository.settings import RepositorySettings
from gskill.repository.sources import is_below, source_files

_DISTINCTIVE_BYTES = 40

# Any version gives most of a fix away, so Python is asked by name rather than by content.
_ASK_PYTHON = """
import glob, json, os, sys
found = []
for folder in filter(os.path.isabs, sys.path):
    if os.path.dirname(os.__file__) != folder:
        for name in sys.argv[1:]:
            path = os.path.join(folder, name)
            found += [path] * os.path.exists(path)
            head, tail = os.path.split(path)
            found += glob.glob(os.path.join(glob.escape(head), "__pycache__", tail[:-2] + "*"))
print(json.dumps(found))
"""


def installed_copies(
    builder: Builder, python: str, tree: Tree, settings: RepositorySettings
) -> list[str]:
    """Where the interpreter would find the repository's modules without the workspace."""
    names = set()
    for path in source_files(tree, settings):
        roots = [root for root in import_roots(tree, settings.sources) if is_below(path, root)]
        root = PurePosixPath(max(roots, key=len, default="."))
        inner = PurePosixPath(path).relative_to(root)
        # The outermost regular package: others may share a namespace package.
        packages = [p for p in inner.parents[:-1] if str(root / p / "__init__.py") in tree.files]
        names.add(str(packages[-1] if packages else inner))
    answer = builder.install("cd /; " + shlex.join([python, "-c", _ASK_PYTHON, *sorted(names)]))
    return [] if answer.exit_code else list(json.loads(answer.output.splitlines()[-1]))


def copied_files(
    builder: Builder, area: str, tree: Tree, settings: RepositorySettings
) -> list[str]:
    """The files of each checkout below `area`, as a Dockerfile's `COPY . /app` leaves one.

    A checkout is known by one of the largest sources. Its history and bytecode are listed too.
    """
    sources = source_files(tree, settings)
    largest = sorted(sources, key=lambda path: -len(tree.files[path].data))[:5]
    probes = [path for path in largest if len(tree.files[path].data) >= _DISTINCTIVE_BYTES]
    if not probes:
        return []
    tests = " -o ".join(f"-size {len(tree.files[path].data)}c" for path in probes)
    listing = builder.install(
        f"find {shlex.quote(area)} -xdev -name node_modules -prune -o -type f \\( {tests} \\) "
        "-exec sha256sum {} + 2>/dev/null || true"
    ).output
    known = {digest_bytes(tree.files[path].data): path for path in probes}
    found = set()
    for digest, _, copy in (line.partition("  ") for line in listing.splitlines()):
        if (original := known.get(digest)) and copy.endswith(f"/{original}"):
            checkout = copy.removesuffix(original)
            found |= {checkout + path for path in (*sources, ".git")}
            found |= {
                posixpath.join(checkout, posixpath.dirname(p), "__pycache__") for p in sources
            }
    return sorted(found)
