"""Make cases from a skill's own words, with no model."""

import re
from collections import Counter
from collections.abc import Iterator

from gskill.core.cases import CaseCheck, RubricCheck, TextCheck, TextPattern
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.forge.claims import Kind, TestableClaim
from gskill.forge.pages import subject_of
from gskill.forge.shapes import shape_check
from gskill.forge.subject import SkillUnderTest
from gskill.forge.words import first_sentence, house_terms, plain, share_within
from gskill.suites.assertions import DEFAULT_PASS_SCORE, loaded
from gskill.suites.suite import Case

_MOST: dict[Kind, int] = {
    "frontmatter.description": 1,
    "when_to_use": 3,
    "example": 2,
    "anti_example": 2,
    "output_format": 1,
}
_TERMS = 2
_LONGEST_SITUATION, _LONGEST_RULE = 300, 700
_ASKED = re.compile(
    r"^\W*(?:user|input|request|prompt|q|question|用户|输入)\W*[:：]\W*(.+)",  # noqa: RUF001
    re.IGNORECASE | re.MULTILINE,
)
_SHOW = "Say exactly what you would do and produce, with names, commands and values."


def template_cases(subject: SkillUnderTest, sections: int) -> Iterator[tuple[Case, TestableClaim]]:
    """Yield cases from templates, each with the passage that it tests.

    Each page gives a limited number of each kind of passage. `sections` limits its plain sections.
    """
    made, numbers = Counter[tuple[Kind, str]](), Counter[Kind]()
    # An output format with a block to judge by is worth more than one in prose.
    for source in sorted(subject.sources, key=lambda s: s.kind == "output_format" and not s.block):
        most = sections if source.kind == "section" else _MOST.get(source.kind, 0)
        if made[source.kind, source.page] >= most:
            continue
        case_id = subject.case_id(source.kind, numbers[source.kind] + 1)
        prompt = subject.unnamed(_prompt(subject, source))
        if checks := checks_from(subject, source, case_id, prompt):
            made[source.kind, source.page] += 1
            numbers[source.kind] += 1
            task = Task(case_id, prompt, checks=checks, tags=("normal",))
            yield Case(task, name=label(source), source=source.kind, page=source.page), source


def template_triggers(subject: SkillUnderTest) -> Iterator[Case]:
    for kind, wanted in (("when_to_use", True), ("when_not_to_use", False)):
        situations = [source for source in subject.sources if source.kind == kind]
        for number, source in enumerate(situations, 1):
            # What follows an arrow is the advice, such as another skill to use.
            prompt = subject.unnamed(_situation(re.split("→|->", source.text)[0]))
            yield trigger_case(subject, prompt, wanted, number, kind)


def trigger_case(
    subject: SkillUnderTest, prompt: str, wanted: bool, number: int, source: str
) -> Case:
    case_id = subject.case_id("trigger" if wanted else "near-miss", number)
    return Case(Task(case_id, prompt, checks=(loaded(wanted),)), source=source)


def label(source: TestableClaim) -> str:
    about = source.text if source.kind == "when_to_use" else source.heading or source.text
    return f"{source.page}: " * bool(source.page) + one_line(plain(about), 80)


def checks_from(
    subject: SkillUnderTest, source: TestableClaim, case_id: str, prompt: str
) -> tuple[CaseCheck, ...]:
    """Return the checks that suit the passage.

    A shape gets a script, terms get keywords, and anything else gets a rubric.
    """
    if source.kind == "anti_example":
        return _rubric("The answer avoids what this warns against", source.text)
    if source.kind in ("frontmatter.description", "when_to_use"):
        return _rubric("The answer follows this", _guidance(subject, source))
    if source.kind == "output_format" and (shape := shape_check(source, case_id)):
        return (shape,)
    if terms := house_terms(source.text, apart_from=f"{prompt} {subject.name}")[:_TERMS]:
        return tuple(map(contains, terms))
    return _rubric("The answer follows this", source.text)


def contains(term: str) -> TextCheck:
    wording, match = f'The answer contains "{term}"', TextPattern(term, ignore_case=True)
    return TextCheck(wording=wording, group="instruction", match=match)


def _rubric(lead: str, passage: str) -> tuple[CaseCheck, ...]:
    if not (rule := one_line(plain(passage) or passage, _LONGEST_RULE)):
        return ()
    wording = f"{lead}: {rule}"
    return (
        RubricCheck(
            wording=wording, group="instruction", scored=True, threshold=DEFAULT_PASS_SCORE
        ),
    )


def _guidance(subject: SkillUnderTest, source: TestableClaim) -> str:
    """Return the section that says most about what `source` promises."""
    sections = [*subject.of_kind("section"), *subject.of_kind("output_format")]
    sections = sections or subject.of_kind("example")

    def relevance(section: TestableClaim) -> tuple[bool, float]:
        shown = plain(section.text)[:_LONGEST_RULE]
        return bool(house_terms(shown)), share_within(source.text, f"{section.heading} {shown}")

    return max(sections, key=relevance).text if sections else ""


def _prompt(subject: SkillUnderTest, source: TestableClaim) -> str:
    context = f"I need help with this kind of work: {subject.topic}"
    context += f" This time it is about: {subject_of(source.page)}." * bool(source.page)
    heading = one_line(plain(source.heading), 80)
    if source.kind == "when_to_use":
        return f"{_situation(source.text)}\n\nThat is my situation. {_SHOW}"
    if source.kind == "output_format":
        return f"{context}\n\nMake up a small, realistic input, and give only the finished result."
    if source.kind in ("example", "anti_example"):
        asked = _ASKED.search(source.text)
        lead = asked[1] if asked else first_sentence(source.text.partition("\n")[0])
        if source.kind == "anti_example" and not asked:
            return f"{context}\n\nWork through a typical case, and name the mistakes to avoid."
        return f"{context}\n\nThe case at hand: {_situation(lead) or heading}\n{_SHOW}"
    if source.kind == "section" and heading:
        return f'{context}\n\nWhat do you go by for "{heading}"? {_SHOW}'
    return f"{context}\n\nTake a typical case. {_SHOW}"


def _situation(text: str) -> str:
    return one_line(plain(text), _LONGEST_SITUATION)
