"""The words of a command as documents write it: shell, with <placeholders> and [optional parts]."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

_QUOTED = r"""'[^']*+'|"(?:[^"\\]++|\\.)*+\""""
_PLACEHOLDER = r"<(?![\s<(&])[^<>\n]{1,200}(?<!\s)>"
_EXPANSION = r"\$\((?:[^()]++|\([^()]*+\))*+\)|\$?\{(?:[^{}\n]++|\{[^{}\n]*+\})*+\}|`[^`]*+`"
_PIECE = re.compile(rf"""{_QUOTED}|{_PLACEHOLDER}|{_EXPANSION}|\\.|[^\s'"<>|&;()\\]""", re.DOTALL)
_TOKEN = re.compile(
    rf"""\\\n|(?P<comment>\#[^\n]*)
    |(?P<redirect>(?!{_PLACEHOLDER})(?:\d?>&[\d-]|(?:[\d&]?>>?|<{{1,3}}-?)(?![<>(])))
    |(?P<word>(?:[\w./=:,@%+-]++|{_PIECE.pattern}|(?<=\S)\|(?=[\w-]))++)
    |(?P<end>&&|\|\||[|;&\n])
    |(?P<stray>[^\s\\])""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN = re.compile(r"[\w./=:,@%+-]+")
_ALL_PLAIN = re.compile(r"[\w./=:,@%+-]++(?: ++[\w./=:,@%+-]++)*+")
_FILLED_IN = re.compile(r"[<>$`{}*?|\[\]…]|\.\.\.|(^|[/=])path/to/")
_FILLED_IN_QUOTES = re.compile(r"<[^<>]+>|^\{\{?\w+\}?\}$|^\[[\w -]+\]$|^\.\.\.$")
_MANY = re.compile(
    r"\.\.\.|…|\*|^\$|^`|^\"\$(@|\{\w+\[@\]\})\"$"
    r"|^[<{]?[\w -]*(options?|opts|flags?|args|arguments|params|parameters)[>}]?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ShellWord:
    text: str  # without its quotes
    literal: bool = True  # False for what the reader or the shell fills in
    optional: bool = False  # in [brackets]
    quoted: bool = False
    spread: bool = False  # it may stand for any number of words, as do ... and [options]


@dataclass
class SimpleCommand:
    """One program and its arguments."""

    words: list[ShellWord] = field(default_factory=list)
    start: int = 0
    stop: int = 0
    fed: bool = False  # by a pipe or a redirection


def simple_commands(text: str) -> Iterator[SimpleCommand]:
    if _ALL_PLAIN.fullmatch(text):  # as most are
        yield SimpleCommand([_word(raw, False) for raw in text.split()], 0, len(text))
        return
    current, depth, redirected, broken = SimpleCommand(), 0, False, False
    for token in _TOKEN.finditer(text):
        kind, raw = token.lastgroup, token[0]
        if kind == "word" and redirected:
            redirected, current.stop = False, token.end()
        elif kind == "word" and not broken:
            current.start = current.start if current.words else token.start()
            current.stop = token.end()
            opened = raw.count("[") - raw.count("]") if raw[0] not in "'\"" else 0
            current.words.append(_word(raw, depth > 0 or raw[0] == "["))
            depth = max(0, depth + opened)
        elif kind == "redirect":
            redirected, current.fed = "&" not in raw[1:], current.fed or "<" in raw
        elif kind == "end" and not (raw == "|" and _parts_choices(depth, text, token.end())):
            if current.words:
                yield current
            current, depth, redirected, broken = SimpleCommand(fed=raw == "|"), 0, False, False
        elif kind in ("end", "stray") and current.words:
            # The rest is no plain command, so anything may follow.
            current.words.append(ShellWord("...", literal=False, spread=True))
            broken = broken or kind == "stray"
    if current.words:
        yield current


def has_open_quote(text: str) -> bool:
    return any(token["stray"] in ("'", '"') for token in _TOKEN.finditer(text))


def _parts_choices(depth: int, text: str, position: int) -> bool:
    """As in [--a | --b], where the bar is no pipe."""
    return depth > 0 or text[position : position + 2] == " -"


@lru_cache(maxsize=1024)
def _word(raw: str, optional: bool) -> ShellWord:
    if not optional and _PLAIN.fullmatch(raw) and "..." not in raw and "path/to/" not in raw:
        return ShellWord(raw, spread=raw in ("OPTIONS", "ARGS", "FLAGS"))
    raw = raw.strip("[]") if optional else raw
    text, bare, literal = "", "", not optional
    for piece in re.findall(rf"""{_QUOTED}|\\.|[^'"\\]+""", raw, re.DOTALL):
        if piece[0] in "'\"":
            inner = piece[1:-1]
            expands = piece[0] == '"' and re.search(r"(?<!\\)[$`]", inner)
            literal = literal and not expands and not _FILLED_IN_QUOTES.search(inner)
            text += re.sub(r'\\([\\"$`])', r"\1", inner) if piece[0] == '"' else inner
        elif piece[0] == "\\":
            text += piece[1:].strip("\n")
        else:
            text, bare = text + piece, bare + piece
    literal = literal and not _FILLED_IN.search(bare)
    many = not literal and not raw.startswith("-") and bool(_MANY.search(bare or raw))
    quoted = raw[:1] in ("'", '"')
    if quoted and not bare:
        many = (many and "@" in raw) or text == "$ARGUMENTS"
    return ShellWord(text, literal, optional, quoted, many or not raw)
