"""Proof that the tests run the workspace's code, and not a copy of it from somewhere else."""

from dataclasses import replace

from gskill.checks.baseline import TestBaseline
from gskill.checks.run import run_tests
from gskill.core.errors import InputError
from gskill.core.tree import File
from gskill.repository.languages import LANGUAGES
from gskill.repository.project import Project
from gskill.repository.sources import is_below

_MOST_RUNS = 6


def prove_tests_see_patches(project: Project, baseline: TestBaseline) -> list[str]:
    """Break the sources, one at a time, and return those whose breaking no test noticed."""
    sources = project.sources
    if not project.source_files:
        raise InputError(
            f"There is no {project.language} code in {', '.join(sources)}. "
            "Correct `repository.sources` in the config."
        )
    groups = [sources[start::_MOST_RUNS] for start in range(min(len(sources), _MOST_RUNS))]
    unseen = [
        source for group in groups if not _noticed(project, baseline, group) for source in group
    ]
    if len(unseen) == len(sources):
        raise InputError(
            f"The tests still pass when {', '.join(sources)} is broken, so they run another copy "
            "or a build of it. Put the build step in `repository.test`, or correct "
            "`repository.sources`."
        )
    return unseen


def _noticed(project: Project, baseline: TestBaseline, sources: tuple[str, ...]) -> bool:
    files, tripwire = project.workspace.snapshot.files, LANGUAGES[project.language].tripwire

    def broken(file: File) -> File:
        return replace(file, data=file.data + f"\n{tripwire}\n".encode() if tripwire else b"")

    paths = [p for p in project.source_files if any(is_below(p, source) for source in sources)]
    with project.sandboxes.open(project.workspace) as sandbox:
        sandbox.write({path: broken(files[path]) for path in paths})
        run = run_tests(sandbox, project.suite, baseline.passing, stop=True)
    return not all(map(run.has_passed, baseline.passing))
