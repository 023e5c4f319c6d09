"""Turn a config into a repository that is ready to run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gskill.config.settings import Config
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment
from gskill.repository.project import Project, Repository
from gskill.sandbox.base import BaseSandboxes
from gskill.sandbox.select import choose_sandboxes


@contextmanager
def open_project(config: Config, progress: Progress, *, build: bool = True) -> Iterator[Project]:
    """Yield the project, with its working tree as it is now.

    Its environment is built if need be, unless `build` is false.
    """
    repository = Repository.at(config.folder, config.repository)
    project = repository.prepare(config.sandbox, progress, build=build)
    with closing(project.sandboxes):
        yield project


def sandboxes_for(
    config: Config, environment: Environment, *, needs_isolation: bool = False
) -> BaseSandboxes:
    """Return sandboxes for tasks that pin their environment. The caller must close them."""
    kind, needs = config.sandbox, "docker" if environment.image else "bubblewrap or process"
    if kind == "auto" and environment.image:
        kind = "docker"  # anywhere else its dependencies are missing, and every test would fail
    if kind != "auto" and kind not in needs:
        raise InputError(
            f"These tasks were verified in an environment for {needs}. Use that --sandbox, or move "
            f".gskill aside and make them again after `gskill init --sandbox {kind}`."
        )
    if lost := [path for path in environment.mounts[-1:] if not Path(path).exists()]:
        raise InputError(
            f"The tasks' environment {lost[0]} is gone. Run `gskill init` to build it."
        )
    return choose_sandboxes(
        kind, environment, limits=config.repository.limits, needs_isolation=needs_isolation
    )
