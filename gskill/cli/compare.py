"""Define `gskill compare`."""

from dataclasses import asdict
from typing import Annotated

from typer import Context, Option

from gskill.cli import options as flag
from gskill.cli.output import Terminal, show
from gskill.cli.spending import RunFlags, spending
from gskill.core.errors import InputError

_SPENDING = "max_cost run_dir dry_run yes"
_NOT_SIMULATED = "model reflection_model agent skill max_cost dry_run run_dir scheduler"
_SIMULATED = "These figures are from a simulation: they measure the search, and no model."


@flag.shared(flag.MODEL, flag.SEARCH, "objective skill candidates sandbox scheduler", _SPENDING)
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
    as_json: flag.Json = False,
) -> None:
    """Race optimizers on the same tasks, agent and budget. Each run gets the whole budget."""
    from gskill.config.settings import DEFAULT_ROLLOUTS
    from gskill.evolve import compare as workflow
    from gskill.evolve.evolution import Evolution
    from gskill.evolve.plan import make_plan
    from gskill.evolve.report.comparison import describe_rows
    from gskill.evolve.run import demo_experiment, project_experiment

    names = workflow.optimizer_names(optimizers)
    if on not in ("project", "demo", "simulation"):
        raise InputError(f"--on takes project, demo or simulation, not {on!r}.")
    given = context.params
    if on == "simulation":
        if any(given[name] for name in _NOT_SIMULATED.split()):
            raise InputError(
                "A simulation takes only --objective, --max-rollouts and --candidates."
            )
        rollouts = DEFAULT_ROLLOUTS if given["max_rollouts"] is None else given["max_rollouts"]
        with Terminal() as terminal:
            shape = workflow.shape_for(given["objective"])
            rows = workflow.compare_in_simulation(
                names, seeds, rollouts, given["candidates"], terminal, shape
            )
        document = {"rows": [asdict(row) for row in rows], "simulated": True}
        show(document, f"{describe_rows(rows, True)}\n\n{_SIMULATED}", as_json)
        return
    overrides = flag.overrides(context)
    if on == "demo":
        experiment = demo_experiment(config, overrides, offline=given["dry_run"])
    else:
        experiment = project_experiment(config, overrides)
    experiment = workflow.for_a_race(experiment)
    with spending(make_plan(experiment, seeds * len(names)), RunFlags.of(context)) as session:
        session.progress.say(f"Runs: {(folder := session.run_folder)}")
        rows = workflow.compare_on_tasks(experiment, {name: name for name in names}, seeds, session)
    model = Evolution(experiment).model_label
    about = {"simulated": False, "model": model, "run_dir": str(folder.absolute())}
    text = f"{describe_rows(rows, False)}\n\nModel: {model}"
    show({"rows": [asdict(row) for row in rows], **about}, text, as_json)
