"""Evolve a skill on its forged suites, and replace it, for `forge --auto-improve`."""

from collections.abc import Sequence
from pathlib import Path

from gskill.evolve.export import why_not_to_deploy
from gskill.evolve.on_suite import SuiteSource
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.run import evolve, recorded_experiment
from gskill.forge.run import keep_copies
from gskill.journal.journal import is_run_folder, read_journal
from gskill.runs.session import Session
from gskill.skills.in_place import write_in_place


def improve_in_place(
    folder: Path, suites: Sequence[Path], session: Session, run: Path
) -> tuple[SearchSummary, Path | None]:
    """Return the search's result, and the folder of the backup if the skill was replaced."""
    config = session.config
    config = config.model_copy(update={"skill": config.skill.model_copy(update={"path": folder})})
    if is_run_folder(run):
        dollars_left = config.budget.max_cost and session.left(config).budget.max_cost
        earlier = SearchSummary(read_journal(run))
        experiment = recorded_experiment(earlier, {"budget.max_cost": dollars_left})
    else:
        experiment = SuiteSource(config, suites).grown(session)
    summary = evolve(experiment, session, folder=run)
    if why_not_to_deploy(summary):
        return summary, None
    start = summary.skill(summary.start_digest)
    backup = keep_copies(folder, list(start.files), config.folder)
    write_in_place(start, summary.skill(summary.best_digest), folder)
    return summary, backup
