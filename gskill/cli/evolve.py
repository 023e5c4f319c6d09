"""`gskill evolve` and `gskill demo`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from gskill.cli import completion
from gskill.cli import options as flag
from gskill.cli.runs import show_result
from gskill.cli.spending import RunFlags, spending


def evolve(
    context: Context,
    config: flag.ConfigPath = None,
    dry_run: flag.DryRun = False,
    yes: flag.Yes = False,
    provider: flag.Provider = None,
    model: flag.ModelName = None,
    api_base: flag.ApiBase = None,
    reflection_model: flag.ReflectionModel = None,
    agent: flag.AgentName = None,
    optimizer: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="gskill (the default), greedy, best-of-n, skillopt or gepa.",
            autocompletion=completion.optimizers,
        ),
    ] = None,
    objective: flag.Objective = None,
    skill: flag.SkillPath = None,
    suite: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Evolve on this eval file. [default: the skill's own]"),
    ] = None,
    feedback: Annotated[
        Path | None, Option(metavar="RUN", help="An evaluation whose feedback.json has remarks.")
    ] = None,
    workers: flag.Workers = None,
    scheduler: flag.Scheduler = None,
    candidates: flag.Candidates = None,
    max_rollouts: flag.MaxRollouts = None,
    max_cost: flag.MaxCost = None,
    max_time: flag.MaxTime = None,
    max_tokens: flag.MaxTokens = None,
    seed: flag.Seed = None,
    sandbox: flag.SandboxKind = None,
    control: Annotated[
        bool, Option("--control", help="Also score a skill of generic advice on the test split.")
    ] = False,
    versus: Annotated[
        str | None,
        Option(metavar="MODEL", help="Also score this model, with no skill, on the test split."),
    ] = None,
    run_dir: flag.RunDir = None,
    export_skill: Annotated[
        Path | None, Option(metavar="DIR", help="Write the best skill to DIR/.claude/skills/.")
    ] = None,
    as_json: flag.Json = False,
) -> None:
    from gskill.evolve import run as workflow
    from gskill.evolve.plan import make_plan
    from gskill.skills.export import check_destination

    overrides, source = flag.overrides(context), None
    if context.info_name == "demo" and not suite:
        experiment = workflow.demo_experiment(config, overrides, offline=dry_run)
    elif source := workflow.suite_source(config, overrides, suite or [], feedback):
        experiment = source.planned()
    else:
        experiment = workflow.project_experiment(config, overrides)
    if export_skill and not dry_run:
        check_destination(experiment.start, root=export_skill)
    with spending(make_plan(experiment), RunFlags.of(context)) as session:
        summary = workflow.evolve(
            source.grown(session) if source else experiment, session, export_skill
        )
    show_result(summary, session.run_folder, as_json, export=True)
