"""`gskill compare`."""

from dataclasses import asdict, replace
from typing import Annotated

from typer import Context, Option

from gskill.cli import options as flag
from gskill.cli.output import Terminal, show
from gskill.cli.spending import RunFlags, spending
from gskill.core.errors import InputError

_SIMULATED = "These figures are from a simulation: they measure the search, and no model."


def compare(
    context: Context,
    optimizers: Annotated[
        str, Option(metavar="A,B", help="Any of gskill, greedy, best-of-n, skillopt and gepa.")
    ] = "gskill,greedy",
    seeds: Annotated[int, Option(metavar="N", min=1, help="Runs of each optimizer.")] = 3,
    on: Annotated[
        str, Option(metavar="TASKS", help="project (this repository), demo or simulation.")
    ] = "project",
    config: flag.ConfigPath = None,
    dry_run: flag.DryRun = False,
    yes: flag.Yes = False,
    provider: flag.Provider = None,
    model: flag.ModelName = None,
    api_base: flag.ApiBase = None,
    reflection_model: flag.ReflectionModel = None,
    agent: flag.AgentName = None,
    objective: flag.Objective = None,
    skill: flag.SkillPath = None,
    workers: flag.Workers = None,
    scheduler: flag.Scheduler = None,
    candidates: flag.Candidates = None,
    max_rollouts: flag.MaxRollouts = None,
    max_cost: flag.MaxCost = None,
    sandbox: flag.SandboxKind = None,
    run_dir: flag.RunDir = None,
    as_json: flag.Json = False,
) -> None:
    """Race optimizers on the same tasks, agent and budget. Each run gets the whole budget."""
    from gskill.config.settings import DEFAULT_ROLLOUTS
    from gskill.evolve import compare as workflow
    from gskill.evolve.plan import make_plan
    from gskill.evolve.report.comparison import describe_rows
    from gskill.evolve.run import demo_experiment, project_experiment

    names = workflow.optimizer_names(optimizers)
    if on not in ("project", "demo", "simulation"):
        raise InputError(f"--on takes project, demo or simulation, not {on!r}.")
    if on == "simulation":
        if any((model, reflection_model, agent, skill, max_cost, dry_run, run_dir, scheduler)):
            raise InputError(
                "A simulation takes only --objective, --max-rollouts and --candidates."
            )
        rollouts = DEFAULT_ROLLOUTS if max_rollouts is None else max_rollouts
        with Terminal() as terminal:
            shape = workflow.shape_for(objective)
            rows = workflow.compare_in_simulation(
                names, seeds, rollouts, candidates, terminal, shape
            )
        document = {"rows": [asdict(row) for row in rows], "simulated": True}
        show(document, f"{describe_rows(rows, True)}\n\n{_SIMULATED}", as_json)
        return
    overrides = flag.overrides(context)
    if on == "demo":
        experiment = demo_experiment(config, overrides, offline=dry_run)
    else:
        experiment = project_experiment(config, overrides)
    # A rollout that another arm has made takes no time, so a cap on time would be unfair.
    untimed = experiment.config.budget.model_copy(update={"max_time": None})
    experiment = replace(
        experiment, config=experiment.config.model_copy(update={"budget": untimed, "versus": None})
    )
    with spending(make_plan(experiment, seeds * len(names)), RunFlags.of(context)) as session:
        session.progress.say(f"Runs: {(folder := session.run_folder)}")
        rows = workflow.compare_on_tasks(experiment, names, seeds, session)
    about = {"simulated": False, "model": experiment.model_label, "run_dir": str(folder.absolute())}
    text = f"{describe_rows(rows, False)}\n\nModel: {experiment.model_label}"
    show({"rows": [asdict(row) for row in rows], **about}, text, as_json)
