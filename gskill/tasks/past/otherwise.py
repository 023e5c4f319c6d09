"""The reference fix as someone else might have written it from the same request.

It has other private names, other wording, other spacing and other numbers wherever the request
leaves them open. A test that fails with it demands something that was never asked for.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from gskill.core.diff import differences
from gskill.core.text import is_text
from gskill.core.tree import Changes, File
from gskill.tasks.past.interface import as_stated
from gskill.tasks.past.sides import ChangeSides
from gskill.tasks.past.words import PLACEHOLDER, STRING_OR_COMMENT, SourceWords

# Smaller whole numbers are mostly positions and counts that the job itself settles.
_NUMBER = r"(?<![\w.])(?P<number>[1-9]\d+(?:\.\d+)?|0\.\d*[1-9]\d*)(?![\w.])"
_STRING_OR_NUMBER = re.compile(f"{STRING_OR_COMMENT.pattern}|{_NUMBER}")
_SPACE = re.compile(f"(?:{PLACEHOLDER.pattern})|(?P<space> )")
_GAP = re.compile(r"""(?<!["'`]) (?!["'`])""")  # A space beside a quote may be a value.
_PROSE = re.compile(r"[^\W\d]{2}[:,]? +[^\W\d]{2}|\} [^\W\d]{2}|[^\W\d]{2}:? \$?\{")
_QUERY = re.compile(r"\bSELECT \w.*,|\bSELECT .* FROM \w")
_PATTERN = re.compile(r"\\[bdsw]|\(\?|\[\^")


def written_otherwise(sides: ChangeSides, request: str, renamed: Collection[str]) -> Changes:
    """The fix, with the names in `renamed` changed, and all that `request` does not state."""
    stated = " ".join(request.split())
    fix = dict(sides.fix)
    sought = [phrase for phrase in _phrases_in_tests(sides) if as_stated(phrase) not in stated]
    for path, file in sides.fix.items():
        if not file or file.link or not is_text(file.data):
            continue
        old = sides.posed.files.get(path, File(b"")).text
        phrases = [phrase for phrase in sought if phrase in file.text and phrase not in old]
        lines = file.text.split("\n")
        for _, part in differences(old.split("\n"), lines):
            if path in sides.code:
                lines[part] = [_line_otherwise(line, stated, old) for line in lines[part]]
            lines[part] = [_spaced_otherwise(line, phrases) for line in lines[part]]
        text = "\n".join(lines)
        if path in sides.code:
            text = re.sub(r"\w+", lambda word: _name_otherwise(word[0], renamed), text)
        if text != file.text:
            fix[path] = replace(file, data=text.encode())
    return fix


def _phrases_in_tests(sides: ChangeSides) -> list[str]:
    """Return each line of the new tests' strings that has several words."""
    strings = SourceWords.of([File(sides.new_in_tests.encode())]).strings
    lines = [line.strip() for text in strings for line in text.split("\\n")]
    return [line for line in dict.fromkeys(lines) if " " in line]


def _spaced_otherwise(line: str, phrases: Sequence[str]) -> str:
    """Widen the gaps in these phrases, which defeats a test that searches the fix's own text.

    Code, commands and settings work as before. A pattern would not, so its line is left alone.
    """
    for phrase in () if _PATTERN.search(line) else phrases:
        line = line.replace(phrase, _GAP.sub("  ", phrase))
    return line


def _name_otherwise(name: str, renamed: Collection[str]) -> str:
    return f"{name}_other" if name in renamed else name


def _line_otherwise(line: str, stated: str, old: str) -> str:
    def column_otherwise(name: re.Match[str]) -> str:
        return name[0] if name[0] in stated or name[0] in old else f"{name[0]}_other"

    def otherwise(found: re.Match[str]) -> str:
        if number := found["number"]:
            is_known = re.search(rf"(?<![\d.]){re.escape(number)}(?!\d)", f"{stated} {old}")
            return number if is_known else f"{number}1"
        text = found["text"]
        if text and _QUERY.search(text):  # no one could guess the columns of another's database
            return re.sub(r"\b[a-z]+_\w+", column_otherwise, found[0])
        if not text or not _PROSE.search(text) or _PATTERN.search(text):
            return found[0]
        if text in old or as_stated(text) in stated:
            return found[0]
        # Wider gaps defeat a test of the wording, and leave a command working.
        widened = _SPACE.sub(lambda gap: "  " if gap["space"] else gap[0], text)
        return f"{found['quote']}{widened}{found['quote']}"

    return _STRING_OR_NUMBER.sub(otherwise, line)
