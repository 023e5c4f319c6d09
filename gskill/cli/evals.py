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


def _takes(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text)


def _switch(name: str, text: str) -> Any:
    return Option(name, help=text)


@flag.shared("provider api_base agent image python workers", flag.ROLLOUTS, flag.FORGING)
def evaluate(
    context: Context,
    skill: Annotated[
        Path | None, Argument(metavar="[SKILL]", help="The skill's folder. [default: here]")
    ] = None,
    suite: Annotated[
        list[Path] | None, _takes("--suite", "FILE", "An eval file. [default: the skill's own]")
    ] = None,
    listing: Annotated[bool, _switch("--list", "List the cases, and run nothing.")] = False,
    test_split: Annotated[
        bool, _switch("--test-split", "Score the skill on this project's sealed test tasks.")
    ] = False,
    model: Annotated[
        list[str] | None, _takes("--model", "NAME", "As for evolve. Repeat it for more models.")
    ] = None,
    judge_model: Annotated[
        str | None, _takes("--judge-model", "NAME", "Who grades. [default: the first --model]")
    ] = None,
    backend: Annotated[
        str | None, _takes("--backend", "NAME", "api (the agent one-call) or openclaw.")
    ] = None,
    runs: Annotated[
        int | None, _takes("--runs", "N", "Runs of each prompt in each arm. [default: 3]")
    ] = None,
    skip_agent: Annotated[
        bool, _switch("--skip-agent", "Run only scripts, with no model.")
    ] = False,
    rerun: Annotated[
        Path | None, _takes("--rerun", "RUN", "Run again only what did not pass in RUN.")
    ] = None,
    against: Annotated[
        Path | None,
        _takes("--against", "RUN_OR_SKILL", "Compare with this, and exit 1 on a drop."),
    ] = None,
    blind: Annotated[bool, _switch("--blind", "Also have the judge compare the arms.")] = False,
    threshold: Annotated[
        float | None, _takes("--threshold", "N", "The judge's passing score, of 10. [default: 7]")
    ] = None,
    timeout: Annotated[
        float | None, _takes("--timeout", "SECONDS", "Limit on each attempt and command.")
    ] = None,
    decoys: Annotated[
        Path | None, _takes("--decoys", "DIR", "Skills to offer beside it in trigger tests.")
    ] = None,
    detail: Annotated[bool, _switch("--detail", "Put every answer into the report.")] = False,
    no_ai_suggestions: Annotated[
        bool, _switch("--no-ai-suggestions", "Ask no model how to improve the skill.")
    ] = False,
    space_dir: Annotated[
        Path | None, _takes("--space-dir", "DIR", "Holds testres/NAME, and gets the results.")
    ] = None,
    upload_hook: Annotated[
        Path | None, _takes("--upload-hook", "FILE", "A program that is handed the report.")
    ] = None,
    config: flag.ConfigPath = None,
    setup: Annotated[bool, _switch("--setup", "Choose a model, and save the choice.")] = False,
    show_setup: Annotated[bool, _switch("--show-setup", "Show it, with the key masked.")] = False,
    reset_setup: Annotated[bool, _switch("--reset-setup", "Forget the saved choice.")] = False,
    as_json: flag.Json = False,
) -> None:
    """Run a skill's eval cases with and without it, and report what it adds."""
    if setup or show_setup or reset_setup:
        eval_setup.manage(setup, reset_setup, as_json)
        return
    if listing:
        _list(skill, suite or [], as_json)
        return
    from gskill.config.flags import of_provider
    from gskill.config.variables import SetupVariables
    from gskill.evaluate.request import EvalRequest

    if (provider := context.params["provider"]) and not model:
        raise InputError("--provider needs --model. Pass both, or --model PROVIDER/MODEL.")
    named = {
        "suites": suite,
        "models": model and [f"{provider}/{name}" if provider else name for name in model],
        "judge_model": of_provider(provider, judge_model),
    }
    request = EvalRequest.of(**{n: context.params.get(n) for n in EvalRequest.model_fields} | named)
    flags, variables = RunFlags.of(context, "eval"), SetupVariables()
    if not flags.dry_run:
        _offer_a_suite(request, variables, context.params)
    _run(request, variables, flags)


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
    from gskill.forge.offer import order_for
    from gskill.forge.run import forge

    job = order_for(request, variables, cases, errors)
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
