"""What Claude Code loads: its own files or else AGENTS.md, its rules, and all their imports."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from gskill.core.tree import Tree, resolve
from gskill.skills.frontmatter import split_document
from gskill.skills.instructions import imports_in, is_the_teams, without_block_comments
from gskill.skills.readers.reading import (
    Page,
    Reading,
    Unsent,
    folder_scope,
    pattern_scope,
    patterns_in,
    present,
    real_file,
    text_at,
)
from gskill.skills.readers.settings import CLAUDE_SETTINGS, json_settings, matches, texts_in

TITLE = "Claude Code"
MOST_HOPS = 4
# It imports a file with one of these endings, or with none.
TEXT_ENDINGS = frozenset(
    """
    md txt text rst adoc org tex json yaml yml toml xml csv ini cfg conf config properties env
    lock log diff patch html htm css scss less js mjs cjs jsx ts tsx mts cts vue svelte py pyi
    rb go rs java kt kts scala c h cc cpp hpp cs swift php pl lua r dart ex exs hs sh bash zsh
    fish ps1 bat sql graphql proto gradle cmake
    """.split()  # noqa: SIM905
)

_OWN = ("CLAUDE.md", ".claude/CLAUDE.md")
_PERSONAL = ("CLAUDE.local.md",)
_STAND_INS = ("AGENTS.md", ".claude/AGENTS.md")
_RULES = ".claude/rules"
_IN_A_FOLDER = re.compile(
    r"(?:(?P<folder>.+?)/)??(\.claude/rules(/.+)?|(\.claude/)?(CLAUDE|AGENTS)\.md|CLAUDE\.local\.md)"
)
# Exclusions are matched against whole paths, so only those that start with ** hold in a checkout.
_CHECKOUT = "/workspace"


def read(tree: Tree) -> Reading:
    excludes = [
        pattern
        for path in CLAUDE_SETTINGS
        for pattern in texts_in(json_settings(tree, path).get("claudeMdExcludes"))
    ]
    loader = Loader(tree, excludes)
    own_at_root = None
    shadowed = []
    for folder in _folders(tree):
        scope = folder_scope(folder)
        for path in present(tree, folder, _OWN):
            loader.load(path, scope)
        for path in _rules_in(tree, folder):
            loader.load(path, scope, is_rule=True)
        for path in present(tree, folder, _PERSONAL):
            loader.load(path, scope)
        own = loader.first_with_text(present(tree, folder, _OWN + _PERSONAL))
        if not folder:
            own_at_root = own
        stand_ins = present(tree, folder, _STAND_INS)
        if by := own or own_at_root:
            shadowed.append((stand_ins, by))
            continue
        for path in stand_ins:
            loader.load(path, scope)
    reading = loader.finish()
    for paths, by in shadowed:
        reading.add_shadowed(TITLE, tree, paths, by)
    return reading


class Loader:
    """Loads files and their imports, depth first, and each only the first time it is met."""

    def __init__(self, tree: Tree, excludes: Sequence[str] = ()) -> None:
        self._tree = tree
        self._excludes = excludes
        self._pages: dict[str, Page] = {}
        self._unsent: dict[str, Unsent] = {}

    def load(self, path: str, scope: str, is_rule: bool = False) -> None:
        self._visit(path, scope, is_rule, hops=0)

    def first_with_text(self, paths: Sequence[str]) -> str | None:
        for path in paths:
            page = self._pages.get(real_file(self._tree, path) or path)
            if page and page.text.strip():
                return path
        return None

    def finish(self) -> Reading:
        unsent = [each for real, each in self._unsent.items() if real not in self._pages]
        return Reading(list(self._pages.values()), unsent)

    def _visit(self, path: str, scope: str, is_rule: bool, hops: int) -> None:
        real = real_file(self._tree, path)
        if real is None or self._is_excluded(path, real):
            return
        text = text_at(self._tree, real)
        document = split_document(text)
        # Each file that a rule leads to is scoped by its own frontmatter, and not by the rule's.
        own_scope = _rule_scope(document.fields.get("paths")) if is_rule else ""
        known = self._pages.get(real)
        if known and (not known.scope or own_scope or scope):
            return
        sent = without_block_comments(document.body)
        self._pages[real] = Page(path, real, sent, own_scope or scope, is_imported=hops > 0)
        for found in imports_in(real, text, in_list_code=True):
            target = found.path and real_file(self._tree, found.path)
            if not found.path or not target:
                continue
            place = (real, found.line)
            if not _is_text(found.path):
                why = f"{TITLE} imports no file with such an ending, so it never loads {target}."
                cure = "Put the text in a file that ends in .md."
                self._unsent[target] = Unsent(target, "ignored", why, cure, place)
            elif hops == MOST_HOPS:
                why = f"{TITLE} follows {MOST_HOPS} imports in a row, so it never loads {target}."
                cure = "Import it from a file earlier in the chain."
                self._unsent[target] = Unsent(target, "too-deep", why, cure, place)
            else:
                self._visit(found.path, scope, is_rule, hops + 1)

    def _is_excluded(self, path: str, real: str) -> bool:
        if not any(matches(f"{_CHECKOUT}/{name}", self._excludes) for name in (path, real)):
            return False
        why = f"{TITLE} does not read {path}, because claudeMdExcludes matches it."
        cure = f"Change that in {CLAUDE_SETTINGS[0]}."
        self._unsent[real] = Unsent(path, "excluded", why, cure, (path, 1))
        return True


def _folders(tree: Tree) -> list[str]:
    """Return the folders that have a file for Claude Code, the root first."""
    found = (_IN_A_FOLDER.fullmatch(path) for path in tree.files if is_the_teams(path))
    return sorted({match["folder"] or "" for match in found if match})


def _rules_in(tree: Tree, folder: str) -> Iterator[str]:
    return _pages_below(tree, posixpath.join(folder, _RULES), set())


def _pages_below(tree: Tree, folder: str, seen: set[str]) -> Iterator[str]:
    """Yield the Markdown files below a folder, through links to other folders too."""
    real = resolve(tree, folder)
    if not real or real in seen:
        return
    seen.add(real)
    for path in sorted(path for path in tree.files if path.startswith(f"{real}/")):
        found_at = folder + path.removeprefix(real)
        if not real_file(tree, path):
            yield from _pages_below(tree, found_at, seen)
        elif path.endswith(".md"):
            yield found_at


def _rule_scope(paths: object) -> str:
    patterns = patterns_in(paths)
    if all(pattern.removesuffix("/**") == "**" for pattern in patterns):
        return ""
    return pattern_scope(patterns)


def _is_text(path: str) -> bool:
    ending = posixpath.splitext(path)[1]
    return not ending or ending[1:].lower() in TEXT_ENDINGS
