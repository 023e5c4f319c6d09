"""Find what a forged suite tests that an existing one does not."""

from collections.abc import Sequence

from gskill.core.cases import PracticeCheck, PytestCheck, TextCheck
from gskill.forge.words import house_terms, share_within
from gskill.suites.suite import Case

_MOSTLY = 0.5


def untested(forged: Sequence[Case], existing: Sequence[Case]) -> list[Case]:
    """Return the forged cases that test something which the existing ones do not.

    They are compared by terms and wording, so the same test in other words is not recognised.
    """
    texts = [_all_of(case) for case in existing if not case.is_trigger]
    checks = {check for case in existing for check in case.checks}

    def is_tested(case: Case) -> bool:
        if case.is_trigger:
            polarity = [getattr(check, "expected", None) for check in case.checks]
            return any(getattr(check, "expected", None) in polarity for check in checks)
        if practices := [check for check in case.checks if isinstance(check, PracticeCheck)]:
            return checks.issuperset(practices)
        own = [check for check in case.checks if check.group == "instruction"] or case.checks
        wording = " ".join(check.wording for check in own)
        terms = [c.match.pattern for c in own if isinstance(c, TextCheck) and c.match]
        terms = [term.casefold() for term in terms or house_terms(wording)]
        return any(
            share_within(wording, text) >= _MOSTLY
            or (terms and sum(term in text for term in terms) / len(terms) >= _MOSTLY)
            for text in texts
        )

    return [case for case in forged if not is_tested(case)]


def _all_of(case: Case) -> str:
    parts = [case.task.prompt or "", case.expected]
    for check in case.checks:
        match = getattr(check, "match", None)
        source = check.source if isinstance(check, PytestCheck) else ""
        parts += [check.wording, match.pattern if match else "", source or ""]
    return " ".join(parts).casefold()
