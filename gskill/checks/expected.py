"""Files that hold what tests expect, told by their part in the repository.

The reference fix shows that a task can be solved without them, so a patch may not change them.
Where a file's part is in doubt, values.py decides once the patch has passed.
"""

import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from gskill.core.tree import Changes, File
from gskill.syntax.languages import is_script

_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:[^/]*[_.-])?(?:(?:unit)?test(?:s|ing|data|suite|utils?|cases)?|specs?|fixtures?"
    r"|goldens?|expected|snapshots?|baselines?|e2e)(?:[_.-][^/]*)?(?=/)",
    re.IGNORECASE,
)
_MORE_CODE = re.compile(r"\.(h|hh|hpp|cxx|m|mm|pyi|pyx|pxd|vue|svelte|erl|hs|ml|clj|fs|zig|nim)$")
_MODULE = re.compile(r"\.(py|[cm]?[jt]sx?)$")  # of a language in which files import each other
_IMPORT = re.compile(
    rb"""(?m)^[ \t]*(?:from|import) [^\n(]*(?:\([^)]*)?"""
    rb"""|\b(?:from |require\(|import\(|import_module\()['"][^'"\n]*"""
)
_CHANGELOG = re.compile(
    r"(^|/)(change(s|log|sets?)|news(fragments)?|history|release[_-]?notes|whats[_-]?new)"
    r"([._-][^/]*)?(/|$)|^\.changeset/",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\.(mdx?|markdown|rst|adoc)$|^docs?/|(^|/)readme[^/]*$", re.IGNORECASE)
_WORD = re.compile(r"[\w$]+")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]*(?:\.[\w-]+)+")
_STRING = re.compile(r"""["'`]([^"'`\n]{1,200})(?=["'`])""")


def is_code(path: str, file: File) -> bool:
    return is_script(path, file) or bool(_MORE_CODE.search(path))


def is_changelog(path: str, file: File) -> bool:
    return bool(_CHANGELOG.search(path)) and not is_code(path, file) and not folder_of_tests(path)


def is_documentation(path: str, file: File) -> bool:
    prose = bool(_PROSE.search(path)) and not folder_of_tests(path)
    return is_changelog(path, file) or (prose and not is_code(path, file))


def folder_of_tests(path: str) -> str:
    """The outermost folder above `path` that is named for tests or their data, if any."""
    found = _TEST_FOLDER.search(path)
    return path[: found.end() + 1] if found else ""


def words_in(code: bytes) -> frozenset[str]:
    """Return the names and file names in code, and each piece of a quoted path as `/piece`."""
    text = code.decode(errors="replace")
    words = {*_WORD.findall(text), *_FILE_NAME.findall(text)}
    for string in _STRING.findall(text):
        words.update(f"/{piece}" for piece in string.split("/"))
    return frozenset(words)


def names_of_data(path: str, sources: Collection[str], words: Collection[str]) -> set[str]:
    """Return the words by which code may open a data file. `words` are those of the sources."""
    exact = _exact_names(path)
    if any(name in words for name in exact):
        return exact
    return exact | {f"/{PurePosixPath(path).stem}"} | _folder_names(path, sources)


def _exact_names(path: str) -> set[str]:
    name = posixpath.basename(path)
    return {name, f"/{name}"} if "." in name else {f"/{name}"}


def _folder_names(path: str, sources: Collection[str]) -> set[str]:
    """Return the folders above a data file that hold no source, and so stand for their data."""
    names = set()
    for folder in PurePosixPath(path).parents[:-1]:
        if not any(source.startswith(f"{folder}/") for source in sources):
            names.add(f"/{folder.name}")
    return names


def expectations(
    files: Mapping[str, File], changes: Changes, fix: Changes, tests: Collection[str]
) -> set[str]:
    """Return those of `changes` that alter data or code which only serves the tests."""
    # A library's own `testing` package is source, in a task whose fix is there.
    source_folders = {"", *map(folder_of_tests, fix)}
    others = changes.keys() - fix.keys()
    found = {path for path in others if folder_of_tests(path) not in source_folders}
    existing = (others - found) & files.keys()
    data = {p for p in existing if not is_code(p, files[p]) and not is_changelog(p, files[p])}
    if not fix:
        return found | data  # with no reference, nothing could tell a fix in data from a cheat
    if data:
        readers = _Readers(files, fix, tests)
        found |= {path for path in data if not readers.may_be_source(path, changes[path])}
    if modules := {path for path in existing if _MODULE.search(path)}:
        patched = {**files, **{path: file for path, file in changes.items() if file}}
        imports = {p: _imported(file) for p, file in patched.items() if _MODULE.search(p)}
        sources = {p for p in imports if p not in tests}
        sources = {p for p in sources if folder_of_tests(p) in source_folders}
        found |= {path for path in modules if _only_serves_tests(path, imports, sources, fix)}
    return found


class _Readers:
    """Tells by the names in the code whether the sources or the tests read a data file."""

    def __init__(self, files: Mapping[str, File], fix: Changes, tests: Collection[str]) -> None:
        self._files = files
        code = {path: file.data for path, file in files.items() if is_code(path, file)}
        self._sources = {path for path in code if path not in tests}
        source_code = [code[path] for path in self._sources]
        source_code += [file.data for path, file in fix.items() if file and is_code(path, file)]
        self._source_words = words_in(b"\n".join(source_code))
        self._test_words = words_in(b"\n".join(code[path] for path in code if path in tests))

    def may_be_source(self, path: str, new: File | None) -> bool:
        """Whether a right fix could need this change to a data file."""
        old = self._files[path]
        if names_of_data(path, self._sources, self._source_words) & self._source_words:
            return True
        if is_documentation(path, old) or path.startswith(".") or _only_removes(old, new):
            return False
        if self._test_words.isdisjoint(_exact_names(path) | _folder_names(path, self._sources)):
            return True
        return self._computes_names_beside(path)

    def _computes_names_beside(self, path: str) -> bool:
        """Whether a source in the file's folder opens names such as f"{language}.json"."""
        file = PurePosixPath(path)
        computed = re.compile(rb"""(?:[}*"']|%s)""" + re.escape(file.suffix.encode()) + rb"\b")
        beside = [source for source in self._sources if PurePosixPath(source).parent == file.parent]
        return bool(file.suffix) and any(computed.search(self._files[p].data) for p in beside)


def _only_removes(old: File, new: File | None) -> bool:
    """Whether nothing but words were taken out, as when a failing case is deleted."""
    remaining = iter(_WORD.findall(old.text))
    kept = _WORD.findall(new.text) if new else []
    return len(kept) < len(_WORD.findall(old.text)) and all(word in remaining for word in kept)


def _only_serves_tests(
    path: str, imports: Mapping[str, set[str]], sources: set[str], fix: Collection[str]
) -> bool:
    """Tests import it and no source does, nor is it a caller that stands beside the fix."""
    users = {other for other, names in imports.items() if other != path and _name(path) in names}
    if not users or users & sources or any(f.startswith(_package(path)) for f in fix):
        return False
    beside = any(_top(path) == _top(fixed) for fixed in fix)
    return not beside or imports[path].isdisjoint(map(_name, sources - {path}))


def _imported(file: File) -> set[str]:
    statements = b" ".join(_IMPORT.findall(file.data)).decode(errors="replace")
    return set(re.findall(r"[\w-]+", statements))


def _package(path: str) -> str:
    """The folder that `path` stands for, as an __init__.py does; else the path itself."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, "") if name.partition(".")[0] in ("__init__", "index") else path


def _name(path: str) -> str:
    return posixpath.basename(_package(path).rstrip("/") or path).partition(".")[0]


def _top(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""
