"""The Markdown of a skill: its length, its dates, and how its pages lead to each other."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

from gskill.core.markdown import without_code_blocks
from gskill.core.skill import Skill
from gskill.core.text import one_line, text_or_nothing
from gskill.scripts.commands.documented import SAMPLE_PAGE
from gskill.skills.findings import Finding
from gskill.skills.frontmatter import read_main
from gskill.skills.references import Reference, file_part, is_markdown, places_of, references_where

MAX_LINES = 500

_PLACEHOLDER = re.compile(r"[<>{}$*|\[\]]|\.\.\.|(^|/)path/to/")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = re.compile(r"20[2-4]\d(?![\d%])(?! ?(?:tokens|char|bytes|px|ms|steps|lines|rows))")
_DATED = re.compile(
    rf"\b(?:before|after|until|as of|starting(?: in| from)?)"
    rf" (?:(?:\d\d? )?{_MONTH} (?:\d\d?,? )?|q[1-4] |early |mid[- ]|late )?\Z",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^[ >]*#{1,6}[ \t]+(.*)|^(\S.*)\n(?:=+|-+)[ \t]*$", re.MULTILINE)
_NAMED_ANCHOR = re.compile(r"""\b(?:id|name)=["']?([^\s"'>]+)|\{#([^\s}]+)""")
_LINK_OR_TAG = re.compile(r"\]\([^()]*\)|\{#[^{}]*\}|</?(?:a|img|sup|span|br)\b[^<>]*>")
_LINE_ANCHOR = re.compile(r"L\d+(-L?\d+)?|top|")
_PAGE_NAME = re.compile(r"(?<![\w.-])[\w.-]++(?<=\.md)")


def is_excused(folder: Path, page: str, target: str) -> bool:
    """Whether a reference to nothing in the skill is a sample, or is right in its repository."""
    path = file_part(target)
    if SAMPLE_PAGE.search(page) or _PLACEHOLDER.search(path) or path.startswith("/"):
        return True
    if "." not in path and "/" not in path:  # as in [title](url)
        return True
    bases = (folder / posixpath.dirname(page), folder)
    return any(os.path.exists(base / path.replace("\0", "")) for base in bases)  # noqa: PTH110


def page_findings(skill: Skill) -> Iterator[Finding]:
    document = read_main(skill)
    main = skill.main_path
    if (lines := document.body.rstrip().count("\n") + 1) > MAX_LINES:
        message = (
            f"The body has {lines:,} lines, and all load whenever the skill does. "
            f"Keep {MAX_LINES} at most, and move the rest to references/."
        )
        yield Finding("skill-too-long", main, document.body_line + MAX_LINES, message)
    yield from _dated(main, document.body, document.body_line)
    pages = [path for path, file in skill.files.items() if is_markdown(path) and not file.link]
    pages = [path for path in pages if not SAMPLE_PAGE.search(path)]
    yield from _broken_anchors(skill, pages)
    yield from _deep_references(skill, pages)


def _dated(path: str, body: str, first_line: int) -> Iterator[Finding]:
    # Few pages have such a phrase, and only those are parsed.
    if not any(_dated_phrases(body)):
        return
    for number, line in enumerate(without_code_blocks(body).split("\n"), first_line):
        for phrase in _dated_phrases(line):
            message = (
                f'"{phrase}" will go stale. State what holds now, and keep the old way in a '
                "section of its own."
            )
            yield Finding("skill-dated", path, number, message)


def _dated_phrases(text: str) -> Iterator[str]:
    for year in _YEAR.finditer(text):
        if lead := _DATED.search(text, max(0, year.start() - 40), year.start()):
            yield lead[0] + year[0]


def _broken_anchors(skill: Skill, pages: list[str]) -> Iterator[Finding]:
    anchors_of = cache(lambda path: _anchors(text_or_nothing(skill.files[path].data)))

    def is_broken(page: str, reference: Reference) -> bool:
        target, mark, anchor = reference.target.partition("#")
        if not mark or _LINE_ANCHOR.fullmatch(anchor):
            return False
        place = _page_at(skill, page, reference) if target else page
        if place is None:
            return False
        known = anchors_of(place)
        anchor = unquote(anchor)
        # The second heading of a name gets -1, and so on.
        return known.isdisjoint(map(_squeezed, (anchor, re.sub(r"-\d+$", "", anchor))))

    for page in pages:
        for link in references_where(skill.files[page].data, partial(is_broken, page)):
            message = (
                f"{one_line(unquote(link.target), 120)} leads to no heading. "
                "Correct the anchor, or drop it."
            )
            yield Finding("skill-broken-anchor", page, link.line, message)


def _anchors(text: str) -> set[str]:
    headings = (_LINK_OR_TAG.sub("", "".join(found)) for found in _HEADING.findall(text))
    named = map("".join, _NAMED_ANCHOR.findall(text)) if "=" in text or "{#" in text else ()
    return set(map(_squeezed, (*headings, *named)))


def _squeezed(heading: str) -> str:
    """Renderers differ over punctuation in anchors, so only letters and digits are compared."""
    return re.sub(r"[\W_]+", "", heading.lower())


def _deep_references(skill: Skill, pages: list[str]) -> Iterator[Finding]:
    """Pages that SKILL.md leads to only through another page."""
    main = skill.main_path
    if len(pages) < 3 or main not in pages:
        return
    text = text_or_nothing(skill.files[main].data)
    names = set(_PAGE_NAME.findall(text.replace(".md.", ".md ")))
    near = [page for page in pages if page != main and posixpath.basename(page) in names]
    far = set(pages) - {main, *near}

    def is_deep(page: str, reference: Reference) -> bool:
        return _page_at(skill, page, reference) in far

    for page in near:
        for reference in references_where(skill.files[page].data, partial(is_deep, page)):
            deep = _page_at(skill, page, reference)
            far.difference_update([deep])  # one link from SKILL.md mends them all
            message = (
                f"{deep} is two steps from {main}, and agents often read such pages only in "
                f"part. Link it from {main} too."
            )
            yield Finding("skill-reference-depth", page, reference.line, message)


def _page_at(skill: Skill, page: str, reference: Reference) -> str | None:
    if not is_markdown(file_part(reference.target)):
        return None
    return next((p for p in places_of(skill, page, reference) if p in skill.files), None)
