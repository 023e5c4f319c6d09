"""What a skill's Markdown files say about its other files."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from urllib.parse import unquote

from gskill.core.markdown import inline_tokens
from gskill.core.skill import Skill
from gskill.core.tree import resolve
from gskill.skills.frontmatter import read_page

_URL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
# Finds every link's target, and some that are not links, such as those in code.
_MAYBE_LINK = re.compile(r"\](?:\(\s*+|:\s*+)(?!https?://)([^\s)]*)")
# Only these tell a file of the skill from one of the repository, which has a scripts/ of its own.
SKILL_ROOT = r"(?:\$\{CLAUDE_SKILL_DIR\}|\{baseDir\}|\{SKILL_DIR\})/"
_ROOTED = re.compile(rf"{SKILL_ROOT}([\w./-]*\w)(?![\w./-]*[*<{{$])")
_MENTIONED = re.compile(
    r"references/(?:(?<![^\s`'\"*]references/)|(?<=\./references/)(?<![^\s`'\"*]\./references/))"
    r"[\w./-]+\.md\b"
)


@dataclass(frozen=True)
class Reference:
    target: str  # as written, with any #anchor
    line: int
    from_root: bool = False  # rather than from the folder of the file that holds it


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


# Of a page's path and a target in it: whether that target need not lead anywhere.
Excuse = Callable[[str, str], bool]


def broken_references(
    skill: Skill, excused: Excuse | None = None
) -> Iterator[tuple[str, int, str]]:
    """The file, the line and the target of each reference that leads to nothing in the skill."""

    def is_broken(path: str, reference: Reference) -> bool:
        places = places_of(skill, path, reference)
        if not file_part(reference.target) or any(_holds(skill, place) for place in places):
            return False
        return not (excused and excused(path, reference.target))

    for path, file in skill.files.items():
        if is_markdown(path) and not file.link:
            for reference in references_where(file.data, partial(is_broken, path)):
                yield path, reference.line, reference.target


def references_where(data: bytes, test: Callable[[Reference], bool]) -> Iterator[Reference]:
    """Parsing Markdown is slow, so it is done only if something like a link passes `test`."""
    named, maybe_links = _scan(data)
    yield from filter(test, named)
    if any(map(test, maybe_links)):
        yield from filter(test, _links(data))


def places_of(skill: Skill, path: str, reference: Reference) -> Iterator[str]:
    """The paths in the skill that a reference on the page `path` may mean."""
    target = file_part(reference.target)
    if target.startswith("/"):
        return
    # Agents work from the skill's root, so a link that is right from there is right enough.
    for base in ("",) if reference.from_root else dict.fromkeys((posixpath.dirname(path), "")):
        if (place := resolve(skill, posixpath.join(base, target))) is not None:
            yield place


def file_part(target: str) -> str:
    """Empty for a URL, and for an anchor in the same page."""
    target = unquote(target.partition("#")[0].partition("?")[0])
    return "" if _URL.match(target) else target


def mentioned_in(skill: Skill, path: str) -> str | None:
    """A Markdown file of the skill that names `path`, in a link or not."""
    pattern = re.compile(rb"(?<![\w./-])(?:\./)?%b(?![\w/-])" % re.escape(os.fsencode(path)))
    pages = (page for page in skill.files if is_markdown(page))
    return next((page for page in pages if pattern.search(skill.files[page].data)), None)


def _holds(skill: Skill, place: str) -> bool:
    return not place or place in skill.files or any(p.startswith(f"{place}/") for p in skill.files)


@lru_cache(maxsize=256)
def _scan(data: bytes) -> tuple[tuple[Reference, ...], tuple[Reference, ...]]:
    """The files that a page names in its text, and whatever in it looks like a link."""
    document = read_page(data)
    text = document.body
    named = []
    for pattern, group in ((_ROOTED, 1), (_MENTIONED, 0)):
        line = document.body_line
        counted = 0
        for match in pattern.finditer(text):
            line += text.count("\n", counted, match.start())
            counted = match.start()
            named.append(Reference(match[group], line, from_root=True))
    targets = dict.fromkeys(_MAYBE_LINK.findall(text))
    return tuple(named), tuple(Reference(target, 0) for target in targets)


@lru_cache(maxsize=256)
def _links(data: bytes) -> tuple[Reference, ...]:
    document = read_page(data)
    return tuple(
        Reference(str(target), document.body_line + line)
        for token, line in inline_tokens(document.body)
        if (target := token.attrs.get("href") or token.attrs.get("src"))
        and not re.match(SKILL_ROOT, unquote(str(target)))
    )
