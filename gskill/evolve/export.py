"""Hand a run's best skill to a host."""

from pathlib import Path

from gskill.core.errors import CheckFailed, InputError
from gskill.core.proposal import Rejection
from gskill.core.tree import as_patch
from gskill.disk.files import write_atomically
from gskill.evolve.report.summary import SearchSummary
from gskill.project.targets import check_export
from gskill.skills.export import export_skill
from gskill.skills.patches import changes_for, write_files
from gskill.skills.validate import check_descendant
from gskill.syntax.languages import is_script

_VERDICTS = ("no_improvement", "inconclusive", "improved")


def scripts_to_review(summary: SearchSummary) -> list[str]:
    """The code that the search added or changed, which an agent will run with the user's rights."""
    changes = summary.skill(summary.start_digest).changes_to(summary.skill(summary.best_digest))
    return [p for p, file in changes.items() if file and (file.executable or is_script(p, file))]


def export_best(
    summary: SearchSummary,
    run_folder: Path,
    root: Path,
    *,
    host: str = "claude",
    user: bool = False,
    require: str | None = None,
    force: bool = False,
) -> Path:
    _check_fit(summary, require)
    provenance = {
        "run": run_folder.resolve().name,
        "digest": summary.best_digest,
        "verdict": summary.verdict,
        "model": summary.model,
    }
    return export_skill(
        summary.skill(summary.best_digest),
        start=summary.skill(summary.start_digest),
        root=root,
        host=host,
        user=user,
        provenance=provenance,
        force=force,
    )


def export_instructions(
    summary: SearchSummary, run_folder: Path, root: Path | None, require: str | None, in_place: bool
) -> tuple[Path | None, list[str]]:
    """Write a patch, or with `in_place` the files themselves.

    Return what was written, or None if there was nothing to change, and the run's changes that a
    `keep` mark stopped.
    """
    _check_fit(summary, require)
    header, start = summary.header, summary.skill(summary.start_digest)
    root = root or Path(header["project"], header["config"]["repository"]["path"])
    best = summary.skill(summary.best_digest)
    try:
        check_descendant(start, best)
        merged = changes_for(root, start, best)
        today = start.changed(merged.now.files)
        check_descendant(today, today.changed(merged.changes))
    except Rejection as rejection:
        raise InputError(f"The change cannot be exported. {rejection.detail}") from None
    if not merged.changes:
        return None, merged.left_alone
    check_export(root, merged.changes)
    if in_place:
        write_files(root, merged.changes)
        return root / next(iter(merged.changes)), merged.left_alone
    path = run_folder / "instructions.patch"
    write_atomically(path, as_patch(merged.now, merged.changes))
    return path, merged.left_alone


def why_not_to_deploy(summary: SearchSummary) -> str:
    """Return why the run's best skill is not deployed unasked, or nothing if it is."""
    if not summary.passed_gate:
        return "No candidate passed the held-out gate, so there is nothing to export."
    if summary.verdict_on_the_best == "no_improvement":
        return (
            "The best skill did no better on the sealed tasks, so nothing was exported. To have it "
            "all the same, export with --require no_improvement."
        )
    return ""


def _check_fit(summary: SearchSummary, require: str | None) -> None:
    if require not in (None, *_VERDICTS):
        raise InputError(f"--require takes one of {', '.join(_VERDICTS)}, not {require!r}.")
    if require == "no_improvement" and summary.passed_gate:
        return
    verdict = summary.verdict
    falls_short = require and (not verdict or _VERDICTS.index(verdict) < _VERDICTS.index(require))
    if falls_short and summary.passed_gate:
        found = f"The verdict is {verdict}" if verdict else "The run has no verdict yet"
        raise CheckFailed(f"{found}, and --require asks for {require}. Nothing was exported.")
    if objection := why_not_to_deploy(summary):
        raise CheckFailed(objection)
