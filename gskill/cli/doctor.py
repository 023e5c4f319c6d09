"""`gskill doctor`."""

from typing import Annotated

from typer import Context, Exit, Option

from gskill.cli import options
from gskill.cli.output import Terminal, show

_Yes = Annotated[bool, Option("--yes", "-y", help="Try a paid model with one short request.")]


@options.shared("sandbox model api_base")
def doctor(
    context: Context,
    config: options.ConfigPath = None,
    yes: _Yes = False,
    as_json: options.Json = False,
) -> None:
    """Check the sandbox, tests, model and key before spending."""
    from gskill.project.doctor import diagnose

    with Terminal() as progress:
        findings = diagnose(config, options.overrides(context), progress, may_spend=yes)
    text = "\n".join(f"{row.status:<8} {row.check:<12} {row.message}" for row in findings)
    show({"findings": [vars(row) for row in findings]}, text, as_json)
    if any(row.status == "error" for row in findings):
        raise Exit(1)
