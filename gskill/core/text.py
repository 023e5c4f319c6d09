"""Text as people really save it, and text cut to size."""

import re
from collections.abc import Mapping
from functools import lru_cache

from gskill.core.errors import InputError

_SPACE = re.compile(r"\s*")
# Escape sequences and direction overrides in a model's or a test's text could redraw a screen.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@lru_cache(maxsize=128)
def encoding_of(data: bytes) -> str:
    """Name the encoding of these bytes. What looks binary is held to UTF-8."""
    import chardet

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def is_legacy(data: bytes) -> bool:
    """Tell whether the bytes are not Unicode, so that their text is only a guess."""
    return not data.isascii() and not encoding_of(data).startswith("utf")


def decode(data: bytes, source: str) -> str:
    """Return a file's text, with no byte order mark and with LF line ends. `source` names it."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{source} is not text (byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{source} is not text (it holds NUL bytes). Save it as UTF-8.")
    return with_lf(text)


def decode_unicode(data: bytes, source: str) -> str:
    """Decode a file whose every character counts, and so refuse one that would take a guess."""
    if is_legacy(data):
        raise InputError(
            f"{source} is not in UTF-8, and its encoding can only be guessed. Save it as UTF-8."
        )
    return decode(data, source)


def is_text(data: bytes) -> bool:
    try:
        decode(data, "")
    except InputError:
        return False
    return True


def text_or_nothing(data: bytes) -> str:
    """As `decode`, but empty for what is not text."""
    try:
        return decode(data, "")
    except InputError:
        return ""


def decode_leniently(data: bytes) -> str:
    """Any bytes as text, with a replacement character for what cannot be read."""
    return data.decode(encoding_of(data), errors="replace")


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end, where causes and verdicts stand."""
    if len(text) <= limit:
        return text
    gap = "\n[...]\n"
    room = limit - len(gap)
    if room < 2:
        return text[:limit]
    return text[: room // 2] + gap + text[room // 2 - room :]


def clip_together(texts: Mapping[str, str], room: int) -> dict[str, str]:
    """Short texts stay whole, and the long ones share what they leave."""
    clipped = dict(texts)
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        clipped[name] = clip(texts[name], room // (len(texts) - done))
        room -= len(clipped[name])
    return clipped


def fenced(text: str, language: str = "") -> str:
    """A Markdown block that nothing in `text` can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 300) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= limit else flat[: limit - 3] + "..."


def skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
