"""A skill and the cases of its eval files, as the tasks of an experiment."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gskill.config.settings import Config
from gskill.core.errors import InputError
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.experiment.experiment import Experiment, SuiteFacts
from gskill.experiment.layers import units_of
from gskill.experiment.setup import Setup
from gskill.experiment.sources import NoSuite, with_distinct_ids
from gskill.experiment.workspaces import environment_for_cases, placed, resources_for
from gskill.report.words import some
from gskill.suites.answers import load_for_trial
from gskill.suites.gradable import load_gradable_suite
from gskill.suites.load import find_suites
from gskill.suites.suite import Case


class SkillCases:
    """A skill, and those cases of its suites that can be attempted and graded."""

    def __init__(self, folder: Path, suites: Sequence[Path]) -> None:
        Skill.load(folder)  # A wrong folder is named before its suites are.
        paths = suites or find_suites(folder)
        loaded = with_distinct_ids([load_gradable_suite(path, folder) for path in paths])
        given = [case for suite in loaded for case in suite.cases]
        self.folder = folder
        self.skill = load_for_trial(folder, loaded)
        self.cases = [case for case in given if _is_usable(case)]
        self.notes = [
            f"{suite.path.name}:{note.line}: {note.message}"
            for suite in loaded
            for note in suite.notes
        ]
        if unusable := [case.task.id for case in given if not _is_usable(case)]:
            self.notes.append(f"Left out, for lack of a check or an input: {some(unusable)}.")

    def tasks_of(self, cases: Sequence[Case]) -> list[Task]:
        """Return a task for each layer of each case."""
        tasks = []
        for case in cases:
            units = [unit for unit in units_of(case, self.skill) if not unit.obstacle]
            for unit in units:
                if len(units) > 1 and unit.layer != "prompt":
                    tasks.append(replace(unit.task, id=f"{unit.task.id}/{unit.layer}"))
                else:
                    tasks.append(unit.task)
        return tasks

    def on_every_prompt(self, config: Config, offline: bool) -> Experiment:
        """Return an experiment that holds nothing out. `offline` is for a plan alone."""
        if not self.cases:
            raise NoSuite(self.folder)
        tasks = [t for t in self.tasks_of(self.cases) if t.prompt is not None and not t.is_trigger]
        if not tasks:
            raise InputError("No case has a prompt with a check, so there is nothing to compare.")
        setup = Setup(config, self.skill, tasks)
        environment = Environment()
        if setup.uses_sandboxes() and not offline:
            environment = environment_for_cases(config)
        splits = Splits(tuple(placed(task, environment) for task in tasks), ())
        facts = SuiteFacts(resources_for(self.skill, tasks))
        return Experiment(config, self.skill, splits, [*self.notes, *setup.warnings()], suite=facts)


def _is_usable(case: Case) -> bool:
    is_gradable = any(check.kind != "unknown" for check in case.checks)
    return is_gradable and (case.is_trigger or not case.missing_files)
