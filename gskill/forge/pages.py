"""Find the pages that a skill sends its agent to, directly or through other pages."""

import posixpath
import re
from urllib.parse import unquote

from gskill.core.skill import Skill
from gskill.core.text import text_or_nothing
from gskill.core.tree import resolve
from gskill.scripts.own_tests import is_among_tests
from gskill.skills.references import is_markdown

_TEACHES_NOTHING = re.compile(
    r"(licen[cs]e|copying|notice|changelog|contributing|requirements|.*-ofl)([-_.].*)?", re.I
)


def pages_of(skill: Skill) -> dict[str, str]:
    """Return each page's text, by path. SKILL.md is first, then the others as they are named."""
    texts = {
        path: text
        for path in sorted(skill.files)
        if is_markdown(path) or path.lower().endswith((".txt", ".rst"))
        if not is_among_tests(path)
        if not _TEACHES_NOTHING.fullmatch(path if is_markdown(path) else posixpath.basename(path))
        if (file := skill.files.get(resolve(skill, path) or ""))
        if (text := text_or_nothing(file.data)).strip()
    }
    found = [skill.main_path]
    for page in found:  # it grows as it is read
        text = unquote(texts.get(page, ""))
        places = {path: _place(text, page, path) for path in texts if path not in found}
        found += sorted((path for path, at in places.items() if at >= 0), key=places.__getitem__)
    return {page: texts.get(page, "") for page in found}


def subject_of(page: str) -> str:
    """Return a page's subject, in the words of its file's name."""
    folder, name = posixpath.split(posixpath.splitext(page)[0])
    return re.sub(r"[-_/]+", " ", folder if name.lower() in ("readme", "index") else name)


def _place(text: str, page: str, path: str) -> int:
    """Return where `text` first names the file or a folder of Markdown pages with it, or -1."""
    folder, name = posixpath.split(path)
    # Any case, since a skill may be written where that makes no difference.
    for found in re.finditer(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text, re.IGNORECASE):
        lead = re.split(r"[^\w./-]", text[max(0, found.start() - 200) : found.start()])[-1]
        above = re.sub(r"^(\.*/)+", "", lead).lower()
        own = f"/{folder}/".lower()
        if own.endswith(f"/{above}") or (folder and f"/{above}".endswith(own)):
            return found.start()
    if not folder or not is_markdown(path):
        return -1
    names = {folder, posixpath.relpath(folder, posixpath.dirname(page) or ".")} - {"."}
    whole = re.search(rf"(?<![\w-])({'|'.join(map(re.escape, names))})/(?![\w.-]*\w)", text)
    return whole.start() if whole else -1
