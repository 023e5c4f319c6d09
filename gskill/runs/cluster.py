"""`--scheduler`: an experiment whose rollouts run on Dask workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from gskill.agents.registry import agent_obstacles
from gskill.config.file import load_dotenv
from gskill.config.settings import MOST_WORKERS
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.sandbox import Workspace
from gskill.core.task import Splits
from gskill.engine.attempts import Scoring
from gskill.evolve.experiment import Experiment, open_models, open_sandboxes


def cluster_obstacles(address: str | None) -> list[str]:
    if address is None or find_spec("distributed"):
        return []
    return ["--scheduler needs gskill's extra `cluster`: pip install '.[cluster]'."]


@contextmanager
def on_cluster(
    experiment: Experiment, address: str | None, progress: Progress
) -> Iterator[Experiment]:
    """Unless `workers` is set, as many rollouts run at once as the cluster has threads."""
    if address is None:
        yield experiment
        return
    if not address.strip():
        raise InputError("--scheduler is empty. Give an address such as tcp://HOST:8786.")
    for obstacle in cluster_obstacles(address):
        raise InputError(obstacle)
    from gskill.engine.cluster.driver import open_cluster

    with open_cluster(address, partial(_set_up, _for_workers(experiment)), progress) as cluster:
        config = experiment.config
        if "workers" not in config.model_fields_set:
            config = config.model_copy(update={"workers": min(cluster.threads, MOST_WORKERS)})
        elif config.workers < cluster.threads:
            progress.say(f"Rollouts at once: {config.workers}, as `workers` is set to that.")
        yield replace(experiment, config=config, place=cluster.place)


def _for_workers(experiment: Experiment) -> Experiment:
    """With no reflector, whose key a worker need not have, and without a repository's files."""
    splits, task = experiment.splits, experiment.splits.train[0]
    if task.tests:
        bare = replace(task, workspace=Workspace(environment=task.workspace.environment), fix={})
        splits = Splits((bare,), ())
    config = experiment.config.model_copy(update={"reflection_model": None})
    return replace(experiment, config=config, splits=splits)


@contextmanager
def _set_up(experiment: Experiment) -> Iterator[tuple[Scoring, str]]:
    """Runs on a worker, which finds its keys as gskill does anywhere."""
    load_dotenv(Path.cwd())
    for obstacle in agent_obstacles(experiment.config.agent):
        raise InputError(obstacle)
    with (
        open_sandboxes(experiment, Progress()) as sandboxes,
        open_models(experiment, sandboxes, Progress()) as (scoring, _),
    ):
        yield scoring, f"the sandbox {sandboxes.name}"
