"""The methods that are compared. Each turns a request and a package into a revised package."""

from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.repair.baselines import revise
from benchmarks.repair.unguided import UnguidedReviser
from gskill.checks.grader import Grader
from gskill.core.model import Meter, Model
from gskill.core.model_size import ModelSize
from gskill.core.sandbox import Environment, Sandboxes
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.dispatch import dispatching
from gskill.engine.meter import BudgetMeter
from gskill.engine.rollout import AgentEvaluator
from gskill.journal.journal import Journal
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.proposer import RepairOptions
from gskill.repair.revising.verifier import derive_checks
from gskill.repair.run import repair_skill
from gskill.repair.script_checks import run_checks


def repair_in_memory(skill: Skill, request: str, sandboxes: Sandboxes | None = None, **options):
    """The repair itself, with a model and sandboxes that are open already, and no run folder."""
    journal = Journal()
    checking = AgentEvaluator(None, None, sandboxes, Grader(home=skill), keeps_records=True)
    with dispatching(journal, BudgetMeter(journal, Budget()), 1, 1, lambda: None) as dispatcher:
        scoring = sandboxes and Scoring(checking)
        return repair_skill(skill, request, dispatcher, scoring=scoring, **options)


@dataclass
class Attempt:
    """One run of one task. Arms that start from another arm share its revision."""

    skill: Skill
    request: str
    model: Model
    meter: Meter
    sandboxes: Sandboxes
    environment: Environment
    size: ModelSize
    seed: int
    temperature: float
    _revisions: dict[str, Skill] = field(default_factory=dict)

    def revision(self, arm: str) -> Skill:
        if arm not in self._revisions:
            self._revisions[arm] = ARMS[arm](self)
        return self._revisions[arm]

    def revise(self, skill: Skill, *, scripts: bool, report: str = "") -> Skill:
        options = {"seed": self.seed, "temperature": self.temperature, "report": report}
        return revise(skill, self.request, self.model, self.meter, scripts=scripts, **options)

    def repair(self, after: str | None, *, runs: bool = False, **switches) -> Skill:
        return repair_in_memory(
            self.skill,
            self.request,
            model=self.model,
            size=self.size,
            sandboxes=self.sandboxes if runs else None,
            environment=self.environment,
            proposal=self.revision(after) if after else None,
            method=RepairOptions(seed=self.seed, temperature=self.temperature, **switches),
        ).skill


def _verifier_guided(attempt: Attempt) -> Skill:
    """A verifier writes checks for the raw revision, and their failures prompt one more."""
    draft = attempt.revision("raw")
    asker = RepairQuestions(
        attempt.model, attempt.meter, attempt.size, attempt.seed, attempt.temperature
    )
    checks = derive_checks(asker, draft, attempt.request)
    results = run_checks(draft, checks, attempt.sandboxes, attempt.environment)
    failures = [
        f"- {check.command}: {one_line(result.evidence)}"
        for check, result in zip(checks, results, strict=True)
        if result.status == "fail"
    ]
    return attempt.revise(draft, scripts=True, report="\n".join(failures)) if failures else draft


ARMS: dict[str, Callable[[Attempt], Skill]] = {
    "markdown": lambda attempt: attempt.revise(attempt.skill, scripts=False),
    "raw": lambda attempt: attempt.revise(attempt.skill, scripts=True),
    "verifier": _verifier_guided,
    "raw+ast": lambda attempt: attempt.repair("raw"),
    "verifier+ast": lambda attempt: attempt.repair("verifier"),
    "raw+ast-feedback": lambda attempt: attempt.repair("raw", reviser=UnguidedReviser),
    "raw+ast-context": lambda attempt: attempt.repair("raw", call_context=False),
    "repair": lambda attempt: attempt.repair(None, runs=True),
}
