"""Start a search on a repository's tasks, or take one up again."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from gskill.config.file import Overrides, load_config, load_optional_config, overridden
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment, Sandboxes
from gskill.disk.files import bundled
from gskill.engine.dispatch import ask_to_wrap_up
from gskill.evolve.experiment import (
    Experiment,
    open_models,
    open_sandboxes,
    required_model,
    starting_skill,
)
from gskill.evolve.on_suite import SuiteExperiment, SuiteSource
from gskill.evolve.plan import check_ready
from gskill.evolve.report.live import narrate
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.search.driver import begin, run_search
from gskill.journal.journal import Event, Journal, open_journal, require_run_folder
from gskill.runs.cluster import on_cluster
from gskill.runs.history import earlier_looks, record_look
from gskill.sandbox.pytest_only import pytest_environment
from gskill.sandbox.select import sweep
from gskill.tasks.bundled import bundled_splits
from gskill.tasks.file import TaskFile
from gskill.tasks.store import dump_splits, load_splits

_CAPS = {
    "max_rollouts": "max_rollouts",
    "max_proposals": "candidates",
    "max_cost": "max_cost",
    "max_time": "max_time",
}


def project_experiment(path: Path | None, overrides: Overrides) -> Experiment:
    from gskill.project.tasks import project_splits

    config = load_config(path, overrides)
    return Experiment(config, starting_skill(config), project_splits(config))


def suite_source(
    path: Path | None, overrides: Overrides, suites: Sequence[Path], feedback: Path | None
) -> SuiteSource | None:
    """None where the search is on a repository's tasks, which a project with tasks defaults to."""
    config = load_optional_config(path, overrides)
    named = config.skill.path and not TaskFile(config.folder).path.exists()
    if suites or named:
        return SuiteSource(config, suites, feedback)
    if feedback:
        raise InputError("--feedback holds remarks on a skill's cases. Pass --suite as well.")
    return None


def demo_experiment(path: Path | None, overrides: Overrides, offline: bool) -> Experiment:
    config = load_config(path or bundled("configs/demo.yaml"), overrides, folder=Path.cwd())
    required_model(config)
    if config.objective in ("cost", "time") and not (path or config.skill.path):
        # With no skill the demo's agent mostly fails, and there would be no cost to speak of.
        wordy = config.skill.model_copy(update={"path": bundled("configs/kvtools-fixer")})
        config = config.model_copy(update={"skill": wordy})
    image = config.repository.image
    environment = Environment() if offline else pytest_environment(config.sandbox, image)
    return Experiment(config, starting_skill(config), bundled_splits(environment, config.seed))


def evolve(
    experiment: Experiment, folder: Path, export_to: Path | None, progress: Progress
) -> SearchSummary:
    config, splits = experiment.config, experiment.splits
    with open_sandboxes(experiment, progress) as sandboxes, open_journal(folder) as journal:
        if journal.events:
            raise InputError(
                f"{folder} already holds a run. Use `gskill resume`, or another folder."
            )
        begin(
            journal,
            experiment.start,
            splits,
            config.workers,
            config.objective,
            experiment.priced,
            id=uuid.uuid4().hex,
            gskill=version("gskill"),
            config=config.model_dump(mode="json", exclude_none=True),
            project=str(config.folder),
            tasks=dump_splits(splits, journal.blobs),
            sandbox=sandboxes.name,
            model=experiment.model_label,
            versus=experiment.versus and experiment.versus.label,
            stand_in=experiment.stand_in,
            earlier_looks=0 if experiment.stand_in else earlier_looks(config.folder, splits.test),
            export_to=export_to and str(export_to.resolve()),
            **experiment.about,
        )
        progress.say(f"Run: {folder}")
        return _search(experiment, journal, sandboxes, progress)


def resume(
    folder: Path,
    overrides: Overrides,
    progress: Progress,
    scheduler: str | None = None,
    wrap_up: bool = False,
) -> SearchSummary:
    require_run_folder(folder)
    with open_journal(folder) as journal:
        summary = SearchSummary(journal)
        before = _recorded_experiment(summary, {})
        experiment = _recorded_experiment(summary, overrides)
        _check_not_smaller(before, experiment)
        if summary.finish and experiment.budget == before.budget:
            return summary
        check_ready(experiment)
        if wrap_up and not summary.finish:
            ask_to_wrap_up(journal)
        sweep()
        with (
            on_cluster(experiment, scheduler, progress) as experiment,
            open_sandboxes(experiment, progress) as sandboxes,
        ):
            return _search(experiment, journal, sandboxes, progress)


def _recorded_experiment(summary: SearchSummary, overrides: Overrides) -> Experiment:
    header = summary.header
    if "config" not in header:
        raise InputError(
            "That run was not started by `gskill evolve`. Repeat the call that made it."
        )
    values = header["config"] | {"sandbox": header["sandbox"]}
    if summary.allowance:
        values["budget"] = {_CAPS[cap]: value for cap, value in summary.allowance["budget"].items()}
    config = overridden(values, overrides, Path(header["project"]))
    splits = load_splits(header["tasks"], summary.journal.blobs)
    start = summary.skill(summary.start_digest)
    if "suite" in header:
        return SuiteExperiment(config, start, splits, suite=header["suite"])
    return Experiment(config, start, splits)


def _check_not_smaller(before: Experiment, after: Experiment) -> None:
    for cap, key in _CAPS.items():
        old, new = getattr(before.budget, cap), getattr(after.budget, cap)
        if old is not None and new is not None and new < old:
            flag = "--" + key.replace("_", "-")
            raise InputError(f"{flag} counts the whole run, and can only grow: it was {old:g}.")


def _search(
    experiment: Experiment, journal: Journal, sandboxes: Sandboxes, progress: Progress
) -> SearchSummary:
    config = experiment.config

    def count_look(event: Event) -> None:
        if event["event"] == "unseal" and not experiment.stand_in and config.folder.is_dir():
            record_look(config.folder, journal.events[0]["id"], experiment.splits.test)

    journal.listeners += [count_look, narrate(journal, progress)]
    with open_models(experiment, sandboxes, progress) as (scoring, proposer):
        search = replace(experiment.search(scoring, proposer), opening=True)
        run_search(search, journal, abort=sandboxes.close)
    return SearchSummary(journal)
