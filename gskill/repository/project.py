"""A repository made ready: its snapshot, its environment and the sandboxes that run it."""

import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from gskill.checks.baseline import TestBaseline, measure_baseline
from gskill.checks.linters import failing_checks
from gskill.core.checks import TestSuite
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment, Workspace
from gskill.disk.files import state_folder, write_atomically
from gskill.repository.environment import EnvironmentInputs
from gskill.repository.languages import LANGUAGES
from gskill.repository.settings import RepositorySettings
from gskill.repository.snapshot import Snapshot, about_submodule, empty_submodules, take_snapshot
from gskill.repository.sources import source_files
from gskill.repository.toolchains import typed_tools
from gskill.sandbox.base import BaseSandboxes
from gskill.sandbox.engine import connect, find_image
from gskill.sandbox.select import first_working, start_sandboxes, works
from gskill.syntax.languages import source_language

_BASELINE_FORMAT = 1


@dataclass(frozen=True)
class Repository:
    """The user's checkout and its settings, before anything is built."""

    root: Path
    home: Path  # the config's folder, which holds .gskill/
    settings: RepositorySettings

    @classmethod
    def at(cls, home: Path, settings: RepositorySettings) -> "Repository":
        root = (home / settings.path.expanduser()).resolve()
        if settings.python and "/" in settings.python:
            # Not resolved: a virtual environment's interpreter is a link that leads out of it.
            python = root / Path(settings.python).expanduser()
            settings = settings.model_copy(update={"python": os.path.normpath(python)})
        return cls(root, home, settings)

    @cached_property
    def snapshot(self) -> Snapshot:
        return take_snapshot(self.root, self.settings)

    def prepare(
        self,
        kind: str,
        progress: Progress,
        *,
        owner: str = "",
        needs_isolation: bool = False,
        build: bool = True,
    ) -> "Project":
        """Choose a sandbox, and find or build its environment. Close `sandboxes` afterwards."""
        chosen, description = first_working(
            kind, lambda name: self._check(name, kind == "auto"), needs_isolation
        )
        blueprint = self._blueprint(chosen)
        built = blueprint.build(progress) if build else blueprint.find()
        if not built:
            raise InputError(f"No environment is built for {chosen}. Run `gskill init`.")
        sandboxes = start_sandboxes(chosen, built.environment, self.settings.limits, owner)
        sandboxes.description = description
        tree = built.generated.changed(self.snapshot.tree.files)
        return Project(self, Workspace(tree, environment=built.environment), sandboxes)

    def _blueprint(self, kind: str) -> EnvironmentInputs:
        return EnvironmentInputs(self.root, self.snapshot.tree, self.settings, kind == "docker")

    def _check(self, kind: str, automatic: bool) -> str:
        """The kind, unless the reason not to use it is raised."""
        settings = self.settings
        named = settings.image or settings.dockerfile
        if kind != "docker":
            if automatic and named and not settings.python:
                raise InputError("it cannot use the config's image. Start Docker.")
            start_sandboxes(kind, Environment())
        elif not automatic:
            connect()
        elif settings.python:
            raise InputError("the config names an interpreter. Remove it to use Docker.")
        elif connect() and not named and not find_image(base := self._blueprint(kind).base_image):
            program = LANGUAGES[settings.language].program
            if (not program or shutil.which(program)) and works("bubblewrap"):
                raise InputError(f"{base} is not pulled. Use --sandbox docker to pull it.")
        return kind


@dataclass(frozen=True)
class Project:
    """A repository whose environment is built, with the sandboxes that run its tests."""

    repository: Repository
    workspace: Workspace
    sandboxes: BaseSandboxes

    @property
    def root(self) -> Path:
        return self.repository.root

    @property
    def suite(self) -> TestSuite:
        return self.repository.settings.suite

    @property
    def language(self) -> str:
        return self.repository.settings.language

    @property
    def sources(self) -> tuple[str, ...]:
        return self.repository.settings.sources

    @cached_property
    def source_files(self) -> list[str]:
        """The code under test: no test, and nothing that the install step generated."""
        return source_files(self.repository.snapshot.tree, self.repository.settings)

    @property
    def can_be_mutated(self) -> bool:
        """Whether `tasks synth` can put bugs into any of the code."""
        return any(map(source_language, self.source_files))

    def baseline(self, *, again: bool = False) -> TestBaseline:
        """Which tests pass on the clean tree. It is measured once for each content."""
        workspace, adapter = self.workspace, TypeAdapter(TestBaseline)
        content = [workspace.snapshot.digest, asdict(workspace.environment), asdict(self.suite)]
        key = digest_json([_BASELINE_FORMAT, self.sandboxes.name, *content])
        path = state_folder(self.repository.home) / "baselines" / f"{key[:20]}.json"
        with suppress(OSError, ValueError):
            if not again:
                return adapter.validate_python(json.loads(path.read_bytes()))
        try:
            baseline = measure_baseline(workspace, self.suite, self.sandboxes)
        except InputError as error:
            raise type(error)(f"{error}{self._hint()}") from None
        write_atomically(path, json.dumps(asdict(baseline)).encode())
        return baseline

    def failing_checks(self) -> dict[str, str]:
        """What each of the config's checks that fails on the clean tree said."""
        if not (commands := self.repository.settings.checks):
            return {}
        return failing_checks(self.workspace, {}, commands, self.suite.timeout, self.sandboxes)

    def missing_tools(self) -> list[str]:
        """Return the known tools that the team's commands name and a sandbox does not have."""
        if not (named := typed_tools(self.repository.snapshot.tree)):
            return []
        script = 'for tool; do command -v "$tool" >/dev/null || echo "$tool"; done'
        with self.sandboxes.open(self.workspace) as sandbox:
            return sandbox.exec(["sh", "-c", script, "sh", *named], timeout=60).output.split()

    def _hint(self) -> str:
        if empty := empty_submodules(self.root):
            return f" {about_submodule(empty[0])}"
        if secrets := self.repository.snapshot.secrets:
            return f" {secrets[0]} was kept out as a secret; `env` or `include` can supply it."
        return ""
