"""Write cases, sieve them, and keep those that fail with no skill, until there are enough."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, zip_longest

from gskill.checks.practices import practice_checks
from gskill.core.errors import BudgetExhausted
from gskill.core.rollout import Rollout
from gskill.core.stats import TIE
from gskill.core.task import Task
from gskill.engine.jobs import Job, JobScheduler
from gskill.forge.claims import TestableClaim
from gskill.forge.filter import CaseFilter, seems_general
from gskill.forge.needs import first_unmet
from gskill.forge.subject import ForgeNotes, SkillUnderTest
from gskill.forge.templates import template_cases
from gskill.forge.writer import CaseWriter
from gskill.suites.suite import Case

# A case as its file will hold it, so that what is calibrated is what is written.
Fit = Callable[[Case], Case | None]

_TRIES_FOR_EACH = 2.5
_EDGE_EVERY = 4
_GARBLED_AT_THE_START = 5


def mock_cases(subject: SkillUnderTest, fit: Fit, most: int, ledger: ForgeNotes) -> list[Case]:
    sieve = CaseFilter(subject, ledger)
    kept: list[Case] = []
    for draft, source in template_cases(subject, sections=2 * most):
        if source.kind == "section" and len(kept) >= most:
            continue
        if need := first_unmet(source.text):
            ledger.drop(draft.task.id, "cannot-run", f"It needs {need}, which no sandbox has.")
        elif seems_general(draft, source):
            detail = "By a heuristic: it asks for no term or rule of the skill's own."
            ledger.drop(draft.task.id, "passes-without-skill", detail)
        elif sieve.admits(draft) and (case := fit(draft)):
            kept.append(case)
    return kept


def practice_cases(subject: SkillUnderTest) -> Iterator[Case]:
    """One case for each practice that applies to some script."""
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
    numbers: Counter[str] = field(default_factory=Counter)
    cut_short: str = ""

    def cases(self, wanted: int, errors: bool = False) -> list[Case]:
        sources = cycle(_in_turn(self.author.subject.sources))

        def write(attempt: int) -> Job[Case | None]:
            source = next(sources)
            kind = "error" if errors else "normal" if attempt % _EDGE_EVERY else "edge"
            number = self._number(source.kind if kind == "normal" else kind)
            earlier = [case for case in self._showable() if not case.is_trigger]
            draft = yield from self.author.case(source, kind, number, earlier)
            case = draft and self.sieve.admits(draft) and self.fit(draft)
            return case if case and (yield from self.needs_skill(case)) else None

        return self._gather(wanted, write)

    def triggers(self, wanted: int, loads: bool) -> list[Case]:
        """These are not calibrated: with no skill there is nothing to load."""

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
        """Of a person's cases the writer sees only its models, since the others are held out."""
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
        """A model that has never once answered in form is not paid to go on."""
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
            ledger.drop(task.id, "not-calibrated", "Its run with no skill could not be graded.")
        elif rollout.score >= 1 - TIE:
            ledger.drop(task.id, "passes-without-skill", "It passed in a run with no skill.")
        return rollout.score is not None and rollout.score < 1 - TIE


def _in_turn(sources: Sequence[TestableClaim]) -> list[TestableClaim]:
    groups: dict[str, list[TestableClaim]] = {}
    for source in sources:
        groups.setdefault(source.kind, []).append(source)
    groups.pop("when_not_to_use", None)
    return [source for source in chain(*zip_longest(*groups.values())) if source]
