"""Define `gskill forge`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from gskill.cli import options as flag
from gskill.cli.output import show
from gskill.cli.spending import RunFlags, spending

if TYPE_CHECKING:
    from gskill.forge.request import ForgeRequest
    from gskill.forge.run import ForgedSuite
    from gskill.runs.session import Session

_FLAGS: dict[str, flag.Flag] = {
    "from_skill": (Path, "DIR", "Forge a suite for this skill."),
    "from_spec": (Path, "FILE", "Write a skill from this spec, and its suite."),
    "output": (Path, "DIR", "[default: the skill's folder; for a spec, here]"),
    "compare": (Path, "FILE", "List what this suite leaves untested."),
    "mock": (bool, "", "Write the cases with no model."),
    "evaluate": (bool, "", "Then measure and grade it."),
    "auto_improve": (bool, "", "Then evolve it in place, if it passes under 70% of cases."),
    "force": (bool, "", "Replace a person's files, keeping a copy."),
}


@flag.shared(flag.MODEL, flag.SEARCH, "seed", flag.ROLLOUTS, flag.FORGING, **_FLAGS)
def forge(
    context: Context,
    layout: Annotated[
        str, Option("--format", metavar="NAME", help="task_suite, evals or test_md.")
    ] = "task_suite",
    config: flag.ConfigPath = None,
    as_json: flag.Json = False,
) -> None:
    """Write eval cases that a model fails without the skill."""
    from gskill.config.file import load_optional_config
    from gskill.config.models import config_with_model
    from gskill.forge import run as workflow
    from gskill.forge.request import ForgeRequest

    names = (*_FLAGS, "cases", "error_cases")
    given = {name: value for name in names if (value := context.params[name]) is not None}
    needs_model = not given["mock"] or given["evaluate"] or given["auto_improve"]
    load = config_with_model if needs_model else load_optional_config
    job = ForgeRequest(load(config, flag.overrides(context)), format=layout, **given)
    with spending(job.plan(), RunFlags.of(context, "forge")) as session:
        forged = workflow.forge(job, session)
        document, lines = _document(forged), described(forged)
        if job.measures:
            session.progress.say("\n".join(lines))  # now, since what follows may take long or fail
            lines = _measure(job, forged, document, session)
    document["run_dir"] = session.folder and str(session.folder.absolute())
    show(document, "\n".join(lines), as_json)


def described(forged: "ForgedSuite") -> list[str]:
    from gskill.report.words import count, some

    cases = [case for case in forged.cases if not case.is_trigger]
    triggers = len(forged.cases) - len(cases)
    width = max((len(case.task.id) for case in cases), default=0)
    rows = [f"  {case.task.id:{width}}  {case.name}" for case in cases]
    also = f", and {count(triggers, 'prompt')} to test when the skill loads" if triggers else ""
    lines = [f"Kept {count(len(cases), 'case')}{also}:", *rows]
    if len(forged.pages) > 1:
        tested = [f"{page} ({number})" for page, number in forged.pages.items() if number]
        lines.append(f"Cases for each page: {', '.join(tested) or 'none'}.")
    if failing := _failing(forged):
        lines.append("These fail with the skill too. Read them, then mend the skill or the case:")
        lines += [f"  {name}: {why}" for name, why in failing.items()]
    if dropped := forged.ledger.dropped:
        lines += [
            f"Dropped {len(dropped)}:",
            *(f"  {d.id} ({d.reason}): {d.detail}" for d in dropped if d.reason != "over-cap"),
        ]
        if over := [drop for drop in dropped if drop.reason == "over-cap"]:
            lines.append(f"  {some([drop.id for drop in over])} (over-cap): {over[0].detail}")
    if forged.needs:
        lines.append(f"The skill needs: {some([str(need) for need in forged.needs], 20)}.")
    if forged.untested is not None:
        lines.append(
            f"Untested by the existing suite:{'' if forged.untested else ' nothing found.'}"
        )
        lines += [f"  {c.task.id}: {c.name or c.task.prompt}" for c in forged.untested]
    lines += [f"Note: {note}" for note in forged.ledger.notes]
    return [*lines, *(f"Wrote {path}" for path in forged.files)]


def _failing(forged: "ForgedSuite") -> dict[str, str]:
    failing = forged.ledger.failing
    return {case.task.id: failing[case.task.id] for case in forged.cases if case.task.id in failing}


def _document(forged: "ForgedSuite") -> dict[str, Any]:
    return {
        "files": [str(path.absolute()) for path in forged.files],
        "kept": [
            {"id": c.task.id, "source": c.source, "model_written": c.model_written}
            for c in forged.cases
        ],
        "pages": forged.pages,
        "fails_with_skill": _failing(forged),
        "dropped": [asdict(drop) for drop in forged.ledger.dropped],
        "calibration": forged.calibration,
        "needs": [asdict(need) for need in forged.needs],
        "untested": forged.untested and [case.task.id for case in forged.untested],
        "notes": forged.ledger.notes,
        "evaluation": None,
        "improvement": None,
    }


def _measure(
    job: "ForgeRequest", forged: "ForgedSuite", document: dict[str, Any], session: "Session"
) -> list[str]:
    from gskill.evolve.report.text import describe
    from gskill.workflows.forge_grade import grade
    from gskill.workflows.improve import improve_in_place

    graded = grade(job, forged, session)
    report = document["evaluation"] = graded.report
    document["files"].append(str(graded.path.absolute()))
    passed = f"{report['passed']} of {report['graded']} graded cases pass"
    lines = [f"Grade: {report['grade'] or 'none'} ({passed}) with {report['model']}"]
    lines.append(f"Wrote {graded.path}")
    if not (job.auto_improve and graded.falls_short):
        return lines
    run = session.run_folder / "search"
    summary, backup = improve_in_place(job.skill_folder.resolve(), forged.suites, session, run)
    places = {"run_dir": str(run), "backup": backup and str(backup)}
    document["improvement"] = places | {"verdict": summary.verdict, "replaced": bool(backup)}
    fate = f"The skill was replaced. The old one is in {backup}" if backup else "The skill stays."
    return [*lines, describe(summary), f"Run: {run}", fate]
