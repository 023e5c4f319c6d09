"""Write cases, sieve them, and keep those that need the skill, until there are enough."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, zip_longest
from typing import Any

from gskill.checks.practices import practice_checks
from gskill.core.errors import BudgetExhausted
from gskill.core.measures import TIE
from gskill.core.rollout import Rollout
from gskill.core.task import Task
from gskill.core.text import one_line
from gskill.engine.jobs import Job, JobScheduler
from gskill.forge.claims import TestableClaim
from gskill.forge.filter import CaseFilter, seems_general
from gskill.forge.needs import first_unmet
from gskill.forge.subject import ForgeNotes, SkillUnderTest
from gskill.forge.templates import template_cases
from gskill.forge.writer import CaseWriter, failed_checks
from gskill.suites.suite import Case

# A case as its file will hold it, so that what is calibrated is what is written.
Fit = Callable[[Case], Case | None]

_TRIES_FOR_EACH = 2.5
_EDGE_EVERY = 4
_MISSES_TO_A_CASE = 3
_GARBLED_AT_THE_START = 5


def mock_cases(subject: SkillUnderTest, fit: Fit, most: int, ledger: ForgeNotes) -> list[Case]:
    sieve = CaseFilter(subject, ledger)
    kept: list[Case] = []
    for draft, source in template_cases(subject, sections=2 * most):
        if source.kind == "section" and sum(case.page == source.page for case in kept) >= most:
            continue
        if need := first_unmet(source.text):
            ledger.drop(draft.task.id, "cannot-run", f"It needs {need}, which no sandbox has.")
        elif seems_general(draft, source):
            detail = "A guess: it asks for no term or rule of the skill's own."
            ledger.drop(draft.task.id, "passes-without-skill", detail)
        elif sieve.admits(draft) and (case := fit(draft)):
            kept.append(case)
    return kept


def practice_cases(subject: SkillUnderTest) -> Iterator[Case]:
    """Yield one case for each practice that applies to some script."""
    checks = list(practice_checks(subject.skill))
    for practice in dict.fromkeys(check.practice for check in checks):
        own = tuple(check for check in checks if check.practice == practice)
        task = Task(subject.case_id(practice, 1), checks=own, tags=("normal",))
        yield Case(task, name=f"Scripts: {practice}", source="scripts")


@dataclass
class CaseCollector:
    author: CaseWriter
    sieve: CaseFilter
    scheduler: JobScheduler
    without_skill: Callable[[Task], Job[Rollout]]
    fit: Fit = lambda case: case
    on_kept: Callable[[Case], None] = lambda case: None
    with_skill: Callable[[Task], Job[tuple[Rollout, dict[str, Any]]]] | None = None
    numbers: Counter[str] = field(default_factory=Counter)
    cut_short: str = ""

    def cases(self, wanted: int, errors: bool = False) -> list[Case]:
        turns = _PageTurns(self.author.subject.sources)

        def write(attempt: int) -> Job[Case | None]:
            source = turns.take()
            kind = "error" if errors else "normal" if attempt % _EDGE_EVERY else "edge"
            number = self._number(source.kind if kind == "normal" else kind)
            earlier = [case for case in self._showable() if not case.is_trigger]
            draft = yield from self.author.case(source, kind, number, earlier)
            case = draft and self.sieve.admits(draft) and self.fit(draft)
            if case and (yield from self.needs_skill(case)) and (yield from self._is_sound(case)):
                return case
            turns.missed(source)
            return None

        return self._gather(wanted, write)

    def triggers(self, wanted: int, loads: bool) -> list[Case]:
        """Write trigger cases. They are not calibrated: with no skill there is nothing to load."""

        def write(attempt: int) -> Job[Case | None]:
            earlier = [
                case
                for case in self._showable()
                if getattr(case.checks[0], "expected", True) == loads
            ]
            case = yield from self.author.trigger(loads, self._number(str(loads)), earlier)
            return case if case and self.sieve.admits(case) else None

        return self._gather(wanted, write)

    def _showable(self) -> list[Case]:
        """Return the cases that the writer may be shown.

        Of a person's cases it sees only those chosen as examples, since the others are held out.
        """
        written = [case for case in self.sieve.seen if case.model_written]
        return [*self.author.models, *written]

    def _number(self, kind: str) -> int:
        self.numbers[kind] += 1
        return self.numbers[kind]

    def _gather(self, wanted: int, write: Callable[[int], Job[Case | None]]) -> list[Case]:
        kept: dict[int, Case] = {}
        running: set[int] = set()
        attempts = iter(range(1, int(wanted * _TRIES_FOR_EACH) + 2))

        def one(attempt: int) -> Job[None]:
            try:
                if case := (yield from write(attempt)):
                    kept[attempt] = case
                    self.on_kept(case)
            except BudgetExhausted as error:
                self.cut_short = str(error)
            running.remove(attempt)

        def next_job() -> Job[None] | None:
            if self.cut_short or self._unintelligible or len(kept) + len(running) >= wanted:
                return None
            if (attempt := next(attempts, None)) is None:
                return None
            running.add(attempt)
            return one(attempt)

        self.scheduler.run(next_job)
        return [kept[attempt] for attempt in sorted(kept)]

    @property
    def _unintelligible(self) -> bool:
        """Return whether the writer has given only garbled replies, and is not worth paying any
        more.
        """
        reasons = [drop.reason for drop in self.author.ledger.dropped]
        answered = set(reasons) != {"garbled"} or any(c.model_written for c in self.sieve.seen)
        return len(reasons) >= _GARBLED_AT_THE_START and not answered

    def needs_skill(self, case: Case) -> Job[bool]:
        ledger, task = self.author.ledger, case.task
        if not task.checks:
            ledger.drop(task.id, "no-check", "Nothing in it can be checked.")
            return False
        rollout = yield from self.without_skill(task)
        if rollout.score is None:
            ledger.drop(task.id, "not-calibrated", "Its run without the skill could not be graded.")
        elif rollout.score >= 1 - TIE:
            ledger.drop(task.id, "passes-without-skill", "The model passes it without the skill.")
        return rollout.score is not None and rollout.score < 1 - TIE

    def _is_sound(self, case: Case) -> Job[bool]:
        """Try a case with the skill, and return whether to keep it.

        A case that fails with the skill too is either wrong, or shows a gap in the skill.
        """
        if self.with_skill is None:
            return True
        ledger, name, is_small = self.author.ledger, case.task.id, self.author.size.stepwise
        rollout, attempt = yield from self.with_skill(case.task)
        if rollout.score is None:
            ledger.drop(name, "not-calibrated", "Its run with the skill could not be graded.")
            return False
        if rollout.score >= 1 - TIE:
            return True
        review = (
            (yield from self.author.review(case, attempt)) if attempt and not is_small else None
        )
        why = (
            review["reason"]
            if review
            else " ".join(failed_checks(case, attempt) if attempt else [])
        )
        if review and review["wrong"]:
            ledger.drop(name, "wrong-case", f"It fails with the skill too, by its own fault: {why}")
            return False
        ledger.failing[name] = one_line(why)
        return True


class _PageTurns:
    """Chooses the next passage to test, from the page that has the fewest cases."""

    def __init__(self, sources: Sequence[TestableClaim]) -> None:
        pages = list(dict.fromkeys(source.page for source in sources))
        # A SKILL.md with linked pages is often only their index, and is tested through them too.
        pages[:2] = reversed(pages[:2])
        own = {page: _in_turn([s for s in sources if s.page == page]) for page in pages}
        self._passages = {page: cycle(passages) for page, passages in own.items() if passages}
        self._load = dict.fromkeys(self._passages, 0)

    def take(self) -> TestableClaim:
        page = min(self._load, key=self._load.__getitem__)
        self._load[page] += _MISSES_TO_A_CASE
        return next(self._passages[page])

    def missed(self, source: TestableClaim) -> None:
        """Record that a passage gave no case.

        A miss still counts a little, so that a page with nothing to test yields its turn.
        """
        self._load[source.page] -= _MISSES_TO_A_CASE - 1


def _in_turn(sources: Sequence[TestableClaim]) -> list[TestableClaim]:
    groups: dict[str, list[TestableClaim]] = {}
    # A linked page's longest sections teach the most. Its opening is often only a summary.
    for source in sorted(sources, key=lambda source: -len(source.text) if source.page else 0):
        groups.setdefault(source.kind, []).append(source)
    groups.pop("when_not_to_use", None)
    return [source for source in chain(*zip_longest(*groups.values())) if source]
