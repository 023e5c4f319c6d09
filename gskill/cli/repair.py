"""Define `gskill repair`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from gskill.cli import options as flag
from gskill.cli.output import show
from gskill.cli.spending import RunFlags, spending
from gskill.core.errors import InputError

_SHOWN = (
    *("status", "reason", "changed", "diff", "requirements", "checks", "attempts"),
    *("mismatches", "left_alone", "notes", "review", "usage"),
)


@flag.shared(flag.MODEL, "image python seed", flag.ROLLOUTS, flag.SPENDING)
def repair(
    context: Context,
    skill: Annotated[Path, Argument(metavar="SKILL", help="The skill's folder.")],
    request: Annotated[
        str, Option(metavar="TEXT_OR_FILE", help="What the scripts and the pages must do.")
    ],
    check: Annotated[
        list[str] | None,
        Option(metavar="COMMAND", help="Run in a copy of SKILL, and must exit with 0. Repeatable."),
    ] = None,
    proposal: Annotated[
        Path | None, Option(metavar="DIR", help="Another tool's revision, to start from.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder to write the result to.")
    ] = None,
    in_place: Annotated[bool, Option("--in-place", help="Write the changes into SKILL.")] = False,
    verifier: Annotated[
        bool, Option("--verifier", help="Have the model derive more checks, as hints.")
    ] = False,
    config: flag.ConfigPath = None,
    as_json: flag.Json = False,
) -> None:
    """Make a skill's scripts and pages meet a request, and show the diff."""
    from gskill.config.models import config_with_model
    from gskill.repair import deliver
    from gskill.repair.request import RepairRequest, request_from
    from gskill.repair.text import describe_repair
    from gskill.skills.in_place import write_in_place
    from gskill.suites.answers import load_for_trial

    if output and in_place:
        raise InputError("--output and --in-place name different places. Give only one.")
    start, skill = load_for_trial(skill), skill.expanduser()
    folder = skill if skill.is_dir() else skill.parent
    settings = config_with_model(config, flag.overrides(context) | {"skill.path": None})
    offered = load_for_trial(proposal) if proposal else None
    job = RepairRequest(
        settings, folder, start, request_from(request), offered, verifier, check or ()
    )
    if output:
        deliver.check_output(output, folder)
    flags = RunFlags.of(context, "repair")
    deliver.check_run_folder(flags.run_dir, folder, output)
    with spending(job.plan(), flags) as session:
        result, run_folder = job.run(session), session.run_folder
        changed = result.event["changed"]
        # What a host runs without asking goes into a live skill only once its diff has been shown.
        held = in_place and bool(result.event["review"]) and not result.shown_before
        if output:
            deliver.write_copy(result.skill, output, folder)
        elif in_place and changed and not held:
            write_in_place(start, result.skill, folder)
    written = output or (folder if in_place and changed and not held else None)
    lines = [describe_repair(result.event)]
    if written:
        lines.append(f"Written to {written}")
    elif changed:
        again = f"--in-place --run-dir {shlex.quote(str(run_folder))}"
        why = ", since a host may run this code without asking you" if held else ""
        lines.append(
            f"Nothing was written{why}. To apply this diff at no more cost, repeat the command "
            f"with {again}"
        )
    places = {"run_dir": str(run_folder.absolute()), "path": written and str(written.absolute())}
    show({name: result.event[name] for name in _SHOWN} | places, "\n".join(lines), as_json)
    raise Exit(0 if result.event["passed"] and not held else 1)
