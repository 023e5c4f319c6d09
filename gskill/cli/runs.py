"""Commands on a run's folder: `resume` and `export`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gskill.cli import completion
from gskill.cli import options as flag
from gskill.cli.output import Terminal, show
from gskill.core.errors import GskillError, InputError

if TYPE_CHECKING:
    from gskill.evolve.report.summary import SearchSummary


def resume(
    run: flag.RunFolder,
    workers: flag.Workers = None,
    scheduler: flag.Scheduler = None,
    candidates: flag.Candidates = None,
    max_rollouts: flag.MaxRollouts = None,
    max_cost: flag.MaxCost = None,
    max_time: flag.MaxTime = None,
    wrap_up: Annotated[
        bool, Option("--wrap-up", help="Learn no more: gate what there is, and give the verdict.")
    ] = False,
    # The budget was agreed to at the start, so nothing is asked; scripts may pass it all the same.
    yes: Annotated[bool, Option("--yes", "-y", hidden=True)] = False,
    as_json: flag.Json = False,
) -> None:
    """Go on with a stopped run, or extend a finished one."""
    from gskill.evolve import run as evolve

    budget = flag.budget_overrides(max_rollouts, candidates, max_cost, max_time)
    with Terminal() as terminal, resumable(run, terminal, scheduler=scheduler):
        summary = evolve.resume(run, {**budget, "workers": workers}, terminal, scheduler, wrap_up)
    show_result(summary, run, as_json, export=True)


def export(
    run: flag.RunFolder,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="The project to write into. [default: here]")
    ] = None,
    host: Annotated[
        str,
        Option(
            metavar="NAME",
            help="claude, codex, gemini, cursor, copilot or opencode.",
            autocompletion=completion.hosts,
        ),
    ] = "claude",
    user: Annotated[bool, Option("--user", help="Write to the host's user-level folder.")] = False,
    require: Annotated[
        str | None, Option(metavar="VERDICT", help="Exit 1 unless the verdict is this good.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace a folder that is not gskill's, or was edited.")
    ] = False,
    as_json: flag.Json = False,
) -> None:
    """Write a run's best skill where a host looks for it."""
    from gskill.evolve.export import export_best, scripts_to_review

    root = to or (Path.home() if user else Path())
    summary = _summary(run)
    path = export_best(summary, run, root, host=host, user=user, require=require, force=force)
    document = {"path": str(path.absolute()), "review": scripts_to_review(summary)}
    show(document, _exported(summary, path), as_json)


def _exported(summary: "SearchSummary", path: Path) -> str:
    from gskill.evolve.export import scripts_to_review

    scripts = [f"  {path / script}" for script in scripts_to_review(summary)]
    heading = ["Review these new or changed scripts before an agent runs them:"] if scripts else []
    return "\n".join([f"Exported to {path}", *heading, *scripts])


@contextmanager
def resumable(
    folder: Path, terminal: Terminal, how: str = "`gskill resume {}`", scheduler: str | None = None
) -> Iterator[None]:
    """However a run stops early, say how to go on with it."""
    from gskill.journal.journal import is_run_folder

    def has_begun() -> bool:
        return any(map(is_run_folder, [folder, *folder.glob("*/")]))  # a comparison holds several

    words = [str(folder), *(["--scheduler", scheduler] if scheduler else [])]
    advice = f"Nothing is lost: go on with {how.format(shlex.join(words))}."
    try:
        yield
    except KeyboardInterrupt:
        if has_begun():
            terminal.say(f"Stopped. {advice}")
        raise
    except (GskillError, OSError) as error:
        if not isinstance(error, InputError) and has_begun():
            error.add_note(advice)
        raise


def show_result(
    summary: "SearchSummary", folder: Path, as_json: bool, export: bool = False
) -> None:
    from gskill.evolve.export import export_best
    from gskill.evolve.report.page import SearchReport

    report = SearchReport(folder, summary)
    document, lines = report.as_json(), [report.text(), f"Run: {folder}"]
    if not summary.finish and not report.running and "config" in summary.header:
        lines.append(f"To go on: gskill resume {shlex.quote(str(folder))}")
        lines.append("To gate what it has and end there, add --wrap-up.")
    lines.append(f"To read more: gskill report {shlex.quote(str(folder))}")
    root = summary.header.get("export_to") if export else None
    path = export_best(summary, folder, Path(root)) if root and summary.passed_gate else None
    if path:
        lines.append(_exported(summary, path))
    elif root:
        lines.append("Nothing passed the gate, so nothing was exported.")
    elif summary.passed_gate:
        lines.append(f"To use it: gskill export {shlex.quote(str(folder))}")
    show(document | {"exported": path and str(path)}, "\n".join(lines), as_json)


def _summary(folder: Path) -> "SearchSummary":
    from gskill.evolve.report.summary import SearchSummary
    from gskill.journal.journal import read_journal

    return SearchSummary(read_journal(folder))
