"""Find the passages of a skill's pages that make a claim which a case could test."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from gskill.core.markdown import block_tokens, code_blocks
from gskill.core.skill import Skill
from gskill.scripts.index import index_of
from gskill.scripts.own_tests import is_test_script
from gskill.skills.frontmatter import read_main, split_document, text_field

# `section` is any other part, so that headings in a language not listed below still give cases.
Kind = Literal[
    "frontmatter.description",
    "when_to_use",
    "when_not_to_use",
    "example",
    "anti_example",
    "output_format",
    "section",
]

# The first that matches a heading decides.
_HEADINGS: dict[Kind, str] = {
    "when_not_to_use": (
        r"when not|not (to )?use|n't use|not for|out of scope|不适用|不要使用|何时不|不用于"
        r"|使わない|cu[aá]ndo no|quando n[aã]o|quand ne|wann nicht|когда не"
    ),
    "anti_example": (
        r"anti[- ]?(example|pattern)|counter-?example|bad example|pitfall|mistake|don'?ts?\b|avoid"
        r"|反例|反模式|常见错误|禁止|アンチ|errores|erreurs|fehler|ошибки"
    ),
    "when_to_use": (
        r"when to (use|invoke|apply|activate)|when it activates|use (cases?|when)|trigger"
        r"|何时使用|使用场景|适用场景|触发|いつ使|使用する場面|사용 시"
        r"|cu[aá]ndo usar|quando usar|quand (l')?utiliser|wann .*(verwenden|nutzen)|когда исп"
    ),
    "output_format": (
        r"output|format\b|template|deliverable|输出|格式|模板|出力|형식"
        r"|salida|sa[ií]da|formato|sortie|ausgabe|формат"
    ),
    "example": r"example|示例|例子|使用例|예시|ejemplo|exempl[eo]|beispiel|пример",
}
_ELSEWHERE = re.compile(
    r"references?\b|resources|related|see also|further|licen[cs]e|changelog|contribut|credits"
    r"|author|contents|参考|相关"
)
_TAGGED = re.compile(r"<(anti[-_]example|bad[-_]example|example)\b[^<>]*>(.*?)</\1>", re.DOTALL)
_BULLET = re.compile(r"^ {0,1}(?:[-*+•]|\d+[.)])[ \t]+(.+(?:\n {2,}\S.*)*)", re.MULTILINE)
_FOR_MAINTAINERS = re.compile(r"test|develop|maintain", re.IGNORECASE)
_TEST_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|bats|node --test)\b")
_LONGEST_LEAD = 200


@dataclass(frozen=True)
class TestableClaim:
    kind: Kind
    text: str
    line: int
    heading: str = ""
    block: str = ""  # its first fenced block
    language: str = ""  # of that block
    page: str = ""  # empty for SKILL.md


def sources_of(skill: Skill, pages: Mapping[str, str]) -> list[TestableClaim]:
    document = read_main(skill)
    found = []
    if document.frontmatter and (description := text_field(document.fields, "description")):
        line = document.frontmatter.line_of("description")
        found.append(TestableClaim("frontmatter.description", description, line))
    found += _claims(document.body, document.body_line)
    for page, text in list(pages.items())[1:]:
        linked = split_document(text)
        # When to use one page says nothing of when to load the skill.
        own = [c for c in _claims(linked.body, linked.body_line) if not c.kind.startswith("when")]
        found += [replace(c, page=page) for c in own or [TestableClaim("section", text, 1)]]
    return [claim for claim in found if not _is_about_own_tests(claim, skill)]


def _is_about_own_tests(claim: TestableClaim, skill: Skill) -> bool:
    """Return whether a section tells the skill's maintainer how to run the skill's tests."""
    if not _FOR_MAINTAINERS.search(claim.heading) or not _TEST_RUNNER.search(claim.text):
        return False
    tests = [path for path in index_of(skill).scripts if is_test_script(path)]
    for word in re.findall(r"[\w./-]+", claim.text):
        named = word.removeprefix("./").rstrip(".")
        if named in tests or ("/" in named and any(path.startswith(named) for path in tests)):
            return True
    return False


def _claims(text: str, first: int) -> list[TestableClaim]:
    found = []
    for tagged in _TAGGED.finditer(text):
        line = first + text.count("\n", 0, tagged.start())
        kind: Kind = "example" if tagged[1] == "example" else "anti_example"
        found.append(TestableClaim(kind, tagged[2].strip(), line))
    untagged = _TAGGED.sub(lambda tagged: "\n" * tagged[0].count("\n"), text)
    found += _sections(untagged, first)
    return [source for source in found if source.text.strip()]


def _sections(text: str, first: int) -> Iterator[TestableClaim]:
    lines = text.split("\n")
    tokens = block_tokens(text, html=False)
    fences = code_blocks(text)
    starts = [(0, 0, 0, "")] + [
        (token.map[0], token.map[1], int(token.tag[1]), tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    ]
    ends = [start for start, *_ in starts[1:]] + [len(lines)]
    above: dict[int, Kind | None] = {}
    for (start, opening, level, heading), end in zip(starts, ends, strict=True):
        above = {other: kind for other, kind in above.items() if other < level}
        # A title such as "Output formatter" names the skill, and not a kind of section.
        is_title = level == 1 and start == starts[1][0] and len(starts) > 2
        own = None if is_title else _kind_of(heading)
        kind = above[level] = own or next(reversed(above.values()), None)
        if kind is None and _ELSEWHERE.search(heading.lower()):
            continue
        passage = "\n".join(lines[opening:end])
        blocks = [fence for fence in fences if opening <= fence.start < end]
        if kind in ("when_to_use", "when_not_to_use"):
            yield from _situations(kind, passage, first + opening, heading)
            continue
        code = blocks[0].code if blocks else ""
        language = blocks[0].language if blocks else ""
        yield TestableClaim(
            kind or "section", passage.strip(), first + start, heading, code, language
        )
        for block in blocks if kind is None else ():
            before = reversed(lines[opening : block.start])
            lead = next((line for line in before if line.strip()), "")
            if led := _kind_of_block(lead):
                shown = "\n".join([lead, *lines[block.start : block.stop]])
                line = first + block.start
                yield TestableClaim(led, shown, line, heading, block.code, block.language)


def _situations(kind: Kind, passage: str, line: int, heading: str) -> Iterator[TestableClaim]:
    bullets = list(_BULLET.finditer(passage))
    for bullet in bullets:
        at = line + passage.count("\n", 0, bullet.start())
        lead = _BULLET.sub("", passage[: bullet.start()]).strip().rpartition("\n")[2]
        own = "when_not_to_use" if _kind_of(lead) == "when_not_to_use" else kind
        yield TestableClaim(own, " ".join(bullet[1].split()), at, heading)
    if not bullets:
        yield TestableClaim(kind, passage.strip().partition("\n\n")[0], line, heading)


def _kind_of(heading: str) -> Kind | None:
    lowered = heading.lower().replace("*", "")
    return next((kind for kind, words in _HEADINGS.items() if re.search(words, lowered)), None)


def _kind_of_block(lead: str) -> Kind | None:
    """Return the kind of a fenced block, judged by the line that introduces it.

    This is for a block whose heading does not tell its kind.
    """
    if len(lead) > _LONGEST_LEAD:
        return None
    if (kind := _kind_of(lead)) in ("example", "anti_example", "output_format"):
        return kind
    shapes = re.match(r"\W*(write|reply|answer|respond|report|return)\b", lead, re.IGNORECASE)
    return "output_format" if shapes else None
