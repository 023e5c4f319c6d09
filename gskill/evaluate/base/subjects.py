"""Find the instructions and skills that differ from a revision, and make an experiment of each."""

import posixpath
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gskill.config.settings import Config
from gskill.core.errors import InputError
from gskill.core.skill import Skill, is_eval_path, is_main_name
from gskill.core.task import Splits, Task
from gskill.disk.trees import write_changes
from gskill.evaluate.base.revision import Revision
from gskill.experiment import on_project
from gskill.experiment.arm import NOTHING
from gskill.experiment.experiment import Experiment
from gskill.experiment.suite import SkillCases
from gskill.project.team_pages import changed_instructions, may_be_read
from gskill.skills.frontmatter import body, read_main
from gskill.skills.references import is_markdown
from gskill.suites.answers import load_for_trial
from gskill.suites.load import find_suites


@dataclass(frozen=True)
class Subject:
    """Something that differs. Its experiment starts from the working tree's side."""

    name: str
    experiment: Experiment
    before: Skill

    @property
    def after(self) -> Skill:
        return self.experiment.start

    @property
    def digests(self) -> list[str]:
        return [self.before.digest, self.after.digest]

    @property
    def tasks(self) -> list[Task]:
        """The tasks that it may use. The sealed ones are never among them."""
        return [*self.experiment.splits.train, *self.experiment.splits.val]


class WorkingChanges:
    """The instructions and skills that differ from a revision. Finding them takes no model."""

    def __init__(self, config: Config, base: str, path: Path | None) -> None:
        self._config = config
        self._root = (config.folder / config.repository.path).resolve()
        self.revision = Revision(self._root, base)
        changed = self.revision.changed_paths()
        if path:
            inside = self._inside(path)
            changed = {each for each in changed if _is_under(each, inside)}
        self._skills = sorted(set(filter(None, map(self._skill_around, changed))))
        pages = [each for each in changed if not self._skill_around(each) and may_be_read(each)]
        then = self.revision.files(pages)
        self._instructions = changed_instructions(config, then, pages) if pages else None

    def __bool__(self) -> bool:
        return bool(self._instructions or self._skills)

    def subjects(self, config: Config, offline: bool) -> Iterator[Subject]:
        """Yield each thing that differs. `offline` is for a plan alone."""
        if self._instructions:
            target, before, after = self._instructions
            names = ", ".join(before.changes_to(after))
            yield Subject(names, on_project.with_sides(config, target, after, before), before)
        for folder in self._skills:
            yield self._skill(config, folder, offline)

    def _inside(self, path: Path) -> str:
        whole = path.absolute().parent.resolve() / path.name
        if is_main_name(whole.name):
            whole = whole.parent
        if not whole.resolve().is_relative_to(self._root):
            raise InputError(f"{path} is not in the repository, {self._root}.")
        inside = whole.resolve().relative_to(self._root).as_posix()
        if not whole.exists() and not any(_is_under(p, inside) for p in self.revision.listing):
            raise InputError(f"There is no {path}, now or at {self.revision.name}. Check the path.")
        return inside

    def _skill_around(self, path: str) -> str | None:
        """Return the folder of the skill that an agent gets this file with, if there is one."""
        folder = path
        while folder:
            folder = posixpath.dirname(folder)
            main = posixpath.join(folder, "SKILL.md")
            if main in self.revision.listing or (self._root / main).is_file():
                own = posixpath.relpath(path, folder or ".")
                return None if is_eval_path(own) else folder or "."
        return None

    def _skill(self, config: Config, name: str, offline: bool) -> Subject:
        folder = self._root / name
        is_gone = not (folder / "SKILL.md").is_file()
        if is_gone or not find_suites(folder):
            after = NOTHING if is_gone else load_for_trial(folder)
            before = self._skill_then(name, ())
            experiment = on_project.with_skill(config, before if is_gone else after, folder)
            experiment = replace(on_project.beside(experiment, before), start=after)
            return Subject(name, experiment, before)
        cases = SkillCases(folder, ())
        before = self._skill_then(name, list(cases.skill.set_aside.files))
        tasks = list(_bearing_on(cases.tasks_of(cases.cases), before, cases.skill))
        on_cases = cases.on_these(tasks, config, offline) if tasks else None
        return Subject(name, on_cases or Experiment(config, cases.skill, Splits((), ())), before)

    def _skill_then(self, name: str, withheld: Sequence[str]) -> Skill:
        """Return the skill as the revision has it, without what holds today's answers."""
        parent = posixpath.dirname(name)
        # A skill may point to those beside it.
        paths = [path for path in self.revision.listing if _is_under(path, parent or name)]
        if posixpath.normpath(posixpath.join(name, "SKILL.md")) not in paths:
            return NOTHING
        with tempfile.TemporaryDirectory(prefix="gskill-base-") as scratch:
            top = Path(scratch, self._root.name)
            top.mkdir()
            write_changes(top, self.revision.files(paths).files)
            return load_for_trial(top / name).changed(dict.fromkeys(withheld))


def _bearing_on(tasks: Sequence[Task], before: Skill, after: Skill) -> Iterator[Task]:
    """Yield those of a suite's tasks whose result the change could move."""
    changed = before.changes_to(after)
    others = changed.keys() - {after.main_path}
    is_new = not before.files
    offer_differs = is_new or read_main(before).fields != read_main(after).fields
    pages_differ = is_new or bool(others) or body(before) != body(after)
    for task in tasks:
        if task.prompt is None:
            bears = not is_new and not all(map(is_markdown, changed))
        elif task.is_trigger:
            bears = offer_differs and not is_new
        else:
            bears = pages_differ or offer_differs
        if bears:
            yield task


def _is_under(path: str, place: str) -> bool:
    return place in (".", path) or path.startswith(f"{place}/")
