"""Tell what a person typed from what a host wrote in that person's name.

Hosts keep finding new things to add to a message, so only one form is admitted: plain prose.
A few additions are known to stand beside such prose, and are taken off first. A message that
holds any other markup is left out whole.
"""

import re

_BESIDE_PROSE = re.compile(
    r"<(system-reminder|ide_\w+|pasted_content|in-app-browser-context|image)\b[^<>]*>.*?</\1[^<>]*>"
    r"|\[(Image|Pasted text) #\d+[^\]\n]*\]",
    re.DOTALL,
)
# Codex's editor and app put open files and selections above this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_STARTS_AS_PROSE = re.compile(r"[\w\"'`@(\u00a1\u00bf\u201c\u300c]")
# A person may name <div> within a sentence. Hosts' tags start a line, or have compound names.
_MARKUP = re.compile(r"^[ \t]*<[A-Za-z/]|</[A-Za-z]+[_-]|^#+ ", re.MULTILINE)
# Some releases of Claude Code write these with no mark of their sender.
_RELAYED = re.compile(r"\S+ hook (feedback|blocking error)|Another Claude session sent")
_LONGEST_MESSAGE = 100_000


def typed_part(message: str) -> str:
    """Return the part of a message that a person typed, or nothing if that cannot be told."""
    if len(message) > _LONGEST_MESSAGE:
        return ""
    request = _REQUEST_HEADING.split(message)[-1]
    text = _BESIDE_PROSE.sub("", request).strip()
    if not _STARTS_AS_PROSE.match(text) or _MARKUP.search(text) or _RELAYED.match(text):
        return ""
    return text
