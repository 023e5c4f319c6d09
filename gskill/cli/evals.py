"""`gskill eval`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from gskill.cli import eval_setup
from gskill.cli import options as flag
from gskill.cli.forge import described
from gskill.cli.output import agrees, show, tell
from gskill.cli.spending import RunFlags, spending
from gskill.core.errors import InputError

if TYPE_CHECKING:
    from gskill.config.variables import SetupVariables
    from gskill.evaluate.request import EvalRequest

_SHARED = "provider api_base agent image python workers"
_FLAGS: dict[str, flag.Flag] = {
    "suite": (list[Path], "FILE", "An eval file. [default: the skill's own]"),
    "test_split": (bool, "", "Score the skill on this project's sealed test tasks."),
    "model": (list[str], "NAME", "As for evolve. Repeat it for more models."),
    "judge_model": (str, "NAME", "Who grades. [default: the first --model]"),
    "backend": (str, "NAME", "api (the agent one-call) or openclaw."),
    "runs": (int, "N", "Runs of each prompt in each arm. [default: 3]"),
    "skip_agent": (bool, "", "Run only scripts, with no model."),
    "rerun": (Path, "RUN", "Run again only what did not pass in RUN."),
    "against": (Path, "RUN_OR_SKILL", "Compare with this, and exit 1 on a drop."),
    "blind": (bool, "", "Also have the judge compare the arms."),
    "threshold": (float, "N", "The judge's passing score, of 10. [default: 7]"),
    "timeout": (float, "SECONDS", "Limit on each attempt and command."),
    "decoys": (Path, "DIR", "Skills to offer beside it in trigger tests."),
    "detail": (bool, "", "Put every answer into the report."),
    "no_ai_suggestions": (bool, "", "Ask no model how to improve the skill."),
    "space_dir": (Path, "DIR", "Holds testres/NAME, and gets the results."),
    "upload_hook": (Path, "FILE", "A program that is handed the report."),
    "setup": (bool, "", "Choose a model, and save the choice."),
    "show_setup": (bool, "", "Show it, with the key masked."),
    "reset_setup": (bool, "", "Forget the saved choice."),
}


@flag.shared(_SHARED, flag.ROLLOUTS, flag.FORGING, **_FLAGS)
def evaluate(
    context: Context,
    skill: Annotated[
        Path | None, Argument(metavar="[SKILL]", help="The skill's folder. [default: here]")
    ] = None,
    listing: Annotated[bool, Option("--list", help="List the cases, and run nothing.")] = False,
    config: flag.ConfigPath = None,
    as_json: flag.Json = False,
) -> None:
    """Run a skill's eval cases with and without it, and report what it adds."""
    given = context.params
    suite, model = given["suite"] or [], given["model"] or None
    if given["setup"] or given["show_setup"] or given["reset_setup"]:
        return eval_setup.manage(given["setup"], given["reset_setup"], as_json)
    if listing:
        return _list(skill, suite, as_json)
    from gskill.config.flags import of_provider
    from gskill.config.variables import SetupVariables
    from gskill.evaluate.request import EvalRequest

    if (provider := given["provider"]) and not model:
        raise InputError("--provider needs --model. Pass both, or --model PROVIDER/MODEL.")
    named = {
        "suites": suite or None,
        "models": model and [f"{provider}/{name}" if provider else name for name in model],
        "judge_model": of_provider(provider, given["judge_model"]),
    }
    request = EvalRequest.of(**{n: given.get(n) for n in EvalRequest.model_fields} | named)
    flags, variables = RunFlags.of(context, "eval"), SetupVariables()
    if not flags.dry_run:
        _offer_a_suite(request, variables, given)
    return _run(request, variables, flags)


def _list(skill: Path | None, paths: list[Path], as_json: bool) -> None:
    from gskill.evaluate.sources import listing_of, suites_to_list
    from gskill.suites.text import describe

    suites = suites_to_list(skill, paths)
    show(listing_of(suites), "\n\n".join(map(describe, suites)), as_json)


def _offer_a_suite(
    request: "EvalRequest", variables: "SetupVariables", given: dict[str, Any]
) -> None:
    """For a skill with none: on a terminal, or when its size is given."""
    cases, errors = given["cases"], given["error_cases"]
    asked = cases is not None or errors is not None
    if not (asked or eval_setup.is_watched()):
        return
    from gskill.forge.offer import forging_for
    from gskill.forge.run import forge

    job = forging_for(request, variables, cases, errors)
    if job and (asked or agrees(f"{job.from_skill} has no suite. Forge one?")):
        with spending(
            job.plan(), RunFlags(yes=given["yes"], scheduler=given["scheduler"])
        ) as session:
            tell("\n".join(described(forge(job, session))))


def _run(request: "EvalRequest", variables: "SetupVariables", flags: RunFlags) -> None:
    from gskill.config.models import NoModel
    from gskill.evaluate import publish
    from gskill.evaluate.estimate import make_estimate
    from gskill.evaluate.plan import make_plan
    from gskill.evaluate.report.document import as_json
    from gskill.evaluate.report.text import describe
    from gskill.evaluate.report.verdict import exit_code
    from gskill.evaluate.run import run_plan

    try:
        plan = make_plan(request, variables)
    except NoModel:
        if flags.dry_run or not eval_setup.is_watched():
            raise
        eval_setup.ask()
        plan = make_plan(request, variables)
    hook = None if flags.dry_run else publish.hook_for(request.upload_hook, variables)
    with spending(make_estimate(plan), flags, plan.folder_in_space()) as session:
        results, folder = run_plan(plan, session), session.run_folder
        url = hook and publish.upload(hook, folder, results, variables, session.progress)
    report = folder / publish.REPORT
    places = {"run_dir": str(folder.absolute()), "report": str(report.absolute()), "url": url}
    lines = [describe(results), f"Report: {report}", *([f"Uploaded: {url}"] if url else [])]
    if (code := exit_code(results)) == 3:
        lines.append(f"For what is lacking, use `gskill resume {shlex.quote(str(folder))}`.")
    show(places | as_json(results), "\n".join(lines), flags.as_json)
    raise Exit(code)
