"""Instructions files, such as AGENTS.md: which there are, and what each leads to."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gskill.core.errors import InputError
from gskill.core.markdown import block_tokens, tokens
from gskill.core.skill import Skill
from gskill.core.text import text_or_nothing
from gskill.core.tree import Tree, resolve
from gskill.skills.frontmatter import split_document

if TYPE_CHECKING:
    from markdown_it.token import Token

# By the host that made each kind. `folder` is the part of the repository that a file speaks of.
_KINDS = {
    "agents": r"(\.claude/)?AGENTS\.md|AGENTS\.override\.md",
    "claude": r"(\.claude/)?CLAUDE\.md|CLAUDE\.local\.md|\.claude/rules/.+\.md",
    "gemini": r"GEMINI\.md",
    "copilot": r"\.github/(copilot-instructions|instructions/.+\.instructions)\.md",
    "cursor": r"\.cursorrules|\.cursor/rules/.+\.mdc?",
}
KINDS = tuple(_KINDS)
_PATTERNS = {kind: re.compile(rf"(?P<folder>([^/]+/)*?)({name})") for kind, name in _KINDS.items()}
_IMPORTING = ("agents", "claude", "gemini")  # AGENTS.md has imports when Claude Code reads it
_NOT_THE_TEAMS = re.compile(r"(^|/)(node_modules|\.venv|site-packages|vendor|\.gskill|\.git)/")
_IMPORT = re.compile(r"(?:^|(?<=\s))@((?:[^\s\\]|\\ )+)")
_ENDS_A_CLAUSE = ".,;:!?)]}"
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Instructions(Skill):
    """Instructions files in a skill's place, by their paths in the repository."""

    root: str = field(kw_only=True)
    # For each file that a host would cut short, the size that it must not outgrow.
    most_bytes: Mapping[str, int] = field(default_factory=dict, kw_only=True)

    @property
    def main_path(self) -> str:
        return self.root


@dataclass(frozen=True)
class Import:
    line: int
    written: str
    path: str | None  # in the tree; None if it leads outside


def kind_of(path: str) -> str | None:
    """`path` is relative to the repository."""
    found = (kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(path))
    return next(found, None) if is_the_teams(path) else None


def is_the_teams(path: str) -> bool:
    """Tell the project's own files from those of its dependencies and tools."""
    return not _NOT_THE_TEAMS.search(path)


def is_instructions(path: str) -> bool:
    return kind_of(path) is not None


def folder_of(path: str) -> str:
    """Return the folder that an instructions file speaks of, which is empty for the root."""
    match = _PATTERNS[kind_of(path) or "agents"].fullmatch(path)
    return match["folder"].removesuffix("/") if match else ""


def without_block_comments(text: str) -> str:
    """Remove the HTML comments that stand by themselves. Those in a sentence, list or code stay."""
    if "<!--" not in text:
        return text
    lines = text.split("\n")
    for block in reversed(block_tokens(text)):
        if block.map and block.level == 0 and _is_comment(block):
            first, stop = block.map
            rest = _COMMENT.sub("", "\n".join(lines[first:stop]))
            lines[first:stop] = [rest] if rest.strip() else []
    return "\n".join(lines)


def imports_in(path: str, text: str, in_list_code: bool = False) -> Iterator[Import]:
    """Yield each `@path` outside code. Many are only names, such as @someone, and lead to no file.

    Claude Code also follows one in the code spans of a tight list, which `in_list_code` adds.
    """
    if "@" not in text:
        return
    document = split_document(text)
    for line, words in _prose_of(document.body, in_list_code):
        for found in _IMPORT.findall(words):
            written = found.replace("\\ ", " ").partition("#")[0].rstrip(_ENDS_A_CLAUSE)
            if not written:
                continue
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written))
            is_outside = written.startswith(("/", "~")) or target.startswith("..")
            yield Import(document.body_line + line, written, None if is_outside else target)


def _prose_of(body: str, in_list_code: bool) -> Iterator[tuple[int, str]]:
    """Yield each run of text that may hold an import, with its line, counted from 0."""
    is_in_tight_list = False
    for block in tokens(body):
        line = block.map[0] if block.map else 0
        if _is_comment(block):
            yield line, _COMMENT.sub("", block.content)
        for token in block.children or ():
            if token.type in ("softbreak", "hardbreak"):
                line += 1
            elif token.type == "text":
                yield line, token.content
        if in_list_code and is_in_tight_list:
            yield line, block.content
        is_in_tight_list = block.type == "paragraph_open" and block.hidden


def _is_comment(block: "Token") -> bool:
    opens = block.content.lstrip().startswith("<!--")
    return block.type == "html_block" and opens and "-->" in block.content


def files_of(tree: Tree, paths: Iterable[str], refuses_cycles: bool = True) -> list[str]:
    """These files and all that they lead to, by links and imports, in the order of reading."""
    found: dict[str, None] = {}

    def visit(path: str, trail: tuple[str, ...], has_imports: bool) -> None:
        if path in trail and refuses_cycles:
            circle = " -> ".join((*trail[trail.index(path) :], path))
            raise InputError(f"These files import each other: {circle}. Remove one of the imports.")
        if path in found:
            return
        file, real = tree.files.get(path), resolve(tree, path)
        if file:
            found[path] = None
        if real != path:
            targets = [real] if real else []
        else:
            text = text_or_nothing(file.data) if file and has_imports else ""
            targets = [each.path for each in imports_in(path, text) if each.path]
        for target in targets:
            visit(target, (*trail, path), has_imports)

    for path in paths:
        visit(path, (), kind_of(path) in (None, *_IMPORTING))
    return list(found)
