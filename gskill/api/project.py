"""`gskill.Project`: the commands, for a Python caller, on a project's own tasks and agents."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from gskill.api.results import Result
from gskill.audit import plan as audit_plan
from gskill.audit.report import AuditReport
from gskill.audit.run import run_audit
from gskill.config.flags import overrides_from
from gskill.config.models import config_with_model
from gskill.config.settings import Config
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.run import Optimizer
from gskill.evaluate import planning as eval_plan
from gskill.evaluate.estimate import make_estimate
from gskill.evaluate.report.document import as_json
from gskill.evaluate.request import EvalRequest
from gskill.evaluate.run import run_plan
from gskill.evolve import plan as search_plan
from gskill.evolve.compare import compare_on_tasks, for_a_race
from gskill.evolve.report.summary import SearchSummary
from gskill.evolve.run import evolve, project_experiment, to_resume
from gskill.journal.journal import is_run_folder, read_journal
from gskill.project.tasks import list_tasks
from gskill.runs.history import check_run_folder, mark_ended, new_run_folder
from gskill.runs.plan import Plan
from gskill.runs.session import Session

Place = str | PathLike[str]
Json = dict[str, Any]

_CONFIG = "gskill.yaml"


class Project:
    """A folder with a `gskill.yaml`. Each keyword takes the place of that setting in the config.

    Nothing is asked and nothing is printed. The caps hold for each call of a method.
    """

    def __init__(
        self,
        folder: Place = ".",
        *,
        model: str | None = None,
        api_base: str | None = None,
        agent: str | None = None,
        max_cost: float | None = None,
        max_rollouts: int | None = None,
        workers: int | None = None,
    ) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / _CONFIG).is_file():
            raise InputError(f"{self.folder} has no {_CONFIG}. Run `gskill init` there.")
        self._flags: Json = {
            "model": model,
            "api_base": api_base,
            "agent": agent,
            "max_cost": None if max_cost is None else str(max_cost),
            "max_rollouts": max_rollouts,
            "workers": workers,
        }
        self._config()  # A bad value is named now, and not at the first call.

    def tasks(self) -> list[Json]:
        """Return the project's tasks, as `gskill tasks list --json` does."""
        return list(list_tasks(self._config(), ())["tasks"])

    def evolve(
        self,
        *,
        skill: Place | None = None,
        instructions: Place | None = None,
        objective: str | None = None,
        optimizer: str | Optimizer | None = None,
        seed: int | None = None,
        run_dir: Place | None = None,
    ) -> Result:
        """Search on the project's tasks. With the `run_dir` of a search, go on with that one."""
        name = optimizer if isinstance(optimizer, str) else None
        function = optimizer if callable(optimizer) else None
        if run_dir is not None and is_run_folder(Path(run_dir)):
            return self._resume(Path(run_dir), function)
        overrides = self._overrides(skill, objective=objective, optimizer=name, seed=seed)
        experiment = project_experiment(self.folder / _CONFIG, overrides, self._path(instructions))
        with self._session(search_plan.make_plan(experiment), run_dir) as session:
            summary = evolve(experiment, session, optimizer=function)
        return Result.of(summary, session.run_folder)

    def compare(
        self,
        optimizers: Mapping[str, str | Optimizer],
        *,
        seeds: int = 3,
        skill: Place | None = None,
        instructions: Place | None = None,
        objective: str | None = None,
        run_dir: Place | None = None,
    ) -> list[Json]:
        """Race optimizers on the same tasks and budget, and return the rows of `gskill compare`."""
        if not optimizers or seeds < 1:
            raise InputError("A race needs at least one optimizer and one seed.")
        overrides = self._overrides(skill, objective=objective)
        experiment = project_experiment(self.folder / _CONFIG, overrides, self._path(instructions))
        experiment = for_a_race(experiment)
        plan = search_plan.make_plan(experiment, seeds * len(optimizers))
        with self._session(plan, run_dir) as session:
            return [asdict(row) for row in compare_on_tasks(experiment, optimizers, seeds, session)]

    def audit(
        self,
        path: Place | None = None,
        *,
        suites: Sequence[Place] = (),
        run_dir: Place | None = None,
    ) -> Json:
        """Audit a skill or instructions, and return what `gskill audit --json` prints."""
        folder = None if run_dir is None else Path(run_dir)
        files = [self.folder / suite for suite in suites]
        audit = audit_plan.audit_of(self._config(), self._path(path), files, folder)
        with self._session(audit_plan.make_plan(audit), run_dir) as session:
            run_audit(audit, session)
        mark_ended(session.run_folder)
        return AuditReport(session.run_folder, read_journal(session.run_folder)).as_json()

    def eval(
        self,
        path: Place,
        *,
        suites: Sequence[Place] = (),
        runs: int | None = None,
        against: Place | None = None,
        run_dir: Place | None = None,
    ) -> Json:
        """Evaluate a skill or instructions, and return what `gskill eval --json` prints."""
        model = self._flags["model"]
        request = EvalRequest.of(
            skill=self._path(path),
            suites=[self.folder / suite for suite in suites] or None,
            runs=runs,
            against=self._path(against),
            config=self.folder / _CONFIG,
            models=[model] if model else None,
            **{name: self._flags[name] for name in ("api_base", "agent", "max_cost", "workers")},
        )
        plan = eval_plan.make_plan(request, SetupVariables())
        cap = self._flags["max_rollouts"]
        if cap and plan.rollouts > cap:
            raise InputError(f"This takes {plan.rollouts} rollouts, and max_rollouts is {cap}.")
        with self._session(make_estimate(plan), run_dir) as session:
            results = run_plan(plan, session)
        mark_ended(session.run_folder)
        return {"run_dir": str(session.run_folder.absolute()), **as_json(results)}

    def _resume(self, folder: Path, optimizer: Optimizer | None) -> Result:
        summary = SearchSummary(read_journal(folder))
        overrides = self._overrides()
        if experiment := to_resume(summary, overrides, has_own_optimizer=optimizer is not None):
            plan = search_plan.make_plan(experiment, started=True)
            with Session(plan.config, Progress(), folder) as session:
                summary = evolve(experiment, session, overrides=overrides, optimizer=optimizer)
        return Result.of(summary, folder)

    def _path(self, place: Place | None) -> Path | None:
        return None if place is None else self.folder / place

    def _overrides(self, skill: Place | None = None, **flags: object) -> dict[str, object]:
        return overrides_from({**self._flags, **flags, "skill": self._path(skill)})

    def _config(self) -> Config:
        return config_with_model(self.folder / _CONFIG, self._overrides(), needs_file=True)

    @contextmanager
    def _session(self, plan: Plan, run_dir: Place | None) -> Iterator[Session]:
        for obstacle in plan.obstacles(scheduler=None):
            raise InputError(obstacle)
        folder = new_run_folder(self.folder) if run_dir is None else Path(run_dir)
        check_run_folder(folder, plan.kind)
        with Session(plan.config, Progress(), folder) as session:
            yield session
