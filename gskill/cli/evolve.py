"""`gskill evolve` and `gskill demo`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from gskill.cli import completion
from gskill.cli import options as flag
from gskill.cli.output import Terminal, confirm_spending, show
from gskill.cli.runs import resumable, show_result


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
    from gskill.evolve.plan import check_ready, make_plan
    from gskill.runs.cluster import cluster_obstacles, on_cluster
    from gskill.runs.history import new_run_folder
    from gskill.skills.export import check_destination

    overrides = {
        **flag.model_overrides(model, provider, api_base, max_tokens, reflection_model),
        **flag.budget_overrides(max_rollouts, candidates, max_cost, max_time),
        "agent.name": agent,
        "optimizer": optimizer,
        "objective": objective,
        "versus.name": flag.of_provider(provider, versus),
        "skill.path": skill,
        "workers": workers,
        "seed": seed,
        "sandbox": sandbox,
        "control": control or None,
    }
    is_demo, source = context.info_name == "demo" and not suite, None
    if is_demo:
        experiment = workflow.demo_experiment(config, overrides, offline=dry_run)
    elif source := workflow.suite_source(config, overrides, suite or [], feedback):
        experiment = source.planned()
    else:
        experiment = workflow.project_experiment(config, overrides)
    plan = make_plan(experiment)
    if dry_run:
        plan.missing.extend(cluster_obstacles(scheduler))
        show(plan.as_json(), str(plan), as_json)
        return
    check_ready(experiment)
    if export_skill:
        check_destination(experiment.start, root=export_skill)
    with Terminal() as terminal:
        terminal.say(plan.without_missing())
        if plan.paid and not yes:
            confirm_spending("Start this run?")
        experiment = source.grown(terminal) if source else experiment
        folder = run_dir or new_run_folder(experiment.config.folder)
        with (
            resumable(folder, terminal, scheduler=scheduler),
            on_cluster(experiment, scheduler, terminal) as experiment,
        ):
            summary = workflow.evolve(experiment, folder, export_skill, terminal)
    show_result(summary, folder, as_json, export=True)
