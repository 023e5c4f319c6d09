"""Decide which cases are worth keeping, as far as that can be told without running them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from gskill.core.cases import RubricCheck, TextCheck
from gskill.core.matching import holds
from gskill.core.words import words
from gskill.forge.claims import TestableClaim
from gskill.forge.subject import ForgeNotes, SkillUnderTest
from gskill.forge.words import SAME, house_terms, likeness, shared_run
from gskill.lint.suites import case_faults
from gskill.suites.suite import Case

_WORDS_THAT_GIVE_AWAY = 8
_WORDS_OF_A_RULE = 10
_QUIZ = re.compile(r"\W*(explain|describe|define|list|what (is|are))\b", re.IGNORECASE)
_LINT_REASONS = {
    "eval-names-skill": "names-skill",
    "eval-leaks-steps": "gives-away-method",
    "eval-vague-assertion": "vague-check",
}


@dataclass
class CaseFilter:
    """Filters cases, and remembers what it has let through so that no later case repeats it."""

    subject: SkillUnderTest
    ledger: ForgeNotes
    seen: list[Case] = field(default_factory=list)
    alike: float = SAME

    def admits(self, case: Case) -> bool:
        for reason, detail in self._faults(case):
            self.ledger.drop(case.task.id, reason, detail)
            return False
        self.seen.append(case)
        return True

    def _faults(self, case: Case) -> Iterator[tuple[str, str]]:
        if not (case.task.prompt or "").strip():
            yield "garbled", "Its prompt is empty."
        for rule, message in case_faults(self.subject.skill, case):
            yield _LINT_REASONS[rule], message
        yield from _given_away(case)
        for other in (other for other in self.seen if other.is_trigger == case.is_trigger):
            # Templates differ in a few words, so with other checks they are other cases.
            comparable = case.model_written or other.task.checks == case.task.checks
            share = likeness(asked_in(case), asked_in(other))
            if share == 1 or (comparable and share >= self.alike):
                yield "duplicate", f"It asks what {other.task.id} asks."


def asked_in(case: Case) -> str:
    files = case.task.workspace.tree.files.values()
    inputs = (file.text[:2000] for file in files)
    return " ".join([case.task.prompt or "", *inputs])


def _given_away(case: Case) -> Iterator[tuple[str, str]]:
    """Yield a fault for each check whose answer the prompt gives away.

    A goal may restate the request, as in "names the service". The skill's way may not.
    """
    prompt = case.task.prompt or ""
    for check in case.checks:
        if check.group == "goal" and any(other.group != "goal" for other in case.checks):
            continue
        wanted = check.match if isinstance(check, TextCheck) else None
        if wanted and not wanted.negate and holds(wanted, prompt):
            yield "gives-away-answer", f"Its prompt already passes: {check.wording}"
        if isinstance(check, RubricCheck) and (
            run := shared_run(check.wording, prompt, _WORDS_THAT_GIVE_AWAY)
        ):
            yield "gives-away-rubric", f'Its prompt and its rubric both say "{run}".'


def seems_general(case: Case, source: TestableClaim) -> bool:
    """Guess, in place of calibration, whether a model would pass the case with no skill.

    Examples and formats are taken to be the skill's own.
    """
    if source.kind in ("example", "anti_example", "output_format"):
        return False
    if _QUIZ.match(source.text) and not house_terms(source.text):
        return source.kind == "when_to_use"
    prompt = case.task.prompt or ""
    return all(
        isinstance(check, RubricCheck)
        and not house_terms(check.wording, apart_from=prompt)
        and len(set(words(check.wording)) - set(words(prompt))) < _WORDS_OF_A_RULE
        for check in case.checks
    )


def capped(cases: Sequence[Case], most: int, ledger: ForgeNotes) -> list[Case]:
    """Return at most `most` of the cases.

    They are taken from each page in turn, and in a page from each source, so that none is left out.
    """
    pages: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        pages[case.page].append(case)
    ranked = [case for case in chain(*zip_longest(*map(_by_source, pages.values()))) if case]
    for case in ranked[most:]:
        ledger.drop(case.task.id, "over-cap", f"The suite is full at {most} cases. Raise --cases.")
    return [case for case in cases if any(case is kept for kept in ranked[:most])]


def _by_source(cases: Sequence[Case]) -> list[Case]:
    groups: dict[tuple[str, ...], list[Case]] = defaultdict(list)
    for case in cases:
        is_error = case.task.tags == ("error",)
        groups[("error",) if is_error else (case.source,)].append(case)
    others = groups.pop(("section",), [])
    return [case for case in chain(*zip_longest(*groups.values()), others) if case]
