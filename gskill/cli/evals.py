"""Define `gskill eval`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Context, Exit, Option

from gskill.cli import eval_base, eval_setup
from gskill.cli import options as flag
from gskill.cli.forge import described
from gskill.cli.output import agrees, show, tell
from gskill.cli.spending import RunFlags, spending
from gskill.core.errors import InputError

if TYPE_CHECKING:
    from gskill.config.variables import SetupVariables
    from gskill.evaluate.request import EvalRequest

T = TypeVar("T")

_SHARED = "provider api_base login agent image python workers"
_FLAGS: dict[str, flag.Flag] = {
    "suite": (list[Path], "FILE", "An eval file, or a folder of cases. [default: the skill's own]"),
    "case": (list[str], "PATTERN", "Only cases with this id, name or tag:TAG. * is a wildcard."),
    "require": (str, "VERDICT", "ship: exit 1 on any other verdict."),
    "test_split": (bool, "", "Score the skill on this project's sealed test tasks."),
    "model": (list[str], "NAME", "As for evolve. Repeat it for more models."),
    "judge_model": (str, "NAME", "Who grades. [default: the first --model]"),
    "backend": (str, "NAME", "api (the agent one-call) or openclaw."),
    "runs": (int, "N", "Runs of each prompt, with the skill and without. [default: 3]"),
    "skip_agent": (bool, "", "Run only scripts, with no model."),
    "rerun": (Path, "RUN", "Run again only what did not pass in RUN."),
    "against": (Path, "RUN_OR_SKILL", "Compare with this, and exit 1 if a case got worse."),
    "base": (str, "REF", "Compare with this git revision, and exit 1 if the agent got worse."),
    "max_rollouts": (int, "N", "With --base: cap on rollouts. [default: 40 for each change]"),
    "max_rule_cost": (str, "PERCENT", "With --base: how far new rules may raise the cost."),
    "blind": (bool, "", "Also ask the judge which answer is better."),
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


@flag.shared(_SHARED, flag.COMPANY, flag.ROLLOUTS, flag.FORGING, **_FLAGS)
def evaluate(
    context: Context,
    skill: Annotated[
        Path | None,
        Argument(metavar="SKILL", help="A skill, a plugin, or a folder of them. [default: here]"),
    ] = None,
    more: Annotated[list[Path] | None, Argument(metavar="MORE", help="More of them.")] = None,
    listing: Annotated[bool, Option("--list", help="List the cases, and run nothing.")] = False,
    config: flag.ConfigPath = None,
    as_json: flag.Json = False,
) -> None:
    """Run a skill's eval cases with and without it, and report what it adds."""
    given = context.params
    suite, model = given["suite"] or [], given["model"] or None
    if given["setup"] or given["show_setup"] or given["reset_setup"]:
        return eval_setup.manage(given["setup"], given["reset_setup"], as_json)
    if given["base"] is not None:
        return eval_base.compare(context, skill, config)
    eval_base.refuse_its_flags(given)
    from gskill.evaluate.several import several_in
    from gskill.suites.case_folders import is_case_file

    if skill and not more and is_case_file(skill):
        suite = [*suite, skill]
        skill = None
    paths = [skill, *(more or ())] if skill else []
    folders = several_in(paths, given["rerun"], names_a_suite=bool(suite))
    if listing:
        return _list(skill, folders, suite, given["case"] or (), as_json)
    from gskill.config.flags import of_provider
    from gskill.config.variables import SetupVariables
    from gskill.evaluate.request import EvalRequest

    if (provider := given["provider"]) and not model:
        raise InputError("--provider needs --model. Pass both, or --model PROVIDER/MODEL.")
    named = {
        "skill": skill,
        "suites": suite or None,
        "allow_tools": given["allow_tools"] or None,
        "case": given["case"] or None,
        "models": model and [f"{provider}/{name}" if provider else name for name in model],
        "judge_model": of_provider(provider, given["judge_model"]),
    }
    request = EvalRequest.of(**{n: given.get(n) for n in EvalRequest.model_fields} | named)
    flags, variables = RunFlags.of(context, "eval"), SetupVariables()
    if folders:
        return _run_several(request, folders, variables, flags)
    if not flags.dry_run:
        _offer_a_suite(request, variables, given)
    return _run(request, variables, flags)


def _list(
    skill: Path | None,
    folders: dict[str, Path] | None,
    paths: list[Path],
    patterns: Sequence[str],
    as_json: bool,
) -> None:
    from gskill.experiment import sources
    from gskill.suites.load import find_suites
    from gskill.suites.text import describe

    own: list[Path | None] = [f for f in (folders or {}).values() if not paths and find_suites(f)]
    suites = [suite for each in own or [skill] for suite in sources.suites_to_list(each, paths)]
    cases = [case for suite in suites for case in suite.cases]
    if not sources.chosen(patterns, cases):
        raise sources.NoMatch(patterns, cases)
    for warning in sources.unmatched_patterns(patterns, cases):
        tell(f"Warning: {warning}")
    suites = [replace(each, cases=tuple(sources.chosen(patterns, each.cases))) for each in suites]
    show(sources.listing_of(suites), "\n\n".join(map(describe, suites)), as_json)


def _offer_a_suite(
    request: "EvalRequest", variables: "SetupVariables", given: dict[str, Any]
) -> None:
    """Offer to forge a suite for a skill that has none.

    This happens on a terminal, or when a flag gives the suite's size.
    """
    cases, errors = given["cases"], given["error_cases"]
    asked = cases is not None or errors is not None
    if not (asked or eval_setup.is_watched()):
        return
    from gskill.forge.run import forge
    from gskill.workflows.forge_offer import forging_for

    job = forging_for(request, variables, cases, errors)
    if job and (asked or agrees(f"{job.from_skill} has no suite. Forge one?")):
        with spending(
            job.plan(), RunFlags(yes=given["yes"], scheduler=given["scheduler"])
        ) as session:
            tell("\n".join(described(forge(job, session))))


def _with_a_model(plan: Callable[[], T], flags: RunFlags) -> T:
    from gskill.config.models import NoModel

    try:
        return plan()
    except NoModel:
        if flags.dry_run or not eval_setup.is_watched():
            raise
        eval_setup.ask()
        return plan()


def _run(request: "EvalRequest", variables: "SetupVariables", flags: RunFlags) -> None:
    from gskill.evaluate import publish
    from gskill.evaluate.estimate import make_estimate
    from gskill.evaluate.planning import folder_in_space, make_plan
    from gskill.evaluate.report.document import as_json
    from gskill.evaluate.report.page import EvaluationReport
    from gskill.evaluate.report.verdict import exit_code
    from gskill.evaluate.run import run_plan
    from gskill.evaluate.several import for_one

    plan = _with_a_model(lambda: make_plan(for_one(request), variables), flags)
    hook = None if flags.dry_run else publish.hook_for(request.upload_hook, variables)
    with spending(make_estimate(plan), flags, folder_in_space(plan.request, plan.name)) as session:
        results, folder = run_plan(plan, session), session.run_folder
        url = publish.upload(hook, folder, plan.name, variables, session.progress) if hook else None
    text = EvaluationReport(folder, results, ended=True).text()
    _end(as_json(results), text, exit_code(results), folder, url, flags)


def _run_several(
    request: "EvalRequest", folders: dict[str, Path], variables: "SetupVariables", flags: RunFlags
) -> None:
    from gskill.evaluate import publish
    from gskill.evaluate.planning import folder_in_space
    from gskill.evaluate.report.several import SKILLS
    from gskill.evaluate.several import plan_several, run_several

    plan = _with_a_model(lambda: plan_several(request, folders, variables), flags)
    hook = None if flags.dry_run else publish.hook_for(request.upload_hook, variables)
    with spending(plan.estimate, flags, folder_in_space(plan.request, SKILLS)) as session:
        report, folder = run_several(plan, session), session.run_folder
        url = publish.upload(hook, folder, SKILLS, variables, session.progress) if hook else None
    _end(report.as_json(), report.text(), report.exit_code, folder, url, flags)


def _end(
    document: dict[str, Any], text: str, code: int, folder: Path, url: str | None, flags: RunFlags
) -> None:
    from gskill.evaluate.publish import REPORT

    report = folder / REPORT
    places = {"run_dir": str(folder.absolute()), "report": str(report.absolute()), "url": url}
    lines = [text, f"Report: {report}", *([f"Uploaded: {url}"] if url else [])]
    show(places | document, "\n".join(lines), flags.as_json)
    raise Exit(code)
