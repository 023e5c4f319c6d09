"""SKILL.md's frontmatter, read as leniently as real hosts read it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from gskill.core.errors import LineError
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import text_or_nothing
from gskill.core.yaml import load_yaml

_OPENING = re.compile(r"---[ \t]*(?:\n|\Z)")
_CLOSING = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)
# A top-level key, the rest of its line, and the indented lines that continue it.
_ENTRY = re.compile(r"^([\w-]+):[ \t]+(\S.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_DESCRIPTION = re.compile(r"^description[ \t]*:.*\n(?:(?:[ \t].*)?\n)*", re.MULTILINE)
_PLAIN_NAME = re.compile(r"^name:[ \t]+(\S+)", re.MULTILINE)


@dataclass(frozen=True)
class Frontmatter:
    source: str  # the YAML, whose first line is line 2 of the file
    fields: Mapping[str, object] = field(default_factory=dict)
    error: LineError | None = None  # why strict YAML refuses it
    readable: bool = True  # true in spite of `error` where hosts mend it by quoting values

    def line_of(self, key: str) -> int:
        return self._lines.get(key, 1)

    @cached_property
    def _lines(self) -> dict[str, int]:
        lines = reversed(list(enumerate(self.source.split("\n"), 2)))
        return {line.partition(":")[0].rstrip(): number for number, line in lines}


@dataclass(frozen=True)
class MarkdownDocument:
    frontmatter: Frontmatter | None
    body: str
    body_line: int = 1

    @property
    def fields(self) -> Mapping[str, object]:
        return self.frontmatter.fields if self.frontmatter else {}


def read_main(skill: Skill) -> MarkdownDocument:
    """The skill's SKILL.md; empty if it has none that is text."""
    file = skill.files.get(skill.main_path)
    return read_page(file.data if file else b"")


def skill_name(skill: Skill) -> str | None:
    """The name in the frontmatter, whether or not the specification allows it."""
    return text_field(read_main(skill).fields, "name") or None


def body(skill: Skill) -> str:
    """SKILL.md after its frontmatter, with LF line ends."""
    return read_main(skill).body


def text_field(fields: Mapping[str, object], key: str) -> str:
    """A field as text, such as `name: 2048`. Empty where it is absent, a list or a mapping."""
    value = fields.get(key)
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def with_description(skill: Skill, description: str) -> str:
    """SKILL.md's text with another description, and all else as it was."""
    text, frontmatter = skill.text(SKILL_MD), read_main(skill).frontmatter
    if frontmatter is None:
        return text
    line = f"description: {json.dumps(' '.join(description.split()), ensure_ascii=False)}\n"
    source, replaced = _DESCRIPTION.subn(lambda _: line, frontmatter.source, count=1)
    opening, _, rest = text.partition("\n")
    return f"{opening}\n{source if replaced else source + line}{rest[len(frontmatter.source) :]}"


def split_document(text: str) -> MarkdownDocument:
    opening = _OPENING.match(text)
    if not opening:
        return MarkdownDocument(None, text)
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        error = LineError(SKILL_MD, 1, "the frontmatter never ends. Close it with a --- line.")
        return MarkdownDocument(Frontmatter("", error=error, readable=False), text)
    frontmatter = _parse(text[opening.end() : closing.start()])
    return MarkdownDocument(
        frontmatter, text[closing.end() :], text.count("\n", 0, closing.end()) + 1
    )


@lru_cache(maxsize=256)
def read_page(data: bytes) -> MarkdownDocument:
    """Empty for what is not text."""
    return split_document(text_or_nothing(data))


@lru_cache(maxsize=256)
def _parse(source: str) -> Frontmatter:
    try:
        return Frontmatter(source, _mapping(source))
    except LineError as error:
        try:
            return Frontmatter(source, _mapping(_ENTRY.sub(_quoted, source)), error)
        except LineError:
            return Frontmatter(source, error=error, readable=False)


def _mapping(source: str) -> dict[str, object]:
    # The line that stands for the opening --- makes errors name the file's own lines.
    value = load_yaml("\n" + source, SKILL_MD)
    if value is not None and not isinstance(value, dict):
        raise LineError(SKILL_MD, 2, "the frontmatter is not a mapping. Write `key: value` lines.")
    fields = {str(key): item for key, item in (value or {}).items()}
    # YAML 1.1 would turn the names `no` and `007` into False and 7.
    if isinstance(fields.get("name"), int) and (written := _PLAIN_NAME.search(source)):
        fields["name"] = written[1]
    return fields


def _quoted(entry: re.Match[str]) -> str:
    """An entry such as `description: Use when: ...`, with its value quoted if it needs that."""
    key, value = entry.groups()
    try:
        load_yaml(entry[0], SKILL_MD)
    except LineError:
        if value[0] not in "|>#&":
            return f"{key}: {json.dumps(' '.join(value.split()), ensure_ascii=False)}"
    return entry[0]
