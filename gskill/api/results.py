"""What a search returns to a Python caller."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from gskill.core.measures import ScoreComparison
from gskill.core.skill import Skill
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.report.text import why_nothing


@dataclass(frozen=True)
class Result:
    """The best skill of a search, with the verdict on it and the figures behind that."""

    best: Skill
    verdict: str
    rollouts: int
    structural_rejections: dict[str, int]
    objective: str = "score"
    saving: float | None = None
    note: str = ""
    saving_interval: tuple[float, float] | None = None
    test: ScoreComparison | None = None
    val: ScoreComparison | None = None
    # Two searches that found the same are equal, wherever they ran and whatever a stop wasted.
    cost: float | None = field(default=None, compare=False)
    run_dir: Path | None = field(default=None, compare=False)

    @classmethod
    def of(cls, summary: SearchSummary, run_dir: str | PathLike[str] | None) -> "Result":
        saving = summary.saving
        return cls(
            best=summary.skill(summary.best_digest),
            verdict=str(summary.verdict),
            rollouts=len(summary.rollouts),
            structural_rejections=summary.structural_rejections,
            objective=summary.objective.name,
            saving=saving.share if saving else None,
            note=why_nothing(summary, flags=False),
            saving_interval=saving.interval if saving else None,
            test=summary.test,
            val=summary.val,
            cost=summary.usage.cost,
            run_dir=None if run_dir is None else Path(run_dir),
        )
