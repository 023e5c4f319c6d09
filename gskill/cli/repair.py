"""`gskill repair`."""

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
    *("mismatches", "left_alone", "notes", "usage"),
)


@flag.shared(flag.MODEL, "image python seed", flag.ROLLOUTS, flag.SPENDING)
def repair(
    context: Context,
    skill: Annotated[Path, Argument(metavar="SKILL", help="The skill's folder.")],
    request: Annotated[
        str, Option(metavar="TEXT_OR_FILE", help="What the scripts and the pages must do.")
    ],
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
    from gskill.core.skill import Skill
    from gskill.repair import deliver
    from gskill.repair.request import RepairRequest, request_from
    from gskill.repair.text import describe_repair
    from gskill.skills.in_place import write_in_place

    if output and in_place:
        raise InputError("--output and --in-place name different places. Give only one.")
    start, skill = Skill.load(skill), skill.expanduser()
    folder = skill if skill.is_dir() else skill.parent
    settings = config_with_model(config, flag.overrides(context) | {"skill.path": None})
    offered = Skill.load(proposal) if proposal else None
    job = RepairRequest(settings, folder, start, request_from(request), offered, verifier)
    if output:
        deliver.check_output(output, folder)
    flags = RunFlags.of(context, "repair")
    deliver.check_run_folder(flags.run_dir, folder, output)
    with spending(job.plan(), flags) as session:
        result, run_folder = job.run(session), session.run_folder
        changed = result.event["changed"]
        if output:
            deliver.write_copy(result.skill, output, folder)
        elif in_place and changed:
            write_in_place(start, result.skill, folder)
    written = output or (folder if in_place and changed else None)
    lines = [describe_repair(result.event)]
    if written:
        lines.append(f"Written to {written}")
    elif changed:
        again = f"--in-place --run-dir {shlex.quote(str(run_folder))}"
        lines.append(f"Nothing was written. To apply this diff at no more cost, add {again}")
    places = {"run_dir": str(run_folder.absolute()), "path": written and str(written.absolute())}
    show({name: result.event[name] for name in _SHOWN} | places, "\n".join(lines), as_json)
    raise Exit(0 if result.event["passed"] else 1)
