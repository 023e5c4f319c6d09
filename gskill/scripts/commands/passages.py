"""The passages of a Markdown page that may hold a command.

Lines are scanned by hand, because parsing each page would make lint about 40% slower.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gskill.scripts.commands.words import has_open_quote

SCRIPT_SUFFIX = r"\.(?:py|[mc]?[jt]s|sh|bash|zsh|rb|pl|ps1|php)"

Wanted = Callable[[str], bool]  # a quick test of whether a text may hold a command of interest

_SUFFIX = re.compile(rf"{SCRIPT_SUFFIX}\b")
_MAX_LINES = 60  # of one command
_MAX_CHARACTERS = 4_000  # of one line
_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(`{3,}+|~{3,}+)[ \t]*([\w-]*+)[^`]*$")
SHELLS = {"", "sh", "bash", "zsh", "shell", "console", "terminal", "shell-session", "text", "txt"}
SPAN = re.compile(r"(?<!`)(`{1,2})(?!`)(.+?)(?<!`)\1(?!`)")
_PROMPT = re.compile(r"^[ \t>]*(?:[$%] +)?")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *['\"]?([A-Za-z_]\w*)")
_CHANGE_OF_FOLDER = re.compile(r"(?:^|[;&(] *)cd +([^;&#\n]+)")
_WARNINGS = (
    *"❌✗✘🚫",
    *("wrong", "incorrect", "bad", "don't", "don\u2019t", "do not", "never", "instead of", "fail"),
    *("deprecated", "removed", "no longer", "old way", "not yet", "not supported"),
    *("not implemented", "future", "planned", "todo:"),
)
_WARNING = re.compile("|".join(rf"(?<![\w-]){word}s?(?![\w-])" for word in _WARNINGS))


@dataclass(frozen=True)
class CommandPassage:
    text: str
    line: int
    inline: bool = False
    folder: str = ""  # where an earlier `cd` of its block leads
    is_counterexample: bool = False  # the words around it warn the reader off
    language: str = ""  # of its block


def may_name_a_script(text: str) -> bool:
    return "scripts" in text or "bin/" in text or "./" in text or bool(_SUFFIX.search(text))


def passages(page: str, wanted: Wanted = may_name_a_script) -> Iterator[CommandPassage]:
    """Yield the passages that the page recommends. Counterexamples are meant to be wrong."""
    return (passage for passage in all_passages(page, wanted) if not passage.is_counterexample)


def all_passages(page: str, wanted: Wanted) -> Iterator[CommandPassage]:
    """Yield the passages that are wanted, counterexamples included."""
    lines = page.split("\n")
    number, lead_in, commented = 0, "", False
    while number < len(lines):
        line = lines[number]
        number += 1
        if ("```" in line or "~~~" in line) and (fence := _FENCE.match(line)):
            end = _end_of_block(lines, number, fence[1])
            language = fence[2].lower()
            if language in SHELLS and not commented:
                yield from _in_block(lines[number:end], number + 1, lead_in, wanted, language)
            number, lead_in = end + 1, ""
        elif line.strip():
            commented = (commented or line.lstrip().startswith("<!--")) and "-->" not in line
            if not commented and ("`" in line or line.startswith(("    ", "\t"))):
                yield from _in_prose(line, number, lead_in, wanted)
            lead_in = line


def warns_off(text: str) -> bool:
    text = text.lower()
    # Looking for each word first is many times quicker than the pattern.
    return any(map(text.__contains__, _WARNINGS)) and bool(_WARNING.search(text))


def _end_of_block(lines: list[str], start: int, fence: str) -> int:
    for number in range(start, len(lines)):
        if fence in lines[number] and not lines[number].strip(f" \t>{fence[0]}"):
            return number
    return len(lines)


def _in_prose(line: str, number: int, lead_in: str, wanted: Wanted) -> Iterator[CommandPassage]:
    if len(line) > _MAX_CHARACTERS or not wanted(line):
        return
    warns = warns_off(line)
    for span in SPAN.finditer(line):
        text = span[2].replace("\\|", "|") if line.lstrip().startswith("|") else span[2]
        yield CommandPassage(_PROMPT.sub("", text), number, inline=True, is_counterexample=warns)
    # An indented block looks just like more of a list's item, so it counts as prose.
    if "`" not in line:
        warns = warns or warns_off(lead_in)
        yield CommandPassage(_PROMPT.sub("", line), number, inline=True, is_counterexample=warns)


def _in_block(
    lines: list[str], first_line: int, remark: str, wanted: Wanted, language: str
) -> Iterator[CommandPassage]:
    number, folder = 0, ""
    while number < len(lines):
        start, text = number, _PROMPT.sub("", lines[number][:_MAX_CHARACTERS])
        number += 1
        if text.startswith("#"):
            remark = f"{remark} {text}" if lines[start - 1].lstrip().startswith("#") else text
            continue
        named = wanted(text)
        while number < min(len(lines), start + _MAX_LINES) and _goes_on(text, lines[number], named):
            text = re.sub(r"\\[ \t]+(#.*)?$", r"\\", text)
            text += "\n" if text.endswith("\\") or has_open_quote(text) else " \\\n"
            text += lines[number][:_MAX_CHARACTERS]
            number += 1
        if "cd " in text and (change := _CHANGE_OF_FOLDER.search(text)):
            folder = change[1].strip().strip("'\"")
        if wanted(text):
            warns = warns_off(f"{remark[-300:]} {text.partition(' #')[2]}")
            yield CommandPassage(
                text, first_line + start, folder=folder, is_counterexample=warns, language=language
            )
        if "<<" in text and (here := _HERE_DOCUMENT.search(text)):
            ends = (n for n in range(number, len(lines)) if lines[n].strip() == here[1])
            number = next(ends, len(lines))


def _goes_on(text: str, following: str, names_a_script: bool) -> bool:
    if "\\" in text and re.search(r"\\[ \t]*$|\\[ \t]+#.*$", text):
        return True
    if not names_a_script:
        return False
    # A synopsis often goes on with no backslash.
    indented = re.match(r"\s+(\[|--?[a-z])", following) and "#" not in text
    return bool(indented) or (("'" in text or '"' in text) and has_open_quote(text))
