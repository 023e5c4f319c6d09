"""Define `gskill audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from gskill.cli import options as flag
from gskill.cli.output import show
from gskill.cli.spending import RunFlags, spending


@flag.shared(flag.MODEL, "agent workers max_rollouts seed", flag.ROLLOUTS, flag.SPENDING)
def audit(
    context: Context,
    path: Annotated[
        Path | None,
        Argument(
            metavar="[PATH]",
            help="An instructions file, or a skill. [default: the repository's instructions]",
        ),
    ] = None,
    suite: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Audit a skill on this eval file, and not on the tasks."),
    ] = None,
    config: flag.ConfigPath = None,
    as_json: flag.Json = False,
) -> None:
    """Measure which parts of an AGENTS.md or a skill help, and which cost money."""
    from gskill.audit.plan import audit_of, make_plan
    from gskill.audit.report import AuditReport
    from gskill.audit.run import run_audit
    from gskill.config.models import config_with_model
    from gskill.journal.journal import read_journal

    flags = RunFlags.of(context, "audit")
    settings = config_with_model(config, flag.overrides(context), needs_file=not suite)
    subject = audit_of(settings, path, suite or (), flags.run_dir, offline=flags.dry_run)
    with spending(make_plan(subject), flags) as session:
        run_audit(subject, session)
    report = AuditReport(session.run_folder, read_journal(session.run_folder))
    show(report.as_json(), report.text(), as_json)
